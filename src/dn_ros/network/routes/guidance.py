"""The position and the steering that follow from a belief: pure pursuit of the taught path."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dn_ros.network.routes.graph import Doubles, find_next_halt, trace_path
from dn_ros.network.routes.hypotheses import Belief
from dn_ros.network.routes.index import RouteIndex
from dn_ros.network.routes.keyframes import NO_KEYFRAME, Nodes
from ontogeny_common.runtime.jit import njit


class PursuitParameters(NamedTuple):
    """Constants of the path follower."""

    look_ahead_m: float = 0.6
    look_ahead_step_count: float = 3.0  # The minimum, where a fast teacher left sparse keyframes.
    bearing_bandwidth_rad: float = 0.3  # Hypotheses that differ by more are not averaged.
    slowing_bearings_rad: tuple[float, float] = (0.6, 1.0)  # From full speed to a turn on the spot.
    min_speed: float = 0.03  # In m/s.
    same_position_m: float = 0.6
    arrival_tolerance_m: float = 0.05


PURSUIT = PursuitParameters()
PATH_LENGTH_M = 1.5
_PATH_POINT_COUNT = 11


class Guidance(NamedTuple):
    """The most probable position on a route, and how to follow the route from there."""

    row: int
    position_m: float
    certainty: float
    """The share of the belief that is near `position_m`."""
    yaw: float
    """Relative to the keyframe `row`, in rad."""
    score: float
    trust: float
    bearing: float
    """To the taught path at the look-ahead distance, in rad."""
    linear: float
    angular: float
    path: Doubles
    """Where the robot will drive, as rows of x (forward) and y (left) in m."""
    is_near_halt: bool
    """Whether the teacher stopped just ahead, to turn on the spot or at the destination."""
    has_arrived: bool


@njit(cache=True, error_model="numpy")
def _trace_arc(curvature: float, length: float) -> Doubles:
    path, max_length = np.empty((_PATH_POINT_COUNT, 2)), math.pi / 2 / max(abs(curvature), 1e-9)
    for i in range(_PATH_POINT_COUNT):
        chord = min(length * i / (_PATH_POINT_COUNT - 1), max_length)
        half_angle = curvature * chord / 2
        chord *= math.sin(half_angle) / half_angle if half_angle else 1.0
        path[i, 0], path[i, 1] = chord * math.cos(half_angle), chord * math.sin(half_angle)
    return path


def compute_arc(curvature: float, length: float = PATH_LENGTH_M) -> Doubles:
    """Return evenly spaced x and y on `length` m of an arc of `curvature` rad/m, up to 90°."""
    return _trace_arc(float(curvature), length)


@njit(cache=True, error_model="numpy")
def _average_bearings(nodes: Nodes, belief: Belief, distance: float) -> tuple[float, float, float]:
    """Return the mean bearing, speed and trust of the heaviest cluster of bearings."""
    bearings, speeds = np.empty(len(belief.rows)), np.empty(len(belief.rows))
    distances = np.empty(2)
    for i, row in enumerate(belief.rows):
        halt_distance, _ = find_next_halt(nodes, row, belief.offsets[i], distance)
        distances[1] = min(distance, max(halt_distance, PURSUIT.arrival_tolerance_m))
        distances[0] = distances[1] / 3
        points = trace_path(nodes, row, belief.offsets[i], distances)
        bearings[i] = math.atan2(points[1, 1], points[1, 0]) - belief.steering_errors[i]
        speeds[i] = (points[0, 2] + points[1, 2]) / 2
    max_mass, result = 0.0, (0.0, 0.0, 0.0)
    for center in bearings:
        mass = bearing = speed = trust = 0.0
        for i, row in enumerate(belief.rows):
            deviation = (bearings[i] - center) / PURSUIT.bearing_bandwidth_rad
            weight = belief.masses[i] * math.exp(-0.5 * deviation * deviation)
            mass, bearing = mass + weight, bearing + weight * bearings[i]
            speed, trust = speed + weight * speeds[i], trust + weight * nodes[row].trust
        if mass > max_mass:
            max_mass, result = mass, (bearing / mass, speed / mass, trust / mass)
    return result


@njit(cache=True, error_model="numpy")
def _join_taught_path(
    nodes: Nodes, belief: Belief, path: Doubles, arc_length: float, length: float
) -> None:
    """Continue `path`, an arc of `length` m, as the taught path beyond `arc_length` m."""
    distances = np.empty(len(path))
    for i in range(len(path)):
        distances[i] = length * i / (len(path) - 1)
    taught = trace_path(nodes, belief.rows[0], belief.offsets[0], distances)
    cos, sin = math.cos(belief.steering_errors[0]), math.sin(belief.steering_errors[0])
    for i in range(1, len(path)):
        if distances[i] >= arc_length + 1e-6:
            dx, dy = taught[i, 0] - taught[i - 1, 0], taught[i, 1] - taught[i - 1, 1]
            path[i, 0] = path[i - 1, 0] + cos * dx + sin * dy
            path[i, 1] = path[i - 1, 1] + cos * dy - sin * dx


@njit(cache=True, error_model="numpy")
def _summarize_belief(
    belief: Belief, positions: Doubles, radius: float, end: int
) -> tuple[float, float, float, float]:
    """Return the mass within `radius` m of the first hypothesis, and its mean position in m.

    The other results are the mean score, and the mass at the keyframe `end`.
    """
    origin = positions[belief.rows[0]]
    near_mass = moment = score = end_mass = 0.0
    for i, row in enumerate(belief.rows):
        mass, deviation = belief.masses[i], positions[row] + belief.offsets[i] - origin
        if abs(deviation) <= radius:
            near_mass, moment = near_mass + mass, moment + mass * deviation
        score += mass * belief.scores[i]
        end_mass += mass * (row == end and belief.offsets[i] > -PURSUIT.arrival_tolerance_m)
    return near_mass, max(origin + moment / (near_mass or 1.0), 0.0), score, end_mass


def compute_guidance(
    nodes: Nodes, index: RouteIndex, belief: Belief, min_turning_radius: float = 0.0
) -> Guidance:
    """Return the guidance for a `belief` that has at least one hypothesis.

    With a `min_turning_radius` in m, the robot steers at full lock and never turns on the spot.
    """
    row, route = belief.rows.item(0), index.route
    step = nodes["step"].item(row)
    look_ahead = max(PURSUIT.look_ahead_m, PURSUIT.look_ahead_step_count * step)
    bearing, speed, trust = _average_bearings(nodes, belief, look_ahead)
    speed = max(speed, PURSUIT.min_speed) * trust
    curvature = 2 * math.sin(min(max(bearing, -math.pi / 2), math.pi / 2)) / look_ahead
    low, high = PURSUIT.slowing_bearings_rad
    advance = min(max((high - abs(bearing)) / (high - low), 0.0), 1.0)
    if min_turning_radius:
        curvature = min(max(curvature, -1 / min_turning_radius), 1 / min_turning_radius)
        advance = 1.0

    halt_distance, halt_row = find_next_halt(nodes, row, belief.offsets.item(0), PATH_LENGTH_M)
    halt_distance = max(halt_distance, PURSUIT.arrival_tolerance_m)
    is_final = route.name is not None and halt_row == route.end != NO_KEYFRAME
    is_pivot = halt_row != NO_KEYFRAME and nodes["successor"].item(halt_row) != NO_KEYFRAME
    length = halt_distance if is_final else PATH_LENGTH_M
    path = compute_arc(curvature, length)
    _join_taught_path(nodes, belief, path, min(look_ahead, halt_distance) * advance, length)

    certainty, position, score, end_mass = _summarize_belief(
        belief, index.positions, max(PURSUIT.same_position_m, 2.5 * step), route.end
    )
    return Guidance(
        row=row,
        position_m=position,
        certainty=certainty,
        yaw=belief.yaws.item(0),
        score=score,
        trust=trust,
        bearing=bearing,
        linear=speed * advance,
        angular=speed * curvature,
        path=path,
        is_near_halt=halt_distance < look_ahead and (is_final or is_pivot),
        has_arrived=is_final and end_mass > 0.5,
    )
