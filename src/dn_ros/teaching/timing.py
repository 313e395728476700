"""Message timestamps, and the estimation of a camera's frame interval."""

from collections import deque
from typing import NamedTuple

_MAX_INTERVAL_COUNT = 16


class MessageTime(NamedTuple):
    """A message's two timestamps, in seconds. The clocks of senders and receiver may disagree."""

    arrival: float
    """On the receiver's clock, which is monotonic."""
    stamp: float = 0.0
    """On the sender's clock, or zero if the message is unstamped."""

    @property
    def time(self) -> float:
        """`stamp`, which is independent of the replay rate, or `arrival` if that is zero."""
        return self.stamp or self.arrival


class FrameIntervalEstimator:
    """The lower quartile of the recent frame intervals, which is robust to dropped frames."""

    def __init__(self) -> None:
        self._intervals: deque[float] = deque(maxlen=_MAX_INTERVAL_COUNT)

    def add_interval(self, interval: float) -> None:
        """Record the seconds between two consecutive frames. Only a positive value counts."""
        if interval > 0:
            self._intervals.append(interval)

    def estimate_interval(self, default: float) -> float:
        """Return the estimate in seconds, or `default` if no interval has been recorded."""
        return sorted(self._intervals)[len(self._intervals) // 4] if self._intervals else default
