"""The latest value of each item of page state, so that nothing queues up for a slow client."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


class _CacheEntry(NamedTuple):
    value: Any
    tab: str
    expires_at: float


class StateCache:
    """JSON values by key. Changes are detected by identity, so values must not be mutated."""

    def __init__(self) -> None:
        self._entries: dict[str, _CacheEntry] = {}

    def set_value(
        self, key: str, value: Any, *, tab: str = "", expires_at: float = math.inf
    ) -> None:
        """Store `value` for `tab`, or for all tabs. It reads as None from `expires_at` on."""
        if key in self._entries and self._entries[key].value == value:
            value = self._entries[key].value
        self._entries[key] = _CacheEntry(value, tab, expires_at)

    def get_changes(self, now: float, tab: str, sent_state: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values for `tab` that differ from `sent_state`."""
        state = {
            key: entry.value if now < entry.expires_at else None
            for key, entry in self._entries.items()
            if entry.tab in ("", tab)
        }
        return {key: value for key, value in state.items() if value is not sent_state.get(key)}


def to_json_number(value: float, digits: int = 3) -> float | None:
    """Round `value`. NaN and infinity, which JSON cannot represent, become None.

    >>> to_json_number(2 / 3), to_json_number(math.nan)
    (0.667, None)
    """
    return round(float(value), digits) if math.isfinite(value) else None
