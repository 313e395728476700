"""The adapter for `message_filters`, which matches stereo timestamps wherever it is installed."""

from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace

from rclpy.duration import Duration
from rclpy.time import Time

from dn_ros.pipeline.pairing import (
    LEFT,
    MAX_QUEUE_LENGTH,
    RIGHT,
    NearestStampMatcher,
    StampMatcher,
)
from ontogeny_common.errors import OntogenyError

_CHECK_TOLERANCE_S = 0.01
_CHECK_CASES = (
    ((99.9, 100.007, 100.1), 100.0, 100.007),
    ((99.995, 100.001), 100.0, 100.001),
    ((99.9, 100.02), 100.0, None),
)
"""The right timestamps, the left timestamp and the expected match, in seconds."""


class MessageFiltersMatcher:
    """A `StampMatcher` on one long-lived ApproximateTimeSynchronizer.

    The synchronizer never expires a message, and evicts the smallest stamp from a full queue. After
    time runs backwards it would evict each new image, so `reset` empties its queue.
    """

    def __init__(self) -> None:
        import message_filters

        self._inputs = (message_filters.SimpleFilter(), message_filters.SimpleFilter())
        # The extra slot holds the new stamp until the pairer has discarded the oldest.
        self._synchronizer = message_filters.ApproximateTimeSynchronizer(
            self._inputs, queue_size=MAX_QUEUE_LENGTH + 1, slop=0.0
        )
        self._matches: list[tuple[SimpleNamespace, ...]] = []
        self._synchronizer.registerCallback(lambda *pair: self._matches.append(pair))

    def match_stamp(self, side: int, time: float, tolerance: float) -> float | None:
        """Dequeue and return the other side's nearest time within `tolerance`, or queue `time`."""
        self._synchronizer.slop = Duration(seconds=tolerance)
        header = SimpleNamespace(stamp=Time(nanoseconds=_convert_to_nanoseconds(time)).to_msg())
        self._inputs[side].signalMessage(SimpleNamespace(header=header, time=time))
        return float(self._matches.pop()[1 - side].time) if self._matches else None

    def discard_stamp(self, side: int, time: float) -> None:
        """Remove one queued timestamp."""
        self._synchronizer.queues[side].pop(_convert_to_nanoseconds(time), None)

    def reset(self, side: int) -> None:
        """Remove every queued timestamp of `side`."""
        self._synchronizer.queues[side].clear()


def select_matcher() -> type[StampMatcher]:
    """Return `MessageFiltersMatcher` if its package is installed, else `NearestStampMatcher`.

    Raises `OntogenyError` if the selected class fails `check_matcher`.
    """
    matcher_class = MessageFiltersMatcher if find_spec("message_filters") else NearestStampMatcher
    check_matcher(matcher_class)
    return matcher_class


def check_matcher(create_matcher: Callable[[], StampMatcher]) -> None:
    """Match known timestamps, and raise `OntogenyError` on a wrong result or an exception."""
    remedy = "Install ROS 2's message_filters instead of this package, or remove it."
    try:
        matches = _match_check_cases(create_matcher())
    except Exception as error:  # such as the ROS 1 package of the same name
        raise OntogenyError(f"message_filters failed with {error!r}. {remedy}") from error
    expected = [match for _, _, match in _CHECK_CASES]
    if matches != expected:
        raise OntogenyError(
            f"message_filters matched the stamps {matches}, expected {expected}. {remedy}"
        )


def _match_check_cases(matcher: StampMatcher) -> list[float | None]:
    """Run every case on one instance. A stamp that survives `reset` changes a later result."""
    matches = []
    for right_times, left_time, _ in _CHECK_CASES:
        for time in right_times:
            matcher.match_stamp(RIGHT, time, _CHECK_TOLERANCE_S)
        matches.append(matcher.match_stamp(LEFT, left_time, _CHECK_TOLERANCE_S))
        matcher.reset(LEFT)
        matcher.reset(RIGHT)
    return matches


def _convert_to_nanoseconds(seconds: float) -> int:
    return max(round(seconds * 1e9), 0)  # rclpy's Time rejects negative values
