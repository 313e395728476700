"""Conversion of 16-bit samples and alpha channels to opaque 8-bit pixels."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ontogeny_common.imaging.image_bridges import Pixels

_BIT_DEPTHS = (10, 12, 14, 16)
_BLOCK_SIZE_PX = 8
_MIN_CONTRAST = 0.02
"""Standard deviation of the block means, over full scale, below which a frame is only noise."""
_DARK_BITS = 4
"""A frame without contrast is scaled to at most this many bits while the bit depth is unknown."""
_MIN_LEVEL_COUNT = 16
"""The minimum number of distinct values for their greatest common divisor to be significant."""


class BitDepthEstimator:
    """Scales one camera's 16-bit frames to 8 bits by the number of bits that its sensor uses.

    Neither a ROS encoding nor a PNG header distinguishes 10-bit from 16-bit data. The first frame
    with contrast sets the bit depth. Only a value that exceeds it changes it, so a dark frame
    never changes the scale.
    """

    def __init__(self) -> None:
        self._bit_depth = 0

    def scale_frames(self, frames: Sequence[NDArray[Any]]) -> list[Pixels]:
        """Return simultaneous frames in 8 bits, all on one scale. 8-bit frames are unchanged."""
        wide_frames = [frame for frame in frames if frame.dtype != np.uint8]
        shift = self._update_bit_depth(wide_frames) - 8 if wide_frames else 0
        return [
            frame if frame.dtype == np.uint8 else (frame >> shift).astype(np.uint8)
            for frame in frames
        ]

    def _update_bit_depth(self, frames: Sequence[NDArray[Any]]) -> int:
        used_bits = max(int(frame.max()) for frame in frames).bit_length()
        bit_depth = _round_up_bit_depth(used_bits)
        if not self._bit_depth:
            bit_depth = max(bit_depth, *map(_infer_bit_depth_from_step, frames))
            if max(map(_measure_contrast, frames)) < _MIN_CONTRAST * 2**bit_depth:
                return max(bit_depth, _round_up_bit_depth(used_bits + 8 - _DARK_BITS))
        self._bit_depth = max(self._bit_depth, bit_depth)
        return self._bit_depth


def composite_alpha(colors: Pixels, alpha: NDArray[Any] | None) -> Pixels:
    """Blend H x W or H x W x 3 `colors` over white, as an image viewer does.

    A constant `alpha` is ignored, because camera drivers use that channel as padding.
    """
    if alpha is None or (max_alpha := int(alpha.max())) == alpha.min():
        return colors
    opacity = alpha / np.float32(2 ** max(max_alpha.bit_length(), 8) - 1)
    white = np.full_like(colors, 255)
    return np.asarray(cv2.blendLinear(colors, white, opacity, 1 - opacity), np.uint8)


def _round_up_bit_depth(bit_count: int) -> int:
    return next((depth for depth in _BIT_DEPTHS if depth >= bit_count), _BIT_DEPTHS[-1])


def _infer_bit_depth_from_step(frame: NDArray[Any]) -> int:
    """Return the minimum bit depth at which the step between values is at most one 8-bit level."""
    levels = np.flatnonzero(np.bincount(frame.ravel()))
    step = int(np.gcd.reduce(levels)) if len(levels) >= _MIN_LEVEL_COUNT else 1
    return _round_up_bit_depth(step.bit_length() + 7)


def _measure_contrast(frame: NDArray[Any]) -> float:
    """Return the largest standard deviation of a channel's block means, which suppress noise."""
    height, width = (max(side // _BLOCK_SIZE_PX, 2) for side in frame.shape[:2])
    means = cv2.resize(frame.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return float(np.max(means.std(axis=(0, 1))))
