"""Detection of labels that contradict a model's earlier training, by the rise in its error."""

from collections.abc import Mapping

from dn_ros.network.scoring import ErrorStats

_MIN_RATIO = 2.0
_MIN_INCREASE = {"disparity": 2.0, "heading": 0.15, "stop": 0.15, "angular": 0.12, "linear": 0.1}
"""In each error's own unit, so that a rise from nearly zero is not reported."""
_MIN_FRAME_COUNT = 20
_MIN_PREFIX_FRAME_COUNT = 100


class ErrorRiseDetector:
    """Compares a session's errors before learning with the model's earlier mean, `baseline`.

    The network adapts to wrong labels within a few hundred frames, which hides them in the mean
    of a long session. So the peak of the running mean counts too.
    """

    def __init__(self, baseline: ErrorStats) -> None:
        self.baseline = {
            name: mean
            for name, mean in baseline.means.items()
            if baseline.counts[name] >= _MIN_FRAME_COUNT
        }
        self._peaks: dict[str, float] = {}

    def update_peaks(
        self, errors: ErrorStats, min_frame_count: int = _MIN_PREFIX_FRAME_COUNT
    ) -> None:
        """Update the peaks from the session's running `errors`. Call it after each frame."""
        for name, mean in errors.means.items():
            if errors.counts[name] >= min_frame_count:
                self._peaks[name] = max(mean, self._peaks.get(name, 0.0))

    def find_rises(self, errors: ErrorStats) -> Mapping[str, float]:
        """Return the peak of each error that rose sharply. `errors` holds the final means."""
        self.update_peaks(errors, _MIN_FRAME_COUNT)
        return {
            name: self._peaks[name]
            for name, mean in self.baseline.items()
            if self._peaks.get(name, 0.0) > max(_MIN_RATIO * mean, mean + _MIN_INCREASE[name])
        }
