"""The descriptor by which a route's keyframes are recognized.

The image is projected onto a cylinder, where a yaw of the robot is a shift of the columns. Each
cell has oriented edge energy and chromaticity, both nearly invariant to illumination. The
projection uses a nominal field of view, so a descriptor never depends on a calibration.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from dn_ros.features.resizing import ResizedImage
from dn_ros.features.scene_descriptor import THUMBNAIL_HEIGHT_PX, THUMBNAIL_WIDTH_PX
from ontogeny_common.runtime.jit import njit


class ViewParameters(NamedTuple):
    """The constants that define a stored view. Changing one requires a new model format."""

    band_count: int = 6
    column_count: int = 32
    cell_width_px: int = 3
    cell_height_px: int = 4  # A band has two rows of edge cells.
    field_of_view_rad: float = 1.35
    half_response_log_gradient: float = 0.05  # Per pixel.
    black_level_gray_levels: float = 4.0  # Added before the logarithm, to bound dark noise,
    black_level_mean_ratio: float = 0.1  # as is this fraction of the mean intensity.
    blur_sigma_cells: tuple[float, float] = (1.2, 0.6)  # Horizontal and vertical.
    band_orientation_blurs: tuple[float, ...] = (0.0, 0.0, 0.1, 0.2, 0.35, 0.35)
    """The weight of adjacent orientations, since a lateral offset rotates lines on the floor."""
    energy_offset: float = 0.01  # Added before the square root.
    row_mean_weight: float = 0.5  # Horizontal structure is the same at every yaw.
    chromaticity_gain: float = 2.0
    chromaticity_weight: float = 0.6
    quantization_step: float = 1 / 128


VIEW = ViewParameters()

type View = NDArray[np.int8]
"""An array of `VIEW_SHAPE`."""

_ORIENTATION_COUNT = 4
_COLOR_SAMPLE_COUNT = 4  # Rows in each band.
_EDGE_CHANNEL_COUNT = 2 * _ORIENTATION_COUNT
VIEW_SHAPE = VIEW.band_count, VIEW.column_count, _EDGE_CHANNEL_COUNT + 2
_HALF_ANGLE_RAD = VIEW.field_of_view_rad / 2
_WIDTH_PX = VIEW.column_count * VIEW.cell_width_px
_HEIGHT_PX = 2 * VIEW.band_count * VIEW.cell_height_px


def _compute_azimuths(column_count: int) -> NDArray[np.float64]:
    return ((2 * np.arange(column_count) + 1) / column_count - 1) * _HALF_ANGLE_RAD


COLUMN_POSITIONS = np.tan(_compute_azimuths(VIEW.column_count)) / math.tan(_HALF_ANGLE_RAD)
"""Of each column in the image, from -1 (its left edge) to 1."""


def _create_cylinder_maps(
    size: tuple[int, int], source_size: tuple[int, int]
) -> tuple[NDArray[np.int16], NDArray[np.uint16]]:
    """Return the maps for `cv2.remap` to a cylinder of `size`. Sizes are width and height."""
    azimuths = _compute_azimuths(size[0])
    heights = ((2 * np.arange(size[1]) + 1) / size[1] - 1)[:, None] * math.cos(_HALF_ANGLE_RAD)
    points = np.broadcast_arrays(
        np.tan(azimuths) / math.tan(_HALF_ANGLE_RAD), heights / np.cos(azimuths)
    )
    pixels = (np.dstack(points) + 1) * source_size / 2 - 0.5
    return cv2.convertMaps(pixels.astype(np.float32), None, cv2.CV_16SC2)


_GRAY_MAPS = _create_cylinder_maps((_WIDTH_PX, _HEIGHT_PX), (_WIDTH_PX, _HEIGHT_PX))
_COLOR_MAPS = _create_cylinder_maps(
    (VIEW.column_count, _COLOR_SAMPLE_COUNT * VIEW.band_count),
    (THUMBNAIL_WIDTH_PX, THUMBNAIL_HEIGHT_PX),
)


_COLUMN_TAPS = cv2.getGaussianKernel(5, VIEW.blur_sigma_cells[0], cv2.CV_32F).ravel()
_ROW_TAPS = cv2.getGaussianKernel(3, VIEW.blur_sigma_cells[1], cv2.CV_32F).ravel()


@njit(cache=True)
def _reflect_index(position: int, size: int) -> int:
    """Mirror a `position` outside 0 to `size` - 1 about the first or the last element."""
    return size - 1 - abs(size - 1 - abs(position))


@njit(cache=True, fastmath=True, error_model="numpy")
def _compute_logarithms(gray: Image) -> Floats:
    """Return the logarithm of each gray level, above the black level of the image `gray`."""
    total, pixels = np.uint32(0), gray.reshape(-1)
    for i in range(len(pixels)):
        total = np.uint32(total + pixels[i])
    black_level = VIEW.black_level_gray_levels + VIEW.black_level_mean_ratio * total / len(pixels)
    logarithms = np.empty(256, np.float32)
    for level in range(256):
        logarithms[level] = np.log(np.float32(level + black_level))
    return logarithms


@njit(cache=True, fastmath=True, error_model="numpy")
def _pool_edge_energy(gray: Image, logarithms: Floats) -> Floats:
    """Return the saturated Sobel energy of the log image, by row of cells, orientation and x."""
    padded = np.empty((_HEIGHT_PX + 2, _WIDTH_PX + 2), np.float32)
    for y in range(_HEIGHT_PX + 2):
        source = index(_reflect_index(y - 1, _HEIGHT_PX))
        for x in range(_WIDTH_PX):
            padded[y, x + 1] = logarithms[gray[source, x]]
        padded[y, 0], padded[y, _WIDTH_PX + 1] = padded[y, 2], padded[y, _WIDTH_PX - 1]
    sums = np.zeros((2 * VIEW.band_count, _ORIENTATION_COUNT, _WIDTH_PX), np.float32)
    knee, zero = np.float32((8 * VIEW.half_response_log_gradient) ** 2), np.float32(0)
    for y in range(_HEIGHT_PX):
        row = y // VIEW.cell_height_px
        for x in range(_WIDTH_PX):
            rising, falling = (
                padded[y + 2, x + 2] - padded[y, x],
                padded[y, x + 2] - padded[y + 2, x],
            )
            horizontal = padded[y + 1, x + 2] - padded[y + 1, x]
            vertical = padded[y + 2, x + 1] - padded[y, x + 1]
            dx, dy = (
                rising + falling + horizontal + horizontal,
                rising - falling + vertical + vertical,
            )
            scale = np.float32(1) / (dx * dx + dy * dy + knee)
            cosine, sine = (dx * dx - dy * dy) * scale, (dx * dy + dx * dy) * scale
            sums[row, 0, x] += max(cosine, zero)
            sums[row, 1, x] += max(sine, zero)
            sums[row, 2, x] += max(-cosine, zero)
            sums[row, 3, x] += max(-sine, zero)
    return sums


@njit(cache=True, fastmath=True, error_model="numpy")
def _compute_edge_cells(sums: Floats) -> Floats:
    """Blur and compress the result of `_pool_edge_energy`, and subtract its mean."""
    row_count, column_count = 2 * VIEW.band_count, VIEW.column_count
    edges = np.empty((row_count, _ORIENTATION_COUNT, column_count), np.float32)
    line, cells = np.empty(_WIDTH_PX, np.float32), np.empty(column_count + 4, np.float32)
    gain, mean = np.float32(1 / (VIEW.cell_width_px * VIEW.cell_height_px)), np.float32(0)
    for row in range(row_count):
        above, below = _reflect_index(row - 1, row_count), _reflect_index(row + 1, row_count)
        for orientation in range(_ORIENTATION_COUNT):
            for x in range(_WIDTH_PX):
                adjacent = sums[above, orientation, x] + sums[below, orientation, x]
                line[x] = _ROW_TAPS[0] * adjacent + _ROW_TAPS[1] * sums[row, orientation, x]
            for x in range(column_count):
                total = np.float32(0)
                for offset in range(VIEW.cell_width_px):
                    total += line[VIEW.cell_width_px * x + offset]
                cells[x + 2] = gain * total
            cells[0], cells[1], cells[-2], cells[-1] = cells[4], cells[3], cells[-4], cells[-5]
            for x in range(column_count):
                total = np.float32(VIEW.energy_offset)
                for tap in range(5):
                    total += _COLUMN_TAPS[tap] * cells[x + tap]
                edges[row, orientation, x] = np.sqrt(total)
                mean += edges[row, orientation, x]
    flat = edges.reshape(-1)
    for i in range(len(flat)):
        flat[i] -= mean / np.float32(len(flat))
    return edges


@njit(cache=True, fastmath=True, error_model="numpy")
def _compute_chromaticity(colors: Image, logarithms: Floats) -> Floats:
    """Return the two saturated opponent channels of each cell, from rows of BGR `colors`."""
    cells = np.empty((2, VIEW.band_count, VIEW.column_count), np.float32)
    levels, means = np.empty(3, np.float32), np.zeros(2, np.float32)
    for band in range(VIEW.band_count):
        for x in range(VIEW.column_count):
            for channel in range(3):
                total = _COLOR_SAMPLE_COUNT // 2
                for y in range(_COLOR_SAMPLE_COUNT):
                    total += colors[_COLOR_SAMPLE_COUNT * band + y, x, channel]
                levels[channel] = logarithms[total // _COLOR_SAMPLE_COUNT]
            blue, green, red = levels[0], levels[1], levels[2]
            cells[0, band, x], cells[1, band, x] = red - blue, green + green - red - blue
            for channel in range(2):
                means[channel] += cells[channel, band, x] / (VIEW.band_count * VIEW.column_count)
    for channel in range(2):
        for band in range(VIEW.band_count):
            for x in range(VIEW.column_count):
                value = np.float32(VIEW.chromaticity_gain) * (
                    cells[channel, band, x] - means[channel]
                )
                saturated = value / np.sqrt(np.float32(1) + value * value)
                cells[channel, band, x] = np.float32(VIEW.chromaticity_weight) * saturated
    return cells


@njit(cache=True, fastmath=True, error_model="numpy")
def _assemble_view(edges: Floats, chromaticity: Floats) -> View:
    """Blur the orientations of `edges`, then center and quantize each row of each channel."""
    view, line = np.empty(VIEW_SHAPE, np.int8), np.empty(VIEW.column_count, np.float32)
    for band in range(VIEW.band_count):
        blur = np.float32(VIEW.band_orientation_blurs[band])
        gain = np.float32(1 / math.sqrt(1 + 2 * blur * blur))
        for channel in range(VIEW_SHAPE[2]):
            row, own = 2 * band + channel // _ORIENTATION_COUNT, channel % _ORIENTATION_COUNT
            before, after = (own - 1) % _ORIENTATION_COUNT, (own + 1) % _ORIENTATION_COUNT
            total = np.float32(0)
            for x in range(VIEW.column_count):
                if channel < _EDGE_CHANNEL_COUNT:
                    adjacent = edges[row, before, x] + edges[row, after, x]
                    line[x] = gain * (edges[row, own, x] + blur * adjacent)
                else:
                    line[x] = chromaticity[own, band, x]
                total += line[x]
            offset = np.float32(VIEW.row_mean_weight / VIEW.column_count) * total
            for x in range(VIEW.column_count):
                level = np.rint((line[x] - offset) * np.float32(1 / VIEW.quantization_step))
                view[band, x, channel] = np.int32(
                    min(max(level, np.float32(-127)), np.float32(127))
                )
    return view


def compute_view(image: ResizedImage) -> View:
    """Return the descriptor of `image`."""
    gray = ResizedImage(image.gray, _WIDTH_PX, _HEIGHT_PX).gray
    gray = cv2.remap(gray, *_GRAY_MAPS, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    colors = cv2.remap(image.thumbnail, *_COLOR_MAPS, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    logarithms = _compute_logarithms(gray)
    edges = _compute_edge_cells(_pool_edge_energy(gray, logarithms))
    return _assemble_view(edges, _compute_chromaticity(colors, logarithms))
