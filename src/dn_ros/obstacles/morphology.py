"""Grayscale morphology on one row, inside kernels, where OpenCV cannot be called."""

import numpy as np

from dn_ros.obstacles.projection import Doubles
from ontogeny_common.runtime.jit import njit


@njit(cache=True)
def _filter_row(values: Doubles, width: int, sign: float) -> Doubles:
    filtered = np.empty(len(values))
    for i in range(len(values)):
        extremum = -np.inf
        for j in range(max(i - width // 2, 0), min(i + width // 2 + 1, len(values))):
            extremum = max(extremum, sign * values[j])
        filtered[i] = sign * extremum
    return filtered


@njit(cache=True, inline="always")
def dilate_row(values: Doubles, width: int) -> Doubles:
    """Return the maximum of each window of the odd `width`."""
    return _filter_row(values, np.int64(width), 1.0)


@njit(cache=True, inline="always")
def erode_row(values: Doubles, width: int) -> Doubles:
    """Return the minimum of each window of the odd `width`."""
    return _filter_row(values, np.int64(width), -1.0)
