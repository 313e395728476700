"""Detection of a frozen camera and of a static scene."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ontogeny_common.imaging.image_bridges import Pixels

_FROZEN_TIMEOUT_S = 0.15
"""Working drivers repeat one or two frames, and the robot must stop within 0.3 s."""
_START_UP_TIMEOUT_S = 0.5
"""From the first command to a standing base until a noiseless camera must show motion."""
_THUMBNAIL_SIZE_PX = (16, 12)
_CHANGE_THRESHOLD_LEVELS = 12
"""Gray levels in one thumbnail pixel: above sensor noise, and below a passing pedestrian."""


class FrameRepetition(NamedTuple):
    """Whether a frame repeats although the robot moves, and whether that exceeds the timeout."""

    is_repeated: bool
    is_frozen: bool


class FrozenFrameDetector:
    """Detects identical consecutive images from a moving robot.

    A simulated camera has no noise, so it may repeat an image while the robot stands. A frozen
    camera stays frozen until its image changes.
    """

    def __init__(self) -> None:
        self._previous_images: Sequence[Pixels] = ()
        self._previous_time = 0.0
        self._repetition_start = 0.0
        """The time from which an identical image is a fault."""
        self._is_frozen = False

    def check_frame(
        self, time: float, images: Sequence[Pixels], is_moving: bool
    ) -> FrameRepetition:
        """Compare each camera's image with its previous one. `images` is kept by reference."""
        is_repeated = any(map(_is_identical, images, self._previous_images))
        self._previous_images = images
        if not is_repeated or time < self._previous_time:
            self._repetition_start, self._is_frozen = time, False
        if not is_moving:
            self._repetition_start = time + _START_UP_TIMEOUT_S - _FROZEN_TIMEOUT_S
        self._previous_time = time
        self._is_frozen |= time - self._repetition_start >= _FROZEN_TIMEOUT_S
        return FrameRepetition(self._is_frozen or time > self._repetition_start, self._is_frozen)


class StaticSceneTimer:
    """Measures how long the scene in front of a stationary robot has been unchanged."""

    def __init__(self) -> None:
        self._reference: Pixels | None = None
        self._start_time = 0.0

    def update(self, time: float, image: Pixels) -> float:
        """Add an image of the stationary robot, and return the seconds since the last change."""
        thumbnail = cv2.resize(image, _THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA)
        if (
            self._reference is None
            or self._reference.shape != thumbnail.shape
            or time < self._start_time
            or cv2.absdiff(thumbnail, self._reference).max() > _CHANGE_THRESHOLD_LEVELS
        ):
            self._reference, self._start_time = thumbnail, time
        return time - self._start_time

    def reset(self) -> None:
        """Restart the measurement, because the robot has moved."""
        self._reference = None


def _is_identical(first: Pixels, second: Pixels) -> bool:
    middle_row = len(first) // 2  # compared first, to reject most pairs cheaply
    return (
        first.shape == second.shape
        and first[middle_row].tobytes() == second[middle_row].tobytes()
        and np.array_equal(first, second)
    )
