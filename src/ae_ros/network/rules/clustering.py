"""Agglomerative clustering of connections, by the evidence of their channels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ae_ros.network.graph.channel import Channel
from ae_ros.network.metrics.kernels import Array
from ae_ros.network.parameters import PARAMETERS
from ae_ros.network.rules import identity
from ae_ros.network.rules.comparison import Comparison, sum_columns
from ae_ros.network.rules.matching import compute_evidence, compute_log_distances

_DEFERRED_SCORE, _DEFERRED_WEIGHT = -100.0, 0.05


class Agglomeration:
    """Merges the pair of clusters with the highest score, until none is the same object.

    A channel's evidence for a pair is the mean over the lessons of the smaller cluster. A small
    cluster that would add a channel to another merges last, and with the larger candidate: if it is
    mislabeled, it would otherwise keep the right cluster out. Two fixed clusters never merge.

    Attributes:
        labels: The cluster of each row of the comparison. A merge keeps a fixed cluster's label.
    """

    def __init__(
        self, comparison: Comparison, labels: Array, is_fixed: Array, lesson_counts: Array
    ) -> None:
        """Start from ``labels``, which count from 0. ``is_fixed`` has an entry per label."""
        self.labels, self._is_fixed = labels.copy(), is_fixed
        self._channels: Sequence[Channel] = comparison.channels
        self._is_present = comparison.is_present
        self._lesson_counts = np.bincount(labels, lesson_counts)
        # By channel and cluster: its size; each row's kernel sum; each cluster's evidence sum.
        self._sizes = sum_columns(comparison.is_present.astype(float), labels)
        self._kernel_sums = sum_columns(comparison.kernels, labels).transpose(0, 2, 1).copy()
        self._evidence_sums = sum_columns(self._compute_row_evidence(np.s_[:]), labels)
        self._typical_evidence = np.array(list(map(_compute_typical_evidence, self._channels)))
        self._is_active = np.ones(len(is_fixed), bool)

    def merge_clusters(self) -> Array:
        """Merge until no pair qualifies, and return ``labels``."""
        scores = self._score_merges(np.arange(len(self._is_fixed)))
        partners = scores.argmax(axis=1)
        rows = np.arange(len(scores))
        while True:
            best_scores = scores[rows, partners]
            kept = int(best_scores.argmax())
            if best_scores[kept] == -np.inf:
                return self.labels
            absorbed = int(partners[kept])
            if self._is_fixed[absorbed]:
                kept, absorbed = absorbed, kept
            self._merge_pair(kept, absorbed)
            scores[absorbed] = scores[:, absorbed] = -np.inf
            scores[kept] = scores[:, kept] = self._score_merges(rows[kept : kept + 1])[0]
            is_stale = (partners == kept) | (partners == absorbed) | (scores[kept] > best_scores)
            is_stale &= self._is_active
            is_stale[kept] = True
            partners[is_stale] = scores[is_stale].argmax(axis=1)

    def compute_mean_distances(self, cluster: int) -> Array:
        """Return the mean log distance from the cluster's lessons to each cluster, per channel."""
        is_member = self.labels == cluster
        distances = compute_log_distances(
            self._kernel_sums[:, :, is_member], self._sizes[:, :, None] * self._is_active[:, None]
        )
        is_present = self._is_present[:, None, is_member]
        counts = is_present.sum(axis=2)
        return np.where(is_present, distances, 0).sum(axis=2) / np.where(counts, counts, np.nan)

    def _compute_row_evidence(self, clusters: slice) -> Array:
        """Return, by channel, cluster and row, the evidence that the row shows that cluster."""
        distances = compute_log_distances(
            self._kernel_sums[:, clusters], self._sizes[:, clusters, None]
        )
        evidence = np.array(list(map(compute_evidence, self._channels, distances)))
        return evidence * self._is_present[:, None]

    def _merge_pair(self, kept: int, absorbed: int) -> None:
        self.labels[self.labels == absorbed] = kept
        self._is_active[absorbed] = False
        self._lesson_counts[kept] += self._lesson_counts[absorbed]
        self._sizes[:, kept] += self._sizes[:, absorbed]
        self._kernel_sums[:, kept] += self._kernel_sums[:, absorbed]
        self._evidence_sums[:, :, kept] += self._evidence_sums[:, :, absorbed]
        for sums, (evidence,) in zip(
            self._evidence_sums, self._compute_row_evidence(np.s_[kept : kept + 1]), strict=True
        ):
            sums[kept] = np.bincount(self.labels, evidence, len(sums))

    def _score_merges(self, clusters: Array) -> Array:
        """Return the score for merging each of ``clusters`` with each cluster. -inf forbids it."""
        sizes, own_sizes = self._sizes[:, None], self._sizes[:, clusters, None]
        own_sums = self._evidence_sums[:, :, clusters].transpose(0, 2, 1)
        other_sums = self._evidence_sums[:, clusters]
        own_weights = 0.5 + 0.5 * np.sign(sizes - own_sizes)
        sums = own_weights * own_sums + (1 - own_weights) * other_sums
        smaller_sizes = np.minimum(sizes, own_sizes)
        means = sums / np.maximum(smaller_sizes, 1)

        counts, own_counts = self._lesson_counts, self._lesson_counts[clusters, None]
        smaller_counts, larger_counts = (
            np.minimum(counts, own_counts),
            np.maximum(counts, own_counts),
        )
        shared_counts = (smaller_sizes > 0).sum(axis=0)
        has_same_channels = ((sizes > 0) == (own_sizes > 0)).all(axis=0)
        fixed_counts = self._is_fixed.astype(int) + self._is_fixed[clusters, None]
        # A pair of lessons is established too, beside another pair.
        min_counts = np.minimum(np.maximum(larger_counts, 2), identity.ESTABLISHED_LESSON_COUNT)
        is_complement = ~has_same_channels & (smaller_counts >= min_counts)
        # Several channels rarely agree by chance, so an established cluster absorbs its outliers.
        is_outlier = (larger_counts >= identity.ESTABLISHED_LESSON_COUNT) & (shared_counts > 1)
        outlier_thresholds = (
            PARAMETERS.merge_evidence - PARAMETERS.outlier_evidence / smaller_counts
        )
        thresholds = np.where(is_outlier, outlier_thresholds, PARAMETERS.join_evidence)
        thresholds[fixed_counts > 0] = PARAMETERS.fixed_join_evidence
        thresholds[is_complement] = PARAMETERS.complement_evidence
        is_allowed = identity.combine_evidence(means) > thresholds
        is_allowed &= (shared_counts > 0) & (fixed_counts < 2) & self._is_active
        # Two established clusters that every channel tells apart are look-alikes.
        is_alike = (means > self._typical_evidence[:, None, None]).any(axis=0)
        is_allowed &= (
            is_alike | is_complement | (smaller_counts < identity.ESTABLISHED_LESSON_COUNT)
        )
        is_allowed[np.arange(len(clusters)), clusters] = False

        scores = np.minimum(means, PARAMETERS.dissent_weight * means).sum(axis=0)
        deferred = _DEFERRED_WEIGHT * scores - 1 / larger_counts + _DEFERRED_SCORE
        scores = np.where(has_same_channels | is_complement, scores, deferred)
        return np.where(is_allowed, scores, -np.inf)


def _compute_typical_evidence(channel: Channel) -> float:
    """Return the evidence above which the channel does not tell two clusters apart.

    Readings are in units of their noise, and any cut through that noise leaves separable halves.
    """
    if not channel.single_area.metric.has_known_scale:
        return 0.0
    return float(channel.calibration.compute_evidence(np.array(channel.calibration.typical_limit)))
