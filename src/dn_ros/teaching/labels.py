"""Conversion of teleop velocities to labels, and the association of labels with frames."""

import math
from collections import deque
from dataclasses import dataclass

from dn_ros.network.signals import Supervision, classify_heading
from dn_ros.teaching.settings import LabelSettings
from dn_ros.teaching.timing import MessageTime
from ontogeny_common.errors import InvalidInputError

NO_LABELS = Supervision()

_MAX_LABEL_COUNT = 256
_STAMP_RESOLUTION_S = 1e-6
"""The precision of a Unix timestamp that is stored as a float."""


def convert_twist_to_labels(linear: float, angular: float, settings: LabelSettings) -> Supervision:
    """Convert a teleop velocity (m/s, rad/s) to labels. A reverse velocity yields none.

    Raises `InvalidInputError` if a component is not finite or is out of range.

    >>> convert_twist_to_labels(0.0, 0.5, LabelSettings())
    Supervision(disparity=None, heading='left', stop=True, angular=0.5, linear=0.0)
    """
    if not (math.isfinite(linear) and math.isfinite(angular)):
        raise InvalidInputError(
            f"A teleop velocity must be finite, not {linear} m/s and {angular} rad/s."
        )
    if linear < -settings.stop_speed:
        return NO_LABELS
    heading = classify_heading(angular, settings.left_above, settings.right_below)
    stop = linear <= settings.stop_speed
    return Supervision(heading=heading, stop=stop, angular=angular, linear=0.0 if stop else linear)


@dataclass
class BufferedLabel:
    """One message from a teacher."""

    message_time: MessageTime
    supervision: Supervision
    is_zero: bool = False
    """Whether the message is an all-zero Twist."""
    is_isolated_zero: bool = False
    """Whether no adjacent message is zero too. Teleop nodes send a single zero on release."""
    first_frame_time: float | None = None
    """The camera time of the first frame that the label was applied to, in seconds."""


class LabelBuffer:
    """The recent labels of one teacher. Each is valid for `hold` seconds, or until the next.

    A label whose stamp equals a frame's stamp belongs to that frame. Any other label is associated
    by arrival time, so it needs no stamp and its sender's clock may be wrong.
    """

    def __init__(self, hold: float) -> None:
        self._hold = hold
        self._labels: deque[BufferedLabel] = deque(maxlen=_MAX_LABEL_COUNT)
        self._uses_frame_stamps = False

    def add_label(
        self, message_time: MessageTime, supervision: Supervision, is_zero: bool = False
    ) -> None:
        """Append a label, which supersedes the previous one."""
        label = BufferedLabel(message_time, supervision, is_zero, is_isolated_zero=is_zero)
        if is_zero and self._labels:
            previous = self._labels[-1]
            interval = message_time.arrival - previous.message_time.arrival
            if previous.is_zero and interval <= self._hold:
                label.is_isolated_zero = previous.is_isolated_zero = False
        self._labels.append(label)

    def clear(self) -> None:
        """Discard every label."""
        self._labels.clear()

    def has_message_since(self, arrival: float) -> bool:
        """Return whether any message, even an empty label, arrived at or after `arrival`."""
        return bool(self._labels) and self._labels[-1].message_time.arrival >= arrival

    def is_label_pending(self, frame_time: MessageTime, deadline: float) -> bool:
        """Return whether a message that is probably in transit would change the frame's label."""
        label = self._find_label(frame_time, deadline)
        return label is not None and (
            label.is_isolated_zero
            or (self._uses_frame_stamps and label.message_time.stamp != frame_time.stamp)
        )

    def assign_label(self, frame_time: MessageTime, deadline: float) -> BufferedLabel | None:
        """Return the label with the frame's stamp, else the nearest that arrived by `deadline`."""
        label = self._find_label(frame_time, deadline)
        if label is None:
            return None
        self._uses_frame_stamps = label.message_time.stamp == frame_time.stamp != 0
        if label.first_frame_time is None:
            label.first_frame_time = frame_time.time
        # A fast replay compresses the arrival times, so `hold` also applies on the camera's clock.
        is_valid = 0 <= frame_time.time - label.first_frame_time < self._hold - _STAMP_RESOLUTION_S
        return label if is_valid and not label.is_isolated_zero else None

    def _find_label(self, frame_time: MessageTime, deadline: float) -> BufferedLabel | None:
        nearest, min_offset = None, math.inf
        for label in reversed(self._labels):
            age = frame_time.arrival - label.message_time.arrival
            if age > self._hold:
                break
            if label.message_time.stamp == frame_time.stamp != 0:
                return label
            if abs(age) < min_offset and label.message_time.arrival <= deadline:
                nearest, min_offset = label, abs(age)
        return nearest
