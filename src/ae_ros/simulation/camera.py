"""Renders a tabletop object: z-buffered spheres, solid textures and Blinn-Phong shading."""

from functools import lru_cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from ae_ros.simulation.objects import OBJECTS, ObjectPart, Spheres
from ontogeny_common.runtime.jit import njit

Surface = Literal["wood", "white"]
Float32Array = NDArray[np.float32]

_SUPERSAMPLING = 2
_SENSOR_NOISE_STD = 1.5  # Gray levels.


def render_object(
    name: str | None,
    rng: np.random.Generator,
    size: tuple[int, int] = (320, 240),
    surface: Surface = "wood",
) -> NDArray[np.uint8]:
    """Render a BGR image of object `name` with random pose, scale and lighting.

    `size` is width and height in pixels. If `name` is None, the table is empty.
    """
    scene = _render_table(size, surface).copy()
    if name is not None:
        _draw_object(scene, OBJECTS[name].parts, rng)
    return np.clip(255 * scene, 0, 255).astype(np.uint8)


def add_sensor_noise(image: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Return `image` with Gaussian noise, so that consecutive frames differ as a camera's do."""
    noise = _SENSOR_NOISE_STD * rng.standard_normal((*image.shape[:2], 1), dtype=np.float32)
    return np.clip(image + noise + 0.5, 0, 255).astype(np.uint8)


@lru_cache(maxsize=4)
def _render_table(size: tuple[int, int], surface: Surface) -> Float32Array:
    """Render the empty table. The result is cached and must not be modified."""
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]))
    if surface == "white":
        return np.dstack([0.98 - 0.02 * (x * x + y * y)] * 3).astype(np.float32)
    rng = np.random.default_rng(0)

    def generate_grain(row_count: int, column_count: int) -> NDArray[np.float64]:
        cells = rng.standard_normal((row_count, column_count))
        return np.asarray(cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC), np.float64)

    rings = np.sin(26 * y + 2.2 * generate_grain(5, 3)) ** 8
    intensity = (
        1
        - 0.06 * rings
        + 0.012 * generate_grain(150, 10)
        + 0.012 * generate_grain(8, 2)
        - 0.04 * (x * x + y * y)
    )
    return (intensity[..., None] ** (1.5, 1.2, 1.0) * _decode_color(0xDCC8A8)).astype(np.float32)


def _draw_object(
    scene: Float32Array, parts: tuple[ObjectPart, ...], rng: np.random.Generator
) -> None:
    """Composite the object and its shadow into `scene` in place."""
    height, width = scene.shape[:2]
    side_px = min(height, width) * 7 // 8
    pose = _make_rotation(2, rng.uniform(-0.6, 0.6)) @ _make_rotation(0, rng.uniform(0.1, 0.5))
    pose = pose @ _make_rotation(1, rng.uniform(-0.5, 0.5))
    light_direction = _normalize_vector(
        np.array([rng.uniform(-0.7, 0.7), rng.uniform(0.3, 0.8), 1.0])
    )
    light_gain = rng.uniform(0.9, 1.08) * (1 + rng.uniform(-0.03, 0.03) * np.array([-1, 0, 1]))
    sprite = _render_sprite(
        parts, pose, rng.uniform(0.28, 0.35), light_direction, side_px * _SUPERSAMPLING
    )
    sprite = np.asarray(
        cv2.resize(sprite, (side_px, side_px), interpolation=cv2.INTER_AREA), np.float32
    )

    top = (height - side_px) // 2 + round(rng.uniform(-0.06, 0.06) * side_px)
    left = (width - side_px) // 2 + round(rng.uniform(-0.06, 0.06) * side_px)
    alpha = np.zeros((height, width), np.float32)
    window = np.s_[top : top + side_px, left : left + side_px]
    alpha[window] = sprite[..., 3]
    shadow_transform = np.array(
        [[1, 0, -0.04 * side_px * light_direction[0]], [0, 1, 0.04 * side_px * light_direction[1]]]
    )
    shadow = cv2.GaussianBlur(
        cv2.warpAffine(alpha, shadow_transform, (width, height)), (0, 0), side_px / 50
    )
    scene *= ((1 - 0.22 * shadow) * (1 - alpha))[..., None]
    scene[window] += sprite[..., :3] * light_gain


def _render_sprite(
    parts: tuple[ObjectPart, ...],
    pose: NDArray[np.float64],
    scale: float,
    light_direction: NDArray[np.float64],
    side_px: int,
) -> Float32Array:
    """Render the shaded object as square BGRA. One object radius is `scale` * `side_px` pixels."""
    spheres = np.vstack([part.spheres for part in parts])
    part_indices = np.repeat(np.arange(len(parts)), [len(part.spheres) for part in parts])
    transformed = np.c_[spheres[:, :3] @ pose.T, spheres[:, 3]] * scale * side_px
    depth, index_buffer = _rasterize_spheres(transformed, side_px)

    rows, columns = np.nonzero(index_buffer >= 0)
    sphere_indices = index_buffer[rows, columns]
    points = np.c_[columns - side_px / 2, side_px / 2 - rows, depth[rows, columns]]
    normals = (points - transformed[sphere_indices, :3]) / transformed[sphere_indices, 3:]
    diffuse = 0.45 + 0.62 * np.clip(normals @ light_direction, 0, 1)
    half_vector = _normalize_vector(light_direction + np.array([0, 0, 1]))
    half_vector_cosine = np.clip(normals @ half_vector, 0, 1)
    highlight = 0.8 * half_vector_cosine**70 + 0.12 * half_vector_cosine**8
    object_points = points @ pose / (scale * side_px)

    sprite = np.zeros((side_px, side_px, 4), np.float32)
    for index, part in enumerate(parts):
        mask = part_indices[sphere_indices] == index
        blend = np.clip(_evaluate_pattern(part.pattern, object_points[mask]), 0, 1)[:, None]
        primary, secondary = _decode_color(part.primary_color), _decode_color(part.secondary_color)
        albedo = (1 - blend) * primary + blend * secondary
        shaded = albedo * diffuse[mask, None] + part.gloss * highlight[mask, None]
        sprite[rows[mask], columns[mask]] = np.c_[shaded, np.ones(len(shaded))]
    return sprite


@njit(cache=True)
def _rasterize_spheres(
    spheres: Spheres, side_px: int
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Return each pixel's z of the nearest surface, and its sphere index (-1 for none)."""
    depth = np.full((side_px, side_px), -np.inf)
    index_buffer = np.full((side_px, side_px), -1, np.int32)
    for index in range(len(spheres)):
        x, y = side_px / 2 + spheres[index, 0], side_px / 2 - spheres[index, 1]
        z, radius = spheres[index, 2], spheres[index, 3]
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, side_px)):
            for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, side_px)):
                height_squared = radius**2 - (row - y) ** 2 - (column - x) ** 2
                if height_squared > 0 and z + np.sqrt(height_squared) > depth[row, column]:
                    depth[row, column] = z + np.sqrt(height_squared)
                    index_buffer[row, column] = index
    return depth, index_buffer


def _evaluate_pattern(pattern: str, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the blend weight of the secondary color at each of `points`, in object radii."""
    x, y, z = points.T
    longitude = np.arctan2(x, z)
    blend: NDArray[np.float64]
    if pattern == "pitted":
        blend = 0.3 + 0.3 * _evaluate_noise(points * 45) + 0.15 * _evaluate_noise(points * 4)
    elif pattern == "streaked":
        blend = (
            0.1 + 0.14 * _evaluate_noise(points * (30, 2, 30)) + 0.2 * _evaluate_noise(points * 2.5)
        )
    elif pattern == "ringed":
        blend = 0.3 + 0.35 * _evaluate_noise(points * (3, 40, 3))
    elif pattern == "striped":
        blend = 0.5 + 1.6 * np.sin(11 * longitude + 0.5 * _evaluate_noise(points * 18))
    elif pattern == "seeded":
        blend = 7 * (np.cos(9 * longitude) * np.cos(22 * y) - 0.86)
    else:
        blend = 0.4 + 0.3 * _evaluate_noise(points * 6)
    return blend


def _evaluate_noise(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return solid noise of about unit variance at `points`, as a sum of fixed plane waves."""
    waves = np.random.default_rng(1).standard_normal((4, 10))
    phases = (points @ waves[:3] + 6 * waves[3]).astype(np.float32)
    return np.asarray(np.sin(phases).sum(axis=1) / np.sqrt(5), np.float64)


def _make_rotation(axis: int, angle: float) -> NDArray[np.float64]:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * angle)[0], np.float64)


def _normalize_vector(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / float(np.linalg.norm(vector))


def _decode_color(rgb: int) -> NDArray[np.float64]:
    return np.array(list(rgb.to_bytes(3, "little"))) / 255
