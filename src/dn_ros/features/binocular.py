"""Binocular cells: semi-global matching, with one disparity per cell of 2 x 4 pixels.

The innermost loops run over the disparity levels. They use 8 or 16 bits and unsigned indices, so
that each loop compiles to a few vector instructions. Pixels are those of the resized image.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats, Mask
from ontogeny_common.runtime.jit import njit


class MatchingParameters(NamedTuple):
    """Constants of stereo matching. Costs are sums of absolute differences of edge responses."""

    cell_width_px: int = 2  # Wider cells dilate near objects.
    cell_height_px: int = 4
    level_count: int = 32  # Disparities from zero, one pixel apart.
    max_row_offset_px: int = 8
    inner_gradient_weight: float = 0.8  # Of the difference between the neighbors at 1 pixel,
    outer_gradient_weight: float = 0.2  # and of that between the neighbors at 2 pixels.
    zero_response: int = 31  # On a uniform patch. Responses range from 0 to twice this.
    half_response_gray_levels: float = 7.0  # The gradient that gives half the maximum response.
    max_pixel_cost: int = 20  # Truncation, so that glare and occlusion do not dominate.
    out_of_view_knee_cost: float = 60.0  # A level outside the image has the cell's mean cost,
    out_of_view_slope: float = 0.3  # of which this fraction counts above the knee.
    p1_cost: int = 22  # The penalty for a step of one level between adjacent cells.
    p2_cost: int = 125  # The penalty for a larger step between cells of equal intensity.
    p2_edge_gain: float = 2.0  # How much an intensity difference reduces `p2_cost`.
    p2_offset_gray_levels: float = 20.0  # Limits that reduction in dark regions.
    uniqueness_margin_cost: int = 24  # The best level's lead over all but its neighbors.
    border_cells: int = 2  # The first cells of a row are barely visible in the right image.


MATCHING = MatchingParameters()
CELL_WIDTH_PX, CELL_HEIGHT_PX = MATCHING.cell_width_px, MATCHING.cell_height_px
DISPARITY_LEVELS = MATCHING.level_count
MAX_ROW_OFFSET_PX = MATCHING.max_row_offset_px

Costs = NDArray[np.uint8]
AggregatedCosts = NDArray[np.int16]

_MARGIN_CELLS = MAX_ROW_OFFSET_PX // CELL_HEIGHT_PX + 1
_ZERO_RESPONSE = MATCHING.zero_response
_INFINITE_COST = 8000
_PATH_PADDING = 16  # Levels on each side of a path's costs: one vector, so that they stay aligned.


@njit(cache=True, fastmath=True, error_model="numpy")
def compute_edge_planes(image: Image) -> Image:
    """Return contrast-normalized horizontal gradients, as one plane per pixel position in a cell.

    Each plane is padded with rows of cells above and below, so it can be read at a row offset.
    """
    height, width = image.shape
    columns = width // CELL_WIDTH_PX
    planes = np.full(
        (CELL_HEIGHT_PX, CELL_WIDTH_PX, (height // CELL_HEIGHT_PX + 2 * _MARGIN_CELLS) * columns),
        _ZERO_RESPONSE,
        np.uint8,
    )
    line, responses = np.empty(width + 4, np.float32), np.empty(width, np.uint8)
    for y in range(height):
        for x in range(width):
            line[x + 2] = image[y, x]
        line[0] = line[1] = line[2]
        line[width + 3] = line[width + 2] = line[width + 1]
        for x in range(width):
            inner, outer = line[x + 3] - line[x + 1], line[x + 4] - line[x]
            slope = (
                np.float32(MATCHING.inner_gradient_weight) * inner
                + np.float32(MATCHING.outer_gradient_weight) * outer
            )
            saturation = abs(slope) + np.float32(MATCHING.half_response_gray_levels)
            response = np.float32(_ZERO_RESPONSE) * slope / saturation
            responses[x] = np.int32(response + np.float32(_ZERO_RESPONSE + 0.5))
        for phase in range(CELL_WIDTH_PX):
            plane = planes[
                y % CELL_HEIGHT_PX, phase, (y // CELL_HEIGHT_PX + _MARGIN_CELLS) * columns :
            ]
            for x in range(columns):
                plane[x] = responses[x * CELL_WIDTH_PX + phase]
    return planes


@njit(cache=True)
def _compute_sad(left: Image, right: Image, columns: int, row_offset: int) -> Costs:
    cells = left.shape[2] - 2 * _MARGIN_CELLS * columns
    costs = np.zeros((DISPARITY_LEVELS, cells), np.uint8)
    left_start, max_cost = index(_MARGIN_CELLS * columns), np.uint8(MATCHING.max_pixel_cost)
    for level in range(DISPARITY_LEVELS):
        even_shift, even_phase = divmod(-level, CELL_WIDTH_PX)
        odd_shift, odd_phase = divmod(1 - level, CELL_WIDTH_PX)
        for y in range(CELL_HEIGHT_PX):
            row_shift, right_y = divmod(y + row_offset, CELL_HEIGHT_PX)
            start = (_MARGIN_CELLS + row_shift) * columns
            even, odd = index(start + even_shift), index(start + odd_shift)
            for cell in range(cells):
                i = index(cell)
                a, b = left[y, 0, left_start + i], right[right_y, even_phase, even + i]
                c, d = left[y, 1, left_start + i], right[right_y, odd_phase, odd + i]
                even_cost = min(np.uint8(max(a, b) - min(a, b)), max_cost)
                costs[level, i] += np.uint8(
                    even_cost + min(np.uint8(max(c, d) - min(c, d)), max_cost)
                )
    return costs


def compute_matching_costs(left: Image, right: Image, columns: int, row_offset: int) -> Costs:
    """Return the truncated sum of absolute differences, as (rows, columns, levels).

    `left` and `right` are edge planes. The content of `right` is `row_offset` pixels lower.
    """
    return cv2.transpose(_compute_sad(left, right, columns, row_offset)).reshape(
        -1, columns, DISPARITY_LEVELS
    )


@njit(cache=True, error_model="numpy")
def compute_cost_ratio(costs: Costs) -> float:
    """Return the minimum cost over the mean cost, in patches of 2 x 12 cells. Low if matched."""
    rows, columns, _ = costs.shape
    flat, best, total = costs.reshape(-1), 0, 0
    for row in range(rows // 2):
        for column in range(columns // 12):
            upper = flat[(2 * row * columns + 12 * column) * DISPARITY_LEVELS :]
            lower = upper[columns * DISPARITY_LEVELS :]
            min_cost, subtotal = np.int16(_INFINITE_COST), np.int32(0)
            for level in range(DISPARITY_LEVELS):
                patch = np.int16(4)
                for x in range(12):
                    patch = np.int16(
                        patch
                        + upper[x * DISPARITY_LEVELS + level]
                        + lower[x * DISPARITY_LEVELS + level]
                    )
                min_cost, subtotal = min(min_cost, patch), np.int32(subtotal + patch)
            best, total = best + int(min_cost), total + int(subtotal)
    return DISPARITY_LEVELS * best / total


@njit(cache=True, error_model="numpy")
def _fill_out_of_view_costs(costs: Costs) -> None:
    """Give the levels that lie outside the right image a cell's mean cost within it.

    A lower cost would attract textureless cells to those levels. A high mean is compressed, so that
    a textured cell with no match in view can take its neighbors' disparity.
    """
    rows, columns, _ = costs.shape
    for y in range(rows):
        for x in range(min(columns, DISPARITY_LEVELS // CELL_WIDTH_PX)):
            total, visible_count = 0, x * CELL_WIDTH_PX + 1
            for level in range(visible_count):
                total += costs[y, x, index(level)]
            mean = total / visible_count
            excess = max(mean - MATCHING.out_of_view_knee_cost, 0.0)
            neutral = np.uint8(mean - (1 - MATCHING.out_of_view_slope) * excess + 0.5)
            for level in range(visible_count, DISPARITY_LEVELS):
                costs[y, x, index(level)] = neutral


@njit(cache=True, error_model="numpy")
def _compute_jump_costs(intensity: Image, distance: int) -> AggregatedCosts:
    """Return the penalty for a large step between each cell and that `distance` cells before."""
    jump_costs = np.zeros(len(intensity), np.int16)
    following, output = intensity[distance:], jump_costs[distance:]
    for cell in range(len(following)):
        a, b = np.float32(intensity[cell]), np.float32(following[cell])
        intensity_sum = a + b + np.float32(MATCHING.p2_offset_gray_levels)
        edge_scale = intensity_sum + np.float32(2 * MATCHING.p2_edge_gain) * abs(a - b)
        output[cell] = np.int32(np.float32(MATCHING.p2_cost) * intensity_sum / edge_scale)
    return jump_costs


@njit(cache=True, error_model="numpy")
def _aggregate_costs(costs: Costs, brightness: Image) -> AggregatedCosts:
    """Aggregate `costs` along four paths. `brightness` has one value per cell."""
    rows, columns, _ = costs.shape
    aggregated = np.zeros((rows * columns, DISPARITY_LEVELS), np.int16)
    cell_costs = costs.reshape(-1, DISPARITY_LEVELS)
    paths = np.full(
        (2, max(rows, columns), DISPARITY_LEVELS + 2 * _PATH_PADDING), _INFINITE_COST, np.int16
    )
    min_costs = np.zeros(max(rows, columns), np.int16)
    for step_count, distance, path_count, spacing in (
        (rows, columns, columns, np.int64(1)),
        (columns, np.int64(1), rows, columns),
    ):
        jump_costs = _compute_jump_costs(brightness.reshape(-1), distance)
        for sweep_step in range(2 * step_count):
            is_reversed, step = divmod(sweep_step, step_count)
            previous, current = index(step & 1), index(1 - (step & 1))
            first = (step_count - 1 - step if is_reversed else step) * distance
            for path in range(path_count):
                cell, previous_min, jump_cost = (
                    index(first + path * spacing),
                    np.int16(0),
                    np.int16(0),
                )
                if step:
                    previous_min = min_costs[path]
                    jump_cost = np.int16(
                        previous_min + jump_costs[cell + index(is_reversed * distance)]
                    )
                min_cost = np.int16(_INFINITE_COST)
                for level in range(DISPARITY_LEVELS):
                    slot = level + _PATH_PADDING
                    adjacent_cost = min(
                        paths[previous, path, slot - 1], paths[previous, path, slot + 1]
                    )
                    same_or_jump_cost = min(paths[previous, path, slot], jump_cost)
                    transition_cost = min(
                        same_or_jump_cost, np.int16(adjacent_cost + MATCHING.p1_cost)
                    )
                    path_cost = np.int16(cell_costs[cell, level] + transition_cost - previous_min)
                    paths[current, path, slot] = path_cost
                    aggregated[cell, level] += path_cost
                    min_cost = min(min_cost, path_cost)
                min_costs[path] = min_cost
    return aggregated.reshape(rows, columns, DISPARITY_LEVELS)


@njit(cache=True, error_model="numpy")
def _select_disparities(aggregated: AggregatedCosts) -> tuple[Floats, Mask]:
    """Return each cell's sub-pixel disparity (winner takes all) and its validity.

    A cell is valid if it passes the uniqueness test and the left-right consistency check. Most
    invalid cells are occluded by a nearer object on their right, so their disparity is limited to
    that of the last valid cell on their left.
    """
    rows, columns, levels = aggregated.shape  # With the constant, the loops unroll and stay scalar.
    disparity, valid = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.bool_)
    keys, right_keys = np.empty(columns, np.uint16), np.empty(columns + DISPARITY_LEVELS, np.uint16)
    for y in range(rows):
        for x in range(len(right_keys)):
            right_keys[x] = 0xFFFF
        for x in range(columns):
            # A key packs a cost and its level.
            key, candidate_count = np.uint16(0xFFFF), np.int16(0)
            for level in range(levels):
                key = min(key, np.uint16(aggregated[y, x, level] * DISPARITY_LEVELS + level))
            keys[x], best, winner = key, int(key) // DISPARITY_LEVELS, int(key) % DISPARITY_LEVELS
            for level in range(levels):
                candidate_count = np.int16(
                    candidate_count
                    + (aggregated[y, x, level] < np.int16(best + MATCHING.uniqueness_margin_cost))
                )
            farther = aggregated[y, x, index(max(winner - 1, 0))] - best
            nearer = aggregated[y, x, index(min(winner + 1, DISPARITY_LEVELS - 1))] - best
            is_interior = (winner > 0) & (winner < DISPARITY_LEVELS - 1)
            valid[y, x] = candidate_count == is_interior + (
                farther < MATCHING.uniqueness_margin_cost
            ) + (nearer < MATCHING.uniqueness_margin_cost)
            offset = np.float32(farther - nearer) / np.float32(2 * max(farther, nearer, 1))
            disparity[y, x] = np.float32(winner) + np.float32(is_interior) * offset
            right_index = index(x + DISPARITY_LEVELS - winner // CELL_WIDTH_PX)
            right_keys[right_index] = min(right_keys[right_index], keys[x])
        last_valid = np.float32(DISPARITY_LEVELS)
        for x in range(columns):
            winner = int(keys[x]) % DISPARITY_LEVELS
            right_level = np.int64(
                right_keys[index(x + DISPARITY_LEVELS - winner // CELL_WIDTH_PX)] % DISPARITY_LEVELS
            )
            valid[y, x] &= (abs(right_level - winner) <= 1) & (x >= MATCHING.border_cells)
            last_valid = disparity[y, x] if valid[y, x] else last_valid
            disparity[y, x] = min(disparity[y, x], last_valid)
    return disparity, valid


@njit(cache=True)
def _reject_unobserved_maxima(disparity: Floats, valid: Mask) -> None:
    """Invalidate the cells at the left border whose disparity is the end of the range.

    The last levels are outside the right image for the most cells, so they win where no level
    matches well. Such a cell takes the disparity of the nearest matched cell on its right.
    """
    rows, columns = disparity.shape
    for y in range(rows):
        matched = np.float32(0)
        for x in range(min(columns, DISPARITY_LEVELS) - 1, -1, -1):
            if disparity[y, x] > max(x * CELL_WIDTH_PX + 0.5, DISPARITY_LEVELS - 2.5):
                disparity[y, x], valid[y, x] = matched, False
            elif valid[y, x] and disparity[y, x] < x * CELL_WIDTH_PX + 0.5:
                matched = disparity[y, x]


def compute_disparity_map(costs: Costs, left: Image) -> tuple[Floats, Mask]:
    """Return each cell's disparity and validity, from the matching `costs` of the image `left`."""
    _fill_out_of_view_costs(costs)
    aggregated = _aggregate_costs(costs, cv2.resize(left, costs.shape[1::-1]))
    disparity, valid = _select_disparities(aggregated)
    _reject_unobserved_maxima(disparity, valid)
    return disparity, valid
