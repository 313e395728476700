"""The container of all learned state, with incremental saving and rollback."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import DnRecordName

Array = NDArray[Any]

_MAX_MAGNITUDE = 1e12
_WEIGHTS_PREFIX = DnRecordName.NEURON_WEIGHTS.format("")


@dataclass
class Checkpoint:
    """A snapshot of the small arrays, and the original value of each weight row changed since."""

    arrays: dict[str, Array]
    metadata: dict[str, Any]
    rows: dict[int, Array] = field(default_factory=dict)


class StateStore:
    """Parts allocate their learned state here, and change it only in place.

    The hidden neurons' bottom-up weights are too large to copy, so they are tracked row by row
    (copy-on-write): call `mark_rows_dirty` before changing one.
    """

    def __init__(self, records: Mapping[str, Record] | None = None) -> None:
        """If `records` will be loaded, each shape is checked against it before allocation."""
        self._expected_records = records
        self.metadata: dict[str, Any] = {}
        """The learned state that is stored as JSON."""
        self.motor_weights: list[Array] = []
        """Views of the hidden-to-motor weights, each with one row per hidden neuron.

        Merging avoids pairs of neurons whose rows differ.
        """
        self._arrays: dict[str, Array] = {}
        self._nonnegative_names: set[str] = set()
        self._saved: dict[str, Array] = {}
        self._weights: Array = np.zeros((0, 0), np.float32)
        self._dirty_rows: set[int] = set()
        self._checkpoint_rows: dict[int, Array] = {}

    def allocate_array(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32
    ) -> Array:
        """Return a zero array that is saved as the record `name`."""
        if self._expected_records is not None and self._expected_records[name].shape != shape:
            raise ValueError(f"{name} has shape {self._expected_records[name].shape}, not {shape}")
        array = self._arrays[str(name)] = np.zeros(shape, dtype)
        return array

    def allocate_counts(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64
    ) -> Array:
        """Return a zero array that is saved as the record `name` and is never negative."""
        self._nonnegative_names.add(name)
        return self.allocate_array(name, shape, dtype)

    def allocate_weights(self, rows: int, size: int) -> Array:
        """Return the matrix of bottom-up weights. A zero row is an unused neuron."""
        self._weights = np.zeros((rows, size), np.float32)
        return self._weights

    def mark_rows_dirty(self, rows: Sequence[int]) -> None:
        """Record that these rows of the weights are about to change."""
        self._dirty_rows.update(rows)
        for row in rows:
            if row not in self._checkpoint_rows:
                self._checkpoint_rows[row] = self._weights[row].copy()

    def create_checkpoint(self) -> Checkpoint:
        """Return a snapshot for `roll_back`."""
        arrays = {name: array.copy() for name, array in self._arrays.items()}
        checkpoint = Checkpoint(arrays, _copy_json(self.metadata))
        self._checkpoint_rows = checkpoint.rows
        return checkpoint

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Restore `checkpoint`, which must be the newest one not yet rolled back."""
        for name, array in checkpoint.arrays.items():
            self._arrays[name][...] = array
        for row, old in checkpoint.rows.items():
            self._weights[row] = old
        self._dirty_rows.update(checkpoint.rows)
        self.metadata = checkpoint.metadata

    def to_records(self) -> dict[str, Record]:
        """Return every record, as views that further learning changes."""
        weights = {
            DnRecordName.NEURON_WEIGHTS.format(row): self._weights[row]
            for row in self._find_used_rows()
        }
        return {DnRecordName.METADATA.value: self.metadata, **self._arrays, **weights}

    def mark_all_dirty(self) -> None:
        """Make the next `take_changes` return every record."""
        self._saved.clear()
        self._dirty_rows.update(self._find_used_rows())

    def _find_used_rows(self) -> list[int]:
        return np.flatnonzero(self._weights.any(axis=1)).tolist()

    def take_changes(self) -> dict[str, Record | None]:
        """Return copies of the records changed since the last call or `load_records`."""
        changes: dict[str, Record | None] = {DnRecordName.METADATA.value: _copy_json(self.metadata)}
        for name, array in self._arrays.items():
            if name not in self._saved or not np.array_equal(array, self._saved[name]):
                changes[name] = self._saved[name] = array.copy()
        for row in self._dirty_rows:
            weights = self._weights[row]
            changes[DnRecordName.NEURON_WEIGHTS.format(row)] = (
                weights.copy() if weights.any() else None
            )
        self._dirty_rows.clear()
        return changes

    def load_records(self, records: Mapping[str, Record]) -> None:
        """Restore the state. Raises ValueError or LookupError if `records` does not fit."""
        for name, array in self._arrays.items():
            array[...] = get_validated_array(records, name, array)
            if name in self._nonnegative_names and array.min() < 0:
                raise ValueError(f"{name} is negative")
            self._saved[name] = array.copy()
        for name in records:
            if name.startswith(_WEIGHTS_PREFIX):
                row = int(name.removeprefix(_WEIGHTS_PREFIX))
                if not 0 <= row < len(self._weights):
                    raise ValueError(f"{name} is outside the {len(self._weights)} hidden neurons")
                self._weights[row] = get_validated_array(records, name, self._weights[row])
        self.metadata, self._expected_records = _copy_json(records[DnRecordName.METADATA]), None


def _copy_json(metadata: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(metadata))


def get_validated_array(records: Mapping[str, Record], name: str, template: Array) -> Array:
    """Return the record `name`, checked for range and for the shape and dtype of `template`."""
    array: Array = records[name]
    if array.shape != template.shape or array.dtype != template.dtype:
        raise ValueError(
            f"{name} is {array.dtype}{array.shape}, not {template.dtype}{template.shape}"
        )
    if array.size and not -_MAX_MAGNITUDE < array.min() <= array.max() < _MAX_MAGNITUDE:
        raise ValueError(
            f"{name} has a value that is NaN or beyond {_MAX_MAGNITUDE:g} in magnitude"
        )
    return array
