"""The distance between time series: a learned fusion of level, vibration and shape.

Level and vibration use the Mahalanobis distance to the mean of a view's object, or to the view
itself if that is far nearer. Shape uses dynamic time warping to the view. The three are fused as a
weighted power mean, with the weights that best classify the lessons under leave-one-out.
"""

from __future__ import annotations

import math
from itertools import product

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p

from ae_ros.network.graph.slots import ensure_row
from ae_ros.network.metrics.base import BandedDtwMetric, Metric, MetricFit
from ae_ros.network.metrics.kernels import Array
from ae_ros.network.metrics.pooled_gaussian import PooledGaussian
from ae_ros.senses.base import Feature
from ae_ros.senses.series import (
    AMPLITUDE_ROWS,
    DEVIATION_ROW,
    FRAME_COUNT,
    LEVEL_ROW,
    UNRESOLVED,
    compute_direction_frames,
)

_FUSION_EXPONENT = 0.3
"""Of the power mean. At 0 two matching parts hide a mismatch, and at 1 one outlier dominates."""
_VIEW_DISTANCE_FACTOR = 3.0
"""A view replaces its object's mean only for a cue that nearly duplicates it."""
_WARPING_BAND_FRAMES = FRAME_COUNT // 5
_LOG_AMPLITUDE_PRIOR_VARIANCE = 0.1
_AMPLITUDE_FLOOR_FRACTION = 0.02
_PRIOR_SCALES = np.array([1.0, 1.0, 0.6])
"""The squared distance of each part to the own object, before any lesson has been repeated."""
_PRIOR_WEIGHTS = np.array([16.0, 16.0, 48.0])
"""Added to the fitted weights, divided by the number of held-out lessons."""
_CANDIDATE_WEIGHTS = np.array(list(product([0, 1, 2, 4, 8, 16, 32], repeat=3))[1:], float)
_WEIGHT_PENALTY = 1.0
"""In nats per unit of weight. Takes of one recording resemble each other in every part."""
_NEAREST_VIEW_COUNT, _MAX_RIVAL_COUNT = 3, 16
_MAX_FITTED_VIEWS = 512
_MAX_EAGER_VIEWS = 96
"""Up to this many views, each new one causes a fit."""
_MIN_JUDGED_LESSONS = 20


class SeriesMetric(Metric):
    """The fused distance, in units of the median distance to the own object.

    Row 0 of `parameters` holds the scales and weights of the three parts. Each further row holds a
    fitted view's object and its summary, which is its feature without the shape. A view is found by
    its summary, as compaction changes the slots.
    """

    def __init__(self, example: Feature) -> None:
        super().__init__(example)
        self._summaries = np.zeros((0, AMPLITUDE_ROWS.stop, example.shape[1]))
        self._labels = np.zeros(0, int)
        """The object of each slot in the last fit, or -1."""
        self._labels_by_summary: dict[bytes, int] = {}
        self._shapes = BandedDtwMetric(compute_direction_frames(example))
        self._shapes.band = _WARPING_BAND_FRAMES
        summaries = example[None, : AMPLITUDE_ROWS.stop]
        self._set_fit(summaries, np.zeros(1, int), _PRIOR_SCALES, _PRIOR_WEIGHTS)

    def set_weights(self, slot: int, weights: Feature) -> None:
        self._summaries = ensure_row(self._summaries, slot, 0)
        self._labels = ensure_row(self._labels, slot, -1)
        self._summaries[slot] = weights[: AMPLITUDE_ROWS.stop]
        self._labels[slot] = self._labels_by_summary.get(self._summaries[slot].tobytes(), -1)
        self._shapes.set_weights(slot, compute_direction_frames(weights))
        self._prepared_view_count = -1
        self.is_stale |= slot < _MAX_EAGER_VIEWS

    def compute_distances(self, feature: Feature, end: int) -> Array:
        shapes = self._shapes.compute_distances(compute_direction_frames(feature), end)
        if self._prepared_view_count != end:
            self._model.set_views(self._summaries[:end])
            self._prepared_view_count = end
        parts = self._model.compute_distances(feature, self._labels[:end])
        return self._fuse_parts(np.stack([*parts, np.square(shapes)], axis=-1))

    def compute_pairwise_distances(self, slots: Array) -> Array:
        distances = self.compute_held_out_distances(slots, np.arange(len(slots)))
        return (distances + distances.T) / 2

    def compute_held_out_distances(self, slots: Array, labels: Array) -> Array:
        labels = np.unique(labels, return_inverse=True)[1]
        return self._fuse_parts(self._compute_held_out_parts(slots, labels))

    def fit(self, slots: Array, labels: Array, lesson_counts: Array) -> MetricFit:
        """Fit the means, covariances and weights. A channel that only guesses is uninformative."""
        slots = slots[-_MAX_FITTED_VIEWS:]
        labels = np.unique(labels[-_MAX_FITTED_VIEWS:], return_inverse=True)[1]
        parts = self._compute_held_out_parts(slots, labels)
        parts[np.diag_indices(len(slots))] = np.nan
        rows = np.flatnonzero(np.bincount(labels)[labels] > 1)
        parts, own = _average_nearest_views(parts[rows], labels), labels[rows]
        medians = np.median([*parts[np.arange(len(rows)), own], _PRIOR_SCALES], axis=0)
        scales = np.maximum(medians, 0.05 * _PRIOR_SCALES)
        costs = _compute_costs(parts / scales)
        weights = _fit_weights(costs, own)
        self._set_fit(self._summaries[slots], labels, scales, weights)

        chance = np.square(np.bincount(own) / max(len(own), 1)).sum()
        if len(own) < _MIN_JUDGED_LESSONS or chance > 0.75:
            return MetricFit(is_calibrated=True, informativeness=1.0)
        accuracy = np.mean((costs @ weights).argmin(axis=1) == own)
        is_informative = accuracy > chance + 1.5 * math.sqrt(chance * (1 - chance) / len(own))
        return MetricFit(is_calibrated=True, informativeness=float(is_informative))

    def restore_parameters(self, parameters: Array | None) -> None:
        width = 1 + AMPLITUDE_ROWS.stop * self.shape[1]
        if not (
            parameters is not None
            and parameters.shape[1:] == (width,)
            and len(parameters) > 1
            and np.isfinite(parameters).all()
            and (parameters[0, :6] > 0).all()
        ):
            raise ValueError(f"series parameters must be finite, with rows of {width} numbers")
        summaries = parameters[1:, 1:].reshape(-1, AMPLITUDE_ROWS.stop, self.shape[1])
        labels = np.unique(parameters[1:, 0], return_inverse=True)[1]
        self._set_fit(summaries, labels, parameters[0, :3], parameters[0, 3:6])
        self.has_unsaved_parameters = False

    def _set_fit(self, summaries: Array, labels: Array, scales: Array, weights: Array) -> None:
        self._model, self._prepared_view_count = _SummaryModel(summaries, labels), -1
        self._scales, self._weights = scales, weights / weights.sum()
        self._labels_by_summary = dict(zip(map(np.ndarray.tobytes, summaries), labels, strict=True))
        for slot, summary in enumerate(self._summaries[: len(self._labels)]):
            self._labels[slot] = self._labels_by_summary.get(summary.tobytes(), -1)
        self.parameters = np.zeros((1 + len(labels), 1 + summaries[0].size))
        self.parameters[0, :6] = *scales, *weights
        self.parameters[1:] = np.c_[labels, summaries.reshape(len(labels), -1)]
        self.is_stale, self.has_unsaved_parameters = False, True

    def _compute_held_out_parts(self, slots: Array, labels: Array) -> Array:
        """Return the squared distances by cue, view and part."""
        parts = _SummaryModel(self._summaries[slots], labels).compute_held_out_distances()
        return np.stack(
            [*parts, np.square(self._shapes.compute_pairwise_distances(slots))], axis=-1
        )

    def _fuse_parts(self, parts: Array) -> Array:
        cost = _compute_costs(parts / self._scales) @ self._weights
        return np.sqrt(inv_boxcox1p(cost, _FUSION_EXPONENT).clip(0, 1e20))


class _SummaryModel:
    """Gaussian models of the levels, and of the log amplitudes in the commonly resolved bands."""

    def __init__(self, summaries: Array, labels: Array) -> None:
        self._labels = labels
        is_resolved = summaries[:, AMPLITUDE_ROWS, 0] != UNRESOLVED
        self._band_rows = AMPLITUDE_ROWS.start + np.flatnonzero(is_resolved.mean(axis=0) >= 0.5)
        mean_amplitudes = summaries[:, self._band_rows].clip(0).mean(axis=0)
        self._amplitude_floors = _AMPLITUDE_FLOOR_FRACTION * mean_amplitudes + 1e-150
        variances = np.square(np.median(summaries[:, DEVIATION_ROW], axis=0))
        levels, log_amplitudes = self._extract_vectors(summaries)
        self._gaussians = [
            PooledGaussian(levels, labels, variances),
            PooledGaussian(log_amplitudes, labels, _LOG_AMPLITUDE_PRIOR_VARIANCE),
        ]

    def set_views(self, summaries: Array) -> None:
        """Set the views that `compute_distances` measures to."""
        for gaussian, vectors in zip(
            self._gaussians, self._extract_vectors(summaries), strict=True
        ):
            gaussian.set_targets(vectors)

    def compute_distances(self, feature: Feature, labels: Array) -> list[Array]:
        """Return each part's distances to the views, whose objects are `labels`, or -1."""
        parts = []
        for gaussian, query in zip(
            self._gaussians, self._extract_vectors(feature[None]), strict=True
        ):
            to_means, to_views = gaussian.compute_distances(query[0])
            nearest = np.minimum(to_means[labels], _VIEW_DISTANCE_FACTOR * to_views)
            parts.append(np.where(labels < 0, to_views, nearest))
        return parts

    def compute_held_out_distances(self) -> list[Array]:
        """Return each part's leave-one-out distances from each fitted view to the others."""
        pairs = (gaussian.compute_held_out_distances() for gaussian in self._gaussians)
        return [
            np.minimum(to_means[:, self._labels], _VIEW_DISTANCE_FACTOR * to_views)
            for to_means, to_views in pairs
        ]

    def _extract_vectors(self, summaries: Array) -> tuple[Array, Array]:
        amplitudes = summaries[:, self._band_rows]
        resolved = np.where(amplitudes == UNRESOLVED, np.nan, amplitudes)
        log_amplitudes = np.log(resolved + self._amplitude_floors)
        shape = len(summaries), self._amplitude_floors.size
        return summaries[:, LEVEL_ROW], log_amplitudes.reshape(shape)


def _compute_costs(squared_distances: Array) -> Array:
    return boxcox1p(squared_distances, _FUSION_EXPONENT)


def _average_nearest_views(parts: Array, labels: Array) -> Array:
    """Reduce distances by (cue, view, part) to (cue, object, part). NaN is an excluded view."""
    nearest = (
        np.sort(parts[:, labels == label], axis=1)[:, :_NEAREST_VIEW_COUNT]
        for label in range(labels.max() + 1)
    )
    return np.stack([np.nanmean(views, axis=1) for views in nearest], axis=1)


def _fit_weights(costs: Array, labels: Array) -> Array:
    """Return the posterior mean of a softmax model's weights, from (cue, object, part) costs."""
    margins = costs - costs[np.arange(len(labels)), labels][:, None]
    # Only the objects that are among the nearest by some part affect the likelihood.
    ranks = margins.argsort(axis=1).argsort(axis=1).min(axis=2)
    rivals = ranks.argsort(axis=1, kind="stable")[:, :_MAX_RIVAL_COUNT, None]
    logits = -np.take_along_axis(margins, rivals, axis=1) @ _CANDIDATE_WEIGHTS.T
    losses = np.log(np.exp(logits.clip(-30, 30)).sum(axis=1).clip(1)).sum(axis=0)
    losses += _WEIGHT_PENALTY * _CANDIDATE_WEIGHTS.sum(axis=1)
    posterior = np.exp(losses.min() - losses)
    return posterior @ _CANDIDATE_WEIGHTS / posterior.sum() + _PRIOR_WEIGHTS / (len(labels) + 1)
