"""Block matching by the sum of squared differences, on upright windows or along a plane.

A floor's disparity changes by up to a pixel per row, so it does not match in upright windows. It
is matched after the right image has been sheared by the plane's disparity. Windows of 8 x 6 pixels
start at each cell of 2 x 3 pixels. Arrays over windows are flat, so that every loop vectorizes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from dn_ros.obstacles.projection import CENTER_COLUMN, CENTER_ROW, HEIGHT_PX, WIDTH_PX, Plane
from ontogeny_common.runtime.jit import njit

type Costs = NDArray[np.uint16]
type CellPlanes = NDArray[np.int16]

CELL_WIDTH_PX, CELL_HEIGHT_PX = 2, 3
WINDOW_WIDTH_PX, WINDOW_HEIGHT_PX = 8, 6
COLUMN_COUNT, ROW_COUNT = WIDTH_PX // CELL_WIDTH_PX, HEIGHT_PX // CELL_HEIGHT_PX - 1
WINDOW_COUNT = ROW_COUNT * COLUMN_COUNT
FIRST_DISPARITY, LEVEL_COUNT = -1, 64
"""The disparities of upright windows, in pixels. The first gives 0 two neighbors."""
MAX_COST = 0xFFFF
MAX_COST_RATIO = 0.6
"""The cost of a match, relative to the window's energy. Unrelated windows give 2."""

_ROWS, _COLUMNS = np.divmod(np.arange(WINDOW_COUNT), COLUMN_COUNT)
WINDOW_U = (CELL_WIDTH_PX * _COLUMNS + (WINDOW_WIDTH_PX - 1) / 2 - CENTER_COLUMN).astype(np.float32)
WINDOW_V = (CELL_HEIGHT_PX * _ROWS + (WINDOW_HEIGHT_PX - 1) / 2 - CENTER_ROW).astype(np.float32)
COLUMN_U = WINDOW_U[: COLUMN_COUNT - 3]
"""The columns of the windows that fit in the image."""

# The shift in cells that keeps each window in the right image. The last of a row fit nowhere.
_VISIBLE_SHIFTS = np.where(_COLUMNS < COLUMN_COUNT - 3, _COLUMNS, -LEVEL_COUNT).astype(np.int16)
_FIRST_DISPARITIES = np.full(WINDOW_COUNT, FIRST_DISPARITY, np.float32)
_CELL_COUNT = WINDOW_COUNT + COLUMN_COUNT
_PADDING_CELLS = LEVEL_COUNT // CELL_WIDTH_PX
_PLANES_SHAPE = CELL_HEIGHT_PX, CELL_WIDTH_PX, _CELL_COUNT + 2 * _PADDING_CELLS
_ZERO_PLANES = np.zeros(_PLANES_SHAPE, np.int16)
_MAX_RESPONSE = 18  # The largest for which a window's cost fits in 16 bits.
_HALF_RESPONSE_GRAY_LEVELS = 8.0
_MIN_ENERGY = 400.0  # Of a window with texture. Noise of one gray level gives about 250.


class Matches(NamedTuple):
    """The costs of the upright windows, their energies, and their best disparities and costs."""

    costs: Costs
    energies: Costs
    disparities: Floats
    minima: Floats


@njit(cache=True, fastmath=True, error_model="numpy")
def compute_responses(image: Image) -> Floats:
    """Return the horizontal gradients of a working image, with a soft saturation."""
    responses, line = np.zeros((HEIGHT_PX, WIDTH_PX), np.float32), np.empty(WIDTH_PX, np.float32)
    for y in range(HEIGHT_PX):
        output = responses[y, 3:]
        for x in range(WIDTH_PX):
            line[x] = image[y, x]
        for x in range(WIDTH_PX - 6):
            inner = line[x + 4] - line[x + 2] + line[x + 5] - line[x + 1]
            slope = np.float32(0.65) * inner + np.float32(0.4) * (line[x + 6] - line[x])
            saturation = abs(slope) + np.float32(_HALF_RESPONSE_GRAY_LEVELS)
            output[x] = np.float32(_MAX_RESPONSE) * slope / saturation
    return responses


@njit(cache=True, fastmath=True)
def shear_responses(responses: Floats, plane: Plane) -> Floats:
    """Resample the right image's `responses`, so that points on `plane` have zero disparity."""
    sheared, slope = np.zeros_like(responses), np.float32(plane[0])
    for y in range(HEIGHT_PX):
        first_disparity = plane[1] * (y - CENTER_ROW) + plane[2] - plane[0] * CENTER_COLUMN
        start = 0
        while start < WIDTH_PX:  # Each run of columns has one integer shift.
            disparity = first_disparity + slope * start
            shift = math.floor(disparity)
            fraction = np.float32(disparity - shift)
            length = float(1 - fraction if slope > 0 else fraction) / (abs(plane[0]) + 1e-6)
            end = min(start + int(length) + 1, WIDTH_PX)
            first = max(start, shift + 1)
            line, output = responses[y, first - shift - 1 :], sheared[y, first:]
            for x in range(min(end, WIDTH_PX + shift) - first):
                weight = fraction + slope * np.float32(x + first - start)
                output[x] = line[x + 1] + weight * (line[x] - line[x + 1])
            start = end
    return sheared


@njit(cache=True, fastmath=True)
def split_cells(responses: Floats) -> CellPlanes:
    """Round `responses` into one padded plane per pixel position in a cell."""
    planes = np.zeros(_PLANES_SHAPE, np.int16)
    for y in range(HEIGHT_PX):
        line, start = responses[y], _PADDING_CELLS + y // CELL_HEIGHT_PX * COLUMN_COUNT
        even, odd = planes[y % CELL_HEIGHT_PX, 0, start:], planes[y % CELL_HEIGHT_PX, 1, start:]
        for x in range(COLUMN_COUNT):
            even[x] = np.int32(np.rint(line[2 * x]))
            odd[x] = np.int32(np.rint(line[2 * x + 1]))
    return planes


@njit(cache=True)
def compute_costs(left: CellPlanes, right: CellPlanes, first: int, level_count: int) -> Costs:
    """Return the cost of each window at `level_count` disparities from `first`, levels first.

    A window that extends beyond either image has `MAX_COST`.
    """
    costs = np.empty((level_count, WINDOW_COUNT), np.uint16)
    cells, stacked = np.empty(_CELL_COUNT, np.uint16), np.zeros(WINDOW_COUNT + 3, np.uint16)
    for level in range(level_count):
        even_shift, even_phase = divmod(-first - level, CELL_WIDTH_PX)
        odd_shift, odd_phase = divmod(1 - first - level, CELL_WIDTH_PX)
        even, odd = index(_PADDING_CELLS + even_shift), index(_PADDING_CELLS + odd_shift)
        for i in range(_CELL_COUNT):
            total = np.uint16(0)
            for y in range(CELL_HEIGHT_PX):
                a = np.int16(left[y, 0, _PADDING_CELLS + i] - right[y, even_phase, even + index(i)])
                b = np.int16(left[y, 1, _PADDING_CELLS + i] - right[y, odd_phase, odd + index(i)])
                total = np.uint16(total + a * a + b * b)
            cells[i] = total
        for i in range(WINDOW_COUNT):
            stacked[i] = cells[i] + cells[i + COLUMN_COUNT]
        output, hidden_count = costs[level], np.int16((first + level + 1) // CELL_WIDTH_PX)
        for i in range(WINDOW_COUNT):
            cost = np.uint16(stacked[i] + stacked[i + 1] + stacked[i + 2] + stacked[i + 3])
            output[i] = np.uint16(MAX_COST) if _VISIBLE_SHIFTS[i] < hidden_count else cost
    return costs


@njit(cache=True)
def _select_textured(energies: Costs) -> Costs:
    """Set `energies` to 0 in each window that has no texture or does not fit in the image."""
    for i in range(WINDOW_COUNT):
        energies[i] *= (energies[i] >= np.uint16(_MIN_ENERGY)) & (energies[i] < MAX_COST)
    return energies


@njit(cache=True, error_model="numpy")
def select_disparities(costs: Costs, first: Floats, energies: Costs) -> tuple[Floats, Floats]:
    """Return each window's sub-pixel disparity (NaN without a match), and its cost.

    `first` is each window's disparity at the first level of `costs`.
    """
    level_count = len(costs)
    best, winners = np.full(WINDOW_COUNT, MAX_COST, np.uint16), np.zeros(WINDOW_COUNT, np.uint16)
    for level in range(level_count):
        for i in range(WINDOW_COUNT):
            is_better = np.uint16(costs[level, i] < best[i])
            winners[i] = max(winners[i], np.uint16(is_better * np.uint16(level)))
            best[i] = min(best[i], costs[level, i])
    lower, upper = np.empty(WINDOW_COUNT, np.uint16), np.empty(WINDOW_COUNT, np.uint16)
    for i in range(WINDOW_COUNT):
        level = min(max(int(winners[i]), 1), level_count - 2)
        lower[i], upper[i] = costs[index(level - 1), i], costs[index(level + 1), i]
    disparities, minima = np.empty(WINDOW_COUNT, np.float32), np.empty(WINDOW_COUNT, np.float32)
    for i in range(WINDOW_COUNT):
        cost, energy, winner = np.float32(best[i]), np.float32(energies[i]), np.float32(winners[i])
        below, above = np.float32(lower[i]) - cost, np.float32(upper[i]) - cost
        offset = (below - above) / max(below + above, np.float32(1)) * np.float32(0.5)
        minimum = max(cost - (below - above) * offset * np.float32(0.25), cost * np.float32(0.5))
        is_interior = (winner > np.float32(0)) & (winner < np.float32(level_count - 1))
        is_matched = is_interior & (cost < energy) & (upper[i] < MAX_COST)
        is_matched &= minimum < np.float32(MAX_COST_RATIO) * energy
        disparities[i] = first[i] + winner + offset if is_matched else np.float32(np.nan)
        minima[i] = minimum if is_matched else cost
    return disparities, minima


def match_upright_windows(left: CellPlanes, right: CellPlanes) -> Matches:
    """Match each window at every disparity."""
    costs = compute_costs(left, right, FIRST_DISPARITY, LEVEL_COUNT)
    energies = _select_textured(compute_costs(left, _ZERO_PLANES, 0, 1)[0])
    return Matches(costs, energies, *select_disparities(costs, _FIRST_DISPARITIES, energies))


@njit(cache=True, fastmath=True, error_model="numpy")
def correlate_rows(left: Floats, right: Floats, level_count: int) -> Floats:
    """Return the correlation of each pair of rows at each disparity: a v-disparity image."""
    scores = np.empty((HEIGHT_PX, level_count), np.float32)
    for y in range(HEIGHT_PX):
        energy = np.float32(WIDTH_PX * _MIN_ENERGY / (WINDOW_WIDTH_PX * WINDOW_HEIGHT_PX))
        for x in range(WIDTH_PX):
            energy += (left[y, x] * left[y, x] + right[y, x] * right[y, x]) / 2
        for level in range(level_count):
            shifted, line, total = left[y, level:], right[y], np.float32(0)
            for x in range(len(shifted)):
                total += shifted[x] * line[x]
            scores[y, level] = total / energy
    return scores
