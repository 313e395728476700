"""The detector's result for one frame."""

import math
from dataclasses import dataclass

import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.geometry import CameraGeometry
from dn_ros.features.records import Mask
from dn_ros.obstacles.projection import Doubles, FloorProjection
from dn_ros.obstacles.scan import BEAM_ANGLES_RAD, BEAM_COUNT, BEAM_WIDTH_RAD, compute_beam_ranges

_SECTOR_HALF_WIDTH_RAD = math.radians(9)


@dataclass(frozen=True, eq=False)
class ObstacleFrame:
    """The obstacles at one frame, in metres: x forward and y left, from the rig's center."""

    points: Doubles
    """Rows of x and y. They include remembered points that have left the image."""
    heights: Doubles
    """The highest observed part of each point's obstacle."""
    is_obscured: Mask
    """For each beam, whether something that could not be measured hides the floor."""
    projection: FloorProjection
    geometry: CameraGeometry | None
    is_metric: bool
    """False if a nominal focal length or baseline was used."""
    image_size: tuple[int, int]
    stereo_pair: tuple[Image, Image] | None

    @property
    def camera_height(self) -> float | None:
        """The camera's height above the floor, or None while the floor has not been found."""
        return self.projection.height if self.projection.has_floor else None

    @property
    def has_obscured_beam(self) -> bool:
        """Whether any of `is_obscured` is set."""
        return True in self.is_obscured.tolist()

    @property
    def beams_in_view(self) -> slice:
        """The beams that overlap the field of view."""
        half_count = math.ceil(self.projection.half_field_of_view / BEAM_WIDTH_RAD)
        return slice(BEAM_COUNT // 2 - half_count, BEAM_COUNT // 2 + half_count)

    def compute_ranges(self) -> Doubles:
        """Return each beam's distance from the left camera: inf if clear, and NaN if unknown."""
        ranges = compute_beam_ranges(self.points, self.projection.intrinsics.camera_offset)
        ranges[self.is_obscured & np.isinf(ranges)] = np.nan
        return ranges

    def compute_nearest_range(self) -> float:
        """Return the least range in view: inf if all is clear, and -inf if it is unknown ahead."""
        if self.is_direction_unknown(0.0):
            return -math.inf
        return float(np.fmin.reduce(self.compute_ranges()[self.beams_in_view], initial=math.inf))

    def is_direction_unknown(self, bearing: float) -> bool:
        """Test whether the beams around `bearing` are obscured, and no point gives the distance.

        What hides the floor is nearer than the nearest floor in view, so only such points count.
        """
        if not self.has_obscured_beam:
            return False
        beams = self.beams_in_view
        is_in_sector = np.abs(BEAM_ANGLES_RAD[beams] - bearing) < _SECTOR_HALF_WIDTH_RAD
        if not (is_in_sector.any() and self.is_obscured[beams][is_in_sector].all()):
            return False
        x, y = self.points.T
        is_near = x < self.projection.height / self.projection.view_slope
        return not (is_near & (np.abs(np.arctan2(y, x) - bearing) < _SECTOR_HALF_WIDTH_RAD)).any()
