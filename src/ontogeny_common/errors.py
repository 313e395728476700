"""Errors whose messages are written for the user."""

import difflib
from collections.abc import Iterable

_SIMILARITY_MARGIN = 0.08
"""A second match is suggested if its similarity ratio is within this of the best match's."""


class OntogenyError(Exception):
    """An error that the user can correct. The message names the cause and the remedy."""


class InvalidInputError(OntogenyError):
    """A rejected message or sample. A node counts it and continues."""


def format_suggestion(name: str, choices: Iterable[str]) -> str:
    """Suggest the `choices` closest to a misspelled `name`, or list them all if none is close.

    >>> format_suggestion("modle", ["model", "preset"])
    "Did you mean 'model'?"
    """
    names = sorted(choices)
    same_suffix = [
        choice for choice in names if choice.rpartition(".")[2] == name.rpartition(".")[2]
    ]
    if not (matches := same_suffix[:1] or difflib.get_close_matches(name.lower(), names, n=2)):
        return f"Choose from: {', '.join(names)}."
    similarity = {
        candidate: difflib.SequenceMatcher(None, candidate, name.lower()).ratio()
        for candidate in matches
    }
    suggestions = [
        repr(choice)
        for choice in matches
        if similarity[matches[0]] - similarity[choice] < _SIMILARITY_MARGIN
    ]
    return f"Did you mean {' or '.join(suggestions)}?"


def escape_control_characters(text: str) -> str:
    """Escape the control characters in `text`, so that a terminal does not interpret them."""
    return "".join(
        char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text
    )
