"""Pain and sweet levels on each hidden-motor synapse, which make feedback scene-specific."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dn_ros.network.hidden.area import Firing
from dn_ros.network.hidden.matching import Indices
from dn_ros.network.plasticity import modulate_match, update_reinforcement_level
from dn_ros.network.readout.base import FrameCredit
from dn_ros.network.settings import MotorSettings
from dn_ros.network.state_store import StateStore
from ontogeny_common.stored_names import DnRecordName

_BASE_MATCH = 0.4  # Added to every motor neuron's match, so that one of probability 0 can win.
# The hidden matches for no effect and for the full effect.
_MIN_RECOGNITION_MATCH, _FULL_RECOGNITION_MATCH = 0.55, 0.85
# Added to a synapse's age for each further frame that shares the feedback.
_AGE_PER_SHARED_FRAME = 0.25
_HALF_WEIGHT_FEEDBACK_COUNT = 4.0
_SUPERVISED_DECAY = 0.3  # The fraction of a synapse's levels that each supervised frame removes.


class ActionPreferences:
    """The levels p and s of the paper, kept per synapse and driven by an eligibility trace."""

    def __init__(
        self, settings: MotorSettings, neurons: int, motor_count: int, store: StateStore
    ) -> None:
        self._settings = settings
        self._levels = store.allocate_array(
            DnRecordName.PREFERENCE_LEVELS, (2, neurons, motor_count)
        )
        self._feedback_counts = store.allocate_counts(
            DnRecordName.PREFERENCE_FEEDBACK_COUNTS, (neurons,), np.float32
        )
        self._has_feedback = store.allocate_array(DnRecordName.HAS_FEEDBACK, (1,), np.bool_)
        store.motor_weights.append(self._levels[0])

    def modulate_scores(self, probabilities: list[float], firing: Firing) -> list[float]:
        """Return the motor neurons' matches in this scene, given their `probabilities`."""
        matches = [
            (1.0 if probability > 1 else max(probability, 0.0)) + _BASE_MATCH
            for probability in probabilities
        ]
        if not self._has_feedback[0]:
            return matches
        weights = firing.responses * np.minimum(self._feedback_counts[firing.neurons], 1)
        recognition = min(
            max(
                (firing.best_match - _MIN_RECOGNITION_MATCH)
                / (_FULL_RECOGNITION_MATCH - _MIN_RECOGNITION_MATCH),
                0.0,
            ),
            1.0,
        )
        pain, sweet = (
            weights
            @ self._levels[:, firing.neurons]
            * (recognition / max(float(weights.sum()), 0.5))
        )
        modulated = modulate_match(
            np.array(matches), pain, sweet, self._settings.alpha, self._settings.beta
        )
        return modulated.tolist()

    def compute_novelty_weight(self, firing: Firing) -> float:
        """Return 1 for a scene without feedback, decreasing with each feedback event."""
        feedback_count = firing.responses @ self._feedback_counts[firing.neurons]
        return 1 / (
            1
            + float(feedback_count)
            / max(float(firing.responses.sum()), 1.0)
            / _HALF_WEIGHT_FEEDBACK_COUNT
        )

    def learn_reward(
        self, credits: Sequence[FrameCredit[Any]], area: slice, reward: float, responsibility: float
    ) -> None:
        """Update the synapses that were active in the credited frames, in one motor area."""
        self._has_feedback[0] = True
        neurons = np.unique(np.concatenate([credit.firing.neurons for credit in credits]))
        trace = np.zeros((len(neurons), area.stop - area.start))
        for credit in credits:
            rows = np.searchsorted(neurons, credit.firing.neurons)
            trace[rows] += credit.weight * np.outer(credit.firing.responses, credit.state[area])
        trace *= responsibility / np.maximum(trace.sum(axis=1, keepdims=True), 1)
        self._feedback_counts[neurons] += trace.sum(axis=1)
        reinforcers = np.array([max(-reward, 0), max(reward, 0)])[:, None, None]
        extra_age = _AGE_PER_SHARED_FRAME * max(sum(credit.weight for credit in credits) - 1, 0.0)
        levels = self._levels[:, neurons, area]
        self._levels[:, neurons, area] = update_reinforcement_level(
            levels, reinforcers, self._feedback_counts[neurons, None] + extra_age, trace
        )

    def decay_preferences(self, firing: Firing, area: slice) -> None:
        """Reduce the levels in `area`, so that supervision replaces earlier feedback."""
        if self._has_feedback[0]:
            self._levels[:, firing.neurons, area] *= (
                1 - _SUPERVISED_DECAY * firing.responses[:, None]
            )

    def reset_neurons(self, new_indices: Indices) -> None:
        """Clear the levels of newly allocated neurons."""
        self._levels[:, new_indices] = self._feedback_counts[new_indices] = 0
