"""The baseline of an uncalibrated stereo rig, from the rate at which static obstacles approach."""

import statistics
from collections import deque

import numpy as np

from dn_ros.obstacles.projection import NOMINAL_BASELINE_M, Doubles

_SECTOR_SLOPE = 0.12  # The tangent of the half angle in which the range ahead is measured.
_MAX_RANGE_BASELINES = 35.0  # Beyond it, the disparity is under 3 px.
_SAMPLE_DISTANCE_M = 0.25
_MAX_SAMPLE_YAW_RAD = 0.15
_BASELINE_BOUNDS_M = 0.03, 0.6
_MIN_COMMON_BASELINE_M = 0.05
_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 5, 40


class BaselineEstimator:
    """Divides the distance driven by the decrease of the range ahead, measured in baselines."""

    def __init__(self) -> None:
        self.baseline = NOMINAL_BASELINE_M
        """In m. The median of the samples, which rejects moving obstacles."""
        self._samples: deque[float] = deque(maxlen=_MAX_SAMPLE_COUNT)
        self._first_range: float | None = None
        self._distance = self._yaw = 0.0

    @property
    def max_range_error(self) -> float:
        """The factor by which `baseline` may exceed the true one, and so may every range."""
        is_measured = len(self._samples) >= _MIN_SAMPLE_COUNT
        return 1.0 if is_measured else NOMINAL_BASELINE_M / _MIN_COMMON_BASELINE_M

    def add_frame(self, points: Doubles, forward: float, yaw: float) -> None:
        """Add obstacle `points`, scaled by `baseline`, and the motion before them in m and rad."""
        x, y = points[:, 0] / self.baseline, points[:, 1] / self.baseline
        ranges = x[(abs(y) < _SECTOR_SLOPE * x) & (x < _MAX_RANGE_BASELINES)]
        self._distance += forward
        self._yaw += yaw
        if not len(ranges) or abs(self._yaw) > _MAX_SAMPLE_YAW_RAD or forward <= 0:
            self._first_range, self._yaw = None, 0.0
        elif self._first_range is None or self._distance >= _SAMPLE_DISTANCE_M:
            last_range = float(np.median(ranges))
            if self._first_range is not None and self._first_range > last_range:
                self._add_sample(self._distance / (self._first_range - last_range))
            self._first_range, self._distance, self._yaw = last_range, 0.0, 0.0

    def _add_sample(self, baseline: float) -> None:
        if _BASELINE_BOUNDS_M[0] < baseline < _BASELINE_BOUNDS_M[1]:
            self._samples.append(baseline)
            if len(self._samples) >= _MIN_SAMPLE_COUNT:
                self.baseline = statistics.median(self._samples)
