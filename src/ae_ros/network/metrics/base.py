"""Dis(., .) of eq. 1: distance metrics that store an area's weights for fast search."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from ae_ros.network.graph.slots import ensure_row
from ae_ros.network.metrics.kernels import (
    LANES,
    STRIDE,
    Array,
    compute_banded_dtw_distances,
    compute_dtw_distance,
    compute_euclidean_distances,
)
from ae_ros.senses.base import Feature


class MetricFit(NamedTuple):
    """Whether there were enough lessons to judge a channel, and how well it tells objects apart."""

    is_calibrated: bool
    informativeness: float


class Metric(ABC):
    """Distances to stored weights. The distance to a vacant slot is arbitrary.

    Attributes:
        has_known_scale: Whether distances are meaningful before ``fit`` has found objects to
            differ. If not, the channel starts as uninformative, and unrelated samples must then
            lie at a root mean square distance of sqrt(2).
        floor_ratio: The distance below which a smaller one adds no evidence, over ``Sense.same``.
        parameters: What ``fit`` has learned, or None. It is replaced, and never modified.
        has_unsaved_parameters: Whether ``parameters`` has changed since it was last saved.
        is_stale: Whether a stored feature lies far outside what ``fit`` has seen.
    """

    has_known_scale: ClassVar[bool] = True
    floor_ratio: ClassVar[float] = 0.3

    def __init__(self, example: Feature) -> None:
        self.shape = example.shape
        self.parameters: Array | None = None
        self.has_unsaved_parameters = self.is_stale = False

    @abstractmethod
    def set_weights(self, slot: int, weights: Feature) -> None:
        """Store or replace one neuron's weights."""

    @abstractmethod
    def compute_distances(self, feature: Feature, end: int) -> Array:
        """Return the distance from ``feature`` to each slot below ``end``."""

    @abstractmethod
    def compute_pairwise_distances(self, slots: Array) -> Array:
        """Return the symmetric distance matrix of ``slots``."""

    def compute_held_out_distances(self, slots: Array, labels: Array) -> Array:
        """Return the distance matrix of ``slots``, in which row i is as for an unseen cue.

        A metric that can overfit overrides this. ``labels`` holds the object of each slot.
        """
        return self.compute_pairwise_distances(slots)

    def fit(self, slots: Array, labels: Array, lesson_counts: Array) -> MetricFit:
        """Learn ``parameters`` from all lessons, oldest first: their slots, objects and repeats.

        Nothing of earlier fits may remain, as their lessons may have been forgotten.
        """
        return MetricFit(is_calibrated=True, informativeness=1.0)

    def restore_parameters(self, parameters: Array | None) -> None:  # noqa: B027
        """Apply saved ``parameters``, after the weights. Invalid ones raise ValueError."""

    def get_dimension_count(self) -> float:
        """Return the number of independent values that a distance averages, at least 1."""
        return math.prod(self.shape)

    def get_drift_distance(self) -> float:
        """Return how far a sensor's drift after its lessons may move a sample."""
        return 0.0

    def is_compatible(self, feature: Feature) -> bool:
        """Return whether ``feature`` can be compared with the stored weights."""
        return feature.shape == self.shape

    def interpolate_weights(self, weights: Feature, feature: Feature, rate: float) -> Feature:
        """Move ``weights`` toward ``feature`` by ``rate``. Sequences are unchanged (footnote 2)."""
        return weights


class EuclideanMetric(Metric):
    """Euclidean distance between vectors of one length."""

    def __init__(self, example: Feature) -> None:
        super().__init__(example)
        self._rows = np.zeros((0, example.size), np.result_type(example, np.float32))

    def set_weights(self, slot: int, weights: Feature) -> None:
        self._rows = ensure_row(self._rows, slot, 0)
        self._rows[slot] = weights

    def compute_distances(self, feature: Feature, end: int) -> Array:
        query = np.array(feature, self._rows.dtype, ndmin=2)
        return compute_euclidean_distances(query, self._rows[:end], False)[0]

    def compute_pairwise_distances(self, slots: Array) -> Array:
        rows = self._rows[slots]
        return compute_euclidean_distances(rows, rows, True)

    def interpolate_weights(self, weights: Feature, feature: Feature, rate: float) -> Feature:
        return weights + (feature - weights) * rate


class BandedDtwMetric(Metric):
    """Dynamic time warping of unit frames, in a Sakoe-Chiba band of half of their number."""

    def __init__(self, example: Feature) -> None:
        super().__init__(example)
        length, width = self.shape
        self.band = length // 2
        self._blocks = np.zeros((0, length, width + -width % STRIDE, LANES), np.float32)

    def set_weights(self, slot: int, weights: Feature) -> None:
        self._blocks = ensure_row(self._blocks, slot // LANES, 0)
        self._blocks[slot // LANES, :, : self.shape[1], slot % LANES] = weights

    def compute_distances(self, feature: Feature, end: int) -> Array:
        query = np.zeros((1, *self._blocks.shape[1:3]), np.float32)
        query[..., : self.shape[1]] = feature
        return compute_banded_dtw_distances(query, self._blocks, end, self.band)[0]

    def compute_pairwise_distances(self, slots: Array) -> Array:
        count = len(slots)
        slots = np.resize(slots, count + -count % LANES)
        sequences = np.ascontiguousarray(self._blocks[slots // LANES, :, :, slots % LANES])
        out = np.empty((count, count), np.float32)
        for start in range(0, count, LANES):
            lanes = slice(start, start + LANES)
            block = np.ascontiguousarray(sequences[lanes].transpose(1, 2, 0)[None])
            distances = compute_banded_dtw_distances(
                sequences[start:count], block, min(count - start, LANES), self.band
            )
            out[start:, lanes], out[lanes, start:] = distances, distances.T
        return out


class DtwMetric(Metric):
    """The paper's unconstrained dynamic time warping, for sequences of any length."""

    def __init__(self, example: Feature) -> None:
        super().__init__(example)
        self._sequences: dict[int, Feature] = {}

    def set_weights(self, slot: int, weights: Feature) -> None:
        self._sequences[slot] = np.array(weights, np.float64, order="C")

    def compute_distances(self, feature: Feature, end: int) -> Array:
        query, out = np.array(feature, np.float64, order="C"), np.full(end, np.inf)
        for slot, sequence in self._sequences.items():
            out[slot] = compute_dtw_distance(query, sequence)
        return out

    def compute_pairwise_distances(self, slots: Array) -> Array:
        sequences = [self._sequences[slot] for slot in slots]
        return np.array([[compute_dtw_distance(a, b) for b in sequences] for a in sequences])

    def is_compatible(self, feature: Feature) -> bool:
        return feature.shape[1:] == self.shape[1:]
