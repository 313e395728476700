"""Software renderer of one camera's color image and depth map.

Capsules are alpha-composited front to back, each as a billboard at the depth of its midpoint. The
ground and sky then fill the remaining transmittance. Both cameras sample the same textures at the
same world points, so a pixel's disparity is exactly focal length x baseline / depth.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dn_ros.simulation import appearance
from dn_ros.simulation.appearance import MIP_LEVEL_COUNT, TEXTURE_SIZE_PX, Float32Array
from dn_ros.simulation.capsules import BLUE, RADIUS, ROUGHNESS, TEXTURE, X0, X1, Y0, Y1, Z0, Z1
from dn_ros.simulation.centerline import project_point
from ontogeny_common.runtime.jit import njit

_NEAR_CLIP_M, _FAR_CLIP_M = 0.12, 34.0
_MIN_TRANSMITTANCE = 0.02
"""A pixel with less transmittance is treated as opaque."""


class PinholeCamera(NamedTuple):
    """A level pinhole camera: pose in meters and radians, and intrinsics in pixels."""

    x: float
    y: float
    height: float
    yaw: float
    focal_px: float
    cx: float
    cy: float


class RenderScene(NamedTuple):
    """The geometry, materials and illumination at `time` seconds."""

    centerline_samples: Float32Array
    index_by_x: NDArray[np.int32]
    half_width: float
    colors: Float32Array
    textures: Float32Array
    capsules: Float32Array
    shadows: Float32Array
    gain: Float32Array
    shadow_strength: float
    time: float


@njit(cache=True, fastmath=True, inline="always")
def _clamp_unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@njit(cache=True, fastmath=True, inline="always")
def _select_mip_level(texels_per_pixel: float) -> int:
    return min(max(int(np.log2(texels_per_pixel) + 0.5), 0), MIP_LEVEL_COUNT - 1)


@njit(cache=True, fastmath=True, inline="always")
def _sample_texture(texture: Float32Array, u: float, v: float) -> float:
    """Interpolate `texture` bilinearly at texel coordinates (`u`, `v`)."""
    column, row = math.floor(u), math.floor(v)
    u, v = u - column, v - row
    left, right = np.uint8(column), np.uint8(column + 1)  # uint8 overflow wraps at 256 px.
    top, bottom = np.uint8(row), np.uint8(row + 1)
    upper = texture[top, left] + u * (texture[top, right] - texture[top, left])
    lower = texture[bottom, left] + u * (texture[bottom, right] - texture[bottom, left])
    return float(upper + v * (lower - upper))


@njit(cache=True, fastmath=True, inline="always")
def _compute_haze(distance: float) -> float:
    return 0.62 * _clamp_unit(distance / _FAR_CLIP_M)


@njit(cache=True, fastmath=True)
def _draw_capsule(
    scene: RenderScene,
    camera: PinholeCamera,
    index: int,
    distance: float,
    framebuffer: Float32Array,
    depth: Float32Array,
) -> None:
    capsule = scene.capsules[index]
    cos, sin, scale = math.cos(camera.yaw), math.sin(camera.yaw), camera.focal_px / distance
    u0 = camera.cx + scale * ((capsule[X0] - camera.x) * sin - (capsule[Y0] - camera.y) * cos)
    u1 = camera.cx + scale * ((capsule[X1] - camera.x) * sin - (capsule[Y1] - camera.y) * cos)
    v0 = camera.cy + scale * (camera.height - capsule[Z0])
    v1 = camera.cy + scale * (camera.height - capsule[Z1])
    radius, roughness = capsule[RADIUS] * scale, capsule[ROUGHNESS] * scale
    du, dv, extent = u1 - u0, v1 - v0, radius + 0.5
    inverse_length_squared, inverse_radius = 1 / (du * du + dv * dv + 1e-9), 1 / radius
    texels_per_pixel = 100 / max(1.0, 2.5 * capsule[RADIUS]) / scale
    texture = scene.textures[int(capsule[TEXTURE]), _select_mip_level(texels_per_pixel)]
    haze = _compute_haze(distance)
    opacity = _clamp_unit((_FAR_CLIP_M - distance) / 6) * min(1.0, 2 * radius)
    haze_color = scene.colors[appearance.HAZE]
    last_row = min(max(v0, v1) + extent, camera.cy + scale * camera.height, len(depth) - 1)
    first_column = max(math.ceil(min(u0, u1) - extent), 0)
    last_column = min(math.floor(max(u0, u1) + extent), depth.shape[1] - 1)
    for row in range(max(math.ceil(min(v0, v1) - extent), 0), math.floor(last_row) + 1):
        for column in range(first_column, last_column + 1):
            pixel = np.uint32(row), np.uint32(column)
            transmittance = framebuffer[pixel[0], pixel[1], 3]
            if transmittance < _MIN_TRANSMITTANCE:
                continue
            u, v = column - u0, row - v0
            fraction = _clamp_unit((u * du + v * dv) * inverse_length_squared)
            normal_u, normal_v = u - fraction * du, v - fraction * dv
            distance_squared = normal_u * normal_u + normal_v * normal_v
            if distance_squared > extent * extent:
                continue
            texel = _sample_texture(
                texture, u * texels_per_pixel + 37 * index, v * texels_per_pixel + 91 * index
            )
            alpha = opacity * _clamp_unit(
                extent - math.sqrt(distance_squared) - roughness * _clamp_unit(0.5 - 2 * texel)
            )
            shading = 1.04 - inverse_radius * (
                0.1 * normal_u + 0.26 * normal_v + 0.24 * distance_squared * inverse_radius
            )
            shading *= (1 + texel) * (1 - haze)
            for channel in range(3):
                color = capsule[BLUE + channel] * shading + haze * haze_color[channel]
                framebuffer[pixel[0], pixel[1], channel] += transmittance * alpha * color
            framebuffer[pixel[0], pixel[1], 3] = transmittance * (1 - alpha)
            if transmittance >= 0.5 > transmittance * (1 - alpha):
                depth[pixel] = distance


@njit(cache=True, fastmath=True)
def _draw_capsules(
    scene: RenderScene, camera: PinholeCamera, framebuffer: Float32Array, depth: Float32Array
) -> None:
    cos, sin = math.cos(camera.yaw), math.sin(camera.yaw)
    capsules = scene.capsules
    visible_indices, distances = np.empty(len(capsules), np.int32), np.empty(len(capsules))
    visible_count = 0
    for index in range(len(capsules)):
        x = 0.5 * (capsules[index, X0] + capsules[index, X1]) - camera.x
        y = 0.5 * (capsules[index, Y0] + capsules[index, Y1]) - camera.y
        distance, radius = x * cos + y * sin, capsules[index, RADIUS]
        lateral_distance = abs(x * sin - y * cos) - radius - 0.3
        if (
            _NEAR_CLIP_M < distance < min(_FAR_CLIP_M, 500 * radius)
            and lateral_distance * camera.focal_px < distance * camera.cx
        ):
            visible_indices[visible_count], distances[visible_count] = index, distance
            visible_count += 1
    for rank in np.argsort(distances[:visible_count]):
        _draw_capsule(scene, camera, visible_indices[rank], distances[rank], framebuffer, depth)


@njit(cache=True, fastmath=True)
def _compute_sunlight(
    scene: RenderScene, camera: PinholeCamera, row_count: int, column_count: int
) -> Float32Array:
    """Return the fraction of direct sunlight at each pixel's ground point."""
    sunlight = np.ones((row_count, column_count), np.float32)
    cos, sin = math.cos(camera.yaw), math.sin(camera.yaw)
    focal_times_height = camera.focal_px * camera.height
    for index in range(len(scene.shadows)):
        x, y = scene.shadows[index, 0] - camera.x, scene.shadows[index, 1] - camera.y
        forward, right, radius = x * cos + y * sin, x * sin - y * cos, scene.shadows[index, 2]
        if not _NEAR_CLIP_M < forward + radius < _FAR_CLIP_M:
            continue
        first_row = int(camera.cy + focal_times_height / (forward + radius)) + 1
        last_row = int(camera.cy + focal_times_height / max(forward - radius, _NEAR_CLIP_M))
        for row in range(first_row, min(last_row + 1, row_count)):
            distance = focal_times_height / (row - camera.cy)
            scale = camera.focal_px / distance
            center_u, extent = camera.cx + right * scale, radius * scale
            row_falloff = 1 - ((distance - forward) / radius) ** 2
            first_column = max(int(center_u - extent), 0)
            for column in range(first_column, min(int(center_u + extent) + 1, column_count)):
                falloff = row_falloff - ((column - center_u) * (1 / extent)) ** 2
                occlusion = _clamp_unit(2 * falloff)
                sunlight[row, column] = min(sunlight[row, column], 1 - occlusion)
    return sunlight


@njit(cache=True, fastmath=True)
def _draw_ground(
    scene: RenderScene, camera: PinholeCamera, framebuffer: Float32Array, depth: Float32Array
) -> None:
    row_count, column_count = depth.shape
    sunlight = _compute_sunlight(scene, camera, row_count, column_count)
    cos, sin, colors = math.cos(camera.yaw), math.sin(camera.yaw), scene.colors
    centerline_samples, index_by_x = scene.centerline_samples, scene.index_by_x
    for row in range(int(camera.cy) + 1, row_count):
        distance = camera.focal_px * camera.height / (row - camera.cy)
        meters_per_pixel, haze = distance / camera.focal_px, _compute_haze(distance)
        footprint = meters_per_pixel * math.sqrt(max(1.0, distance / camera.height))
        grass = scene.textures[appearance.GRASS, _select_mip_level(70 * footprint)]
        paving = scene.textures[appearance.PAVING, _select_mip_level(100 * footprint)]
        smooth_noise = scene.textures[appearance.SMOOTH_NOISE, _select_mip_level(14 * footprint)]
        sharpness = 0.7 / footprint
        for column in range(column_count):
            transmittance = framebuffer[row, column, 3]
            if transmittance < _MIN_TRANSMITTANCE:
                continue
            right = (column - camera.cx) * meters_per_pixel
            x, y = camera.x + distance * cos + right * sin, camera.y + distance * sin - right * cos
            arc_length, offset = project_point(centerline_samples, index_by_x, x, y)
            edge_distance = abs(offset) - scene.half_width
            lawn = _clamp_unit(0.5 + edge_distance * sharpness)
            curb = _clamp_unit(0.5 + (edge_distance + 0.07) * sharpness) - lawn
            variation = _sample_texture(smooth_noise, 14 * x, 14 * y)
            stone = 1 - lawn - curb
            if lawn < 1:
                texel = _sample_texture(paving, 100 * offset, 100 * arc_length)
                albedo = 1 + 0.03 * variation + texel
                stone, curb = stone * albedo, curb * (0.6 + 0.4 * albedo)
            if lawn > 0:
                lawn *= 1 + _sample_texture(grass, 70 * x, 70 * y)
            dry_lawn = lawn * _clamp_unit(0.3 + 0.22 * variation)
            shadow = _clamp_unit((1 - sunlight[row, column]) * (1 + 0.25 * variation))
            shading = transmittance * (1 - haze) * (1 - scene.shadow_strength * shadow)
            for channel in range(3):
                haze_color = transmittance * haze * colors[appearance.HAZE, channel]
                framebuffer[row, column, channel] += haze_color + shading * (
                    (lawn - dry_lawn) * colors[appearance.LAWN, channel]
                    + dry_lawn * colors[appearance.DRY_LAWN, channel]
                    + stone * colors[appearance.PATH, channel]
                    + curb * colors[appearance.CURB, channel]
                )
            if transmittance >= 0.5:
                depth[row, column] = distance


@njit(cache=True, fastmath=True)
def _draw_sky(scene: RenderScene, camera: PinholeCamera, framebuffer: Float32Array) -> None:
    """Draw the sky gradient, clouds and tree line, all at infinite depth."""
    smooth_noise, colors = scene.textures[appearance.SMOOTH_NOISE, 0], scene.colors
    for column in range(framebuffer.shape[1]):
        right = (column - camera.cx) / camera.focal_px
        azimuth_texel = (math.atan(right) - camera.yaw) * (2 * TEXTURE_SIZE_PX / math.tau)
        slope_per_row = 1 / (camera.focal_px * math.hypot(1.0, right))
        tree_line_elevation = 0.055 + 0.012 * _sample_texture(smooth_noise, 3 * azimuth_texel, 0.0)
        for row in range(int(camera.cy) + 1):
            transmittance = framebuffer[row, column, 3]
            if transmittance < _MIN_TRANSMITTANCE:
                continue
            elevation = (camera.cy - row) * slope_per_row
            texel = _sample_texture(smooth_noise, azimuth_texel + 0.2 * scene.time, 230 * elevation)
            cloud = _clamp_unit(0.55 * texel - 0.1)
            zenith_weight = _clamp_unit(0.2 + 2.2 * elevation)
            rows_below_tree_line = (tree_line_elevation - elevation) / slope_per_row
            foliage_weight = 0.42 * _clamp_unit(0.5 + rows_below_tree_line)
            for channel in range(3):
                haze = colors[appearance.HAZE, channel]
                sky = haze + zenith_weight * (colors[appearance.ZENITH, channel] - haze)
                sky += cloud * (246 - sky)
                sky += foliage_weight / 0.42 * (haze - sky)
                sky += foliage_weight * (colors[appearance.FOLIAGE, channel] - haze)
                framebuffer[row, column, channel] += transmittance * sky


@njit(cache=True, fastmath=True)
def render_image(
    scene: RenderScene, camera: PinholeCamera, noise: Float32Array
) -> tuple[NDArray[np.uint8], Float32Array]:
    """Return a BGR image with `noise` added, and its depth map in meters (infinite for sky)."""
    row_count, column_count = noise.shape
    framebuffer = np.zeros((row_count, column_count, 4), np.float32)  # BGR and transmittance.
    framebuffer[:, :, 3] = 1
    depth = np.full((row_count, column_count), np.inf, np.float32)
    _draw_capsules(scene, camera, framebuffer, depth)
    _draw_ground(scene, camera, framebuffer, depth)
    _draw_sky(scene, camera, framebuffer)
    image, gain = np.empty((row_count, column_count, 3), np.uint8), scene.gain
    for row in range(row_count):
        for column in range(column_count):
            for channel in range(3):
                value = framebuffer[row, column, channel] * gain[channel] + noise[row, column]
                image[row, column, channel] = min(max(int(value), 0), 255)
    return image, depth
