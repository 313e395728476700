"""Monocular cells: illumination-invariant edge orientation and color on a coarse grid."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from ontogeny_common.runtime.jit import njit


class AppearanceParameters(NamedTuple):
    """Constants of the monocular cells."""

    orientation_count: int = 8  # Channel 0 is vertical, 4 horizontal. A mirror maps n to -n.
    half_response_ratio: float = 2.0  # The gradient, over the image mean, of half a response.
    local_normalization_weight: float = 0.3  # Of the block's energy. The rest is the image mean.
    normalization_offset: float = 0.01  # In mean responses, as is `response_offset`.
    response_offset: float = 1e-3
    color_gains: tuple[float, ...] = (0.2, 1.0, 1.0)  # Lightness, red-green and blue-green.
    color_offset_gray_levels: int = 4  # Bounds the logarithm of dark blocks.


APPEARANCE = AppearanceParameters()
ORIENTATION_COUNT = APPEARANCE.orientation_count


@njit(cache=True, fastmath=True, error_model="numpy")
def write_edge_channels(image: Image, scene: Floats) -> None:
    """Write each block's histogram of oriented gradients to the first channels of `scene`.

    Sobel magnitudes saturate, so that a faint line counts as much as a lamp. They are interpolated
    between the two nearest orientations, so that the histogram changes smoothly with rotation.
    """
    height, width = image.shape
    rows, columns, _ = scene.shape
    squares, angles = np.zeros(image.size, np.float32), np.zeros(image.size, np.float32)
    pixels = image.reshape(-1)
    above, center, below = pixels, pixels[width:], pixels[2 * width :]
    inner_squares, inner_angles = squares[width + 1 :], angles[width + 1 :]
    for i in range((height - 2) * width - 2):
        rising = np.float32(below[i + 2]) - np.float32(above[i])
        falling = np.float32(above[i + 2]) - np.float32(below[i])
        horizontal = np.float32(center[i + 2]) - np.float32(center[i])
        vertical = np.float32(below[i + 1]) - np.float32(above[i + 1])
        dx, dy = rising + falling + horizontal + horizontal, rising - falling + vertical + vertical
        pseudo_angle = np.float32(4) * abs(dy) / (abs(dx) + abs(dy) + np.float32(1e-6))
        inner_angles[i] = pseudo_angle if dx * dy >= 0 else -pseudo_angle
        inner_squares[i] = dx * dx + dy * dy
    for y in range(height):
        squares[y * width] = squares[y * width + width - 1] = 0
    total = np.float32(0)
    for i in range(image.size):
        total += np.sqrt(squares[i])
    half_response_squared = np.float32(
        (APPEARANCE.half_response_ratio * total / image.size) ** 2 + 1
    )
    for i in range(image.size):
        squares[i] /= squares[i] + half_response_squared

    sums = np.zeros((rows, ORIENTATION_COUNT, width), np.float32)
    for y in range(height):
        responses, row_angles, row = squares[y * width :], angles[y * width :], y * rows // height
        for channel in range(ORIENTATION_COUNT):
            preferred_angle = np.float32(channel if channel <= 4 else channel - ORIENTATION_COUNT)
            for x in range(width):
                angle_error = abs(row_angles[x] - preferred_angle)
                tuning = max(
                    np.float32(1) - angle_error, angle_error - np.float32(7), np.float32(0)
                )
                sums[row, channel, x] += responses[x] * tuning

    blocks, mean = np.zeros((rows, columns), np.float32), 0.0
    for row in range(rows):
        for column in range(columns):
            for channel in range(ORIENTATION_COUNT):
                block_sums, total = sums[row, channel, column * width // columns :], np.float32(0)
                for x in range(width // columns):
                    total += block_sums[x]
                scene[row, column, channel] = total * rows * columns / image.size
                blocks[row, column] += scene[row, column, channel]
            mean += blocks[row, column] / blocks.size
    for row in range(rows):
        for column in range(columns):
            local_weight = APPEARANCE.local_normalization_weight
            scale = (1 - local_weight) * mean + local_weight * blocks[row, column]
            scale += APPEARANCE.normalization_offset
            for channel in range(ORIENTATION_COUNT):
                response = scene[row, column, channel] + APPEARANCE.response_offset
                scene[row, column, channel] = np.sqrt(response / scale)


@njit(cache=True, fastmath=True, error_model="numpy")
def write_color_channels(thumbnail: Image, scene: Floats) -> None:
    """Write each block's log lightness and log chromaticity, less their means, to `scene`.

    The intensity and the color of the illumination cancel in these differences of logarithms.
    """
    rows, columns, _ = scene.shape
    height, width = thumbnail.shape[0] // rows, thumbnail.shape[1] // columns
    means = np.zeros(3)
    for row in range(rows):
        for column in range(columns):
            blue = green = red = APPEARANCE.color_offset_gray_levels * height * width
            for y in range(height):
                line = thumbnail[row * height + y, column * width :]
                for x in range(width):
                    blue += np.int64(line[x, 0])
                    green += np.int64(line[x, 1])
                    red += np.int64(line[x, 2])
            lightness = math.log(float(blue) * green * red) / 3
            for channel, value in enumerate(
                (lightness, math.log(red / green), math.log(blue / green))
            ):
                scene[row, column, ORIENTATION_COUNT + channel] = (
                    APPEARANCE.color_gains[channel] * value
                )
                means[channel] += APPEARANCE.color_gains[channel] * value / (rows * columns)
    for row in range(rows):
        for column in range(columns):
            for channel in range(3):
                scene[row, column, ORIENTATION_COUNT + channel] -= means[channel]
