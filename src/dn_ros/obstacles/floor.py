"""Estimation of the floor plane: a Hough transform to find it, and a robust fit to track it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.obstacles.projection import (
    CENTER_ROW,
    HEIGHT_PX,
    Doubles,
    Intrinsics,
    Plane,
    evaluate_plane,
)
from ontogeny_common.runtime.jit import njit

SEARCH_LEVEL_COUNT = 128
"""The floor's disparity in the last row must be below this."""

_SLOPES = np.concatenate([np.arange(0.06, 0.3, 0.01), np.geomspace(0.3, 1.6, 64)])  # In px per row.
_CANDIDATE_COUNT = 5
_SEARCH_INTERVAL_FRAMES = 30
_UNTRACKED_FRAME_WEIGHT = 3  # A frame in which tracking fails counts as this many.
_INLIER_TOLERANCES_PX = (1.5, 0.8, 0.5, 0.35, 0.35)  # Of the iterations of a fit.
_MIN_NEAR_FRACTION = 0.25  # Of the measurements. With fewer, a fit starts at their median.
_MIN_SUPPORT = 40  # Inliers.
_FULL_SUPPORT = 300  # With fewer inliers, a frame has less weight in the mean plane.
_MIN_DISPARITY_SPREAD_PX = 0.5  # The standard deviation of the inliers. A wall's is near 0.
_PITCH_BOUNDS_RAD = math.radians(-15), math.radians(50)
_MAX_ROLL_RAD = math.radians(12)
_MAX_TILT_RAD = math.radians(4)  # Of one frame relative to the mean plane.
_BELOW_TOLERANCE_PX, _BELOW_TOLERANCE_RATIO = 0.5, 0.08  # Beyond which a point is under a plane.
_BELOW_WEIGHT = 2.0  # Of a point under a plane, relative to an inlier.
_ROW_COUNT_PRIOR = 10.0  # Added to the number of measurements in a row.
_MAX_BELOW_RATIO = 0.3  # Of such points to inliers.
_HEIGHT_TOLERANCE = 0.08  # Relative.
_MIN_REFUTING_COUNT = 80  # Of the points under the floor, and of those on its replacement.
_REPLACEMENT_SUPPORT_RATIO = 1.5
_PEAK_SUPPORT_DECAY = 0.998  # Per frame. A replacement needs the peak support too.
_CONFIRMATION_DISTANCE_M = 0.5
_AVERAGING_DISTANCE_M = 1.0
# The weights of the previous a, b and c in a fit. One inlier gives about 1000, 200 and 1.
_SEARCH_PRIOR = np.array([3e3, 1.0, 0.01])
_TRACKING_PRIOR = np.array([2e4, 2e4, 2.0])


class FloorEvidence(Protocol):
    """One frame's measurements of the floor."""

    def compute_row_scores(self) -> Floats:
        """Return each row's support, from 0 to 1, for each of `SEARCH_LEVEL_COUNT` disparities."""

    def measure_all(self) -> tuple[Floats, Floats, Floats]:
        """Return u, v and d of the measurements at any disparity. A missing d is NaN."""

    def measure_near(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        """Return u, v and d of the measurements near `plane`. A missing d is NaN."""


class _Fit(NamedTuple):
    plane: Plane
    support: int
    spread: float


@njit(cache=True, fastmath=True)
def _sum_lines(scores: Floats, slopes: Doubles) -> Floats:
    """Return the sum of `scores` on each line, by its slope and its disparity in the last row."""
    totals = np.zeros((len(slopes), scores.shape[1]), np.float32)
    for index, slope in enumerate(slopes):
        for y in range(HEIGHT_PX):
            drop = slope * (HEIGHT_PX - 1 - y)
            first = int(drop) + 2
            weight, line, output = np.float32(drop % 1), scores[y], totals[index, first:]
            for level in range(len(output)):
                output[level] += line[level + 2] + weight * (line[level + 1] - line[level + 2])
    return totals


@njit(cache=True)
def _find_median(residuals: Floats) -> float:
    """Return the median within 0.001 px, by bisection, which compiles much faster than a sort."""
    median, step = 0.0, float(SEARCH_LEVEL_COUNT)
    while step > 5e-4:
        below_count = 0
        for i in range(len(residuals)):
            below_count += residuals[i] < np.float32(median)
        median, step = median + (step if 2 * below_count <= len(residuals) else -step), step / 2
    return median


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _fit_plane(
    u: Floats, v: Floats, d: Floats, start: Plane, prior: Doubles
) -> tuple[Plane, int, float]:
    """Fit by iteratively reweighted least squares, with Tukey's weights and a prior at `start`.

    Returns the plane, the inlier count and the standard deviation of the inliers' disparities.
    """
    points, count = np.empty((4, len(d)), np.float32), 0
    for i in range(len(d)):
        points[0, count], points[1, count], points[2, count] = u[i], v[i], d[i]
        count += d[i] > 0
    u, v, d, precisions = points[0], points[1], points[2], points[3]
    a, b, c = start[0], start[1], start[2]
    residuals, near_count = np.empty(count, np.float32), 0
    for i in range(count):
        residuals[i] = d[i] - a * u[i] - b * v[i] - c
        near_count += abs(residuals[i]) < _INLIER_TOLERANCES_PX[1]
        # Far away, low objects are close to the floor.
        precisions[i] = np.float32(10) / min(np.float32(3) + d[i], np.float32(10))
    if near_count < _MIN_NEAR_FRACTION * count:
        c += _find_median(residuals)  # The camera has pitched.
    first_c = c
    for tolerance in _INLIER_TOLERANCES_PX:
        uu, vv, total, uv, su, sv = prior[0], prior[1], prior[2], 0.0, 0.0, 0.0
        ud, vd, sd = uu * start[0], vv * start[1], total * first_c
        for i in range(count):
            residual = (d[i] - a * u[i] - b * v[i] - c) * precisions[i] * (1 / tolerance)
            weight = max(1 - residual * residual, 0.0) ** 2
            wu, wv = weight * u[i], weight * v[i]
            uu, uv, vv, su, sv = uu + wu * u[i], uv + wu * v[i], vv + wv * v[i], su + wu, sv + wv
            ud, vd, sd, total = ud + wu * d[i], vd + wv * d[i], sd + weight * d[i], total + weight
        # The normal equations, with c eliminated.
        uu, uv, vv = uu - su * su / total, uv - su * sv / total, vv - sv * sv / total
        ud, vd, determinant = ud - su * sd / total, vd - sv * sd / total, uu * vv - uv * uv
        a, b = (ud * vv - vd * uv) / determinant, (vd * uu - ud * uv) / determinant
        c = (sd - a * su - b * sv) / total
    inlier_count, sd, dd = 0, 0.0, 0.0
    for i in range(count):
        if abs(d[i] - a * u[i] - b * v[i] - c) * precisions[i] < _INLIER_TOLERANCES_PX[-1]:
            inlier_count, sd, dd = inlier_count + 1, sd + d[i], dd + float(d[i]) * d[i]
    plane = np.empty(3)
    plane[0], plane[1], plane[2] = a, b, c
    variance = (dd - sd * sd / inlier_count) / inlier_count if inlier_count else 0.0
    return plane, inlier_count, math.sqrt(max(variance, 0.0))


def _refine_plane(evidence: FloorEvidence, start: Plane, prior: Doubles) -> _Fit:
    return _Fit(*_fit_plane(*evidence.measure_near(start), start, prior))


def _is_floor(fit: _Fit, intrinsics: Intrinsics) -> bool:
    _, pitch, roll = intrinsics.compute_pose(fit.plane)
    return (
        fit.support >= _MIN_SUPPORT
        and fit.plane[1] >= _SLOPES[0]
        and fit.spread >= _MIN_DISPARITY_SPREAD_PX
        and _PITCH_BOUNDS_RAD[0] < pitch < _PITCH_BOUNDS_RAD[1]
        and abs(roll) < _MAX_ROLL_RAD
    )


@njit(cache=True)
def _penalize_scores(scores: Floats, v: Floats, d: Floats) -> Floats:
    """Subtract from each score the fraction of the row's measurements that would lie under it."""
    counts, totals = np.zeros_like(scores), np.full(HEIGHT_PX, _ROW_COUNT_PRIOR)
    for i in range(len(d)):
        if not d[i] > 0:
            continue
        level, row = int(d[i] * (1 + _BELOW_TOLERANCE_RATIO) + 2), int(v[i] + CENTER_ROW)
        for y in range(max(row - 1, 0), min(row + 2, HEIGHT_PX)):
            counts[y, min(level, SEARCH_LEVEL_COUNT - 1)] += 1
            totals[y] += 1
    for y in range(HEIGHT_PX):
        fraction = 0.0
        for level in range(SEARCH_LEVEL_COUNT):
            fraction += counts[y, level] / totals[y]
            counts[y, level] = scores[y, level] - fraction
    return counts


def _count_below(plane: Plane, u: Floats, v: Floats, d: Floats) -> int:
    limits = d * (1 + _BELOW_TOLERANCE_RATIO) + _BELOW_TOLERANCE_PX
    return int(np.count_nonzero(limits < evaluate_plane(plane, u, v)))


def _search_floor(evidence: FloorEvidence, intrinsics: Intrinsics) -> _Fit | None:
    """Return the roughly horizontal plane with the most points on it and the fewest under it."""
    u, v, d = evidence.measure_all()
    totals = _sum_lines(_penalize_scores(evidence.compute_row_scores(), v, d), _SLOPES)
    profile = np.pad(totals.max(axis=1), 1)
    peaks = np.flatnonzero((profile[1:-1] > profile[:-2]) & (profile[1:-1] >= profile[2:]))
    best, best_score = None, -math.inf
    for index in peaks[np.argsort(-profile[peaks + 1])[:_CANDIDATE_COUNT]]:
        if profile[index + 1] < profile.max() / 2:
            break
        slope = _SLOPES[index]
        start = np.array([0.0, slope, totals[index].argmax() - slope * CENTER_ROW])
        fit = _refine_plane(evidence, start, _SEARCH_PRIOR)
        fit = _refine_plane(evidence, fit.plane, _SEARCH_PRIOR)
        below_count = _count_below(fit.plane, u, v, d)
        score = fit.support - _BELOW_WEIGHT * below_count
        if (
            score > best_score
            and below_count < _MAX_BELOW_RATIO * fit.support
            and _is_floor(fit, intrinsics)
        ):
            best, best_score = fit, score
    return best


def _is_same_height(plane: Plane, other: Plane, intrinsics: Intrinsics) -> bool:
    ratio = intrinsics.compute_pose(plane)[0] / intrinsics.compute_pose(other)[0]
    return abs(math.log(ratio)) < _HEIGHT_TOLERANCE


class FloorTracker:
    """Keeps the mean floor plane, and fits each frame's plane near it.

    A plane at another height replaces it at once if points lie under the current one. Otherwise
    the robot must first drive on it, so that a platform ahead does not become the floor.
    """

    def __init__(self) -> None:
        self._mean_plane: Plane | None = None
        self._challenger: Plane | None = None
        self._challenger_distance = 0.0
        self._search_countdown = 0
        self._peak_support = self._total_distance = 0.0

    def estimate_plane(
        self, evidence: FloorEvidence, intrinsics: Intrinsics, distance: float
    ) -> Plane | None:
        """Return the plane of a frame taken `distance` m after the last, or None if unknown."""
        self._challenger_distance += distance
        self._search_countdown -= 1
        if self._mean_plane is None:
            found = _search_floor(evidence, intrinsics)
            if found:
                self._mean_plane, self._peak_support = found.plane, found.support
            return self._mean_plane
        self._total_distance += distance
        fit = _refine_plane(evidence, self._mean_plane, _TRACKING_PRIOR)
        tilt = intrinsics.compute_pose(fit.plane)[1] - intrinsics.compute_pose(self._mean_plane)[1]
        if (
            _is_floor(fit, intrinsics)
            and abs(tilt) < _MAX_TILT_RAD
            and _is_same_height(fit.plane, self._mean_plane, intrinsics)
        ):
            rate = min(distance / _AVERAGING_DISTANCE_M, 1.0) * min(
                fit.support / _FULL_SUPPORT, 1.0
            )
            self._mean_plane = self._mean_plane + rate * (fit.plane - self._mean_plane)
        else:
            fit = _Fit(self._mean_plane, 0, 0.0)
            self._search_countdown -= _UNTRACKED_FRAME_WEIGHT - 1
        self._peak_support = max(_PEAK_SUPPORT_DECAY * self._peak_support, fit.support)
        if self._search_countdown <= 0:
            self._search_countdown = _SEARCH_INTERVAL_FRAMES
            found = _search_floor(evidence, intrinsics)
            if found and self._should_replace(fit, found, evidence, intrinsics):
                self._mean_plane, self._challenger, fit = found.plane, None, found
        return fit.plane

    def _should_replace(
        self, tracked: _Fit, found: _Fit, evidence: FloorEvidence, intrinsics: Intrinsics
    ) -> bool:
        """Test whether `found` replaces `tracked`, and update the challenger."""
        challenger, self._challenger = self._challenger, None
        below_count = _count_below(tracked.plane, *evidence.measure_all())
        if min(below_count, found.support) > max(_MIN_REFUTING_COUNT, tracked.support):
            return True
        if found.support < max(_REPLACEMENT_SUPPORT_RATIO * tracked.support, self._peak_support):
            return False
        if _is_same_height(found.plane, tracked.plane, intrinsics):
            return True
        if self._total_distance < _CONFIRMATION_DISTANCE_M:  # It may stem from one poor view.
            return found.support > _REPLACEMENT_SUPPORT_RATIO * self._peak_support
        if challenger is None or not _is_same_height(found.plane, challenger, intrinsics):
            challenger, self._challenger_distance = found.plane, 0.0
        self._challenger = challenger
        return self._challenger_distance >= _CONFIRMATION_DISTANCE_M
