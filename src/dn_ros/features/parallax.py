"""Motion parallax: the direction of travel relative to the optical axis.

Near surfaces move away from the focus of expansion faster than far ones, whatever their appearance.
Rotation moves all depths equally and is excluded: a regression that received it would learn to
continue turning because the robot is turning.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from dn_ros.features.binocular import (
    CELL_WIDTH_PX,
    DISPARITY_LEVELS,
    compute_disparity_map,
    compute_edge_planes,
    compute_matching_costs,
)
from dn_ros.features.camera import Image
from dn_ros.features.records import Floats, Mask
from ontogeny_common.runtime.jit import njit


class ParallaxParameters(NamedTuple):
    """Constants of the motion fit. Flow is in pixels of the half-resolution image, per frame."""

    iteration_count: int = 5
    cauchy_scale_px: float = 0.75  # The residual at which a cell has half weight.
    ridge_penalty: float = 0.5
    reference_disparity_px: int = 10  # The fitted translations are the flow at this disparity.
    smoothing_factor: float = 0.5  # The weight of the previous frames in the moving average.
    min_forward_flow_px: float = 0.25  # The direction of slower motion is unreliable.


PARALLAX = ParallaxParameters()

_MAX_FLOW_PX = DISPARITY_LEVELS // 2


@njit(cache=True, fastmath=True, error_model="numpy")
def _fit_motion_model(
    flow: Floats, flow_valid: Mask, disparity: Floats, valid: Mask
) -> tuple[float, float]:
    """Fit flow = rotation + curvature x^2 + d (lateral + forward x). Return the last two.

    The method is iteratively reweighted least squares with Cauchy weights.
    """
    rows, columns = disparity.shape[0] // 2, disparity.shape[1] // 2
    terms, count = np.empty((5, rows * columns), np.float32), 0
    for y in range(rows):
        for x in range(columns):
            position = (2 * x + 1) / columns - 1
            proximity = disparity[2 * y, 2 * x] / PARALLAX.reference_disparity_px
            terms[0, count], terms[1, count] = 1, position * position
            terms[2, count], terms[3, count] = proximity, proximity * position
            terms[4, count] = flow[y, x + _MAX_FLOW_PX // CELL_WIDTH_PX] - _MAX_FLOW_PX
            count += valid[2 * y, 2 * x] & flow_valid[y, x + _MAX_FLOW_PX // CELL_WIDTH_PX]
    weights, system = np.ones(count, np.float32), np.empty((4, 5))
    for _ in range(PARALLAX.iteration_count):
        for i in range(4):
            for j in range(i):
                system[i, j] = system[j, i]
            for j in range(i, 5):
                total = np.float32(PARALLAX.ridge_penalty * (i == j) * (i > 0) + 1e-3 * (i == j))
                for cell in range(count):
                    total += weights[cell] * terms[i, cell] * terms[j, cell]
                system[i, j] = total
        for pivot in range(4):
            for i in range(4):
                factor = system[i, pivot] / system[pivot, pivot] * (i != pivot)
                for j in range(5):
                    system[i, j] -= factor * system[pivot, j]
        rotation, curvature = (
            np.float32(system[0, 4] / system[0, 0]),
            np.float32(system[1, 4] / system[1, 1]),
        )
        lateral = np.float32(system[2, 4] / system[2, 2])
        forward = np.float32(system[3, 4] / system[3, 3])
        for cell in range(count):
            fitted = rotation + curvature * terms[1, cell] + lateral * terms[2, cell]
            residual = (terms[4, cell] - fitted - forward * terms[3, cell]) / np.float32(
                PARALLAX.cauchy_scale_px
            )
            weights[cell] = np.float32(1) / (np.float32(1) + residual * residual)
    return float(lateral), float(forward)


def compute_context_size(width: int, height: int) -> int:
    """Return the size of two moving averages, a previous-frame flag and that frame at half size."""
    return 3 + width * height // 4


def estimate_drift(image: Image, disparity: Floats, valid: Mask, context: Floats) -> float:
    """Return a value from -1 to 1, positive for travel to the left of the optical axis."""
    half = cv2.resize(image, None, fx=0.5, fy=0.5)
    previous = context[3:].reshape(half.shape)
    mean_lateral, mean_forward, has_previous = context[:3].tolist()
    if has_previous:
        current_padded = cv2.copyMakeBorder(half, 0, 0, _MAX_FLOW_PX, 0, cv2.BORDER_REPLICATE)
        previous_padded = cv2.copyMakeBorder(
            previous.astype(np.uint8), 0, 0, 0, _MAX_FLOW_PX, cv2.BORDER_REPLICATE
        )
        costs = compute_matching_costs(
            compute_edge_planes(current_padded),
            compute_edge_planes(previous_padded),
            current_padded.shape[1] // CELL_WIDTH_PX,
            0,
        )
        lateral, forward = _fit_motion_model(
            *compute_disparity_map(costs, current_padded), disparity, valid
        )
        mean_lateral = (
            PARALLAX.smoothing_factor * mean_lateral + (1 - PARALLAX.smoothing_factor) * lateral
        )
        mean_forward = (
            PARALLAX.smoothing_factor * mean_forward + (1 - PARALLAX.smoothing_factor) * forward
        )
    context[:3], previous[:] = (mean_lateral, mean_forward, 1), half
    return math.tanh(mean_lateral / (2 * math.hypot(mean_forward, PARALLAX.min_forward_flow_px)))
