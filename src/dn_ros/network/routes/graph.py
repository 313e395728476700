"""Traversal of keyframes along their successors. Routes have cycles, so loops are bounded."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from dn_ros.network.routes.keyframes import NO_KEYFRAME, Nodes
from dn_ros.network.routes.matching import Indices
from ontogeny_common.runtime.jit import njit

type Doubles = NDArray[np.float64]

_MAX_PIVOT_VIEW_COUNT = 64
_MAX_SMOOTHED_PIVOT_RAD = 0.6


@njit(cache=True)
def follow_successors(nodes: Nodes, first: int, last: int, max_distance: float) -> Indices:
    """Return the keyframes from `first` to `last`, an end, a repetition or `max_distance` m."""
    is_visited, rows = np.zeros(len(nodes), np.bool_), np.empty(len(nodes), np.int64)
    row, count, distance = first, 0, 0.0
    while row != NO_KEYFRAME and not is_visited[row] and distance <= max_distance:
        is_visited[row], rows[count], count = True, row, count + 1
        if row == last:
            break
        distance += nodes[row].step
        row = nodes[row].successor
    return rows[:count].copy()


@njit(cache=True)
def move_along(nodes: Nodes, row: int, offset: float) -> tuple[int, float]:
    """Return the keyframe that is nearest to `offset` m after `row`, and the remaining offset.

    A turn on the spot is represented by its last keyframe.
    """
    for _ in range(len(nodes)):
        previous = nodes[row].predecessor
        if previous == NO_KEYFRAME or offset >= -nodes[previous].step / 2:
            break
        row, offset = previous, offset + nodes[previous].step
    for _ in range(len(nodes)):
        node = nodes[row]
        if node.successor == NO_KEYFRAME or (node.step > 0 and offset <= node.step / 2):
            break
        row, offset = node.successor, offset - node.step
    return row, offset


@njit(cache=True)
def expand_pivots(nodes: Nodes, rows: Indices) -> tuple[Indices, Indices, Doubles]:
    """Return every keyframe that shares its position with one of `rows`.

    The other results are the index into `rows`, and the yaw in rad from that keyframe to the row.
    """
    capacity, count = len(rows) * _MAX_PIVOT_VIEW_COUNT, 0
    views, owners = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    yaws = np.empty(capacity)
    for owner, row in enumerate(rows):
        yaw = 0.0
        for _ in range(_MAX_PIVOT_VIEW_COUNT):
            views[count], owners[count], yaws[count], count = row, owner, yaw, count + 1
            row = nodes[row].predecessor
            if row == NO_KEYFRAME or nodes[row].step > 0:
                break
            yaw += nodes[row].turn
    return views[:count], owners[:count], yaws[:count]


@njit(cache=True)
def trace_path(nodes: Nodes, row: int, offset: float, distances: Doubles) -> Doubles:
    """Return x, y and the teacher's speed at increasing `distances` m beyond `row` plus `offset`.

    The origin is the position at `offset`, and the axes are those of `row`. From an end, the path
    goes straight on.
    """
    points = np.empty((len(distances), 3))
    x = y = yaw = traveled = 0.0
    remaining = nodes[row].step - offset
    for index, distance in enumerate(distances):
        for _ in range(len(nodes)):
            node = nodes[row]
            if node.successor == NO_KEYFRAME or traveled + remaining >= distance:
                break
            x += remaining * math.cos(yaw + node.turn / 2)
            y += remaining * math.sin(yaw + node.turn / 2)
            traveled, yaw, row = traveled + remaining, yaw + node.turn, node.successor
            remaining = nodes[row].step
        heading = yaw + nodes[row].turn / 2
        points[index, 0] = x + (distance - traveled) * math.cos(heading)
        points[index, 1] = y + (distance - traveled) * math.sin(heading)
        points[index, 2] = nodes[row].speed
    return points


@njit(cache=True)
def find_next_halt(nodes: Nodes, row: int, offset: float, max_distance: float) -> tuple[float, int]:
    """Return the distance in m to the next end or sharp turn on the spot, and its keyframe.

    Without one in `max_distance` m, return infinity and NO_KEYFRAME.
    """
    distance, pivot_yaw = -offset, 0.0
    for _ in range(len(nodes)):
        node = nodes[row]
        pivot_yaw = 0.0 if node.step > 0 else pivot_yaw + node.turn
        if node.successor == NO_KEYFRAME or abs(pivot_yaw) > _MAX_SMOOTHED_PIVOT_RAD:
            return distance, row
        distance, row = distance + node.step, node.successor
        if distance > max_distance:
            break
    return math.inf, NO_KEYFRAME


@njit(cache=True)
def compute_positions(nodes: Nodes, route_id: int, start: int) -> Doubles:
    """Return the position in m of each keyframe of a route, and NaN for the other keyframes.

    Chains are followed from `start`, then from each head, then from each remaining keyframe. A
    chain that joins a numbered keyframe is numbered back from it. Any other continues the count.
    """
    positions, chain = np.full(len(nodes), np.nan), np.empty(len(nodes), np.int64)
    length = 0.0
    for sweep in range(3):
        for first in range(len(nodes)) if sweep else range(start, start + 1):
            node = nodes[first]
            if node.route != route_id or (sweep == 1 and node.predecessor != NO_KEYFRAME):
                continue
            row, count, distance = first, 0, 0.0
            while row != NO_KEYFRAME and math.isnan(positions[row]):
                positions[row], chain[count], count = -1.0, row, count + 1
                distance += nodes[row].step
                row = nodes[row].successor
            is_joining = row != NO_KEYFRAME and positions[row] >= 0
            position = positions[row] - distance if is_joining else length
            for index in range(count):
                positions[chain[index]] = max(position, 0.0)
                position += nodes[chain[index]].step
            length = max(length, position) if count else length
    return positions


def is_plausible_loop(nodes: Nodes, rows: Indices) -> bool:
    """Return whether the dead-reckoned path along `rows` can return to its start.

    Its yaw drifts, so this only rejects a path that runs on, such as a corridor that repeats.
    """
    steps, yaws = nodes["step"][rows], nodes["turn"][rows].cumsum()
    displacement = abs((steps * np.exp(1j * yaws)).sum())
    return bool(steps.sum() > 1 and (abs(yaws[-1]) > 4 or displacement < steps.sum() / 2))
