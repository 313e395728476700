"""Selection of the windows that show an obstacle.

One window is too little evidence on a weak texture, and too ambiguous on a single edge. Windows
that the floor does not explain are therefore joined into regions of similar disparity, and each
region is accepted or rejected as a whole.
"""

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.records import Floats, Mask
from dn_ros.obstacles.matching import (
    CELL_WIDTH_PX,
    COLUMN_COUNT,
    COLUMN_U,
    FIRST_DISPARITY,
    MAX_COST_RATIO,
    ROW_COUNT,
    WINDOW_COUNT,
    Costs,
    Matches,
)
from ontogeny_common.runtime.jit import njit

_WINDOW_LEFT_EDGES_PX = CELL_WIDTH_PX * (np.arange(WINDOW_COUNT, dtype=np.float32) % COLUMN_COUNT)
_COST_MARGIN = 60.0  # Added to a match's cost in the two ratios below.
_FLOOR_COST_RATIO = 1.4  # The minimum cost of the floor's disparity, relative to the match.
_UNIQUENESS_RATIO = 1.4  # The minimum cost of a farther disparity, relative to the match.
_UNIQUENESS_ENERGY_RATIO = 0.1  # Added, since similar edges differ mostly by their sampling.
_PEAK_RADIUS_PX = 3  # Disparities this close to a match are not alternatives to it.
_MIN_REGION_SIZE, _REGION_SIZE_PER_PX = 6, 0.5  # In windows, of which a nearer object has more.
_MAX_CONTESTED_FRACTION = 0.5
# Most false matches float above the floor, so such a region needs more evidence.
_MAX_GROUND_RATIO = 0.6  # The floor's disparity at its lowest window, relative to its own.
_MIN_FLOATING_WIDTH = 3.5  # Its mean width in windows. One edge is in about 5 of a row.
_FLOATING_ENERGY_RATIO = 0.3
_STRONG_ENERGY = 1500  # Sensor noise does not reach it.
_MIN_MATCHED_FRACTION = 0.1  # Of the windows with that energy.
_MIN_MATCHED_COUNT = 30
_MAX_SAMPLE_COUNT = 24  # Of the windows of a region that are tested.
_UPRIGHT_ROW_COUNT, _UPRIGHT_TOLERANCE_PX = 4, 0.35  # In windows. A floor changes by over 0.7 px.


@njit(cache=True)
def find_upright_windows(matches: Matches) -> tuple[Mask, Costs]:
    """Mark the windows whose disparity does not fall toward the top, as that of a floor would.

    The second result has the energies of the other windows, and 0 for these.
    """
    is_upright, stride = np.zeros(WINDOW_COUNT, np.bool_), _UPRIGHT_ROW_COUNT * COLUMN_COUNT
    disparities, energies = matches.disparities, np.empty(WINDOW_COUNT, np.uint16)
    tolerance = np.float32(_UPRIGHT_TOLERANCE_PX)
    for i in range(WINDOW_COUNT - stride):
        lower = disparities[i + stride]
        rise = disparities[i] - lower
        is_upright[i] = (rise > -tolerance) & (rise < tolerance + np.float32(0.1) * lower)
    for i in range(WINDOW_COUNT - 1, stride - 1, -1):
        is_upright[i] |= is_upright[i - stride]
    for i in range(WINDOW_COUNT):
        energies[i] = 0 if is_upright[i] else matches.energies[i]
    return is_upright, energies


@njit(cache=True)
def compare_with_floor(
    matches: Matches,
    floor_costs: Costs,
    floor_disparities: Floats,
) -> tuple[Floats, Mask, Mask]:
    """Return the disparities of the `matches` that are not floor (else NaN), and two masks.

    The masks mark the windows that match the floor, and those with texture that match nothing.
    `floor_costs` are the costs of the windows at `floor_disparities`.
    """
    _, energies, disparities, minima = matches
    candidates = np.empty(WINDOW_COUNT, np.float32)
    is_floor, is_unmatched = np.empty(WINDOW_COUNT, np.bool_), np.empty(WINDOW_COUNT, np.bool_)
    for i in range(WINDOW_COUNT):
        # The right image may not show this part of the floor.
        is_visible = (energies[i] > 0) & (floor_disparities[i] <= _WINDOW_LEFT_EDGES_PX[i])
        max_cost = np.float32(_FLOOR_COST_RATIO) * (minima[i] + np.float32(_COST_MARGIN))
        cost, energy = np.float32(floor_costs[i]), np.float32(energies[i])
        is_explained = (floor_disparities[i] > np.float32(0)) & (cost < max_cost)
        is_match = is_explained & (cost < np.float32(MAX_COST_RATIO) * energy)
        is_floor[i] = is_visible & is_match
        is_unmatched[i] = is_visible & np.isnan(disparities[i]) & (not is_match)
        candidates[i] = disparities[i] if is_visible & (not is_explained) else np.float32(np.nan)
    return candidates, is_floor, is_unmatched


@njit(cache=True)
def is_blind(matches: Matches, is_floor: Mask, disparities: Floats, has_blank_base: bool) -> bool:
    """Test whether a frame shows no geometry, as with a covered lens or an object against one."""
    matched_count = textured_count = np.int32(0)
    for i in range(WINDOW_COUNT):
        matched_count = np.int32(matched_count + is_floor[i] + (disparities[i] > np.float32(0)))
        textured_count = np.int32(textured_count + (matches.energies[i] > _STRONG_ENERGY))
    if matched_count < _MIN_MATCHED_COUNT and not has_blank_base:
        return True
    return bool(matched_count < _MIN_MATCHED_FRACTION * (textured_count - _MIN_MATCHED_COUNT))


@njit(cache=True)
def mark_columns(window_mask: Mask, max_fraction: float, is_marked: Mask) -> None:
    """Mark each of `COLUMN_U` with more than `max_fraction` of `window_mask` in its lower half."""
    counts, first_row = np.zeros(len(COLUMN_U), np.uint8), ROW_COUNT // 2
    for row in range(first_row, ROW_COUNT):
        for column in range(len(COLUMN_U)):
            counts[column] += window_mask[row * COLUMN_COUNT + column]
    for column in range(len(COLUMN_U)):
        is_marked[column] |= counts[column] > max_fraction * (ROW_COUNT - first_row)


@njit(cache=True)
def _is_contested(disparities: Floats, index: int) -> bool:
    """Test whether a farther window of the row has matched the same part of the right image."""
    for shift in range(2, min(int(disparities[index]) // CELL_WIDTH_PX, index % COLUMN_COUNT) + 1):
        if abs(disparities[index] - CELL_WIDTH_PX * shift - disparities[index - shift]) <= 1:
            return True
    return False


@njit(cache=True)
def _is_reliable(region: NDArray[np.int64], matches: Matches, floor_disparities: Floats) -> bool:
    """Test the size of `region`, its left-right consistency, and that nothing farther fits it."""
    costs, energies, disparities, minima = matches
    if len(region) < max(_MIN_REGION_SIZE, _REGION_SIZE_PER_PX * disparities[region[0]]):
        return False
    lowest = 0
    for i in region:
        lowest = max(lowest, i)
    row_count = lowest // COLUMN_COUNT - region[0] // COLUMN_COUNT + 1  # The seed is the highest.
    is_floating = (
        floor_disparities[lowest] < _MAX_GROUND_RATIO * disparities[lowest]
        and lowest < WINDOW_COUNT - 2 * COLUMN_COUNT
    )
    if is_floating and len(region) < _MIN_FLOATING_WIDTH * row_count:
        return False
    energy_ratio = _FLOATING_ENERGY_RATIO if is_floating else _UNIQUENESS_ENERGY_RATIO
    samples = region[:: len(region) // _MAX_SAMPLE_COUNT + 1]
    max_cost, contested_count, min_disparity = 0.0, 0, disparities[lowest]
    for i in samples:
        max_cost += _UNIQUENESS_RATIO * (minima[i] + _COST_MARGIN) + energy_ratio * energies[i]
        contested_count += _is_contested(disparities, i)
        min_disparity = min(min_disparity, disparities[i])
    for level in range(round(min_disparity) - FIRST_DISPARITY - _PEAK_RADIUS_PX):
        total = 0
        for i in samples:
            total += costs[level, i]
        if total < max_cost:
            return False
    return contested_count <= _MAX_CONTESTED_FRACTION * len(samples)


@njit(cache=True)
def filter_regions(disparities: Floats, matches: Matches, floor_disparities: Floats) -> Floats:
    """Return `disparities`, a subset of `matches`, with NaN in each unreliable region."""
    accepted = np.full(WINDOW_COUNT, np.nan, np.float32)
    is_visited, region = np.empty(WINDOW_COUNT, np.bool_), np.empty(WINDOW_COUNT, np.int64)
    for i in range(WINDOW_COUNT):
        is_visited[i] = np.isnan(disparities[i])
    for seed in range(WINDOW_COUNT):
        if is_visited[seed]:
            continue
        region[0], is_visited[seed], size, position = seed, True, 1, 0
        while position < size:
            i, position = region[position], position + 1
            tolerance = 0.7 + 0.04 * disparities[i]
            for j in (i - 1, i + 1, i - COLUMN_COUNT, i + COLUMN_COUNT):
                is_open = 0 <= j < WINDOW_COUNT and not is_visited[j]
                if is_open and abs(disparities[j] - disparities[i]) < tolerance:
                    region[size], is_visited[j], size = j, True, size + 1
        if _is_reliable(region[:size], matches, floor_disparities):
            for i in region[:size]:
                accepted[i] = disparities[i]
    return accepted
