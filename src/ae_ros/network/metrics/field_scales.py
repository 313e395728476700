"""Estimates the scale and weight of each field of a vector of readings.

A field's scale is its within-object standard deviation. Its weight is positive only if an F-test
finds a larger variance between objects, which excludes constants, noise and slow drifts.
"""

from __future__ import annotations

import math

import numpy as np

from ae_ros.network.metrics.kernels import Array
from ae_ros.senses.numbers import INVALID_CODE, MAX_READING, TOO_CLOSE_CODE, TOO_FAR_CODE
from ontogeny_common.runtime.jit import njit

MINIMUM, MAXIMUM, KNEE, SCALE, WEIGHT = range(5)
"""The rows of a table of scales. Above its knee, a field's noise grows with its reading."""

_MIN_PAIR_COUNT = 8
_LINEAR_KNEE_RATIO = 1e3  # A knee at this multiple of the maximum leaves a field linear.
_FITS_PER_FALSE_POSITIVE = 300  # the inverse of the significance level

# Sums over pairs of readings: squared differences, increases, decreases, valid pairs, and pairs
# that are not both zero. A field that is zero for most objects shows its noise only in those.
_SQUARED_SUM, _INCREASE_COUNT, _DECREASE_COUNT, _VALID_PAIR_COUNT, _ACTIVE_PAIR_COUNT = range(5)

_compile_kernel = njit(cache=True, error_model="numpy")


@_compile_kernel
def normalize_readings(readings: Array, scales: Array) -> Array:
    """Apply asinh compression above each field's knee, and divide by its scale.

    An invalid reading gives NaN. An out-of-range code gives a value just beyond the fitted range.
    """
    out = np.empty(readings.shape, np.float32)
    for row in range(len(readings)):
        for k in range(readings.shape[1]):
            out[row, k] = min(
                max((readings[row, k] - scales[MINIMUM, k]) / scales[SCALE, k], -1e12), 1e12
            )
    for k in range(readings.shape[1]):
        minimum, maximum, knee = scales[MINIMUM, k], scales[MAXIMUM, k], scales[KNEE, k]
        is_linear = knee > max(abs(minimum), abs(maximum))
        offset = minimum if is_linear else knee * math.asinh(minimum / knee)
        for row in range(len(readings)):
            x = readings[row, k]
            if is_linear and abs(x) <= MAX_READING:
                continue
            margin = max(maximum - minimum, 0.5 * abs(maximum)) or 1.0
            if x == TOO_FAR_CODE:
                x = maximum + margin
            elif x == TOO_CLOSE_CODE:
                x = minimum - margin
            compressed = x if is_linear else knee * math.asinh(x / knee)
            normalized = (compressed - offset) / scales[SCALE, k]
            out[row, k] = np.nan if x == INVALID_CODE else min(max(normalized, -1e12), 1e12)
    return out


@_compile_kernel
def fit_scales(readings: Array, labels: Array, lesson_counts: Array) -> tuple[Array, bool, float]:
    """Fit scales to chronological lessons. Return (scales, is_calibrated, largest weight)."""
    scales = _create_range_scales(readings)
    pairs, between_pairs = _find_pairs(labels, lesson_counts)
    values = normalize_readings(readings, scales)
    deviations = _compute_deviations(values)
    if len(pairs) >= 3 and len(between_pairs):
        fitted = scales.copy()
        if _fit_asinh_knee(fitted, readings, pairs):
            values = normalize_readings(readings, fitted)
        max_weight = _compute_field_weights(fitted, values, pairs, between_pairs)
        if max_weight:
            return fitted, True, max_weight
    varying_count = 0
    for k in range(len(deviations)):
        varying_count += deviations[k] > 1e-14
    for k in range(len(deviations)):
        scales[SCALE, k] *= deviations[k] if deviations[k] > 1e-14 else 0.05
        scales[WEIGHT, k] = deviations[k] > 1e-14 or not varying_count
    return scales, len(pairs) >= _MIN_PAIR_COUNT and len(between_pairs) > 0, 0.0


@_compile_kernel
def _create_range_scales(readings: Array) -> Array:
    """Return linear scales that map each field's largest magnitude to 1."""
    scales = np.empty((5, readings.shape[1]))
    for k in range(readings.shape[1]):
        minimum, maximum = np.inf, -np.inf
        for x in readings[:, k]:
            if abs(x) <= MAX_READING:
                minimum, maximum = min(minimum, x), max(maximum, x)
        if minimum > maximum:
            minimum = maximum = 0.0
        magnitude = max(-minimum, maximum) if max(-minimum, maximum) > 1e-200 else 1.0
        scales[MINIMUM, k], scales[MAXIMUM, k], scales[WEIGHT, k] = minimum, maximum, 0
        scales[KNEE, k], scales[SCALE, k] = _LINEAR_KNEE_RATIO * magnitude, magnitude
    return scales


@_compile_kernel
def _find_pairs(labels: Array, lesson_counts: Array) -> tuple[Array, Array]:
    """Return the row pairs of successive lessons within an object, and between objects.

    An object with only one, repeated row is paired with itself.
    """
    pairs = np.empty((4 * len(labels), 2), np.int64)
    between_pairs = np.empty((len(labels), 2), np.int64)
    pair_count = between_count = max_label = 0
    for label in labels:
        max_label = max(max_label, label)
    last_rows, row_counts = np.zeros(max_label + 1, np.int64), np.zeros(max_label + 1, np.int64)
    for row, label in enumerate(labels):
        if row_counts[label]:
            pairs[pair_count, 0], pairs[pair_count, 1] = last_rows[label], row
            pair_count += 1
        if row and label != labels[row - 1]:
            between_pairs[between_count, 0], between_pairs[between_count, 1] = row - 1, row
            between_count += 1
        last_rows[label] = row
        row_counts[label] += 1
    for row, label in enumerate(labels):
        for _ in range(min(lesson_counts[row] - 1, 4) if row_counts[label] == 1 else 0):
            pairs[pair_count, 0] = pairs[pair_count, 1] = row
            pair_count += 1
    return pairs[:pair_count], between_pairs[:between_count]


@_compile_kernel
def _compute_deviations(values: Array) -> Array:
    """Return each column's standard deviation, ignoring NaNs."""
    sums = np.zeros((3, values.shape[1]))
    for row in range(len(values)):
        for k in range(values.shape[1]):
            is_valid = values[row, k] == values[row, k]
            x = np.float64(values[row, k]) if is_valid else 0.0
            sums[0, k] += is_valid
            sums[1, k] += x
            sums[2, k] += x * x
    for k in range(values.shape[1]):
        count = max(sums[0, k], 1)
        sums[0, k] = math.sqrt(max(sums[2, k] / count - (sums[1, k] / count) ** 2, 0))
    return sums[0]


@_compile_kernel
def _sum_differences(values: Array, pairs: Array, zero_levels: Array) -> Array:
    """Return per-field sums over ``pairs``, in rows ``_SQUARED_SUM`` and following."""
    sums = np.zeros((5, values.shape[1]))
    for pair in range(len(pairs)):
        before, after = values[pairs[pair, 0]], values[pairs[pair, 1]]
        for k in range(values.shape[1]):
            difference = np.float64(after[k]) - before[k]
            sums[_SQUARED_SUM, k] += difference * difference if difference == difference else 0.0
            sums[_INCREASE_COUNT, k] += difference > 0
            sums[_DECREASE_COUNT, k] += difference < 0
            sums[_VALID_PAIR_COUNT, k] += difference == difference
            sums[_ACTIVE_PAIR_COUNT, k] += (difference == difference) & (
                (difference != 0) | (before[k] != zero_levels[k])
            )
    return sums


@_compile_kernel
def _fit_asinh_knee(scales: Array, readings: Array, pairs: Array) -> bool:
    """Fit a maximum a posteriori knee to each field that spans orders of magnitude.

    Return whether any field became nonlinear.
    """
    has_knee, pairs = False, pairs[-256:]
    magnitudes, differences = np.empty(len(pairs)), np.empty(len(pairs))
    for k in range(readings.shape[1]):
        max_magnitude, noisy_count, small_count = scales[SCALE, k], 0, 0
        for pair in range(len(pairs)):
            a, b = readings[pairs[pair, 0], k], readings[pairs[pair, 1], k]
            # A constant zero has no noise, and is excluded from the noise estimate.
            if a != b and max(abs(a), abs(b)) <= MAX_READING:
                magnitudes[noisy_count], differences[noisy_count] = abs(a + b) / 2, abs(a - b)
                small_count += 20 * magnitudes[noisy_count] < max_magnitude
                noisy_count += 1
        if small_count < max(3, 0.15 * noisy_count):
            continue
        min_cost = np.inf
        for knee_ratio in (_LINEAR_KNEE_RATIO, 0.1, 1e-2, 1e-3, 1e-4):
            total = log_sum = 0.0
            for pair in range(noisy_count):
                growth = math.hypot(knee_ratio * max_magnitude, magnitudes[pair])
                total, log_sum = total + differences[pair] / growth, log_sum + math.log(growth)
            # With under 3 large readings, the prior favors noise that grows with the value.
            prior = (
                -0.5 * (knee_ratio == _LINEAR_KNEE_RATIO)
                if noisy_count - small_count >= 3
                else 0.05 * math.log(knee_ratio)
            )
            cost = math.log(total + 1e-300) + log_sum / noisy_count + prior
            if cost < min_cost:
                min_cost, scales[KNEE, k] = cost, knee_ratio * max_magnitude
        has_knee |= scales[KNEE, k] < max_magnitude
    return has_knee


@_compile_kernel
def _compute_squared_distances(values: Array, pairs: Array, weights: Array) -> Array:
    distances = np.zeros(len(pairs))
    for pair in range(len(pairs)):
        before, after = values[pairs[pair, 0]], values[pairs[pair, 1]]
        for k in range(len(weights)):
            difference = np.float64(after[k]) - before[k]
            distances[pair] += (
                weights[k] * difference * difference if difference == difference else 0.0
            )
    return distances


@_compile_kernel
def _reject_outlier_pairs(
    values: Array, pairs: Array, between_pairs: Array, deviations: Array, zero_levels: Array
) -> Array:
    """Return ``pairs`` without the outliers that mislabeled lessons cause."""
    sums = _sum_differences(values, pairs, zero_levels)
    weights = deviations.copy()
    total_variance = 0.0
    varying_count = 0
    for k in range(len(deviations)):
        noise = sums[_SQUARED_SUM, k] / max(sums[_ACTIVE_PAIR_COUNT, k], 1)
        weights[k] = 1 / (noise + (0.05 * deviations[k]) ** 2 + 1e-60)
        total_variance += weights[k] * deviations[k] ** 2
        varying_count += deviations[k] > 1e-14
    # The geometric mean of roughly the lower half estimates the within-object distance.
    distances, geometric_mean = _compute_squared_distances(values, pairs, weights), np.inf
    for _ in range(2):
        log_sum = inlier_count = 0.0
        for distance in distances:
            if distance <= geometric_mean:
                log_sum = log_sum + math.log(distance + 1e-4 * total_variance + 1e-300)
                inlier_count = inlier_count + 1
        geometric_mean = math.exp(log_sum / max(inlier_count, 1))
    max_distance = max(
        (30 + 300 / max(varying_count, 1) ** 2) * geometric_mean,
        min(0.1 * total_variance, 10 + 2 * varying_count),
    )
    inliers, count = pairs.copy(), 0
    for pair in range(len(pairs)):
        if distances[pair] <= max_distance:
            inliers[count, 0], inliers[count, 1] = pairs[pair, 0], pairs[pair, 1]
            count += 1
    if count == len(pairs):
        return pairs
    # Jumps as frequent within objects as between them are noise, as from a random flag.
    within, between = 1 - count / len(pairs), 0.0
    for distance in _compute_squared_distances(values, between_pairs, weights):
        between += (distance > max_distance) / len(between_pairs)
    standard_error = 0.5 * math.sqrt(1 / len(pairs) + 1 / len(between_pairs))
    return inliers[:count] if between - within > 3 * standard_error else pairs


@_compile_kernel
def _compute_field_weights(
    scales: Array, values: Array, pairs: Array, between_pairs: Array
) -> float:
    """Set the scales and weights by an F-test. Return the largest weight if significant, or 0."""
    deviations = _compute_deviations(values)
    zero_levels = normalize_readings(np.zeros((1, values.shape[1])), scales)[0]
    pairs = _reject_outlier_pairs(values, pairs, between_pairs, deviations, zero_levels)
    within = _sum_differences(values, pairs, zero_levels)
    between = _sum_differences(values, between_pairs, zero_levels)
    max_weight = max_score = varying_count = 0.0
    for k in range(len(deviations)):
        squared_sum = within[_SQUARED_SUM, k]
        increases = within[_INCREASE_COUNT, k]
        decreases = within[_DECREASE_COUNT, k]
        within_count = within[_VALID_PAIR_COUNT, k]
        between_count = between[_VALID_PAIR_COUNT, k]
        active_count = within[_ACTIVE_PAIR_COUNT, k]
        min_variance = (2e-3 * deviations[k]) ** 2 + 1e-30
        prior_variance = (0.5 * deviations[k] / (1 + active_count) ** 2) ** 2
        scales[SCALE, k] *= math.sqrt(
            max(squared_sum / max(active_count, 1), min_variance, prior_variance)
        )
        varying_count += deviations[k] > 1e-14
        # A monotonic field, such as a battery voltage, measures time and not the object.
        change_count = increases + decreases
        is_drifting = change_count >= 6 and abs(increases - decreases) >= 0.9 * change_count
        if is_drifting or not within_count or not between_count:
            continue
        between_variance = min(between[_SQUARED_SUM, k] / between_count, 4 * deviations[k] ** 2)
        ratio = between_variance / max(squared_sum / within_count, min_variance)
        if ratio >= 2:
            score = _compute_z_score(ratio, min(between_count, len(values) // 2), within_count)
            scales[WEIGHT, k] = (1 - 1 / ratio) ** 2 if score > 2 else 0
            # A discrete field, such as a flag, can be equal within every pair by chance.
            tie_count = between_count - between[_INCREASE_COUNT, k] - between[_DECREASE_COUNT, k]
            tie_probability = (tie_count + 1) / (between_count + 2)
            score = min(score, math.sqrt(-2 * within_count * math.log(tie_probability)))
            max_weight, max_score = max(max_weight, scales[WEIGHT, k]), max(max_score, score)
    threshold = 2 * math.log(_FITS_PER_FALSE_POSITIVE * max(varying_count, 1) ** 2)
    return max_weight if max_score**2 > threshold else 0.0


@_compile_kernel
def _compute_z_score(ratio: float, between: float, within: float) -> float:
    """Convert an F ``ratio`` with these degrees of freedom to a z-score (Paulson's formula)."""
    a, b, root = 2 / (9 * between), 2 / (9 * within), ratio ** (1 / 3)
    return ((1 - b) * root - (1 - a)) / math.sqrt(a + b * root * root)
