"""Speed limiting by the network's confidence."""

import math
from typing import NamedTuple

from dn_ros.teaching.settings import SpeedLimiterSettings

_TIME_CONSTANT_S = 0.15
"""One outlier frame does not stop the robot, and a covered lens stops it within 0.5 s."""
_RESUME_THRESHOLD_RATIO = 1.2
"""Hysteresis: a stopped robot resumes at this multiple of `stop_below`."""


class SpeedLimit(NamedTuple):
    """A factor from 0 to 1 for both velocities, and whether low confidence stopped the robot."""

    scale: float
    needs_help: bool


class SpeedLimiter:
    """Scales the velocity by an exponential moving average of the confidence."""

    def __init__(self, settings: SpeedLimiterSettings) -> None:
        self._settings = settings
        self._needs_help = False
        self._confidence = 0.0
        self._time = -math.inf

    def compute_scale(self, time: float, confidence: float) -> SpeedLimit:
        """Add the `confidence` of the frame at `time` seconds, and return that frame's limit."""
        elapsed = time - self._time if time > self._time else math.inf
        self._time = time
        weight = -math.expm1(-elapsed / _TIME_CONSTANT_S)
        self._confidence += (confidence - self._confidence) * weight
        hysteresis = _RESUME_THRESHOLD_RATIO if self._needs_help else 1.0
        self._needs_help = self._confidence < self._settings.stop_below * hysteresis
        if self._needs_help:
            return SpeedLimit(0.0, needs_help=True)
        if self._confidence >= self._settings.slow_below:
            return SpeedLimit(1.0, needs_help=False)
        return SpeedLimit(self._confidence / self._settings.slow_below, needs_help=False)
