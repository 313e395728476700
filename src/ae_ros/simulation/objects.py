"""The tabletop's objects, each modeled as a union of spheres.

Coordinates are in object radii: x right, y up, z toward the camera. A sphere swept along a curve
models a banana or a stem. Rotated copies of a sweep model the lobes of an apple.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Spheres = NDArray[np.float64]
"""One row per sphere: x, y, z, radius."""

ControlPoint = tuple[float, float, float]
"""A Bézier control point: x, y, radius."""


@dataclass(frozen=True)
class ObjectPart:
    """Spheres of one material. The solid texture `pattern` blends two 0xRRGGBB colors."""

    spheres: Spheres
    primary_color: int
    secondary_color: int
    pattern: str = "mottled"
    gloss: float = 0.3


@dataclass(frozen=True)
class ObjectModel:
    """An object's parts and names. `names[0]` is its identifier."""

    names: tuple[str, ...]
    parts: tuple[ObjectPart, ...]


def _sweep_sphere(*control_points: ControlPoint, steps: int = 90) -> Spheres:
    """Return `steps` spheres along a Bézier curve, by de Casteljau's algorithm."""
    t = np.linspace(0, 1, steps)[:, None]
    points = [np.array(point) * np.ones_like(t) for point in control_points]
    while len(points) > 1:
        points = [a + t * (b - a) for a, b in pairwise(points)]
    return np.insert(points[0], 2, 0.0, axis=1)


def _revolve_spheres(spheres: Spheres, copy_count: int) -> Spheres:
    """Return `copy_count` copies of `spheres`, rotated at equal angles about the y axis."""
    x, y, _, radius = spheres.T
    angles = np.arange(copy_count) * 2 * np.pi / copy_count
    return np.vstack([np.c_[x * np.cos(a), y, x * np.sin(a), radius] for a in angles])


def _make_spiral(
    sphere_count: int, heights: Sequence[float], widths: Sequence[float], radius: float
) -> Spheres:
    """Return spheres at golden-angle steps (phyllotaxis) on a surface of revolution."""
    y = np.linspace(heights[0], heights[-1], sphere_count)
    width, angle = np.interp(y, heights, widths), np.arange(sphere_count) * np.pi * (3 - np.sqrt(5))
    return np.c_[width * np.cos(angle), y, width * np.sin(angle), np.full(sphere_count, radius)]


def _make_stem(*control_points: ControlPoint) -> ObjectPart:
    return ObjectPart(_sweep_sphere(*control_points, steps=40), 0x5C3D1E, 0x6F6428, gloss=0.05)


def _make_leaves(copy_count: int, *control_points: ControlPoint) -> ObjectPart:
    return ObjectPart(
        _revolve_spheres(_sweep_sphere(*control_points, steps=30), copy_count),
        0x2F6F26,
        0x5C9A36,
        gloss=0.1,
    )


def _make_sphere(x: float, y: float, radius: float) -> Spheres:
    return np.array([[x, y, 0.0, radius]])


_PEAR = _sweep_sphere((0, -0.35, 0.66), (0, 0.2, 0.36), (0, 0.55, 0.29))
_BANANA = _sweep_sphere((-1.1, 0.3, 0.04), (-0.95, -0.5, 0.36), (0.8, -0.6, 0.36), (1.0, 0.3, 0.07))
_LEMON = np.vstack(
    [
        _sweep_sphere((-0.5, 0, 0.3), (0, 0, 0.9), (0.5, 0, 0.3)),
        _sweep_sphere((-0.78, 0, 0.1), (0.78, 0, 0.1)),
    ]
)
_CUCUMBER = _sweep_sphere((-0.95, -0.1, 0.22), (0, 0.2, 0.31), (0.95, -0.1, 0.22))
_CHILLI = _sweep_sphere((-0.7, 0.2, 0.2), (0, 0.35, 0.22), (0.4, -0.35, 0.13), (1.15, -0.1, 0.02))
_PINEAPPLE = _make_spiral(
    170, (-1.05, -0.9, -0.6, -0.2, 0.1, 0.2), (0.1, 0.3, 0.43, 0.43, 0.3, 0.1), 0.12
)
_GRAPES = _make_spiral(42, (-0.85, -0.3, 0.35, 0.6), (0.0, 0.33, 0.52, 0.3), 0.2)
_KERNELS = _make_spiral(420, (-0.8, -0.2, 0.6, 1.05), (0.24, 0.29, 0.22, 0.05), 0.06)
_FLORETS = _make_spiral(150, (0.05, 0.2, 0.5, 0.72, 0.8), (0.55, 0.7, 0.58, 0.3, 0.0), 0.16)

_OBJECT_MODELS = (
    ObjectModel(
        ("apple",),
        (
            ObjectPart(
                _revolve_spheres(
                    _sweep_sphere(
                        (0.14, -0.17, 0.54), (0.24, 0, 0.62), (0.26, 0.14, 0.53), steps=12
                    ),
                    28,
                ),
                0xB5141F,
                0xDC8A32,
                "streaked",
                0.5,
            ),
            _make_stem((0, 0.5, 0.035), (0, 0.8, 0.03), (0.12, 0.98, 0.045)),
        ),
    ),
    ObjectModel(
        ("banana",),
        (
            ObjectPart(_BANANA, 0xEFC72E, 0xC9A020, gloss=0.12),
            _make_stem((0.99, 0.25, 0.075), (1.03, 0.52, 0.06)),
        ),
    ),
    ObjectModel(
        ("orange",),
        (
            ObjectPart(_make_sphere(0, 0, 0.78), 0xF2830F, 0xDD6A08, "pitted"),
            _make_leaves(5, (0, 0.77, 0.04), (0.1, 0.77, 0.02)),
        ),
    ),
    ObjectModel(("lemon",), (ObjectPart(_LEMON, 0xEFDC1E, 0xD3C114, "pitted"),)),
    ObjectModel(
        ("pear",),
        (
            ObjectPart(_PEAR, 0xA6B83A, 0x93863A, "pitted", 0.15),
            _make_stem((0, 0.8, 0.035), (0, 1.0, 0.03), (-0.14, 1.12, 0.04)),
        ),
    ),
    ObjectModel(
        ("strawberry",),
        (
            ObjectPart(
                _sweep_sphere((0, -0.6, 0.16), (0, -0.25, 0.48), (0, 0.15, 0.58)),
                0xDB1F35,
                0xF5D37A,
                "seeded",
                0.5,
            ),
            _make_leaves(8, (0, 0.72, 0.05), (0.3, 0.78, 0.14), (0.6, 0.55, 0.02)),
        ),
    ),
    ObjectModel(
        ("grapes",),
        (
            ObjectPart(_GRAPES, 0x4B2670, 0x7C5DA3, gloss=0.4),
            _make_stem((0, 0.5, 0.05), (0, 0.9, 0.04), (0.2, 1.05, 0.05)),
        ),
    ),
    ObjectModel(
        ("carrot",),
        (
            ObjectPart(
                _sweep_sphere((0, -1.15, 0.03), (0.05, -0.4, 0.19), (0, 0.45, 0.25)),
                0xE8621A,
                0xC24A10,
                "ringed",
                0.08,
            ),
            _make_leaves(5, (0, 0.65, 0.04), (0.05, 0.95, 0.04), (0.22, 1.15, 0.07)),
        ),
    ),
    ObjectModel(
        ("pineapple", "ananas"),
        (
            ObjectPart(_PINEAPPLE, 0xC9921F, 0x6C5418, gloss=0.15),
            ObjectPart(_sweep_sphere((0, -0.62, 0.42), (0, -0.22, 0.42)), 0x5A4014, 0x40300F),
            _make_leaves(8, (0, 0.2, 0.09), (0.25, 0.65, 0.09), (0.58, 0.62, 0.01)),
            _make_leaves(5, (0, 0.25, 0.09), (0.08, 0.85, 0.09), (0.3, 1.15, 0.01)),
        ),
    ),
    ObjectModel(
        ("aubergine", "eggplant"),
        (
            ObjectPart(
                _sweep_sphere((0.1, -0.6, 0.46), (-0.15, 0, 0.36), (0, 0.6, 0.24)),
                0x2A1236,
                0x451C4C,
                gloss=0.7,
            ),
            _make_leaves(6, (0, 0.82, 0.08), (0.24, 0.8, 0.1), (0.25, 0.45, 0.02)),
            _make_leaves(1, (0, 0.8, 0.07), (0.08, 1.08, 0.05)),
        ),
    ),
    ObjectModel(
        ("tomato",),
        (
            ObjectPart(
                _revolve_spheres(_make_sphere(0.19, 0, 0.58), 7), 0xE5301A, 0xEE4D1C, gloss=0.7
            ),
            _make_leaves(6, (0, 0.58, 0.06), (0.2, 0.62, 0.07), (0.42, 0.6, 0.01)),
        ),
    ),
    ObjectModel(("cucumber",), (ObjectPart(_CUCUMBER, 0x1C4F1E, 0x5F8F3A, "pitted"),)),
    ObjectModel(
        ("chilli",),
        (
            ObjectPart(_CHILLI, 0xC00F10, 0xA50A0E, gloss=0.7),
            _make_leaves(1, (-0.78, 0.19, 0.16), (-1.0, 0.15, 0.02), (-1.15, 0.42, 0.04)),
        ),
    ),
    ObjectModel(
        ("pepper",),
        (
            ObjectPart(
                _revolve_spheres(
                    _sweep_sphere((0.2, -0.5, 0.28), (0.3, 0, 0.42), (0.32, 0.35, 0.4), steps=40), 4
                ),
                0x23912E,
                0x157324,
                gloss=0.7,
            ),
            _make_leaves(1, (0, 0.5, 0.1), (0, 0.9, 0.06), (0.18, 1.0, 0.07)),
        ),
    ),
    ObjectModel(
        ("pumpkin",),
        (
            ObjectPart(
                _revolve_spheres(
                    _sweep_sphere(
                        (0.3, 0.2, 0.3),
                        (0.9, 0.3, 0.34),
                        (0.9, -0.4, 0.34),
                        (0.3, -0.3, 0.3),
                        steps=40,
                    ),
                    11,
                ),
                0xD9731C,
                0xB95A16,
                gloss=0.15,
            ),
            _make_stem((0, 0.3, 0.16), (0, 0.65, 0.07), (0.14, 0.78, 0.08)),
        ),
    ),
    ObjectModel(
        ("potato",),
        (
            ObjectPart(
                _sweep_sphere((-0.4, -0.04, 0.47), (0, 0.14, 0.6), (0.45, -0.05, 0.4)),
                0xA57C46,
                0x5E4325,
                "seeded",
                0.03,
            ),
        ),
    ),
    ObjectModel(
        ("mushroom",),
        (
            ObjectPart(
                _revolve_spheres(
                    _sweep_sphere(
                        (0.05, 0.36, 0.34), (0.45, 0.32, 0.3), (0.72, 0.08, 0.13), steps=14
                    ),
                    44,
                ),
                0x6B4028,
                0x96643F,
                gloss=0.1,
            ),
            ObjectPart(
                _sweep_sphere((0, -0.65, 0.27), (0, 0.1, 0.19)),
                0xC4B191,
                0xA8916E,
                "streaked",
                0.03,
            ),
        ),
    ),
    ObjectModel(
        ("turnip",),
        (
            ObjectPart(
                _sweep_sphere((0, -1.1, 0.02), (0, -0.55, 0.05), (0, -0.45, 0.3), (0, -0.08, 0.6)),
                0xB02C78,
                0xC977A6,
                "ringed",
                0.15,
            ),
            _make_leaves(4, (0, 0.45, 0.06), (0.08, 0.8, 0.03), (0.28, 1.0, 0.14)),
        ),
    ),
    ObjectModel(
        ("cherry",),
        (
            ObjectPart(
                np.vstack([_make_sphere(-0.38, -0.42, 0.39), _make_sphere(0.38, -0.48, 0.39)]),
                0x700A1C,
                0x920F25,
                gloss=0.8,
            ),
            _make_leaves(2, (0.37, -0.15, 0.035), (0.3, 0.5, 0.03), (0, 0.85, 0.045)),
        ),
    ),
    ObjectModel(
        ("melon",),
        (
            ObjectPart(
                _sweep_sphere((0, -0.14, 0.82), (0, 0.14, 0.82)), 0x7DB356, 0x174D26, "striped"
            ),
        ),
    ),
    ObjectModel(("lime",), (ObjectPart(_LEMON * (0.65, 1, 1, 0.9), 0x62AE1E, 0x44901A, "pitted"),)),
    ObjectModel(
        ("plum",),
        (
            ObjectPart(
                _revolve_spheres(_sweep_sphere((0.06, -0.08, 0.56), (0.06, 0.08, 0.56)), 2),
                0x2B3274,
                0x59639F,
            ),
            _make_stem((0, 0.6, 0.03), (0.08, 0.85, 0.03)),
        ),
    ),
    ObjectModel(
        ("corn",),
        (
            ObjectPart(_KERNELS, 0xF0BC28, 0xE5CB55),
            ObjectPart(
                _sweep_sphere((0, -0.7, 0.24), (0, 0, 0.32), (0, 0.95, 0.07)), 0xA87A14, 0xA87A14
            ),
            _make_leaves(3, (0, -1.1, 0.08), (0.42, -0.7, 0.22), (0.48, 0.05, 0.02)),
        ),
    ),
    ObjectModel(
        ("broccoli",),
        (
            ObjectPart(_FLORETS, 0x1D5530, 0x3E7A42, "pitted", 0.02),
            ObjectPart(
                _revolve_spheres(
                    _sweep_sphere(
                        (0.03, -0.8, 0.2), (0.03, -0.2, 0.17), (0.42, 0.2, 0.12), steps=40
                    ),
                    5,
                ),
                0x86AE5A,
                0x6F9C48,
                "streaked",
                0.1,
            ),
        ),
    ),
)

OBJECTS = {model.names[0]: model for model in _OBJECT_MODELS}
"""The objects by identifier. The first 20 have 22 names in total, as in the paper's experiment."""

OBJECT_BY_NAME = {name: model.names[0] for model in _OBJECT_MODELS for name in model.names}
"""The object identifier of each name."""
