"""Detection of upright surfaces that have no texture to match.

The floor ends at the horizon, so a uniform region that crosses the horizon is not floor. It stands
on the floor at or below its lower edge, which bounds its distance.
"""

import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats, Mask
from dn_ros.obstacles.matching import (
    CELL_HEIGHT_PX,
    CELL_WIDTH_PX,
    COLUMN_COUNT,
    COLUMN_U,
    ROW_COUNT,
    WINDOW_WIDTH_PX,
)
from dn_ros.obstacles.morphology import dilate_row, erode_row
from dn_ros.obstacles.projection import (
    CENTER_ROW,
    HEIGHT_PX,
    NO_PLANE,
    Doubles,
    FloorProjection,
    Plane,
    evaluate_plane,
)
from dn_ros.obstacles.scan import project_points
from ontogeny_common.runtime.jit import njit

_MIN_STEP_GRAY_LEVELS = 4.0  # Between the rows above and below an edge,
_MIN_STEP_RATIO = 0.02  # plus this fraction of the intensity.
_STRONG_STEP_RATIO = 2.0  # Relative to that minimum. The floor's texture has few such edges.
_MIN_ROUGHNESS_RATIO = 2.0  # Of the floor below a base, relative to the surface above it,
_ROUGHNESS_ROWS = 16  # each over this many rows.
_FLOOR_RUN_ROWS = 9  # This many rows of floor texture end a region that has no edge.
_MARGIN_ROWS = 3  # The region must extend this far above the horizon, or below the upper border.
_MAX_SKIRTING_HEIGHT_M = 0.13
_MAX_SKIRTING_RATIO = 0.65  # Of the camera's height.
_MAX_SKIRTING_CORRECTION = 1.6  # Of the distance, in case the band is a shadow on the floor.
_MIN_SURFACE_WIDTH = 13  # In windows.
_MIN_DISPARITY_PX = 1.0
_MAX_MATCHED_FRACTION = 0.4  # Of the windows above a base. With more, the surface is not blank.


@njit(cache=True)
def compute_profiles(image: Image) -> Floats:
    """Return the intensity profile of each of `COLUMN_U`, averaged over a window's width."""
    profiles = np.empty((HEIGHT_PX, len(COLUMN_U)), np.float32)
    cells = np.empty(COLUMN_COUNT, np.float32)
    for y in range(HEIGHT_PX):
        for column in range(COLUMN_COUNT):
            cells[column] = np.int32(image[y, 2 * column] + image[y, 2 * column + 1])
        for column in range(len(COLUMN_U)):
            total = np.float32(0)
            for x in range(WINDOW_WIDTH_PX // CELL_WIDTH_PX):
                total += cells[column + x]
            profiles[y, column] = total * np.float32(1 / WINDOW_WIDTH_PX)
    return profiles


@njit(cache=True, inline="always")
def compute_step(profile: Floats, y: int) -> float:
    """Return the vertical gradient at row `y`, in units of the minimum step of an edge."""
    step = profile[min(y + 1, HEIGHT_PX - 1)] - profile[max(y - 1, 0)]
    return float(step / (_MIN_STEP_GRAY_LEVELS + _MIN_STEP_RATIO * profile[y]))


@njit(cache=True, inline="always")
def _is_strong_edge(profile: Floats, y: int) -> bool:
    return abs(compute_step(profile, y)) > _STRONG_STEP_RATIO


@njit(cache=True, error_model="numpy")
def _find_edge(profile: Floats, start: int) -> tuple[int, int]:
    """Return the steepest row of the first edge from `start`, and the row after that edge.

    Both are `HEIGHT_PX` without an edge.
    """
    y = start
    while y < HEIGHT_PX and abs(compute_step(profile, y)) < 1:
        y += 1
    if y == HEIGHT_PX:
        return y, y
    peak, sign = y, np.sign(compute_step(profile, y))
    while y < HEIGHT_PX and sign * compute_step(profile, y) >= 1:
        if sign * compute_step(profile, y) > sign * compute_step(profile, peak):
            peak = y
        y += 1
    return peak, y


@njit(cache=True, error_model="numpy")
def _compute_roughness(profile: Floats, start: int, end: int) -> float:
    """Return the mean absolute second difference of the rows from `start` to `end`."""
    start, end, total = max(start, 2), min(end, HEIGHT_PX - 2), 0.0
    for y in range(start, end):
        total += abs(profile[y + 2] + profile[y - 2] - 2 * profile[y])
    return total / (end - start) if end > start else np.nan


@njit(cache=True, error_model="numpy")
def _trace_column(profile: Floats, is_floor: Mask, horizon: float, skirting_ratio: float) -> int:
    """Return the row in which a column's blank surface meets the floor, or 0 without one."""
    start = min(max(int(horizon) - _MARGIN_ROWS, 0), HEIGHT_PX - 2 * _MARGIN_ROWS - 1)
    edge, after = _find_edge(profile, start)
    if edge <= start + 2 * _MARGIN_ROWS:
        return 0
    base, is_distinct = edge, edge == HEIGHT_PX or _is_strong_edge(profile, edge)
    for y in range(start, edge - _FLOOR_RUN_ROWS):
        if is_floor[y // CELL_HEIGHT_PX]:
            edge = base = after = y + CELL_HEIGHT_PX
            is_distinct = False
            break
    else:
        band_edge, band_after = _find_edge(profile, after)
        is_low = band_edge - edge < skirting_ratio * (band_edge - horizon)
        has_floor = False
        for row in range((after + 4) // CELL_HEIGHT_PX, (band_edge - 5) // CELL_HEIGHT_PX):
            has_floor |= is_floor[row]
        is_band = band_edge < HEIGHT_PX and _is_strong_edge(profile, band_edge)
        if is_band and is_low and not has_floor:
            # A band with the floor's brightness is floor, up to a line or a joint.
            band = profile[(edge + band_edge) // 2]
            for y in range(band_after, min(band_after + _ROUGHNESS_ROWS, HEIGHT_PX)):
                has_floor |= abs(profile[y] - band) <= _MIN_STEP_GRAY_LEVELS
            if not has_floor:
                max_base = horizon + (edge - horizon) * _MAX_SKIRTING_CORRECTION
                base, after, is_distinct = min(band_edge, int(max_base)), band_after, True
    if is_distinct and horizon > 0:
        return base
    # The region may end in floor that has little texture, so the texture must start at the base.
    blank_roughness = _compute_roughness(profile, edge - 3 - _ROUGHNESS_ROWS, edge - 3)
    floor_roughness = _compute_roughness(profile, after + 2, after + 2 + _ROUGHNESS_ROWS)
    return base if floor_roughness > _MIN_ROUGHNESS_RATIO * blank_roughness else 0


@njit(cache=True)
def _trace_columns(
    profiles: Floats, is_floor: Mask, disparities: Floats, plane: Plane, skirting_ratio: float
) -> tuple[Floats, Mask]:
    """Return v of the base in each of `COLUMN_U` or NaN, and whether it is below the image."""
    rows = np.zeros(len(COLUMN_U))
    for column, u in enumerate(COLUMN_U):
        horizon = CENTER_ROW - (plane[0] * u + plane[2]) / plane[1]
        row = _trace_column(
            profiles[:, column], is_floor[column::COLUMN_COUNT], horizon, skirting_ratio
        )
        window_count, matched_count = min(row // CELL_HEIGHT_PX, ROW_COUNT), 0
        for window in range(window_count):
            matched_count += disparities[window * COLUMN_COUNT + column] > 0
        if matched_count <= _MAX_MATCHED_FRACTION * window_count:
            rows[column] = row
    rows = dilate_row(erode_row(rows, _MIN_SURFACE_WIDTH), _MIN_SURFACE_WIDTH)
    v, is_below = np.empty(len(rows), np.float32), np.empty(len(rows), np.bool_)
    for column, base in enumerate(rows):
        v[column] = base - CENTER_ROW if 0 < base < HEIGHT_PX else np.nan
        is_below[column] = base == HEIGHT_PX
    return v, is_below


def find_blank_surfaces(
    profiles: Floats, is_floor: Mask, disparities: Floats, projection: FloorProjection
) -> tuple[Doubles, Mask]:
    """Return the points at which blank surfaces stand, and the `COLUMN_U` that one fills.

    `is_floor` and `disparities` are those of the windows. The points are as high as the camera.
    """
    skirting_ratio = min(_MAX_SKIRTING_HEIGHT_M / projection.height, _MAX_SKIRTING_RATIO)
    v, is_filled = _trace_columns(profiles, is_floor, disparities, projection.plane, skirting_ratio)
    d = evaluate_plane(projection.plane, COLUMN_U, v)
    points = project_points(COLUMN_U, v, d, NO_PLANE, _MIN_DISPARITY_PX, projection.camera_matrix)
    points[:, 2] = projection.height
    return points, is_filled
