"""The paper's 3 x 3 grid of subwindows, and the disparity of the nearest one (theorem 1)."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


def select_nearest_disparity(subwindow_disparities: Iterable[float]) -> float:
    """Return the largest valid disparity, or NaN if all are negative or not finite.

    >>> select_nearest_disparity([math.nan, 4.0, -1.0, 9.5])
    9.5
    """
    return max(
        (disparity for disparity in subwindow_disparities if 0 <= disparity < math.inf),
        default=math.nan,
    )


def compute_nearest_disparity(
    disparity_map: NDArray[Any],
    min_valid_fraction: float = 0.0,
    median_method: Literal["linear", "higher"] = "linear",
) -> float:
    """Return the largest median among the 3 x 3 subwindows of `disparity_map`, or NaN.

    Negative pixels are invalid, and a subwindow with less than `min_valid_fraction` valid pixels
    is skipped. `median_method` is the `method` of `numpy.quantile`.

    >>> compute_nearest_disparity(np.arange(36.0).reshape(6, 6))
    31.5
    """
    medians = []
    for band in np.array_split(disparity_map, 3):
        for window in np.array_split(band, 3, axis=1):
            valid = np.sort(window[window >= 0])
            if valid.size >= max(min_valid_fraction * window.size, 1):
                lower, upper = valid.item((valid.size - 1) // 2), valid.item(valid.size // 2)
                medians.append(float(upper) if median_method == "higher" else (lower + upper) / 2)
    return select_nearest_disparity(medians)
