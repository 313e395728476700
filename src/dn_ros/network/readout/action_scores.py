"""The layout of the blended read-out's motor neurons, and their scores for one frame."""

from __future__ import annotations

from typing import Final, NamedTuple

from dn_ros.network.readout.least_squares import Doubles
from dn_ros.network.signals import Motor

MOTOR_NEURON_COUNT = 8
MOTOR_AREAS: Final[dict[Motor, slice]] = {
    "heading": slice(0, 3),
    "stop": slice(3, 5),
    "disparity": slice(5, 8),
}
GO_NEURON, STOP_NEURON, UNCORRECTED_NEURON = 3, 4, 5
"""The two neurons of the stop area, and the first of the disparity area."""


class ActionScores(NamedTuple):
    """The outputs of all heads, before competition."""

    probabilities: list[float]
    """Each motor neuron's probability of being correct, from supervised training."""
    matches: list[float]
    """The probabilities modulated by reward and punishment. The maximum of each area wins."""
    angular: float
    bias_offset: Doubles | None
    """The steering bias included in the heading probabilities and in `angular`."""
    stop_inputs: Doubles
    recognition: float
    disparity: float
    """In resized pixels, before the correction that the disparity area selects."""
