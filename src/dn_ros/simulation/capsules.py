"""The array layout of textured capsules, the only primitive of scenery and pedestrians."""

from __future__ import annotations

from collections.abc import Iterable

COLUMN_COUNT = 12
X0, Y0, Z0, X1, Y1, Z1, RADIUS, BLUE, GREEN, RED, TEXTURE, ROUGHNESS = range(COLUMN_COUNT)
"""Column indices: both endpoints and the radius in meters, then the material."""


def make_capsule(
    start: Iterable[float],
    end: Iterable[float],
    radius: float,
    color: Iterable[float],
    texture_index: int,
    roughness: float = 0.0,
) -> list[float]:
    """Return one row. The texture erodes the silhouette by up to `roughness` meters."""
    return [*start, *end, radius, *color, texture_index, roughness]
