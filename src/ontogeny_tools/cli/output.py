"""Terminal output of the commands. Control characters in user text are escaped."""

import sys

from ontogeny_common.errors import escape_control_characters


def print_line(text: str) -> None:
    """Print `text` to standard output."""
    print(escape_control_characters(text))


def print_warning(text: str) -> None:
    """Print `text` to standard error."""
    print(escape_control_characters(text), file=sys.stderr)
