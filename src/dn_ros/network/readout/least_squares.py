"""Recursive least squares: the exact, frame-incremental form of a ridge regression."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.records import Floats
from dn_ros.network.state_store import StateStore
from ontogeny_common.runtime.jit import njit
from ontogeny_common.stored_names import DnRecordName

Doubles = NDArray[np.float64]

_MIN_SAMPLE_WEIGHT = 1e-9


@njit(cache=True, fastmath=True, error_model="numpy")
def _apply_bierman_update(
    factor: Floats,
    covariance_diagonal: Doubles,
    weights: Doubles,
    x: Doubles,
    error: Doubles,
    sample_weight: float,
) -> None:
    """Apply one step of Bierman's UD factorization, in which the weight covariance is U D U^T.

    `factor` is U above its unit diagonal, column by column, and `covariance_diagonal` is D. This
    form stays positive definite in single precision, which halves the time of a step and the
    size of a save.
    """
    x_float32, gain = np.empty(len(x), np.float32), np.empty(len(x), np.float32)
    variance = 1 / sample_weight
    for j in range(len(x)):
        column, partial_dot = factor[j * (j - 1) // 2 :], np.float32(0)
        for i in range(j):
            partial_dot += column[i] * x_float32[i]
        projection = x[j] + partial_dot
        scaled_projection, factor_step = (
            np.float32(covariance_diagonal[j] * projection),
            np.float32(-projection / variance),
        )
        for i in range(j):
            old = column[i]
            column[i] = old + factor_step * gain[i]
            gain[i] += old * scaled_projection
        next_variance = variance + covariance_diagonal[j] * projection * projection
        covariance_diagonal[j] *= variance / next_variance
        x_float32[j], gain[j], variance = x[j], scaled_projection, next_variance
    for output in range(len(error)):
        for i in range(len(x)):
            weights[output, i] += gain[i] * (error[output] / variance)


@njit(cache=True, fastmath=True)
def _multiply_weights(weights: Doubles, x: Doubles) -> Doubles:
    """Return `weights @ x`. At this size, the call to BLAS takes longer than the product."""
    outputs = np.empty(len(weights))
    for output in range(len(weights)):
        total = 0.0
        for i in range(len(x)):
            total += weights[output, i] * x[i]
        outputs[output] = total
    return outputs


class RecursiveLeastSquares:
    """Linear outputs that minimize the weighted squared error over all samples so far.

    The last input must be the constant 1.
    """

    def __init__(self, name: str, ridge: Doubles, output_count: int, store: StateStore) -> None:
        """`name` prefixes the stored records. `ridge` is the penalty on each input's weights."""
        self._ridge, size = ridge, len(ridge)
        self.weights = store.allocate_array(
            DnRecordName.REGRESSION_WEIGHTS.format(name), (output_count, size), np.float64
        )
        self._factor = store.allocate_array(
            DnRecordName.COVARIANCE_FACTOR.format(name), (size * (size - 1) // 2,)
        )
        self._covariance_diagonal = store.allocate_counts(
            DnRecordName.COVARIANCE_DIAGONAL.format(name), (size,)
        )
        self._covariance_diagonal[:] = 1 / ridge

    def predict(self, x: Doubles) -> Doubles:
        """Return the outputs for `x`."""
        return _multiply_weights(self.weights, x)

    def update_weights(self, x: Doubles, error: Doubles, sample_weight: float = 1.0) -> None:
        """Add the sample `x`, whose residual (target minus prediction) is `error`."""
        if sample_weight > _MIN_SAMPLE_WEIGHT:
            _apply_bierman_update(
                self._factor, self._covariance_diagonal, self.weights, x, error, sample_weight
            )

    def limit_information(self, max_sample_weight: float) -> None:
        """Discount all samples so far to a total of `max_sample_weight`, and keep the weights.

        The information matrix R becomes ridge + factor (R - ridge). So the covariance never exceeds
        its initial value, and cannot wind up in a direction that no sample excites.
        """
        size = len(self._ridge)
        below_diagonal = np.tril_indices(size, -1)
        transposed_factor = np.eye(size)
        transposed_factor[below_diagonal] = self._factor
        root = np.linalg.inv(transposed_factor) / np.sqrt(self._covariance_diagonal)
        sample_information = root @ root.T - np.diag(self._ridge)
        sample_weight = sample_information.item(-1, -1)
        if sample_weight > max_sample_weight:
            sample_information *= max_sample_weight / sample_weight
            root = np.linalg.cholesky(sample_information + np.diag(self._ridge))
            self._factor[:] = np.linalg.inv(root / root.diagonal())[below_diagonal]
            self._covariance_diagonal[:] = root.diagonal() ** -2
