"""The default capacity policy: a full column merges its closest pair by Ward's criterion."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.records import Floats
from dn_ros.network.hidden.area import Firing, HiddenArea
from dn_ros.network.hidden.matching import Indices
from dn_ros.network.settings import HiddenSettings
from dn_ros.network.state_store import StateStore
from ontogeny_common.runtime.jit import njit
from ontogeny_common.stored_names import DnRecordName

_BASE_DISAGREEMENT = 0.1  # The relative cost of merging neurons with equal motor weights.
# A greater age adds no cost, so that old neurons leave capacity for new scenes.
_MAX_AGE_FRAMES = 30.0
_MAX_NEIGHBOR_REFRESHES = 3


@njit(cache=True, fastmath=True)
def _update_disagreements(
    motor_weights: Floats, neighbors: NDArray[np.int16], disagreements: Floats
) -> None:
    for neuron, neighbor in enumerate(neighbors):
        for i in range(motor_weights.shape[1]):
            disagreements[neuron] = max(
                disagreements[neuron], abs(motor_weights[neuron, i] - motor_weights[neighbor, i])
            )


@njit(cache=True, fastmath=True)
def _find_cheapest_merge(
    neighbors: NDArray[np.int16],
    distances: Floats,
    disagreements: Floats,
    ages: NDArray[np.float64],
) -> int:
    """Minimize Ward's criterion: distance, times frames moved, times motor disagreement."""
    best_neuron, min_cost = 0, 1e30
    for neuron, neighbor in enumerate(neighbors):
        moved_frames = min(ages[neuron], ages[neighbor], _MAX_AGE_FRAMES)
        cost = distances[neuron] * moved_frames * (_BASE_DISAGREEMENT + disagreements[neuron])
        if cost < min_cost and neighbor != neuron:
            best_neuron, min_cost = neuron, cost
    return best_neuron


class NeuronMerger:
    """Caches each neuron's nearest neighbor, in a hidden area of one column.

    Weights drift, so a cached pair is verified before it is merged.
    """

    def __init__(self, settings: HiddenSettings, hidden: HiddenArea, store: StateStore) -> None:
        self._hidden, self._motor_weights = hidden, store.motor_weights
        self._feedback_growth_match = (settings.novelty + settings.surprise) / 2
        self._neighbors = store.allocate_counts(
            DnRecordName.NEAREST_NEIGHBORS, hidden.ages.shape, np.int16
        )
        self._distances = store.allocate_array(DnRecordName.NEIGHBOR_DISTANCES, hidden.ages.shape)

    def validate_state(self) -> None:
        """Raise ValueError if a loaded neighbor index is out of range."""
        index, capacity = self._neighbors.max(), len(self._neighbors)
        if index >= capacity:
            raise ValueError(f"a nearest neighbor is neuron {index}, but capacity is {capacity}")

    def should_grow_on_feedback(self, firing: Firing) -> bool:
        """Test whether no neuron matches closely enough to hold feedback about this scene."""
        return firing.best_match < self._feedback_growth_match

    def register_neurons(self, new_indices: Indices, input_spread: float) -> None:
        """Find the nearest neighbors of neurons that have just copied their input."""
        for neuron in new_indices.tolist():
            self._neighbors[neuron], self._distances[neuron] = self._hidden.find_nearest_neighbor(
                neuron, input_spread
            )

    def release_neuron(self, input_spread: float) -> int:
        """Merge the closest pair into its older neuron, and return the index of the younger."""
        hidden, neighbors = self._hidden, self._neighbors
        disagreements = np.zeros(len(neighbors), np.float32)
        for motor_weights in self._motor_weights:
            _update_disagreements(motor_weights, neighbors, disagreements)
        for _ in range(_MAX_NEIGHBOR_REFRESHES):
            neuron = _find_cheapest_merge(neighbors, self._distances, disagreements, hidden.ages)
            cached_neighbor = neighbors[neuron]
            neighbors[neuron], self._distances[neuron] = neighbor, _ = hidden.find_nearest_neighbor(
                neuron, input_spread
            )
            if neighbor == cached_neighbor:
                break
            disagreements[neuron] = max(
                np.abs(weights[neuron] - weights[neighbor]).max() for weights in self._motor_weights
            )
        source, target = sorted((neuron, neighbor), key=hidden.ages.item)
        hidden.merge_neurons(source, target)
        is_stale = neighbors == source
        neighbors[is_stale] = target
        self._distances[is_stale] += self._distances[neuron]
        return source
