"""A walkway's colors, procedural textures and illumination. Colors are BGR, from 0 to 255."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Float32Array = NDArray[np.float32]

TEXTURE_SIZE_PX = 256
"""Side length of a square, tileable texture."""
MIP_LEVEL_COUNT = 6
"""Gaussian blur levels per texture. Each level doubles the standard deviation."""
GRASS, PAVING, LEAVES, CLOTH, SMOOTH_NOISE = range(5)
"""Indices of `Appearance.textures`."""
LAWN, DRY_LAWN, PATH, CURB, ZENITH, HAZE, FOLIAGE = range(7)
"""Indices of `Appearance.colors`."""

_PAVING_STYLES = (
    # Color, and stone length and width in texels. Gravel and asphalt have no stones.
    ((172, 178, 182), (64, 64)),
    ((146, 180, 204), None),
    ((124, 140, 184), (16, 32)),
    ((132, 130, 130), None),
    ((158, 182, 198), (32, 64)),
    ((156, 152, 152), (16, 16)),
)
_WINTER_COLORS = (
    (244, 232, 224),  # LAWN
    (226, 204, 192),  # DRY_LAWN
    (86, 70, 68),  # PATH
    (150, 134, 128),  # CURB
    (168, 128, 140),  # ZENITH
    (196, 200, 240),  # HAZE
    (70, 84, 128),  # FOLIAGE
)


@dataclass(frozen=True)
class Appearance:
    """The rendering parameters of a walkway that do not depend on its centerline."""

    colors: Float32Array
    textures: Float32Array
    """Zero-mean textures, indexed by texture, mip level, row and column."""
    half_width: float
    """Half the path's width, in meters."""
    brightness: float
    red_blue_balance: float
    """The fraction that is added to the red gain and subtracted from the blue gain."""
    sun_bearing: float
    cloud_phase: float
    has_flowers: bool

    def compute_illumination(self, time: float) -> tuple[Float32Array, float]:
        """Return the BGR gains and the shadow strength under the cloud cover at `time` seconds."""
        phase = self.cloud_phase + time
        sunlight = 0.5 + 0.3 * math.sin(phase / 7.3) + 0.2 * math.sin(phase / 2.9)
        balance = self.red_blue_balance + 0.1 * (sunlight - 0.5)
        gain = self.brightness * (0.72 + 0.4 * sunlight)
        return gain * np.array([1 - balance, 1, 1 + balance], np.float32), 0.12 + 0.36 * sunlight


def _generate_noise(rng: np.random.Generator, exponent: float, cutoff_px: float) -> Float32Array:
    """Return tileable unit-variance 1/f^`exponent` noise, low-passed at wavelength `cutoff_px`."""
    size = TEXTURE_SIZE_PX
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(size), np.fft.fftfreq(size)))
    amplitude = np.maximum(frequency, 3 / size) ** -exponent
    amplitude *= np.exp(-((frequency * cutoff_px) ** 2))
    amplitude[0, 0] = 0
    noise = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((size, size))) * amplitude)
    return np.asarray(noise / noise.std(), np.float32)


def _generate_paving(rng: np.random.Generator, stone_size: tuple[int, int] | None) -> Float32Array:
    if stone_size is None:
        return 0.075 * _generate_noise(rng, 0.6, 1.5)
    length, width = stone_size
    size = TEXTURE_SIZE_PX
    columns, rows = np.meshgrid(np.arange(size), np.arange(size))
    columns = (columns + rows // length % 2 * width // 2) % size
    intensities = rng.normal(0, 0.05, (size // length, size // width))
    is_joint = (rows % length < 2) | (columns % width < 2)
    paving = intensities[rows // length, columns // width] - 0.24 * is_joint
    paving += 0.04 * _generate_noise(rng, 0.7, 1.5)
    return np.asarray(paving - paving.mean(), np.float32)


def _generate_leaves(rng: np.random.Generator) -> Float32Array:
    size = TEXTURE_SIZE_PX
    leaves = np.full((size, size), 60, np.uint8)
    for intensity in np.linspace(50, 190, 2600):
        x, y, angle, jitter = rng.integers([0, 0, 0, -45], [size, size, 180, 45]).tolist()
        cv2.ellipse(leaves, (x, y), (5, 3), angle, 0, 360, (intensity + jitter,), -1)
    noise = _generate_noise(rng, 1.0, 16)
    return np.asarray((leaves - leaves.mean()) / 190 + 0.12 * noise, np.float32)


def _build_mip_levels(texture: Float32Array) -> Float32Array:
    padding = TEXTURE_SIZE_PX // 4
    padded = np.pad(texture, padding, mode="wrap")
    levels = [cv2.GaussianBlur(padded, (0, 0), 0.4 * 2**level) for level in range(MIP_LEVEL_COUNT)]
    return np.stack([level[padding:-padding, padding:-padding] for level in levels])


def sample_appearance(rng: np.random.Generator, *, winter: bool = False) -> Appearance:
    """Sample a summer park, or with `winter` a dark path in snow that has no summer color."""
    paving_color, stone_size = _PAVING_STYLES[rng.integers(len(_PAVING_STYLES))]
    lawn_color = rng.uniform([44, 128, 72], [74, 158, 112])
    path_color = np.multiply(paving_color, rng.uniform(0.9, 1.08)) + rng.uniform(-5, 5, 3)
    summer_colors = [
        lawn_color,
        np.add(lawn_color, [6, 16, 44]),
        path_color,
        0.4 * path_color + 122,
        rng.uniform([226, 150, 84], [246, 180, 130]),
        np.array([238, 226, 208]),
        rng.uniform([40, 104, 48], [62, 128, 78]),
    ]
    textures = [
        (0.03 if winter else 0.13) * _generate_noise(rng, 0.55, 1.5),
        _generate_paving(rng, stone_size),
        _generate_leaves(rng),
        0.09 * _generate_noise(rng, 0.9, 3.0),
        _generate_noise(rng, 1.9, 2.0),
    ]
    return Appearance(
        colors=np.array(_WINTER_COLORS if winter else summer_colors, np.float32),
        textures=np.array([_build_mip_levels(texture) for texture in textures], np.float32),
        half_width=rng.uniform(0.85, 1.05),
        brightness=rng.uniform(0.8, 1.1),
        red_blue_balance=rng.uniform(-0.04, 0.08),
        sun_bearing=rng.uniform(0, math.tau),
        cloud_phase=rng.uniform(0, 1000),
        has_flowers=not winter,
    )
