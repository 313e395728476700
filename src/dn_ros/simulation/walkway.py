"""A differential-drive robot on a walkway: kinematics, stereo rendering and failure counts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.subwindows import compute_nearest_disparity
from dn_ros.simulation.appearance import Float32Array, sample_appearance
from dn_ros.simulation.centerline import Centerline
from dn_ros.simulation.pedestrians import BODY_RADIUS_M, Pedestrians
from dn_ros.simulation.render import PinholeCamera, RenderScene, render_image
from dn_ros.simulation.scenery import generate_scenery

FRAME_RATE_HZ = 15.0
_ROBOT_RADIUS_M = 0.2
_MOTOR_TIME_CONSTANT_S = 0.1
"""Time constant of the first-order lag from commanded to actual velocity."""
_STANDSTILL_SPEED_M_S = 0.02
"""Contact below this speed is attributed to the pedestrian and is not a collision."""
_SENSOR_NOISE_STD = 1.5  # Gray levels.


@dataclass(frozen=True)
class SimulatedCamera:
    """A level, rectified stereo camera with 4:3 images and a 77° horizontal field of view.

    `width` is in pixels. `baseline` and `mount_height` are in meters.
    """

    width: int = 160
    baseline: float = 0.1
    mount_height: float = 0.7

    @property
    def height(self) -> int:
        """The image height in pixels."""
        return self.width * 3 // 4

    @property
    def focal_px(self) -> float:
        """The focal length in pixels."""
        return self.width / 1.6

    @property
    def principal_point(self) -> tuple[float, float]:
        """The column and row of the optical axis. The row is also that of the horizon."""
        return self.width / 2 - 0.5, round(0.42 * self.height) - 0.5


@dataclass(frozen=True)
class StereoView:
    """One BGR stereo pair and the left image's ground-truth disparity in pixels."""

    left: NDArray[np.uint8]
    right: NDArray[np.uint8]
    disparity: Float32Array

    @cached_property
    def nearest_disparity(self) -> float:
        """The label of the disparity motor: the largest median of a 3 x 3 grid."""
        # Crop to multiples of 3, so that all subwindows have the same size.
        row_count, column_count = (side - side % 3 for side in self.disparity.shape)
        cropped = self.disparity[:row_count, :column_count]
        return compute_nearest_disparity(cropped, median_method="higher")


class Walkway:
    """A simulated world. `seed` determines its centerline, appearance, scenery and pedestrians.

    `length` is in meters. `speed` is the teacher's speed in m/s, for which pedestrian crossings
    are timed. `winter` selects an appearance that has no color in common with the others.
    """

    def __init__(
        self,
        seed: int,
        *,
        length: float = 200.0,
        speed: float = 0.2,
        winter: bool = False,
        camera: SimulatedCamera = SimulatedCamera(),
    ) -> None:
        centerline_rng, appearance_rng, pedestrian_rng, scenery_rng, self._rng = (
            np.random.default_rng([seed, stream_index]) for stream_index in range(5)
        )
        self.length, self.speed, self.camera = length, speed, camera
        self.centerline = Centerline(centerline_rng, length)
        self.appearance = sample_appearance(appearance_rng, winter=winter)
        self.pedestrians = Pedestrians(pedestrian_rng, self.centerline, length, speed)
        self._scenery, self._shadows = generate_scenery(
            scenery_rng,
            self.centerline,
            self.appearance,
            length,
            self.pedestrians.crossing_arc_lengths,
        )
        noise = self._rng.normal(0.5, _SENSOR_NOISE_STD, 4 * camera.width**2)
        self._noise = noise.astype(np.float32)
        self._is_colliding = np.zeros(len(self.pedestrians.positions), bool)
        self.time = 0.0
        self.triggers_pedestrians = True
        """Whether a waiting pedestrian starts to walk when the robot approaches."""
        self.departure_count = 0
        """The number of path departures. Each resets the robot to the centerline."""
        self.collision_count = 0
        """The number of collisions with pedestrians."""
        self.set_pose(0.0)

    def set_pose(self, arc_length: float, offset: float = 0.0, yaw_offset: float = 0.0) -> None:
        """Stop the robot at a Frenet point in meters, rotated `yaw_offset` radians to the left."""
        self.x, self.y, bearing = self.centerline.to_world(arc_length, offset)
        self.yaw, self.arc_length, self.offset = bearing + yaw_offset, arc_length, offset
        self.linear = self.angular = 0.0

    @property
    def is_finished(self) -> bool:
        """Whether the robot has reached the end."""
        return self.arc_length >= self.length

    def get_pedestrian_positions(self) -> NDArray[np.float64]:
        """Return each pedestrian's position in the robot frame: meters forward and left."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return (self.pedestrians.positions - (self.x, self.y)) @ np.array([[cos, -sin], [sin, cos]])

    def step(self, linear: float, angular: float, duration_s: float = 1 / FRAME_RATE_HZ) -> None:
        """Advance by `duration_s` at `linear` m/s and `angular` rad/s (positive is left)."""
        smoothing = 1 - math.exp(-duration_s / _MOTOR_TIME_CONSTANT_S)
        self.linear += smoothing * (linear - self.linear)
        self.angular += smoothing * (angular - self.angular)
        self.yaw += self.angular * duration_s
        self.x += self.linear * duration_s * math.cos(self.yaw)
        self.y += self.linear * duration_s * math.sin(self.yaw)
        self.time += duration_s
        self.arc_length, self.offset = self.centerline.to_frenet(self.x, self.y)
        if abs(self.offset) > self.appearance.half_width - _ROBOT_RADIUS_M:
            self.departure_count += 1
            self.set_pose(self.arc_length)
        trigger_arc_length = self.arc_length if self.triggers_pedestrians else -math.inf
        self.pedestrians.step(self.time, duration_s, trigger_arc_length)

        forward, left = self.get_pedestrian_positions().T
        in_contact = np.hypot(forward, left) < _ROBOT_RADIUS_M + BODY_RADIUS_M
        is_impact = (
            in_contact & (forward * self.linear > 0) & (abs(self.linear) > _STANDSTILL_SPEED_M_S)
        )
        self.collision_count += int(np.count_nonzero(is_impact & ~self._is_colliding))
        self._is_colliding = in_contact & (self._is_colliding | is_impact)

    def warm_up(self) -> None:
        """Compile or load the kernels of `step` and `render_view`, without advancing the time."""
        self.centerline.to_frenet(self.x, self.y)
        self.render_view()

    def render_view(self) -> StereoView:
        """Render the current stereo view. Each call samples different sensor noise."""
        camera, appearance = self.camera, self.appearance
        scene = RenderScene(
            self.centerline.samples,
            self.centerline.index_by_x,
            appearance.half_width,
            appearance.colors,
            appearance.textures,
            np.concatenate([self._scenery, self.pedestrians.compute_capsules(self.time)]),
            np.concatenate([self._shadows, self.pedestrians.compute_shadows()]),
            *appearance.compute_illumination(self.time),
            self.time,
        )
        left, depth = self._render_camera(scene, camera.baseline / 2)
        right, _ = self._render_camera(scene, -camera.baseline / 2)
        return StereoView(left, right, np.float32(camera.focal_px * camera.baseline) / depth)

    def _render_camera(
        self, scene: RenderScene, left_offset: float
    ) -> tuple[NDArray[np.uint8], Float32Array]:
        camera = self.camera
        x, y = self.x - left_offset * math.sin(self.yaw), self.y + left_offset * math.cos(self.yaw)
        pinhole = PinholeCamera(
            x, y, camera.mount_height, self.yaw, camera.focal_px, *camera.principal_point
        )
        pixel_count = camera.height * camera.width
        start = self._rng.integers(len(self._noise) - pixel_count)
        return render_image(
            scene, pinhole, self._noise[start : start + pixel_count].reshape(camera.height, -1)
        )
