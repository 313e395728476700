"""Classification of a topic as a stream or a source of events, by its arrival times."""

import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise

MAX_BURST_GAP_S = 0.3
"""Messages with shorter gaps form a burst, and a long burst is a stream."""

_MIN_STREAM_DURATION_S, _MIN_STREAM_MESSAGES = 0.8, 4
_MAX_CAMERA_PERIOD_S = 2.5
_MIN_TIMEOUT_S = 1.0
_MAX_JITTER_FRACTION = 0.15


class StreamClassifier:
    """The inter-arrival statistics of one topic. Times are in seconds."""

    def __init__(self, is_camera: bool) -> None:
        self.is_streaming = False
        self.last_arrival_time = -math.inf
        self.burst_start, self.burst_message_count = -math.inf, 0
        self._is_camera = is_camera
        self._gaps: deque[float] = deque([math.inf], maxlen=8)
        self._was_repeated = False

    @property
    def is_slow(self) -> bool:
        """Whether each of the last four gaps exceeds `MAX_BURST_GAP_S`."""
        return self._min_recent_gap_s > MAX_BURST_GAP_S

    @property
    def deadline(self) -> float:
        """The time at which the stream times out unless another message arrives."""
        return self.last_arrival_time + max(_MIN_TIMEOUT_S, 2.5 * self._min_recent_gap_s)

    @property
    def period_s(self) -> float:
        """The median of the recent gaps."""
        return statistics.median_low(self._gaps)

    @property
    def _min_recent_gap_s(self) -> float:
        return min(list(self._gaps)[-4:])

    def record_arrival(self, now: float, is_repeated: bool) -> None:
        """Record a message at `now`. `is_repeated` is whether it equals the previous one."""
        gap_s, self.last_arrival_time = now - self.last_arrival_time, now
        self._gaps.append(gap_s)
        if gap_s > MAX_BURST_GAP_S:
            self.burst_start, self.burst_message_count = now, 0
        self.burst_message_count += 1
        if self._is_camera and self.is_slow and gap_s < _MAX_CAMERA_PERIOD_S:
            # A slow camera is a stream while it sends each scene more than once.
            is_still_streaming = self.is_streaming and (is_repeated or self._was_repeated)
            self.is_streaming = is_still_streaming or (is_repeated and self.is_regular(2))
        elif (
            self.burst_message_count >= _MIN_STREAM_MESSAGES
            and now - self.burst_start >= _MIN_STREAM_DURATION_S
        ):
            self.is_streaming = True
        elif self.is_slow:
            self.is_streaming = False
        self._was_repeated = is_repeated

    def apply_timeout(self, now: float) -> bool:
        """End the stream if `now` is past its deadline, and return whether it ended."""
        has_timed_out = self.is_streaming and now > self.deadline
        if has_timed_out:
            self.is_streaming = False
        return has_timed_out

    def end_burst(self) -> None:
        """Count the next message as the first of a burst."""
        self.burst_message_count = 0

    def is_regular(self, min_gap_count: int) -> bool:
        """Return whether `min_gap_count` or more gaps, and at least half, match the period."""
        period_s = self.period_s
        regular_gaps = [
            gap_s for gap_s in self._gaps if abs(gap_s - period_s) < _MAX_JITTER_FRACTION * period_s
        ]
        return (
            len(regular_gaps) >= max(min_gap_count, len(self._gaps) / 2)
            and self._gaps[-1] < 2.5 * period_s
        )

    def has_same_period(self, time_series: Iterable[Sequence[float]]) -> bool:
        """Return whether any recently updated series in `time_series` has this topic's period."""
        periods = (
            statistics.median_low(later - earlier for earlier, later in pairwise(times))
            for times in time_series
            if len(times) > 1 and self.last_arrival_time - times[-1] < 3 * self.period_s
        )
        return any(
            abs(period_s / self.period_s - 1) < 2 * _MAX_JITTER_FRACTION for period_s in periods
        )
