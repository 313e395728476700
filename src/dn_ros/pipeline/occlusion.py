"""The columns of a view that free-standing obstacles hide, and that route matching ignores."""

import math

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.features.view_descriptor import COLUMN_POSITIONS
from dn_ros.obstacles import ObstacleFrame
from dn_ros.obstacles.occlusion import find_hidden_beams
from dn_ros.obstacles.scan import BEAM_ANGLES_RAD


def compute_visibility(frame: ObstacleFrame | None, field_of_view: float | None) -> Floats | None:
    """Return a weight from 0 (hidden) to 1 for each column of a view, or None if none is hidden.

    `field_of_view` is the camera's, in rad. None is that of `frame`.
    """
    if frame is None or (is_hidden := find_hidden_beams(frame)) is None:
        return None
    half_angle = field_of_view / 2 if field_of_view else frame.projection.half_field_of_view
    azimuths = -np.arctan(COLUMN_POSITIONS * math.tan(half_angle))
    angles = BEAM_ANGLES_RAD[frame.beams_in_view]
    return np.interp(azimuths, angles, 1 - is_hidden).astype(np.float32)
