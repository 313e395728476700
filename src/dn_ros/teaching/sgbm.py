"""Disparity labels from OpenCV's semi-global block matching (SGBM)."""

import math

import cv2

from dn_ros.features.subwindows import compute_nearest_disparity
from ontogeny_common.imaging.image_bridges import Pixels

_BLOCK_SIZE_PX = 5
_SUBPIXEL_SCALE = 16
"""SGBM returns fixed-point disparities, in 1/16 px."""
_SPARSE_PERIOD_RATIO = 10  # A label costs nearly as much as all else in a frame.
_MIN_MATCHED_FRACTION = 0.3
"""The fraction of a subwindow's pixels that must be matched for its median to be valid."""


def compute_sgbm_disparity(left: Pixels, right: Pixels, level_count: int) -> float:
    """Return the largest median disparity among 3 x 3 subwindows, in pixels, or NaN.

    `left` and `right` are rectified grayscale images. The search covers at least `level_count`
    disparities.
    """
    search_range_px = math.ceil(level_count / 16) * 16  # OpenCV requires a multiple of 16
    matcher = cv2.StereoSGBM.create(
        numDisparities=search_range_px,
        blockSize=_BLOCK_SIZE_PX,
        P1=8 * _BLOCK_SIZE_PX**2,
        P2=32 * _BLOCK_SIZE_PX**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    # SGBM leaves the first `search_range_px` columns unmatched, so pad the images by as many.
    padded_images = [
        cv2.copyMakeBorder(image, 0, 0, search_range_px, 0, cv2.BORDER_REPLICATE)
        for image in (left, right)
    ]
    disparities = matcher.compute(*padded_images)[:, search_range_px:]
    return compute_nearest_disparity(disparities, _MIN_MATCHED_FRACTION) / _SUBPIXEL_SCALE


class SgbmTeacher:
    """Labels a frame every `period` seconds, and less often after `label_quota` labels."""

    def __init__(self, period: float, level_count: int, label_quota: float) -> None:
        self._period, self._level_count, self._label_quota = period, level_count, label_quota
        self._label_count, self._last_time = 0, -math.inf

    def compute_label(self, time: float, left: Pixels, right: Pixels) -> float | None:
        """Return the disparity of a pair taken at `time` seconds, or None if no label is due."""
        period = self._period * (
            _SPARSE_PERIOD_RATIO if self._label_count >= self._label_quota else 1
        )
        if not period or 0 <= time - self._last_time < period:
            return None
        self._label_count, self._last_time = self._label_count + 1, time
        return compute_sgbm_disparity(left, right, self._level_count)
