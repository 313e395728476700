"""The compiled distance kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.runtime.jit import njit

Array = NDArray[Any]

LANES = 128
"""The number of templates that ``compute_banded_dtw_distances`` aligns at once, with SIMD."""

STRIDE = 8
"""That kernel's unroll factor. Frames are zero-padded to a multiple of it."""

FAST_MATH_FLAGS = {"reassoc", "contract", "nsz"}
"""Allow vectorization, but preserve the semantics of NaN and Inf."""


@njit(cache=True, fastmath=FAST_MATH_FLAGS)
def compute_euclidean_distances(queries: Array, rows: Array, is_symmetric: bool) -> Array:
    """Return the (query, row) distances. Set ``is_symmetric`` if ``queries`` is ``rows``."""
    out = np.empty((len(queries), len(rows)), rows.dtype)
    for q in range(len(queries)):
        for r in range(q + 1 if is_symmetric else len(rows)):
            total = rows.dtype.type(0)
            for k in range(rows.shape[1]):
                difference = queries[q, k] - rows[r, k]
                total += difference * difference
            out[q, r] = np.sqrt(total)
            if is_symmetric:
                out[r, q] = out[q, r]
    return out


@njit(cache=True, fastmath=FAST_MATH_FLAGS, error_model="numpy")
def compute_field_distances(query: Array, columns: Array, weights: Array, out: Array) -> None:
    """Write the weighted RMS difference to the first ``len(out)`` columns, skipping NaNs."""
    zero = np.float32(0)
    weight_sums = np.zeros(len(out), np.float32)
    out[:] = 0
    for k in range(len(weights)):
        x, weight = query[k], weights[k]
        if weight and x == x:
            for n in range(len(out)):
                difference = x - columns[k, n]
                valid_weight, difference = (
                    (weight, difference) if difference == difference else (zero, zero)
                )
                out[n] += valid_weight * difference * difference
                weight_sums[n] += valid_weight
    for n in range(len(out)):
        out[n] = np.sqrt(out[n] / weight_sums[n]) if weight_sums[n] else np.float32(np.inf)


@njit(cache=True, fastmath=FAST_MATH_FLAGS)
def compute_dtw_distance(a: Array, b: Array) -> float:
    """Return the dynamic time warping distance with Euclidean frame cost, unnormalized."""
    row = np.full(len(b) + 1, np.inf)
    row[0] = 0.0
    for i in range(len(a)):
        diagonal, row[0] = row[0], np.inf
        for j in range(len(b)):
            cost = 0.0
            for k in range(a.shape[1]):
                cost += (a[i, k] - b[j, k]) ** 2
            best = min(diagonal, row[j], row[j + 1])
            diagonal, row[j + 1] = row[j + 1], np.sqrt(cost) + best
    return row[-1]


@njit(cache=True, fastmath=True)
def compute_banded_dtw_distances(queries: Array, blocks: Array, count: int, band: int) -> Array:
    """Return banded dynamic time warping distances of unit frames, as an RMS cost per frame.

    ``blocks[b, t, k, lane]`` is element k of frame t of template ``b * LANES + lane``, and the
    first ``count`` templates are compared.
    Between unit frames, half the squared distance is 1 minus their dot product.
    """
    length, width = blocks.shape[1], blocks.shape[2]
    out = np.empty((len(queries), count), np.float32)
    previous_row = np.empty((length + 1, LANES), np.float32)
    row = np.empty((length + 1, LANES), np.float32)
    cost = np.zeros(LANES, np.float32)
    for b in range(-(-count // LANES)):
        lane_count = min(count - b * LANES, LANES)
        padded_count = (lane_count + 31) & ~31  # so that no scalar loop remains
        for q in range(len(queries)):
            for i in range(length + 1):
                for lane in range(lane_count):
                    previous_row[i, lane], row[i, lane] = 1e30 if i else 0, 1e30
            for t in range(length):
                first, x, y = max(0, t - band), queries[q], blocks[b, t]
                for lane in range(lane_count):
                    row[first, lane] = 1e30
                for i in range(first, min(length, t + band + 1)):
                    for lane in range(lane_count):
                        predecessor_cost = min(
                            previous_row[i, lane], previous_row[i + 1, lane], row[i, lane]
                        )
                        cost[lane] = predecessor_cost + np.float32(1)
                    for k in range(0, width, STRIDE):
                        x0, x1, x2, x3 = x[i, k], x[i, k + 1], x[i, k + 2], x[i, k + 3]
                        x4, x5, x6, x7 = x[i, k + 4], x[i, k + 5], x[i, k + 6], x[i, k + 7]
                        for lane in range(padded_count):
                            dot = x0 * y[k, lane] + x1 * y[k + 1, lane] + x2 * y[k + 2, lane]
                            dot += x3 * y[k + 3, lane] + x4 * y[k + 4, lane] + x5 * y[k + 5, lane]
                            cost[lane] -= dot + x6 * y[k + 6, lane] + x7 * y[k + 7, lane]
                    for lane in range(lane_count):
                        row[i + 1, lane] = cost[lane]
                previous_row, row = row, previous_row
            for lane in range(lane_count):
                # A mean cost up to 1e-5 is rounding error.
                mean = 2 * previous_row[length, lane] / length
                out[q, b * LANES + lane] = np.sqrt(mean) if mean > 1e-5 else 0
    return out
