"""Synapses from hidden to motor neurons, which store scene-specific outputs."""

from __future__ import annotations

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.network.hidden.area import Firing
from dn_ros.network.hidden.matching import Indices
from dn_ros.network.readout.least_squares import Doubles
from dn_ros.network.state_store import StateStore
from ontogeny_common.runtime.jit import njit

# Bounds the learning rate from below, so that a correction always takes effect.
_MAX_AGE_FRAMES = 40.0


@njit(cache=True)
def _compute_weighted_mean(
    table: Floats, neurons: Indices, responses: Floats
) -> tuple[Doubles, float]:
    values, support = np.zeros(table.shape[1] - 1), 0.0
    for index, neuron in enumerate(neurons):
        contribution = responses[index] * min(table[neuron, 0], 1.0)
        for i in range(len(values)):
            values[i] += contribution * table[neuron, i + 1]
        support += contribution
    for i in range(len(values)):
        values[i] /= max(support, 1e-12)
    return values, min(support, 1.0)


@njit(cache=True)
def _update_means(
    table: Floats, neurons: Indices, responses: Floats, values: Doubles, weight: float
) -> None:
    for index, neuron in enumerate(neurons):
        row, step = table[neuron], responses[index] * weight
        rate = step / (row[0] + step + 1e-12)
        row[0] = min(row[0] + step, _MAX_AGE_FRAMES)
        for i, value in enumerate(values):
            row[i + 1] += rate * (value - row[i + 1])


class MotorSynapses:
    """For each hidden neuron, the Hebbian mean of some values while it fired."""

    def __init__(self, name: str, neuron_count: int, value_count: int, store: StateStore) -> None:
        # The age, then the values.
        self._table = store.allocate_array(name, (neuron_count, 1 + value_count))
        store.motor_weights.append(self.means)

    @property
    def ages(self) -> Floats:
        """The number of frames in each neuron's mean."""
        return self._table[:, 0]

    @property
    def means(self) -> Floats:
        """Each neuron's values."""
        return self._table[:, 1:]

    def predict(self, firing: Firing) -> tuple[Doubles, float]:
        """Return the response-weighted mean of the values, and its support from 0 to 1."""
        return _compute_weighted_mean(self._table, firing.neurons, firing.responses)

    def learn(self, firing: Firing, values: Doubles, weight: float = 1.0) -> None:
        """Move the firing neurons' synapses toward `values`."""
        _update_means(self._table, firing.neurons, firing.responses, values, weight)

    def limit_ages(self, max_age: float) -> None:
        """Discount each mean to at most `max_age` frames, and keep its value."""
        np.minimum(self.ages, max_age, out=self.ages)

    def reset_neurons(self, new_indices: Indices) -> None:
        """Clear the synapses of newly allocated neurons."""
        self._table[new_indices] = 0
