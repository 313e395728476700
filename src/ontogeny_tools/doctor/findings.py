"""The result of a check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One line of the report. A "problem" prevents operation, and its text gives the remedy."""

    level: Literal["ok", "note", "problem"]
    subject: str
    text: str
