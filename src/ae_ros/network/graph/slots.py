"""Slot allocation for neurons and connections, and growth of the arrays indexed by slot."""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray


class SlotMap[T](dict[int, T]):
    """Items by slot. ``add`` takes the lowest free slot, so allocation is the same after loading.

    Attributes:
        changed: The slots whose records have to be written or deleted.
        end: One more than the highest slot ever used.
        free: A min-heap of the vacant slots below ``end``.
    """

    def __init__(self) -> None:
        super().__init__()
        self.changed: set[int] = set()
        self.end = 0
        self.free: list[int] = []

    def add(self, item: T) -> int:
        """Store ``item`` and return its slot."""
        if self.free:
            slot = heapq.heappop(self.free)
        else:
            slot, self.end = self.end, self.end + 1
        self[slot] = item
        self.changed.add(slot)
        return slot

    def predict_slot(self, offset: int) -> int:
        """Return the slot that ``add`` would return after ``offset`` other calls."""
        if offset >= len(self.free):
            return self.end + offset - len(self.free)
        return heapq.nsmallest(offset + 1, self.free)[-1] if offset else self.free[0]

    def remove(self, slot: int) -> T:
        """Vacate ``slot`` and return its item."""
        heapq.heappush(self.free, slot)
        self.changed.add(slot)
        return self.pop(slot)

    def restore_item(self, slot: int, item: T) -> None:
        """Store a loaded item. Slots must be restored in ascending order."""
        if slot < self.end:
            raise ValueError(f"slot {slot} is restored after slot {self.end - 1}")
        self.free.extend(range(self.end, slot))
        self.end = slot + 1
        self[slot] = item

    def take_changed(self) -> list[tuple[int, T | None]]:
        """Return and reset the changed slots, each with its item or None if it was removed."""
        changed, self.changed = self.changed, set()
        return [(slot, self.get(slot)) for slot in sorted(changed)]


def ensure_row(array: NDArray[Any], row: int, fill_value: float) -> NDArray[Any]:
    """Return ``array`` if it has the index ``row``, else a copy padded with ``fill_value``."""
    if row < len(array):
        return array
    enlarged = np.full(
        (row + 1 + row // 2 + 16 * (array.ndim < 3), *array.shape[1:]), fill_value, array.dtype
    )
    enlarged[: len(array)] = array
    return enlarged
