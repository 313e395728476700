"""The steps from a power spectrum to mel-frequency cepstral coefficients and their deltas."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft


@cache
def create_mel_filterbank(
    filter_count: int, fft_size: int, rate_hz: int, min_hz: float, max_hz: float
) -> NDArray[np.float64]:
    """Return triangular mel filters, with one row per FFT bin and one column per filter."""
    mels = np.linspace(np.log1p(min_hz / 700), np.log1p(max_hz / 700), filter_count + 2)
    edges_hz, bins_hz = 700 * np.expm1(mels), np.fft.rfftfreq(fft_size, 1 / rate_hz)
    filters = [np.interp(bins_hz, edges_hz[i : i + 3], (0, 1, 0)) for i in range(filter_count)]
    return np.stack(filters, axis=1)


def compute_dct(rows: NDArray[Any], coefficient_count: int) -> NDArray[np.float64]:
    """Return coefficients 1 to ``coefficient_count`` of each row's DCT-II, as plain cosine sums.

    >>> compute_dct(np.array([[1.0, 0.0, -1.0]]), 1).round(3).tolist()
    [[1.732]]
    """
    return fft.dct(np.asarray(rows, np.float64))[:, 1 : coefficient_count + 1] / 2


def compute_deltas(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the delta coefficients: each column's unnormalized regression slope over 5 frames."""
    padded = np.pad(rows, ((2, 2), (0, 0)), mode="edge")
    return 2 * (padded[4:] - padded[:-4]) + padded[3:-1] - padded[1:-3]
