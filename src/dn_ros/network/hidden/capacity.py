"""What happens when a hidden column is full: the interface, and the paper's policy."""

from __future__ import annotations

from typing import Protocol

from dn_ros.network.hidden.area import Firing
from dn_ros.network.hidden.matching import Indices


class CapacityPolicy(Protocol):
    """Manages the neurons of a column. `input_spread` is the scale of the matches."""

    def release_neuron(self, input_spread: float) -> int | None:
        """Free a neuron of a full column and return its index, or None if the column stays full."""

    def register_neurons(self, new_indices: Indices, input_spread: float) -> None:
        """Record neurons that have just copied their input."""

    def should_grow_on_feedback(self, firing: Firing) -> bool:
        """Test whether a rewarded or punished frame needs a neuron of its own."""

    def validate_state(self) -> None:
        """Raise ValueError if the loaded state is inconsistent."""


class FixedCapacity:
    """A full column stops growing. The policy has no state."""

    def release_neuron(self, input_spread: float) -> int | None:
        """Return None, since no neuron is ever reused."""
        return None

    def register_neurons(self, new_indices: Indices, input_spread: float) -> None:
        """Do nothing."""

    def should_grow_on_feedback(self, firing: Firing) -> bool:
        """Return False, since the paper's reinforcement is independent of the scene."""
        return False

    def validate_state(self) -> None:
        """Do nothing."""
