"""The beams in which a free-standing obstacle hides the scene behind it."""

from dn_ros.obstacles.frame import ObstacleFrame
from dn_ros.obstacles.morphology import dilate_row, erode_row
from dn_ros.obstacles.projection import Doubles
from dn_ros.obstacles.scan import MAX_RANGE_M, compute_beam_ranges
from ontogeny_common.runtime.jit import njit

_MAX_RANGE_M = 2.5
_MAX_RANGE_RATIO = 0.7  # Of an obstacle's range to that of the background on both of its sides.
_MAX_WIDTH_FRACTION = 0.4  # Of the field of view.
_DILATION_BEAMS = 5  # The view descriptor blurs an obstacle's edges.


@njit(cache=True)
def _mark_hidden_beams(ranges: Doubles) -> Doubles:
    for i in range(len(ranges)):
        ranges[i] = min(ranges[i], MAX_RANGE_M)
    width = int(_MAX_WIDTH_FRACTION * len(ranges)) | 1
    background = erode_row(dilate_row(ranges, width), width)
    for i in range(len(ranges)):
        ranges[i] = ranges[i] < min(_MAX_RANGE_RATIO * background[i], _MAX_RANGE_M)
    return dilate_row(ranges, _DILATION_BEAMS)


def find_hidden_beams(frame: ObstacleFrame) -> Doubles | None:
    """Return 1 for each hidden beam in view and else 0, or None if none or too many are hidden."""
    ranges = compute_beam_ranges(frame.points, frame.projection.intrinsics.camera_offset)
    is_hidden = _mark_hidden_beams(ranges[frame.beams_in_view])
    max_count = _MAX_WIDTH_FRACTION * len(is_hidden) + _DILATION_BEAMS
    return is_hidden if 0 < sum(is_hidden.tolist()) <= max_count else None
