"""Conversion between disparity space and the floor frame.

In disparity space, a point is (u, v, d): its column and row relative to the center of the working
image, and its disparity, all in pixels. A plane is d = a u + b v + c, whatever the calibration.
The floor frame has x forward, y left and z up, in metres, from the floor under the rig's center.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.geometry import CameraGeometry
from dn_ros.features.records import Floats
from ontogeny_common.runtime.jit import njit

WIDTH_PX, HEIGHT_PX = 144, 96
"""The size of the working image, to which every input is resized."""
CENTER_COLUMN, CENTER_ROW = (WIDTH_PX - 1) / 2, (HEIGHT_PX - 1) / 2

NOMINAL_FOCAL_LENGTH = 0.625
"""In image widths, without calibration: a horizontal field of view of 77°."""
NOMINAL_BASELINE_M = 0.1
_DEPTH_BASELINE_M = 0.12  # A depth image is converted to the disparities of such a rig.
_VIEW_MARGIN_ROWS = 8  # An obstacle is detected if this many of its rows are in the image.

type Doubles = NDArray[np.float64]
type Plane = Doubles
"""The coefficients (a, b, c)."""
NO_PLANE: Plane = np.zeros(3)
"""The plane at infinity, which stands for a floor that has not been found."""


@njit(cache=True)
def evaluate_plane(plane: Plane, u: Floats, v: Floats) -> Floats:
    """Return the disparity of `plane` at each (`u`, `v`)."""
    a, b, c = np.float32(plane[0]), np.float32(plane[1]), np.float32(plane[2])
    disparities = np.empty(len(u), np.float32)
    for i in range(len(u)):
        disparities[i] = a * u[i] + b * v[i] + c
    return disparities


@dataclass(frozen=True)
class Intrinsics:
    """The focal lengths of the working image in pixels, and the rig's dimensions in metres."""

    fx: float
    fy: float
    baseline: float
    camera_offset: float
    """The distance of the reference camera to the left of the rig's center."""

    @classmethod
    def from_geometry(
        cls, geometry: CameraGeometry | None, image_size: tuple[int, int], is_depth: bool
    ) -> Self:
        """Scale the calibration of an input of `image_size`, with nominal values for any gap."""
        focal_length = float(geometry.focal_length) if geometry else NOMINAL_FOCAL_LENGTH
        fx, fy = focal_length * WIDTH_PX, focal_length * HEIGHT_PX * image_size[0] / image_size[1]
        baseline = geometry.baseline if geometry else None
        if is_depth:
            return cls(fx, fy, _DEPTH_BASELINE_M, (baseline or 0.0) / 2)
        baseline = float(baseline or NOMINAL_BASELINE_M)
        return cls(fx, fy, baseline, baseline / 2)

    def compute_pose(self, plane: Plane) -> tuple[float, float, float]:
        """Return the camera's height in m, and its downward pitch and roll in rad, over `plane`."""
        a, b, c = plane.tolist()
        right, down = a * self.fx, b * self.fy
        height = self.fx * self.baseline / max(math.hypot(right, down, c), 1e-9)
        return height, math.atan2(c, math.hypot(right, down)), math.atan2(right, down)


class FloorProjection:
    """The pose of a camera over the floor `plane`. Without a plane, it is level at height 0."""

    def __init__(self, intrinsics: Intrinsics, plane: Plane | None) -> None:
        self.intrinsics, self.has_floor = intrinsics, plane is not None
        self.plane = NO_PLANE if plane is None else plane
        height, pitch, roll = (0.0, 0.0, 0.0) if plane is None else intrinsics.compute_pose(plane)
        self.height = height
        sin, cos = math.sin(pitch), math.cos(pitch)
        roll_sin, roll_cos = math.sin(roll), math.cos(roll)
        scale = intrinsics.baseline
        v_scale, depth_scale = scale * intrinsics.fx / intrinsics.fy, scale * intrinsics.fx
        self.camera_matrix: Doubles = np.array(
            [
                [-sin * roll_sin * scale, -sin * roll_cos * v_scale, cos * depth_scale, 0.0],
                [-roll_cos * scale, roll_sin * v_scale, 0.0, intrinsics.camera_offset],
                [-cos * roll_sin * scale, -cos * roll_cos * v_scale, -sin * depth_scale, height],
            ]
        )
        """Maps (u / d, v / d, 1 / d, 1) to the floor frame."""
        self.half_field_of_view = math.atan(WIDTH_PX / 2 / intrinsics.fx)
        angle = pitch + math.atan((HEIGHT_PX / 2 - _VIEW_MARGIN_ROWS) / intrinsics.fy)
        self.view_slope = math.tan(min(max(angle, 0.01), 1.5))
        """The drop per metre forward of the lowest ray on which an obstacle's top is detected."""
