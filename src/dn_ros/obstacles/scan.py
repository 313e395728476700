"""Reduction of a frame's points to the nearest obstacle in each direction."""

import math
from typing import NamedTuple

import numpy as np

from dn_ros.features.records import Floats, Mask
from dn_ros.obstacles.projection import WIDTH_PX, Doubles, Plane
from ontogeny_common.runtime.jit import njit

BEAM_COUNT = 90
BEAM_WIDTH_RAD = math.pi / BEAM_COUNT
BEAM_ANGLES_RAD = (np.arange(BEAM_COUNT) + 0.5 - BEAM_COUNT / 2) * BEAM_WIDTH_RAD
"""The beams cover the half plane ahead, from right to left."""
MIN_RANGE_M, MAX_RANGE_M = 0.05, 50.0

_BEAM_TANGENTS = np.tan(BEAM_ANGLES_RAD)
_RANGE_BIN_COUNT = 120  # In geometric progression, each about 6% of its range wide.
_BINS_PER_LOG_RANGE = _RANGE_BIN_COUNT / math.log(MAX_RANGE_M / MIN_RANGE_M)
_TOP_BIN_COUNT = 4  # Behind a cluster's first bin, in which its obstacle's top may lie.


class Scan(NamedTuple):
    """One frame's obstacles."""

    points: Doubles
    """Rows of x, y and the height of the obstacle's top, in the floor frame."""
    is_obscured: Mask
    """For each beam, whether something at an unknown distance hides the floor."""


@njit(cache=True, inline="always")
def find_beam(x: float, y: float) -> int:
    """Return the index of the beam nearest to the point (`x`, `y`) of the floor frame."""
    return min(max(int(math.atan2(y, x) / BEAM_WIDTH_RAD + BEAM_COUNT / 2), 0), BEAM_COUNT - 1)


@njit(cache=True, error_model="numpy")
def project_points(
    u: Floats, v: Floats, d: Floats, plane: Plane, min_offset: float, camera_matrix: Doubles
) -> Doubles:
    """Return the points whose `d` exceeds that of `plane` by `min_offset`, in the floor frame."""
    points, count = np.empty((len(d), 3)), 0
    for i in range(len(d)):
        if d[i] > max(plane[0] * u[i] + plane[1] * v[i] + plane[2], 0) + min_offset:
            for axis in range(3):
                ray = camera_matrix[axis, 0] * u[i] + camera_matrix[axis, 1] * v[i]
                points[count, axis] = (ray + camera_matrix[axis, 2]) / d[i] + camera_matrix[axis, 3]
            count += 1
    return points[:count]


@njit(cache=True)
def map_to_beams(column_mask: Mask, column_u: Floats, fx: float) -> Mask:
    """Sample `column_mask`, given at the evenly spaced `column_u`, for each beam in the image."""
    mask = np.zeros(BEAM_COUNT, np.bool_)
    for beam in range(BEAM_COUNT):
        u = -fx * _BEAM_TANGENTS[beam]
        column = round((u - column_u[0]) / (column_u[1] - column_u[0]))
        mask[beam] = abs(u) < WIDTH_PX / 2 and column_mask[min(max(column, 0), len(column_u) - 1)]
    return mask


@njit(cache=True, error_model="numpy")
def cluster_points(
    points: Doubles, min_z: float, max_z: float, min_count: int, error_per_m: float
) -> Doubles:
    """Return each beam's nearest cluster of `min_count` points between `min_z` and `max_z`.

    A cluster starts with `min_count` points in two adjacent range bins, and extends by the relative
    range error, which is `error_per_m` times the range. Its row holds the mean x and y, and the
    maximum z.
    """
    counts = np.zeros((BEAM_COUNT, _RANGE_BIN_COUNT), np.int16)
    beams, bins = np.full(len(points), -1), np.empty(len(points), np.int64)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if min_z < z < max_z and x > 0:
            steps = math.log((x * x + y * y) / MIN_RANGE_M**2) * (_BINS_PER_LOG_RANGE / 2)
            if steps < _RANGE_BIN_COUNT:
                beams[i], bins[i] = find_beam(x, y), max(int(steps), 0)
                counts[beams[i], bins[i]] += 1
    first_bins = np.full(BEAM_COUNT, _RANGE_BIN_COUNT)
    for i, beam in enumerate(beams):
        if beam >= 0 and bins[i] < _RANGE_BIN_COUNT - 1:
            is_cluster = counts[beam, bins[i]] + counts[beam, bins[i] + 1] >= min_count
            first_bins[beam] = min(first_bins[beam], bins[i] if is_cluster else _RANGE_BIN_COUNT)
    sums, sizes = np.zeros((BEAM_COUNT, 2)), np.zeros(BEAM_COUNT, np.int64)
    tops = np.full(BEAM_COUNT, -np.inf)
    for i, beam in enumerate(beams):
        if beam < 0 or not 0 <= bins[i] - first_bins[beam] <= _TOP_BIN_COUNT:
            continue
        tops[beam] = max(tops[beam], points[i, 2])
        if bins[i] - first_bins[beam] <= 1 + _BINS_PER_LOG_RANGE * points[i, 0] * error_per_m:
            sizes[beam] += 1
            for axis in range(2):
                sums[beam, axis] += points[i, axis]
    clusters, count = np.empty((BEAM_COUNT, 3)), 0
    for i, size in enumerate(sizes):
        clusters[count, 0], clusters[count, 1] = sums[i, 0] / size, sums[i, 1] / size
        clusters[count, 2], count = tops[i], count + int(size > 0)
    return clusters[:count]


@njit(cache=True)
def compute_beam_ranges(points: Doubles, offset: float) -> Doubles:
    """Return each beam's least distance to `points`, from `offset` m left of the origin."""
    ranges = np.full(BEAM_COUNT, np.inf)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1] - offset
        beam, distance = find_beam(x, y), math.hypot(x, y)
        if distance <= MAX_RANGE_M:
            ranges[beam] = min(ranges[beam], max(distance, MIN_RANGE_M))
    return ranges
