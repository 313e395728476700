"""The walkway's centerline, and conversion between world and Frenet coordinates.

Frenet coordinates are the `arc_length` along the centerline and the `offset` to its left, in
meters.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.runtime.jit import njit

MARGIN_M = 45.0
"""Extra path before the start and after the end, so that neither end is ever visible."""
_SPACING_M = 0.05
"""Arc length between samples of the centerline."""
_MIN_RADIUS_M, _MAX_RADIUS_M = 3.0, 7.0
_MAX_BEARING_RAD = math.radians(60)


class Centerline:
    """Random arcs and straight segments. x increases monotonically, so it has no crossing."""

    def __init__(self, rng: np.random.Generator, length: float) -> None:
        sample_count = round((length + 2 * MARGIN_M) / _SPACING_M)
        bearings = [0.0]
        while len(bearings) < sample_count:
            turn_angle = rng.uniform(0.5, 1.5) * rng.choice([-1, 1])
            if abs(bearings[-1] + turn_angle) > _MAX_BEARING_RAD:
                turn_angle = -turn_angle
            end_bearing = np.clip(bearings[-1] + turn_angle, -_MAX_BEARING_RAD, _MAX_BEARING_RAD)
            arc_length = abs(end_bearing - bearings[-1]) * rng.uniform(_MIN_RADIUS_M, _MAX_RADIUS_M)
            bearings += list(np.linspace(bearings[-1], end_bearing, round(arc_length / _SPACING_M)))
            bearings += [end_bearing] * round(rng.uniform(0.0, 2.5) / _SPACING_M)
        del bearings[sample_count:]
        tangents = np.stack([np.cos(bearings), np.sin(bearings)], axis=1)
        positions = np.cumsum(tangents, axis=0) * _SPACING_M
        self.samples = np.hstack([positions, tangents]).astype(np.float32)
        """Rows of x, y and the unit tangent."""
        x_grid = np.arange(0.0, self.samples[-1, 0], _SPACING_M)
        self.index_by_x = np.searchsorted(self.samples[:-1, 0], x_grid).astype(np.int32)
        """Lookup table from x, in units of the sample spacing, to a row of `samples`."""

    def to_world(self, arc_length: float, offset: float = 0.0) -> tuple[float, float, float]:
        """Return x and y of a Frenet point, and the centerline's bearing there in radians."""
        index = min(max(round((arc_length + MARGIN_M) / _SPACING_M), 0), len(self.samples) - 1)
        x, y, cos, sin = self.samples[index].tolist()
        residual = arc_length + MARGIN_M - index * _SPACING_M
        return (
            x + residual * cos - offset * sin,
            y + residual * sin + offset * cos,
            math.atan2(sin, cos),
        )

    def to_frenet(self, x: float, y: float) -> tuple[float, float]:
        """Return the arc length and offset of a world point."""
        return project_point(self.samples, self.index_by_x, float(x), float(y))


@njit(cache=True, fastmath=True, inline="always")
def project_point(
    samples: NDArray[np.float32], index_by_x: NDArray[np.int32], x: float, y: float
) -> tuple[float, float]:
    """Return the arc length and offset of a world point, by iterated projection on the tangent.

    The result is approximate for a point more than 3 m from the centerline in y.
    """
    index = index_by_x[min(max(int(x * (1 / _SPACING_M)), 0), len(index_by_x) - 1)]
    if abs(y - samples[index, 1]) > 3.0:
        return index * _SPACING_M - MARGIN_M, y - samples[index, 1]
    residual = offset = 0.0
    for _ in range(4):
        index = min(max(index + int(residual * (1 / _SPACING_M)), 0), len(samples) - 1)
        dx, dy = x - samples[index, 0], y - samples[index, 1]
        residual = dx * samples[index, 2] + dy * samples[index, 3]
        offset = dy * samples[index, 2] - dx * samples[index, 3]
        if abs(residual) < _SPACING_M:
            break
    return index * _SPACING_M - MARGIN_M + residual, offset
