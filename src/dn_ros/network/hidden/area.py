"""The hidden area Y: columns of neurons that compete, grow and learn without supervision."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.network.hidden import matching
from dn_ros.network.hidden.matching import Indices
from dn_ros.network.plasticity import update_reinforcement_level
from dn_ros.network.settings import HiddenSettings
from dn_ros.network.state_store import StateStore
from ontogeny_common.stored_names import DnRecordName


class Firing(NamedTuple):
    """The neurons that fire, column by column and best first, with their responses y."""

    neurons: Indices
    responses: Floats
    ranks: Indices
    """Each firing neuron's rank in its column, from 0."""
    best_matches: Floats
    """The best match of each column, or -1 if nothing in it fires."""
    matches: Floats
    """The pre-responses r as (columns, neurons). Only those that can win are exact."""

    @property
    def best_match(self) -> float:
        """The best match of the first column."""
        return self.best_matches.item(0)


class HiddenArea:
    """Columns of equal capacity. Neuron indices run through all the columns."""

    def __init__(
        self, settings: HiddenSettings, shape: tuple[int, ...], motor_size: int, store: StateStore
    ) -> None:
        columns, size = shape
        total_count = columns * settings.neurons
        self._settings, self._store = settings, store
        self.ages = store.allocate_counts(DnRecordName.HIDDEN_AGES, (total_count,))
        self.neuron_counts = store.allocate_counts(
            DnRecordName.HIDDEN_NEURON_COUNTS, (columns,), np.int64
        )
        has_top_down = settings.top_down > 0
        self._top_down = store.allocate_array(
            DnRecordName.TOP_DOWN_WEIGHTS, (total_count, motor_size * has_top_down)
        )
        self._pain_and_sweet = store.allocate_array(
            DnRecordName.HIDDEN_PAIN_AND_SWEET, (2, total_count)
        )
        self._growth_budgets = store.allocate_counts(DnRecordName.GROWTH_BUDGETS, (columns,))
        self._growth_budgets[:] = 1
        self.weights = store.allocate_weights(total_count, size)
        self._codes = np.zeros((total_count, min(size - 1, matching.MAX_QUANTIZED_SIZE)), np.int8)
        self._scales = np.zeros((total_count, matching.SCALE_COUNT), np.float32)

    def validate_state(self) -> None:
        """Raise ValueError if the loaded state is inconsistent."""
        count, capacity = self.neuron_counts.max(), self._settings.neurons
        if count > capacity:
            raise ValueError(f"a column has {count} neurons, but its capacity is {capacity}")

    def encode_weights(self, neurons: Indices) -> None:
        """Update the quantized copies of `neurons`, after a load or a rollback."""
        matching.quantize_rows(self.weights, self._codes, self._scales, neurons)

    def compute_firing(self, inputs: Floats, motor_state: Floats, input_spread: float) -> Firing:
        """Match each column with its input and the previous motor state, and let the top k fire."""
        return self._select_winners(
            self._compute_matches(inputs, motor_state, input_spread, self._settings.winners + 1)
        )

    def _compute_matches(
        self, inputs: Floats, motor_state: Floats, input_spread: float, top_count: int
    ) -> Floats:
        settings = self._settings
        matches = np.empty((len(inputs), settings.neurons), np.float32)
        for column, used_count in enumerate(self.neuron_counts.tolist()):
            rows = slice(column * settings.neurons, column * settings.neurons + used_count)
            matching.match_column(
                inputs[column],
                motor_state,
                self.weights[rows],
                self._codes[rows],
                self._scales[rows],
                self._top_down[rows],
                settings.top_down,
                input_spread,
                top_count,
                matches[column],
            )
        return matches

    def _select_winners(self, matches: Floats) -> Firing:
        settings = self._settings
        neurons, responses, ranks, best_matches = matching.select_winners(
            matches, self.neuron_counts, settings.floor, settings.winners, settings.sharpness
        )
        return Firing(neurons, responses, ranks, best_matches, matches)

    def get_unit_weights(self, neuron: int) -> Floats:
        """Return a neuron's bottom-up weights as a unit vector."""
        return self.weights[neuron] * self._scales[neuron, matching.INVERSE_NORM]

    def get_best_unit_weights(self, firing: Firing) -> Floats:
        """Return the unit weights of the first column's best neuron, even if it did not fire."""
        used_count = max(self.neuron_counts.item(0), 1)
        return self.get_unit_weights(int(firing.matches[0, :used_count].argmax()))

    def find_nearest_neighbor(self, neuron: int, input_spread: float) -> tuple[int, float]:
        """Return the neuron most similar to `neuron` in a single column, and 1 - their match."""
        matches = self._compute_matches(
            self.get_unit_weights(neuron)[None], self._top_down[neuron], input_spread, 2
        )
        matches[0, neuron] = -1e9
        neighbor = int(matches[0, : self.neuron_counts[0]].argmax())
        return neighbor, min(max(1 - matches.item(neighbor), 0.0), 2.0)

    def merge_neurons(self, neuron: int, target: int) -> None:
        """Set `target` to the age-weighted mean of both neurons."""
        self._store.mark_rows_dirty([target])
        self.ages[target] += self.ages[neuron]
        weight = self.ages.item(neuron) / max(self.ages.item(target), 1.0)
        self.weights[target] += weight * (self.weights[neuron] - self.weights[target])
        self.encode_weights(np.array([target]))

    def grow_neurons(
        self, firing: Firing, was_mispredicted: bool, release_neuron: Callable[[], int | None]
    ) -> tuple[Firing, Indices]:
        """Add a neuron to each column whose best match is poor, within the growth rate.

        A full column grows only if `release_neuron` returns an index. Returns the firing with the
        new neurons in it, and their indices. They copy the input when they first learn.
        """
        settings, new_indices = self._settings, list[int]()
        threshold = (
            max(settings.novelty, settings.surprise) if was_mispredicted else settings.novelty
        )
        matches = firing.matches
        for column, used_count in enumerate(self.neuron_counts.tolist()):
            budget = min(self._growth_budgets.item(column), 1.0)
            if budget >= 1 and firing.best_matches.item(column) < threshold:
                index = used_count if used_count < settings.neurons else release_neuron()
                if index is not None:
                    budget -= 1
                    self.neuron_counts[column] = max(used_count, index + 1)
                    matches = matches if new_indices else matches.copy()
                    matches[column, index] = 1
                    new_indices.append(column * settings.neurons + index)
            self._growth_budgets[column] = budget + settings.growth_rate
        if not new_indices:
            return firing, firing.neurons[:0]
        for new_index in new_indices:
            self.ages[new_index] = self._pain_and_sweet[:, new_index] = 0
        return self._select_winners(matches), np.array(new_indices)

    def learn(self, inputs: Floats, motor_state: Floats, firing: Firing) -> None:
        """Move the best winners' bottom-up and top-down weights toward their inputs (eq. 1)."""
        is_learner = firing.ranks < self._settings.learners
        neurons, responses = firing.neurons[is_learner], firing.responses[is_learner]
        self._store.mark_rows_dirty(neurons.tolist())
        matching.apply_hebbian_update(
            inputs,
            motor_state,
            neurons,
            responses,
            self._pain_and_sweet,
            self.ages,
            self.weights,
            self._top_down,
            self._codes,
            self._scales,
        )

    def update_reinforcement(
        self, neurons: Indices, responses: Floats, pain: float, sweet: float
    ) -> None:
        """Update the pain and sweet levels that raise these neurons' learning rate (eq. 1)."""
        reinforcers = np.outer((pain, sweet), responses)
        levels = self._pain_and_sweet[:, neurons]
        self._pain_and_sweet[:, neurons] = update_reinforcement_level(
            levels, reinforcers, self.ages[neurons]
        )
