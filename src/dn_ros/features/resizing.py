"""Resizing of an input image to the size that the extractor processes."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from dn_ros.features.scene_descriptor import (
    THUMBNAIL_HEIGHT_PX,
    THUMBNAIL_WIDTH_PX,
    compute_scene_descriptor,
)
from ontogeny_common.runtime.jit import njit

_MIN_SAMPLED_ROWS = 2.5
"""For each output row. A taller image is subsampled, as reading all its rows costs the most."""


@njit(cache=True)
def _average_rows(source: Image, stride: int, height: int) -> Image:
    """Downscale each `stride`th row to `height` rows by area averaging, with weights of n / 256."""
    rows, size = len(source) // stride, source.shape[1]
    first_row = (len(source) - 1 - stride * (rows - 1)) // 2
    resized, total = np.empty((height, size), np.uint8), np.empty(size, np.uint16)
    weights, indices = np.empty(3, np.uint16), np.empty(3, np.int64)
    for y in range(height):
        row, assigned = y * rows // height, 0
        while assigned < 256:  # Three rows in each pass.
            is_first = assigned == 0
            for k in range(3):
                covered = min((row + 1) * height - y * rows, rows) * 256 // rows
                weights[k], indices[k] = covered - assigned, first_row + stride * min(row, rows - 1)
                row, assigned = row + 1, covered
            a, b, c, output = source[indices[0]], source[indices[1]], source[indices[2]], resized[y]
            a_weight, b_weight, c_weight = weights[0], weights[1], weights[2]
            for i in range(size):
                value = np.uint16(a_weight * a[i] + b_weight * b[i] + c_weight * c[i])
                total[i] = value = np.uint16(value + (np.uint16(128) if is_first else total[i]))
                output[i] = value >> 8
    return resized


def _resize_rows(image: Image, height: int, stride: int = 1) -> Image:
    """Downscale by area averaging, ten times faster than OpenCV, or upscale bilinearly."""
    if len(image) <= height:
        return cv2.resize(image, (image.shape[1], height))
    rows = np.ascontiguousarray(image).reshape(len(image), -1)
    rows.flags.writeable = False  # Numba compiles separately for writable and read-only arrays.
    return _average_rows(rows, stride, height).reshape(height, *image.shape[1:])


class ResizedImage:
    """One camera image at `width` x `height` pixels. It shares no memory with `image`."""

    def __init__(self, image: Image, width: int, height: int) -> None:
        stride = max(int(len(image) / (_MIN_SAMPLED_ROWS * height)), 1)
        self.rows = gray = _resize_rows(image, height, stride)
        """The image at `height`, with its own width and channels."""
        if gray.ndim == 3:
            gray = cv2.cvtColor(gray, cv2.COLOR_BGR2GRAY)
        if gray.shape[1] != width:
            gray = cv2.transpose(_resize_rows(cv2.transpose(gray), width))
        self.gray: Image = gray

    @cached_property
    def thumbnail(self) -> Image:
        """The BGR image from which color features are computed."""
        thumbnail = cv2.resize(self.rows, (THUMBNAIL_WIDTH_PX, THUMBNAIL_HEIGHT_PX))
        return thumbnail if thumbnail.ndim == 3 else cv2.cvtColor(thumbnail, cv2.COLOR_GRAY2BGR)

    def compute_descriptor(self) -> Floats:
        """Return the scene descriptor of this image."""
        gray = cv2.resize(self.gray, (2 * THUMBNAIL_WIDTH_PX, 2 * THUMBNAIL_HEIGHT_PX))
        return compute_scene_descriptor(gray, self.thumbnail)
