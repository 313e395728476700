"""Geometry of obstacle points relative to a path."""

import math

import numpy as np

from dn_ros.obstacles.projection import Doubles
from ontogeny_common.runtime.jit import njit

_OUTER_NARROWING = 0.5  # The fraction of the half width that is lost outside a quarter turn.


@njit(cache=True, error_model="numpy")
def compute_path_distances(points: Doubles, path: Doubles, half_width: float) -> Doubles:
    """Return the distance along `path` to each point within `half_width` of it, else infinity.

    A point beyond the end of `path` is not on it. The outer side narrows as the path turns away
    from x, since the robot turns about an axle behind the camera, and so earlier than the path.
    The full width is checked as the robot comes round.
    """
    distances, lengths = np.full(len(points), np.inf), np.empty(max(len(path) - 1, 0))
    for j in range(len(lengths)):
        lengths[j] = math.hypot(path[j + 1, 0] - path[j, 0], path[j + 1, 1] - path[j, 1])
    for i in range(len(points)):
        start, min_offset, is_beyond = 0.0, half_width, False
        for j, length in enumerate(lengths):
            x, y = points[i, 0] - path[j, 0], points[i, 1] - path[j, 1]
            if length and x * x + y * y < (length + half_width) ** 2:
                dx, dy = path[j + 1, 0] - path[j, 0], path[j + 1, 1] - path[j, 1]
                projected = (x * dx + y * dy) / length
                along = min(max(projected, 0.0), length)
                offset = math.sqrt((x - along * dx / length) ** 2 + (y - along * dy / length) ** 2)
                if (dx * y - dy * x) * dy < 0:
                    offset /= 1 - _OUTER_NARROWING * abs(dy) / length
                if offset < min_offset:
                    distances[i], min_offset, is_beyond = start + along, offset, projected > length
            start += length
        if is_beyond and distances[i] == start:
            distances[i] = np.inf
    return distances
