"""Confidence: whether a frame is clear, and close to a cluster of training scenes."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from dn_ros.features.moments import update_mean
from dn_ros.features.records import Floats
from dn_ros.features.scene_descriptor import (
    APPEARANCE_SIZE,
    BAND_COUNT,
    CLARITY_SIZE,
    COLOR_END,
    TEXTURE_END,
)
from dn_ros.network.readout.least_squares import Doubles
from dn_ros.network.state_store import StateStore
from ontogeny_common.runtime.jit import njit
from ontogeny_common.stored_names import DnRecordName

_MAX_CLUSTER_COUNT = 32
_FULL_CONFIDENCE_DISTANCE, _ZERO_CONFIDENCE_DISTANCE = 1.55, 2.45
_NEW_CLUSTER_DISTANCE = 1.85  # A training frame this far from every cluster starts another.
_REFERENCE_CLARITY = (7.0, 0.22, 0.78, 1.0)
"""Each clarity measure of a typical image. A lower training mean replaces it."""
_ZERO_CLARITY_RATIOS = (0.1, 0.22, 0.52, 0.2)
_FULL_CLARITY_RATIOS = (0.2, 0.45, 0.75, 0.4)
"""The fractions of the reference at which confidence is zero, and full."""
_HORIZON_FRAMES = 20000.0  # Beyond this count, means become exponential moving averages.
_FULL_PRIOR_VARIANCE_RATIO = 0.6  # Texture variance, over the prior's, that keeps the full prior.
_MIN_PRIOR_WEIGHT = 0.4
_MIN_CLUSTER_FRAMES = 10  # A smaller cluster gives no confidence, except early in training.
_FACTORIZATION_INTERVAL_FRAMES = 16


def _create_prior_covariance() -> Doubles:
    """Return the covariance between routes of one type, beyond that within one route.

    The ground, low in the image, varies most. Illumination and paving tint all bands together.
    """
    band_scales = np.array([0.8, 0.8, 1.2, 1.6])
    deviations = [*np.outer((0.05, 0.05, 0.2), band_scales).flat]
    deviations += [0.04] * (TEXTURE_END - COLOR_END)
    deviations += np.resize(0.04 * band_scales, APPEARANCE_SIZE - TEXTURE_END).tolist()
    covariance = np.diag(np.square(deviations))
    tint = np.kron(np.diag((0.12, 0.12, 0.2)) ** 2, np.ones((BAND_COUNT, BAND_COUNT)))
    covariance[:COLOR_END, :COLOR_END] += tint
    return covariance


_PRIOR_COVARIANCE = _create_prior_covariance()
_GROUP_SIZES = np.diff((0, COLOR_END, TEXTURE_END, APPEARANCE_SIZE))
_DISTANCE_WEIGHTS = np.repeat(np.array([0.55, 0.3, 0.8]) / _GROUP_SIZES, _GROUP_SIZES)
"""The weights of color, global texture and band layout in a squared distance."""


@njit(cache=True, fastmath=True, error_model="numpy")
def _whiten_point(point: Doubles, cholesky: Doubles) -> None:
    """Solve for `point` in place, by forward substitution with the lower triangle of `cholesky`."""
    for i in range(APPEARANCE_SIZE):
        residual = point[i]
        for j in range(i):
            residual -= cholesky[i, j] * point[j]
        point[i] = residual / cholesky[i, i]


@njit(cache=True, fastmath=True)
def _find_nearest_mean(
    descriptor: Floats, cholesky: Doubles, means: Doubles, counts: Doubles, min_count: float
) -> tuple[int, float]:
    """Return the nearest of the whitened `means` with `min_count` frames, and its distance."""
    point = np.empty(APPEARANCE_SIZE)
    for i in range(APPEARANCE_SIZE):
        point[i] = descriptor[i]
    _whiten_point(point, cholesky)
    nearest, min_square = 0, 1e9
    for cluster in range(len(counts)):
        if counts[cluster] >= min_count:
            square = 0.0
            for i in range(APPEARANCE_SIZE):
                square += _DISTANCE_WEIGHTS[i] * (point[i] - means[cluster, i]) ** 2
            if square < min_square:
                nearest, min_square = cluster, square
    return nearest, math.sqrt(min_square)


@njit(cache=True)
def _compute_clarity(descriptor: Floats, mean_clarity: Doubles) -> float:
    """Return the worst clarity measure, scaled from 0 to 1."""
    clarity = 1.0
    for i in range(CLARITY_SIZE):
        reference = min(mean_clarity[i], _REFERENCE_CLARITY[i])
        ratio = (descriptor[APPEARANCE_SIZE + i] + 0.01) / (reference + 0.01)
        low, high = _ZERO_CLARITY_RATIOS[i], _FULL_CLARITY_RATIOS[i]
        clarity = min(clarity, (ratio - low) / (high - low))
    return max(clarity, 0.0)


@njit(cache=True, fastmath=True)
def _update_moments(
    descriptor: Floats, mean: Doubles, cluster_count: float, covariance: Doubles, total_count: float
) -> None:
    """Update a cluster's mean and the lower triangle of the pooled covariance (Welford)."""
    deviation = np.empty(APPEARANCE_SIZE)
    for i in range(APPEARANCE_SIZE):
        deviation[i] = descriptor[i] - mean[i]
        mean[i] += deviation[i] / cluster_count
        for j in range(i + 1):
            product = deviation[i] * deviation[j] * (1 - 1 / cluster_count)
            covariance[i, j] += (product - covariance[i, j]) * (1 / total_count)


class NoveltyDetector:
    """Online leader clustering of scene descriptors, with a pooled covariance.

    A frame is scored by its Mahalanobis distance from the nearest cluster. So it may vary in
    whatever varied during training, and a long route never outweighs a briefly trained scene.
    """

    def __init__(self, store: StateStore) -> None:
        size = APPEARANCE_SIZE
        self._frame_count = store.allocate_counts(DnRecordName.NOVELTY_FRAME_COUNT, (1,), np.int64)
        self._mean_clarity = store.allocate_counts(DnRecordName.MEAN_CLARITY, (CLARITY_SIZE,))
        self._counts = store.allocate_counts(DnRecordName.CLUSTER_COUNTS, (_MAX_CLUSTER_COUNT,))
        self._means, self._whitened_means = store.allocate_array(
            DnRecordName.CLUSTER_MEANS, (2, _MAX_CLUSTER_COUNT, size), np.float64
        )
        self._covariance, self._cholesky = store.allocate_array(
            DnRecordName.CLUSTER_COVARIANCE, (2, size, size), np.float64
        )
        self._cholesky[:] = np.eye(size)

    def validate_state(self) -> None:
        """Raise ValueError if the loaded Cholesky factor is singular."""
        if not self._cholesky.diagonal().all():
            raise ValueError(f"{DnRecordName.CLUSTER_COVARIANCE} has a singular Cholesky factor")

    def learn(self, descriptor: Floats) -> None:
        """Add the scene descriptor of a supervised or rewarded frame."""
        self._frame_count[0] = frame_count = int(self._frame_count[0]) + 1
        total_count = min(float(frame_count), _HORIZON_FRAMES)
        update_mean(self._mean_clarity, descriptor[APPEARANCE_SIZE:], total_count)
        if not _compute_clarity(descriptor, self._mean_clarity):
            return
        cluster, distance = self._find_nearest_cluster(descriptor, 1.0)
        if distance > _NEW_CLUSTER_DISTANCE:
            cluster = int(self._counts.argmin())
            self._counts[cluster] = 0
        self._counts[cluster] = count = min(self._counts.item(cluster) + 1, _HORIZON_FRAMES)
        _update_moments(descriptor, self._means[cluster], count, self._covariance, total_count)
        if count <= _MIN_CLUSTER_FRAMES or frame_count % _FACTORIZATION_INTERVAL_FRAMES == 0:
            self._factorize_covariance()

    def compute_confidence(self, descriptor: Floats) -> float:
        """Return the minimum of similarity and clarity, from 0 to 1."""
        min_count = min(max(int(self._frame_count[0]) // 100, 1), _MIN_CLUSTER_FRAMES)
        _, distance = self._find_nearest_cluster(descriptor, float(min_count))
        ramp = _ZERO_CONFIDENCE_DISTANCE - _FULL_CONFIDENCE_DISTANCE
        similarity = max((_ZERO_CONFIDENCE_DISTANCE - distance) / ramp, 0.0)
        return min(similarity, _compute_clarity(descriptor, self._mean_clarity))

    def _find_nearest_cluster(self, descriptor: Floats, min_count: float) -> tuple[int, float]:
        state = self._cholesky, self._whitened_means, self._counts
        return _find_nearest_mean(descriptor, *state, min_count)

    def _factorize_covariance(self) -> None:
        """Update the Cholesky factor of the covariance plus the prior, and whiten the means.

        The prior represents variation that training has not shown. A route with varied texture
        gets less of it, since the sum would accept nearly any scene.
        """
        ratios = self._covariance.diagonal() / _PRIOR_COVARIANCE.diagonal()
        variance_ratio = max(ratios[COLOR_END:TEXTURE_END].mean(), _FULL_PRIOR_VARIANCE_RATIO)
        prior_weight = max(_FULL_PRIOR_VARIANCE_RATIO / variance_ratio, _MIN_PRIOR_WEIGHT)
        with suppress(np.linalg.LinAlgError):  # Only a corrupt covariance is not positive definite.
            self._cholesky[:] = np.linalg.cholesky(
                self._covariance + prior_weight * _PRIOR_COVARIANCE
            )
        self._whitened_means[:] = self._means
        for cluster in np.flatnonzero(self._counts).tolist():
            _whiten_point(self._whitened_means[cluster], self._cholesky)
