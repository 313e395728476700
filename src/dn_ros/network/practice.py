"""What a model learns from an unlabeled frame: the interface, and the paper's rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from dn_ros.features.records import Features, Floats
from dn_ros.network.hidden.area import Firing
from dn_ros.network.readout.hebbian import HebbianReadout


class PracticeRule[F: Features](Protocol):
    """Unsupervised learning in the practice and reinforce modes."""

    def adapt_features(self, features: F, compute_firing: Callable[[], Firing]) -> F:
        """Return `features` corrected by what practice has learned."""

    def learn(
        self, features: F, firing: Firing, motor_state: Floats, train_hidden: Callable[[], Firing]
    ) -> None:
        """Learn a frame. `train_hidden` trains the hidden area on it and returns the new firing."""


class HebbianPractice[F: Features]:
    """Self-supervision: both areas learn as if the network's own output were the label."""

    def __init__(self, readout: HebbianReadout) -> None:
        self._readout = readout

    def adapt_features(self, features: F, compute_firing: Callable[[], Firing]) -> F:
        """Return `features` unchanged."""
        return features

    def learn(
        self, features: F, firing: Firing, motor_state: Floats, train_hidden: Callable[[], Firing]
    ) -> None:
        """Train the hidden area, then the motor neurons that fired."""
        self._readout.update_weights(train_hidden(), motor_state)
