"""Command words, which are recognized like any name but never bound to a stream's value."""

from collections.abc import Iterable
from typing import Any

from ontogeny_common.errors import OntogenyError, format_suggestion
from ontogeny_common.name_tables import read_name_table
from ontogeny_common.text import normalize_text

ACTIONS = ("stop", "punish", "reward")


def read_commands(path: str = "") -> dict[str, str]:
    """Read the action of each word from the YAML table at `path`, or from the default table."""
    actions: dict[str, str] = {}
    actions_by_normalized_word: dict[str, str] = {}
    for action, words in read_name_table(path, "voice.yaml", _parse_words).items():
        if action not in ACTIONS:
            raise OntogenyError(
                f"{path}: a word cannot {action!r}. {format_suggestion(action, ACTIONS)}"
            )
        for word in words:
            if (
                other_action := actions_by_normalized_word.setdefault(normalize_text(word), action)
            ) != action:
                raise OntogenyError(
                    f"{path}: {word!r} means both {other_action} and {action}. Keep one."
                )
            actions[word] = action
    return dict(sorted(actions.items(), key=lambda item: ACTIONS.index(item[1])))


def _parse_words(entry: Any) -> Iterable[str]:
    words = entry if isinstance(entry, list) else [entry] * bool(entry)
    if not all(isinstance(word, str) and word.strip() and "," not in word for word in words):
        raise ValueError("list its words in brackets, such as [stop, halt]")
    return words
