"""Procedural bushes, trees, lamps and flowers beside a walkway."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dn_ros.simulation.appearance import CLOTH, FOLIAGE, LEAVES, Appearance, Float32Array
from dn_ros.simulation.capsules import make_capsule
from dn_ros.simulation.centerline import MARGIN_M, Centerline

_TRUNK_COLOR = (52, 72, 96)
_POST_COLOR = (58, 54, 48)
_LAMP_COLOR = (232, 248, 255)
_FLOWER_COLORS = ((240, 244, 250), (70, 214, 250), (170, 120, 240), (226, 140, 170))


def _generate_foliage(
    rng: np.random.Generator,
    appearance: Appearance,
    center: Sequence[float],
    size: float,
    sphere_count: int,
) -> Iterator[list[float]]:
    base_color = appearance.colors[FOLIAGE] * rng.uniform([0.8, 0.85, 0.75], [1.2, 1.25, 1.5])
    for _ in range(sphere_count):
        position = center + size * rng.uniform([-0.65, -0.65, -0.3], [0.65, 0.65, 0.4])
        radius = size * rng.uniform(0.55, 0.8)
        color = base_color * rng.uniform(0.88, 1.12)
        yield make_capsule(position, position, radius, color, LEAVES, 0.3 * radius)


def _generate_flowers(rng: np.random.Generator, x: float, y: float) -> Iterator[list[float]]:
    color = _FLOWER_COLORS[rng.integers(len(_FLOWER_COLORS))]
    for position in rng.normal([x, y, 0.05], [0.16, 0.16, 0.015], (9, 3)):
        yield make_capsule(position, position, 0.018, color, CLOTH)


def generate_scenery(
    rng: np.random.Generator,
    centerline: Centerline,
    appearance: Appearance,
    length: float,
    crossing_arc_lengths: Sequence[float],
) -> tuple[Float32Array, Float32Array]:
    """Return the scenery's capsules, and its shadows as rows of x, y and radius in meters.

    No object is centered within 0.8 m of arc length of `crossing_arc_lengths`.
    """
    capsules: list[list[float]] = []
    shadows: list[tuple[float, float, float]] = []
    path_x, path_y = centerline.samples[::5, :2].T

    def sample_positions(
        spacing: float, min_clearance: float, max_clearance: float
    ) -> Iterator[tuple[float, float]]:
        for arc_length in rng.uniform(-10, length + MARGIN_M, round((length + MARGIN_M) / spacing)):
            side = rng.choice([-1, 1])
            offset = side * (appearance.half_width + rng.uniform(min_clearance, max_clearance))
            x, y, _ = centerline.to_world(arc_length, offset)
            clearance = np.hypot(path_x - x, path_y - y).min() - appearance.half_width
            if clearance > 0.95 * min_clearance and all(
                abs(arc_length - crossing) > 0.8 for crossing in crossing_arc_lengths
            ):
                yield x, y

    def add_shadow(x: float, y: float, height: float, radius: float) -> None:
        distance, bearing = 0.55 * height, appearance.sun_bearing
        shadows.append((x - distance * math.cos(bearing), y - distance * math.sin(bearing), radius))

    for x, y in sample_positions(0.7, 1.0, 3.2):  # Bushes.
        size = rng.uniform(0.3, 0.58)
        capsules += _generate_foliage(rng, appearance, (x, y, 0.65 * size), size, 4)
        add_shadow(x, y, 0.5 * size, 1.45 * size)
    for x, y in sample_positions(2.0, 2.2, 11.0):  # Trees.
        height, size = rng.uniform(2.5, 3.6), rng.uniform(1.0, 1.5)
        trunk = make_capsule((x, y, 0.05), (x, y, height - 0.6), 0.09 * size, _TRUNK_COLOR, LEAVES)
        capsules += [trunk, *_generate_foliage(rng, appearance, (x, y, height), size, 6)]
        add_shadow(x, y, height, 1.3 * size)
    for x, y in sample_positions(9.0, 0.45, 0.5):  # Lamps.
        capsules.append(make_capsule((x, y, 0.0), (x, y, 2.3), 0.03, _POST_COLOR, CLOTH))
        capsules.append(make_capsule((x, y, 2.44), (x, y, 2.5), 0.12, _LAMP_COLOR, CLOTH))
    if appearance.has_flowers:
        for x, y in sample_positions(1.3, 0.5, 1.6):
            capsules += _generate_flowers(rng, x, y)
    return np.array(capsules, np.float32), np.array(shadows, np.float32)
