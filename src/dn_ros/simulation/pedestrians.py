"""Pedestrians who cross the walkway, pause on it or walk along it. They never avoid the robot."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dn_ros.simulation.appearance import CLOTH, Float32Array
from dn_ros.simulation.capsules import BLUE, COLUMN_COUNT, RADIUS, TEXTURE
from dn_ros.simulation.centerline import Centerline
from ontogeny_common.runtime.jit import njit

BODY_RADIUS_M = 0.22
_STRIDE_LENGTH_M = 1.2
_SHADOW_RADIUS_M = 0.4
# Columns of a pedestrian's state.
_X, _Y, _YAW, _GAIT_PHASE, _GAIT_AMPLITUDE, _SCALE = range(6)
# Materials, and the BGR colors from which each is sampled.
_SKIN, _HAIR, _TOP, _TROUSERS, _SHOES = range(5)
_CLOTHING_COLORS = (
    ((168, 196, 238), (128, 164, 214), (88, 122, 172), (62, 84, 124)),
    ((30, 32, 38), (44, 66, 104), (96, 168, 206), (176, 176, 180)),
    ((60, 62, 208), (190, 116, 52), (64, 188, 238), (228, 230, 232), (150, 78, 128), (66, 60, 58),
     (150, 148, 40), (56, 128, 236), (170, 140, 232)),
    ((124, 80, 54), (56, 50, 50), (120, 156, 180), (160, 122, 92), (104, 102, 104)),
    ((36, 36, 40), (226, 228, 230), (44, 70, 112)),
)  # fmt: skip
# One row per capsule. Each endpoint is forward, left, up and the forward gait amplitude, in
# meters. The radius and the material follow.
_TORSO = np.array(
    [
        [-0.02, 0, 1.645, 0, -0.02, 0, 1.665, 0, 0.102, _HAIR],
        [0.01, 0, 1.59, 0, 0.01, 0, 1.63, 0, 0.09, _SKIN],
        [0, 0, 1.44, 0, 0, 0, 1.54, 0, 0.045, _SKIN],
        [0, 0, 1.04, 0, 0, 0, 1.32, 0, 0.16, _TOP],
        [0, -0.15, 1.39, 0, 0, 0.15, 1.39, 0, 0.07, _TOP],
    ]
)
_LEFT_LIMBS = np.array(
    [
        [0, 0.19, 1.38, 0, -0.02, 0.22, 1.1, -0.11, 0.054, _TOP],
        [-0.02, 0.22, 1.1, -0.11, 0.04, 0.21, 0.85, -0.24, 0.04, _SKIN],
        [0, 0.072, 0.9, 0, 0.03, 0.085, 0.52, 0.17, 0.086, _TROUSERS],
        [0.03, 0.085, 0.52, 0.17, -0.02, 0.09, 0.13, 0.3, 0.066, _TROUSERS],
        [-0.03, 0.09, 0.05, 0.3, 0.1, 0.1, 0.045, 0.3, 0.05, _SHOES],
    ]
)
# The right limbs are mirrored and move in antiphase.
_RIGHT_LIMBS = _LEFT_LIMBS * (1, -1, 1, -1, 1, -1, 1, -1, 1, 1)
_BODY_MODEL = np.vstack([_TORSO, _RIGHT_LIMBS, _LEFT_LIMBS])


@dataclass
class _Trajectory:
    """Timed Frenet waypoints, followed open loop once the robot passes `trigger_arc_length`."""

    trigger_arc_length: float
    times: list[float]
    arc_lengths: list[float]
    offsets: list[float]
    start_time: float = math.inf


def _sample_trajectory(
    rng: np.random.Generator, arc_length: float, robot_speed: float
) -> _Trajectory:
    """Sample an oncoming walk (20%), a crossing with a pause (60%) or a direct crossing (20%)."""
    side, speed, selector = int(rng.choice([-1, 1])), rng.uniform(0.6, 1.1), rng.random()
    if selector < 0.2:
        arc_lengths = [arc_length + 8, arc_length + 6, arc_length - 5, arc_length - 7]
        offsets = [side * offset for offset in (1.7, 0.68, 0.68, 1.7)]
        pause_s, trigger_arc_length = 0.0, arc_length - 3
    else:
        pause_offset = rng.uniform(-0.35, 0.35)
        arc_lengths = [arc_length] * 4
        offsets = [side * 3.0, pause_offset, pause_offset, -side * rng.uniform(2.4, 3.4)]
        pause_s = rng.uniform(5.0, 9.0) if selector < 0.8 else 0.0
        trigger_arc_length = arc_length - rng.uniform(1.0, 1.7) - robot_speed * 3.0 / speed
    durations = np.hypot(np.diff(arc_lengths), np.diff(offsets)) / speed + [0, pause_s, 0]
    return _Trajectory(trigger_arc_length, [0.0, *np.cumsum(durations)], arc_lengths, offsets)


class Pedestrians:
    """One pedestrian every 4 to 6 m, timed to meet a robot that drives at `robot_speed` m/s."""

    def __init__(
        self, rng: np.random.Generator, centerline: Centerline, length: float, robot_speed: float
    ) -> None:
        self._centerline = centerline
        arc_lengths = np.cumsum(rng.uniform(4.0, 6.0, math.ceil(length / 4)))
        self._trajectories = [
            _sample_trajectory(rng, arc_length, robot_speed) for arc_length in arc_lengths
        ]
        self.crossing_arc_lengths = [
            trajectory.arc_lengths[0]
            for trajectory in self._trajectories
            if trajectory.arc_lengths[0] == trajectory.arc_lengths[-1]
        ]
        self._colors = np.array(
            [[rng.choice(colors) for colors in _CLOTHING_COLORS] for _ in arc_lengths], np.float64
        )
        self._states = np.zeros((len(arc_lengths), 6))
        for index, trajectory in enumerate(self._trajectories):
            x, y, bearing = centerline.to_world(trajectory.arc_lengths[0], trajectory.offsets[0])
            yaw = bearing - math.copysign(2.0, trajectory.offsets[0])
            self._states[index] = x, y, yaw, 0, 0, rng.uniform(0.9, 1.06)

    @property
    def positions(self) -> NDArray[np.float64]:
        """One row of world x and y per pedestrian, in meters."""
        return self._states[:, :2]

    def step(self, time: float, duration_s: float, robot_arc_length: float) -> None:
        """Advance all pedestrians by `duration_s`, to their positions at `time`."""
        for index, trajectory in enumerate(self._trajectories):
            if (
                trajectory.start_time == math.inf
                and robot_arc_length >= trajectory.trigger_arc_length
            ):
                trajectory.start_time = time
            elapsed_s = time - trajectory.start_time
            if not 0 < elapsed_s < trajectory.times[-1] + 1:
                continue
            x, y, _ = self._centerline.to_world(
                float(np.interp(elapsed_s, trajectory.times, trajectory.arc_lengths)),
                float(np.interp(elapsed_s, trajectory.times, trajectory.offsets)),
            )
            state = self._states[index]
            dx, dy = x - state[_X], y - state[_Y]
            distance, smoothing = math.hypot(dx, dy), min(1.0, 5 * duration_s)
            if distance:
                yaw_error = math.remainder(math.atan2(dy, dx) - state[_YAW], math.tau)
                state[_YAW] += smoothing * yaw_error
            state[_GAIT_AMPLITUDE] += smoothing * ((distance > 0) - state[_GAIT_AMPLITUDE])
            state[_GAIT_PHASE] += math.tau * distance / _STRIDE_LENGTH_M
            state[:2] = x, y

    def compute_capsules(self, time: float) -> Float32Array:
        """Return the capsules of all pedestrians, posed at `time` seconds."""
        return _pose_bodies(self._states, self._colors, _BODY_MODEL, time)

    def compute_shadows(self) -> Float32Array:
        """Return one row of x, y and radius per pedestrian, in meters."""
        radii = np.full(len(self._states), _SHADOW_RADIUS_M)
        return np.column_stack([self.positions, radii]).astype(np.float32)


@njit(cache=True)
def _pose_bodies(
    states: NDArray[np.float64],
    colors: NDArray[np.float64],
    body_model: NDArray[np.float64],
    time: float,
) -> Float32Array:
    capsules = np.zeros((len(states) * len(body_model), COLUMN_COUNT), np.float32)
    for pedestrian_index in range(len(states)):
        state = states[pedestrian_index]
        cos, sin, scale = math.cos(state[_YAW]), math.sin(state[_YAW]), state[_SCALE]
        swing = state[_GAIT_AMPLITUDE] * math.sin(state[_GAIT_PHASE])
        sway = 0.02 * math.sin(1.3 * time + pedestrian_index)
        for limb_index in range(len(body_model)):
            limb = body_model[limb_index]
            row = capsules[pedestrian_index * len(body_model) + limb_index]
            for end in range(2):
                up = limb[4 * end + 2]
                forward = limb[4 * end] + swing * limb[4 * end + 3] + sway * up
                left = limb[4 * end + 1] + sway * up
                row[3 * end] = state[_X] + scale * (forward * cos - left * sin)
                row[3 * end + 1] = state[_Y] + scale * (forward * sin + left * cos)
                row[3 * end + 2] = scale * up
            row[RADIUS], row[TEXTURE] = scale * limb[8], CLOTH
            for channel in range(3):
                row[BLUE + channel] = colors[pedestrian_index, int(limb[9]), channel]
    return capsules
