"""A global scene descriptor: appearance statistics, followed by measures of image clarity.

Statistics are averaged along rows, so they change little when the robot turns, and are ratios, so
they change little with the brightness.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from ontogeny_common.runtime.jit import njit


class DescriptorParameters(NamedTuple):
    """Constants of the scene descriptor. Each offset bounds a ratio in dark or uniform images."""

    thumbnail_width_px: int = 72
    thumbnail_height_px: int = 48
    band_count: int = 4  # Horizontal bands, from the top of the image to the bottom.
    color_block_px: int = 6
    color_offset_gray_levels: int = 8
    chroma_offset: float = 0.01
    edge_offset_gray_levels: float = 0.5
    contrast_offset_gray_levels: int = 2
    brightness_offset_gray_levels: int = 4
    detail_offset_gray_levels: float = 0.2
    global_edge_weight: float = 0.3  # Of the image's mean gradient in a band's normalization.
    lightness_gain: float = 0.25
    contrast_gain: float = 0.1
    noise_margin_ratio: float = 1.2  # The multiple of the noise variance that is subtracted.


DESCRIPTOR = DescriptorParameters()
THUMBNAIL_WIDTH_PX, THUMBNAIL_HEIGHT_PX = (
    DESCRIPTOR.thumbnail_width_px,
    DESCRIPTOR.thumbnail_height_px,
)
BAND_COUNT = DESCRIPTOR.band_count
COLOR_END = 3 * BAND_COUNT
"""The descriptor starts with each band's red chroma, blue chroma and chroma deviation."""
TEXTURE_END = COLOR_END + 4
"""Next are the image's fine-to-medium edge ratio, contrast, diagonality and edge uniformity."""
APPEARANCE_SIZE = TEXTURE_END + 9 * BAND_COUNT
"""Next are each band's lightness and four edge statistics at two scales."""
CLARITY_SIZE = 4
"""It ends with measures that drop when a lens is covered."""

_BLOCK_PX = DESCRIPTOR.color_block_px


@njit(cache=True, fastmath=True)
def _halve_resolution(image: Floats | Image) -> Floats:
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.float32)
    for y in range(len(half)):
        upper, lower, out = image[2 * y], image[2 * y + 1], half[y]
        for x in range(len(out)):
            first = np.float32(upper[2 * x]) + np.float32(lower[2 * x])
            second = np.float32(upper[2 * x + 1]) + np.float32(lower[2 * x + 1])
            out[x] = np.float32(0.25) * (first + second)
    return half


@njit(cache=True, fastmath=True, error_model="numpy")
def _write_edge_statistics(gray: Floats, out: Floats) -> tuple[float, float]:
    """Write each band's relative edge strength, verticality, diagonality and edge uniformity.

    Returns the mean gradient magnitude and an estimate of the white noise variance.
    """
    rows, columns = gray.shape[0] - 1, gray.shape[1] - 1
    sums = np.zeros((BAND_COUNT, 5))
    noise_energy = np.float32(0)
    for y in range(rows):
        upper, lower = gray[y], gray[y + 1]
        strength = verticality = diagonality = power = np.float32(0)
        for x in range(columns):
            falling, rising = lower[x + 1] - upper[x], lower[x] - upper[x + 1]
            dx, dy = falling - rising, falling + rising
            square = dx * dx + dy * dy + np.float32(1e-6)
            edge = np.sqrt(square)
            inverse = np.float32(1) / edge
            strength += edge
            power += square
            verticality += (dx * dx - dy * dy) * inverse
            diagonality += abs(dx * dy) * inverse
            cross_difference = upper[x] + lower[x + 1] - upper[x + 1] - lower[x]
            noise_energy += cross_difference * cross_difference
        for index, total in enumerate(
            (strength, verticality, diagonality, power, np.float32(columns))
        ):
            sums[y * BAND_COUNT // rows, index] += total
    mean = 0.0
    for band in range(BAND_COUNT):
        mean += sums[band, 0] / (rows * columns)
    for band in range(BAND_COUNT):
        pixels = sums[band, 4]
        edge = sums[band, 0] / pixels
        scale = pixels * (
            edge + DESCRIPTOR.global_edge_weight * mean + DESCRIPTOR.edge_offset_gray_levels
        )
        out[band] = math.sqrt(edge / (mean + DESCRIPTOR.edge_offset_gray_levels))
        out[BAND_COUNT + band] = sums[band, 1] / scale
        out[2 * BAND_COUNT + band] = 4 * sums[band, 2] / scale
        out[3 * BAND_COUNT + band] = edge / math.sqrt(sums[band, 3] / pixels + 1)
    return mean, float(noise_energy) / (4 * rows * columns)


@njit(cache=True, fastmath=True)
def _measure_detail(gray: Floats, noise: float) -> float:
    """Return the RMS second difference, less the contribution of noise of variance `noise`."""
    rows, columns = gray.shape[0] - 2, gray.shape[1] - 2
    total = np.float32(0)
    for y in range(rows):
        above, center, below = gray[y], gray[y + 1], gray[y + 2]
        for x in range(columns):
            doubled = center[x + 1] + center[x + 1]
            horizontal, vertical = (
                center[x] + center[x + 2] - doubled,
                above[x + 1] + below[x + 1] - doubled,
            )
            total += horizontal * horizontal + vertical * vertical
    return math.sqrt(
        max(total / (12 * rows * columns) - DESCRIPTOR.noise_margin_ratio * noise, 0.0)
    )


@njit(cache=True, fastmath=True)
def _write_color_statistics(thumbnail: Image, out: Floats) -> None:
    rows, columns = THUMBNAIL_HEIGHT_PX // _BLOCK_PX, THUMBNAIL_WIDTH_PX // _BLOCK_PX
    chroma = np.empty((2, rows, columns), np.float32)
    mean_red = mean_blue = 0.0
    for row in range(rows):
        for column in range(columns):
            blue = green = red = DESCRIPTOR.color_offset_gray_levels * _BLOCK_PX * _BLOCK_PX // 2
            for y in range(row * _BLOCK_PX, (row + 1) * _BLOCK_PX, 2):
                for x in range(column * _BLOCK_PX, (column + 1) * _BLOCK_PX):
                    blue += int(thumbnail[y, x, 0])
                    green += int(thumbnail[y, x, 1])
                    red += int(thumbnail[y, x, 2])
            chroma[0, row, column] = 2 * (red - green) / (red + green)
            chroma[1, row, column] = 2 * (blue - green) / (blue + green)
            mean_red += chroma[0, row, column] / (rows * columns)
            mean_blue += chroma[1, row, column] / (rows * columns)
    weight = BAND_COUNT / (rows * columns)
    for row in range(rows):
        band = row * BAND_COUNT // rows
        for column in range(columns):
            redness, blueness = chroma[0, row, column], chroma[1, row, column]
            out[band] += weight * redness
            out[BAND_COUNT + band] += weight * blueness
            out[2 * BAND_COUNT + band] += weight * (
                abs(redness - mean_red) + abs(blueness - mean_blue)
            )
    for band in range(BAND_COUNT):
        out[2 * BAND_COUNT + band] = math.log(out[2 * BAND_COUNT + band] + DESCRIPTOR.chroma_offset)


@njit(cache=True, fastmath=True)
def _compute_mean_and_std(gray: Floats) -> tuple[float, float]:
    """Return the mean and the standard deviation of the pixels."""
    total = squares = 0.0
    for value in gray.ravel():
        total += float(value)
        squares += float(value * value)
    mean = total / gray.size
    return mean, math.sqrt(max(squares / gray.size - mean * mean, 0.0))


@njit(cache=True, fastmath=True)
def compute_scene_descriptor(image: Image, thumbnail: Image) -> Floats:
    """Return the descriptor of a gray `image` of twice the size of the BGR `thumbnail`."""
    out = np.zeros(APPEARANCE_SIZE + CLARITY_SIZE, np.float32)
    _write_color_statistics(thumbnail, out)
    fine = _halve_resolution(image)
    medium = _halve_resolution(fine)
    coarse = _halve_resolution(medium)
    brightness, contrast = _compute_mean_and_std(medium)
    for band in range(BAND_COUNT):
        rows = coarse[band * len(coarse) // BAND_COUNT : (band + 1) * len(coarse) // BAND_COUNT]
        out[TEXTURE_END + band] = (
            DESCRIPTOR.lightness_gain
            * (_compute_mean_and_std(rows)[0] - brightness)
            / (contrast + DESCRIPTOR.contrast_offset_gray_levels)
        )
    fine_edges, noise = _write_edge_statistics(fine, out[TEXTURE_END + BAND_COUNT :])
    medium_edges, _ = _write_edge_statistics(medium, out[TEXTURE_END + 5 * BAND_COUNT :])
    out[COLOR_END] = math.log((fine_edges + 1) / (medium_edges + 1))
    out[COLOR_END + 1] = DESCRIPTOR.contrast_gain * math.log(
        (contrast + DESCRIPTOR.contrast_offset_gray_levels)
        / (brightness + DESCRIPTOR.brightness_offset_gray_levels)
    )
    for band in range(BAND_COUNT):
        out[COLOR_END + 2] += out[TEXTURE_END + 7 * BAND_COUNT + band] / BAND_COUNT
        out[COLOR_END + 3] += out[TEXTURE_END + 8 * BAND_COUNT + band] / BAND_COUNT
    detail = _measure_detail(medium, noise / 4)
    out[APPEARANCE_SIZE] = detail  # Low in darkness.
    # Low behind a translucent cover.
    out[APPEARANCE_SIZE + 1] = detail / (contrast + DESCRIPTOR.contrast_offset_gray_levels)
    coarse_detail = _measure_detail(coarse, noise / 16) + DESCRIPTOR.detail_offset_gray_levels
    out[APPEARANCE_SIZE + 2] = detail / coarse_detail  # Low when out of focus.
    # Low in amplified noise.
    out[APPEARANCE_SIZE + 3] = _compute_mean_and_std(_halve_resolution(coarse))[1] / (
        fine_edges + 1
    )
    return out
