"""Obstacle points over time: confirmation across frames, and dead reckoning out of view."""

import math

import numpy as np

from dn_ros.features.records import Mask
from dn_ros.obstacles.projection import Doubles, FloorProjection
from dn_ros.obstacles.scan import Scan, find_beam
from ontogeny_common.runtime.jit import njit

_X, _Y, _TOP, _HIT_COUNT, _AGE, _TRAVEL = range(6)
_OBJECT_RADIUS_M = 0.3  # Points this close may belong to one object, such as a foot and its leg.
_ASSOCIATION_RADIUS_M = 0.03
_ASSOCIATION_RANGE_RATIO = 0.06
_MIN_HIT_COUNT = 2  # Of a point that is reported.
_MIN_HIDDEN_HIT_COUNT = 4  # Of a point that is kept while it cannot be observed.
_VISIBLE_TIMEOUT_S = 0.35
_PERIPHERAL_TIMEOUT_S = 2.0
_MIN_TRAVEL_M = 0.02  # A point that vanishes from an unchanged view has been removed.
_TRAVEL_PER_TURN_M_RAD = 0.3
_MIN_FORWARD_M = 0.08  # A nearer point is beside the robot.
_MAX_TRAVEL_M = 2.0  # Beyond this, dead reckoning is too inaccurate.
_MAX_POINT_COUNT = 500


@njit(cache=True)
def _move_points(points: Doubles, forward: float, left: float, yaw: float, interval: float) -> None:
    cos, sin = math.cos(yaw), math.sin(yaw)
    distance = math.hypot(forward, left) + _TRAVEL_PER_TURN_M_RAD * abs(yaw)
    for point in points:
        x, y = point[_X] - forward, point[_Y] - left
        point[_X], point[_Y] = cos * x + sin * y, cos * y - sin * x
        point[_AGE] += interval
        point[_TRAVEL] += distance


@njit(cache=True)
def _merge_points(
    stored: Doubles,
    observed: Doubles,
    first_hit_count: int,
    is_obscured: Mask,
    half_field_of_view: float,
    camera_height: float,
    view_slope: float,
) -> Doubles:
    """Return the `observed` points, then the `stored` ones that are neither replaced nor stale."""
    merged, count = np.zeros((len(observed) + len(stored), stored.shape[1]), np.float64), 0
    is_replaced = np.zeros(len(stored), np.bool_)
    for i in range(len(observed)):
        x, y, hit_count = observed[i, _X], observed[i, _Y], float(first_hit_count)
        radius = _ASSOCIATION_RADIUS_M + _ASSOCIATION_RANGE_RATIO * math.hypot(x, y)
        for j in range(len(stored)):
            squared_distance = (stored[j, _X] - x) ** 2 + (stored[j, _Y] - y) ** 2
            if squared_distance < radius**2:
                hit_count = max(hit_count, stored[j, _HIT_COUNT] + 1)
                is_replaced[j] |= squared_distance < (radius / 2) ** 2
        merged[i, _X], merged[i, _Y] = x, y
        object_top = observed[i, _TOP]
        for j in range(len(observed)):
            if (observed[j, _X] - x) ** 2 + (observed[j, _Y] - y) ** 2 < _OBJECT_RADIUS_M**2:
                object_top = max(object_top, observed[j, _TOP])
        merged[i, _HIT_COUNT], merged[i, _TOP], count = hit_count, object_top, count + 1
    for j, point in enumerate(stored):
        x, y, timeout = point[_X], point[_Y], _VISIBLE_TIMEOUT_S
        if (
            is_replaced[j]
            or not _MIN_FORWARD_M < x < _MAX_TRAVEL_M
            or point[_TRAVEL] > _MAX_TRAVEL_M
        ):
            continue
        if point[_HIT_COUNT] >= _MIN_HIDDEN_HIT_COUNT and point[_TRAVEL] > _MIN_TRAVEL_M:
            if abs(y) > x * math.tan(half_field_of_view):
                timeout = _PERIPHERAL_TIMEOUT_S
            elif camera_height - point[_TOP] > view_slope * x or is_obscured[find_beam(x, y)]:
                timeout = math.inf
        if point[_AGE] < timeout:
            for field in range(len(point)):
                merged[count, field] = point[field]
            count += 1
    return merged[: min(count, _MAX_POINT_COUNT)]


@njit(cache=True)
def _select_confirmed(points: Doubles) -> tuple[Doubles, Doubles]:
    positions, tops, count = np.empty((len(points), 2)), np.empty(len(points)), 0
    for point in points:
        positions[count, 0], positions[count, 1], tops[count] = point[_X], point[_Y], point[_TOP]
        count += point[_HIT_COUNT] >= _MIN_HIT_COUNT
    return positions[:count], tops[:count]


class PointMemory:
    """The obstacle points around the robot.

    A point in view expires soon after it was last observed. A point below the image or behind an
    obscured beam is kept until the robot has passed it.
    """

    def __init__(self) -> None:
        self._points: Doubles | None = None

    def update_points(
        self,
        scan: Scan,
        projection: FloorProjection,
        motion: tuple[float, float, float],
        interval: float,
    ) -> tuple[Doubles, Doubles]:
        """Add `scan`, taken after `motion` and `interval` s. Return confirmed points and tops."""
        first_hit_count = 1
        if self._points is None:  # No earlier frame can confirm a point, so each counts.
            self._points, first_hit_count = np.zeros((0, _TRAVEL + 1)), _MIN_HIT_COUNT
        _move_points(self._points, *motion, interval)
        self._points = points = _merge_points(
            self._points,
            scan.points,
            first_hit_count,
            scan.is_obscured,
            projection.half_field_of_view,
            projection.height if projection.has_floor else -math.inf,
            projection.view_slope,
        )
        return _select_confirmed(points)
