"""Running statistics of feature vectors."""

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.records import Floats
from ontogeny_common.runtime.jit import njit


@njit(cache=True, error_model="numpy")
def update_mean(mean: NDArray[np.float64], sample: Floats, count: float) -> None:
    """Add `sample` to `mean`, as the last of `count` samples."""
    for i in range(len(mean)):
        mean[i] += (sample[i] - mean[i]) / count
