"""Compiled kernels of the hidden area.

Matching is limited by memory bandwidth, so each neuron is first screened with an 8-bit copy of its
leading weights, which the extractor makes the largest. The Cauchy-Schwarz inequality bounds the
contribution of the rest. Only neurons whose upper bound can win are matched exactly. The last
element of an input may be much larger than the others, so it is not quantized.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.records import Floats
from dn_ros.network.plasticity import compute_learning_rate, select_top_k
from ontogeny_common.runtime.jit import njit

Codes = NDArray[np.int8]
Indices = NDArray[np.int64]

MAX_QUANTIZED_SIZE = 448
"""The maximum number of weights per neuron that have an 8-bit copy."""
STEP, LAST_WEIGHT, TAIL_NORM, INVERSE_NORM, SCALE_COUNT = range(5)
"""Columns of `scales`, each divided by the neuron's norm: the quantization step, the last weight,
the norm of the other unquantized weights, and 1."""

_MARGIN_STEPS = np.float32(6 / 12**0.5)  # In steps: six standard deviations of the rounding error.
_EXCLUDED_MATCH = np.float32(-1e30)
_FLOAT_TOLERANCE = np.float32(1e-6)


@njit(cache=True, fastmath=True)
def _compute_dot(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@njit(cache=True, fastmath=True)
def _quantize_vector(values: Floats, code: Codes) -> float:
    """Round `values` into `code`, and return the quantization step."""
    bits = values.view(np.int32)
    max_bits = np.int32(0)
    for i in range(len(code)):
        # Integer maxima vectorize, unlike float maxima.
        max_bits = max(max_bits, np.int32(bits[i] & 0x7FFFFFFF))
    step = max(np.int32(max_bits).view(np.float32), np.float32(1e-20)) / np.float32(127)
    gain = np.float32(1) / step
    for i in range(len(code)):
        code[i] = np.int32(np.rint(values[i] * gain))
    return float(step)


@njit(cache=True)
def quantize_rows(weights: Floats, codes: Codes, scales: Floats, rows: Indices) -> None:
    """Update the 8-bit copies and the scales of `rows`."""
    for row in rows:
        values = weights[row]
        head, tail, last = values[: codes.shape[1]], values[codes.shape[1] : -1], values[-1]
        tail_square = _compute_dot(tail, tail)
        inverse_norm = 1 / max(np.sqrt(_compute_dot(head, head) + tail_square + last * last), 1e-20)
        scales[row, STEP] = _quantize_vector(values, codes[row]) * inverse_norm
        scales[row, LAST_WEIGHT] = last * inverse_norm
        scales[row, TAIL_NORM] = np.sqrt(tail_square) * inverse_norm
        scales[row, INVERSE_NORM] = inverse_norm


@njit(cache=True)
def _compute_integer_dots(codes: Codes, code: Codes, out: Floats) -> None:
    """Write each row's product with `code`. Reading four distant rows hides memory latency."""
    count, size = codes.shape
    stride = (count + 3) // 4
    for first in range(stride):
        second, third = min(first + stride, count - 1), min(first + 2 * stride, count - 1)
        fourth = min(first + 3 * stride, count - 1)
        a, b, c, d = codes[first], codes[second], codes[third], codes[fourth]
        p = q = r = s = np.int32(0)
        for i in range(size):
            x = np.int32(code[i])
            p = np.int32(p + np.int32(a[i]) * x)
            q = np.int32(q + np.int32(b[i]) * x)
            r = np.int32(r + np.int32(c[i]) * x)
            s = np.int32(s + np.int32(d[i]) * x)
        out[first], out[second], out[third], out[fourth] = p, q, r, s


@njit(cache=True, inline="always")
def _insert_sorted(best: Floats, value: float) -> None:
    """Insert `value` into the descending array `best`, dropping its last element."""
    index = len(best) - 1
    while index > 0 and value > best[index - 1]:
        best[index] = best[index - 1]
        index -= 1
    best[index] = value


@njit(cache=True, fastmath=True, error_model="numpy")
def match_column(
    x: Floats,
    z: Floats,
    weights: Floats,
    codes: Codes,
    scales: Floats,
    top_down: Floats,
    top_down_weight: float,
    input_spread: float,
    top_count: int,
    matches: Floats,
) -> None:
    """Write r = (1 - t) cos(w, x) + t cos(v, z) for the `keep` best neurons to `matches`.

    Here t is `top_down_weight`, and `x` is a unit vector. The first cosine's distance from 1 is
    divided by `input_spread`. Neurons that cannot be among the best get `_EXCLUDED_MATCH`.
    """
    count, quantized_size = codes.shape
    code, estimates = np.empty(quantized_size, np.int8), np.empty(count, np.float32)
    step = np.float32(_quantize_vector(x, code))
    _compute_integer_dots(codes, code, estimates)
    gain = np.float32((1 - top_down_weight) / input_spread)
    offsets, upper_bounds = np.empty(count, np.float32), np.empty(count, np.float32)
    for n in range(count):
        offsets[n], matches[n] = 1 - top_down_weight - gain, _EXCLUDED_MATCH
    if top_down_weight > 0:
        square = _compute_dot(z, z)
        for n in range(count):
            norm_product = np.sqrt(_compute_dot(top_down[n], top_down[n]) * square)
            offsets[n] += top_down_weight * _compute_dot(top_down[n], z) / max(norm_product, 1e-20)
    last, tail = (
        x[-1],
        np.float32(np.sqrt(_compute_dot(x[quantized_size:-1], x[quantized_size:-1]))),
    )
    for n in range(count):
        row_step = scales[n, STEP]
        estimates[n] = offsets[n] + gain * (
            estimates[n] * row_step * step + scales[n, LAST_WEIGHT] * last
        )
        rounding = _MARGIN_STEPS * np.sqrt(row_step * row_step + step * step) + _FLOAT_TOLERANCE
        upper_bounds[n] = estimates[n] + gain * (rounding + scales[n, TAIL_NORM] * tail)

    # The best estimates are matched first, so that their matches exclude most other neurons.
    top_matches = np.full(top_count, _EXCLUDED_MATCH, np.float32)
    for n in range(count):
        if estimates[n] > top_matches[top_count - 1]:
            _insert_sorted(top_matches, estimates[n])
    cutoff, top_matches = (
        top_matches[top_count - 1],
        np.full(top_count, _EXCLUDED_MATCH, np.float32),
    )
    for pass_index in range(2):
        for n in range(count):
            if (
                upper_bounds[n] >= top_matches[top_count - 1]
                and (estimates[n] < cutoff) == pass_index
            ):
                matches[n] = (
                    offsets[n] + gain * _compute_dot(weights[n], x) * scales[n, INVERSE_NORM]
                )
                if matches[n] > top_matches[top_count - 1]:
                    _insert_sorted(top_matches, matches[n])


@njit(cache=True)
def select_winners(
    matches: Floats, neuron_counts: Indices, floor: float, k: int, sharpness: float
) -> tuple[Indices, Floats, Indices, Floats]:
    """Run top-k competition in every column. Neuron indices run through all the columns.

    Returns the winners, their responses, their ranks, and each column's best match.
    """
    columns, capacity = matches.shape
    neurons, ranks = np.empty(columns * k, np.int64), np.empty(columns * k, np.int64)
    responses, best_matches = np.empty(columns * k, np.float32), np.empty(columns, np.float32)
    count = 0
    for column in range(columns):
        first, last = count, count + k
        candidates = matches[column][: neuron_counts[column]]
        select_top_k(candidates, floor, neurons[first:last], responses[first:last])
        best_matches[column] = candidates[neurons[first]] if neurons[first] >= 0 else -1
        while count < last and responses[count] > 0:
            neurons[count] += column * capacity
            responses[count] **= sharpness
            ranks[count] = count - first
            count += 1
    return neurons[:count], responses[:count], ranks[:count], best_matches


@njit(cache=True, fastmath=True)
def apply_hebbian_update(
    inputs: Floats,
    z: Floats,
    neurons: Indices,
    responses: Floats,
    pain_and_sweet: Floats,
    ages: NDArray[np.float64],
    weights: Floats,
    top_down: Floats,
    codes: Codes,
    scales: Floats,
) -> None:
    """Apply amnesic Hebbian learning to `neurons`: age += y, w = (1 - w2) w + w2 y x."""
    capacity = len(ages) // len(inputs)
    for index, neuron in enumerate(neurons):
        ages[neuron] += responses[index]
        rate = compute_learning_rate(
            ages[neuron], pain_and_sweet[0, neuron] + pain_and_sweet[1, neuron]
        )
        retention, input_gain = np.float32(1 - rate), np.float32(rate * responses[index])
        for row, x in ((weights[neuron], inputs[neuron // capacity]), (top_down[neuron], z)):
            for i in range(len(row)):
                row[i] = retention * row[i] + input_gain * x[i]
        quantize_rows(weights, codes, scales, neurons[index : index + 1])
