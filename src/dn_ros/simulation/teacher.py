"""A scripted teleoperator that reacts only to what is in the camera's field of view."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dn_ros.simulation.walkway import Walkway

_LOOKAHEAD_M = 1.4
_STEERING_GAIN_PER_S = 1.0
"""Turning rate per radian of bearing error to the lookahead point on the centerline."""
_STOP_ZONE_LENGTH_M, _STOP_ZONE_HALF_WIDTH_M = 1.15, 0.55
"""The rectangle in front of the robot in which a pedestrian causes a stop."""
_PERTURBATION_RATE_RAD_S = 0.9
_MAX_PERTURBATION_OFFSET_M = 0.45


class TeacherCommand(NamedTuple):
    """A velocity command in m/s and rad/s. `is_perturbation` marks a deliberate perturbation."""

    linear: float
    angular: float
    is_perturbation: bool = False


def compute_turn_rate(world: Walkway) -> float:
    """Return the turning rate in rad/s that follows the centerline, by proportional control."""
    x, y, _ = world.centerline.to_world(world.arc_length + _LOOKAHEAD_M)
    bearing_error = math.remainder(math.atan2(y - world.y, x - world.x) - world.yaw, math.tau)
    return min(max(_STEERING_GAIN_PER_S * bearing_error, -1.0), 1.0)


def compute_ideal_command(
    world: Walkway, stop_distance_m: float = _STOP_ZONE_LENGTH_M
) -> TeacherCommand:
    """Follow the centerline, or stop for a pedestrian within `stop_distance_m` ahead."""
    forward, left = world.get_pedestrian_positions().T
    if np.any(
        (forward > 0) & (forward < stop_distance_m) & (np.abs(left) < _STOP_ZONE_HALF_WIDTH_M)
    ):
        return TeacherCommand(0.0, 0.0)
    return TeacherCommand(world.speed, compute_turn_rate(world))


class ScriptedTeacher:
    """Follows `policy`, with a steering perturbation to alternate sides every 3 to 6 s.

    A perturbation is a short turn and then straight driving. The policy's correction afterward is
    the only demonstration of how to return to the centerline.
    """

    def __init__(
        self, seed: int, policy: Callable[[Walkway], TeacherCommand] = compute_ideal_command
    ) -> None:
        self._policy = policy
        self._rng = np.random.default_rng(seed)
        self._side = 1.0
        self._schedule_perturbation(0.0)

    def _schedule_perturbation(self, time: float) -> None:
        self._side = -self._side
        self._turn_start_time = time + self._rng.uniform(3.0, 6.0)
        self._turn_end_time = self._turn_start_time + self._rng.uniform(0.3, 0.8)
        self._recovery_time = self._turn_end_time + self._rng.uniform(0.0, 3.0)

    def compute_command(self, world: Walkway) -> TeacherCommand:
        """Return the command for `world.time`."""
        command = self._policy(world)
        if world.time < self._turn_start_time:
            return command
        if (
            world.time >= self._recovery_time
            or not command.linear
            or self._side * world.offset > _MAX_PERTURBATION_OFFSET_M
        ):
            self._schedule_perturbation(world.time)
            return command
        angular = _PERTURBATION_RATE_RAD_S * self._side * (world.time < self._turn_end_time)
        return TeacherCommand(command.linear, angular, is_perturbation=True)
