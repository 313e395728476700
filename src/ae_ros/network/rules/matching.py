"""Graded activation: the distance from a feature to each association neuron.

That distance is a power mean, with a negative exponent, of the distances to the neuron's views. It
is their average where they are equally far, and approaches the smallest where one is much nearer.
Under the evidence rule a concept neuron has one feature neuron, and both have the same slot.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ae_ros.network.graph.associations import ASSOCIATION, AssociationArea
from ae_ros.network.graph.channel import Channel, Stimulus
from ae_ros.network.metrics.kernels import Array
from ae_ros.senses.base import Feature
from ontogeny_common.runtime.jit import njit

_KERNEL_EXPONENT = 8  # ``_compute_term`` squares three times.
_MIN_KERNEL_SUM = 1e-300


@dataclass
class ChannelMatch:
    """The response of one channel to a feature.

    Attributes:
        distances: The distance to each feature neuron.
        log_distances: The log distance to each association neuron, or NaN without the channel.
    """

    channel: Channel
    distances: Array
    log_distances: Array

    @cached_property
    def evidence(self) -> Array:
        """The log-likelihood ratio of each association neuron, or 0 without the channel."""
        return compute_evidence(self.channel, self.log_distances)


def compute_kernel(channel: Channel, distances: Array) -> Array:
    """Return the terms of the power mean for the ``distances`` to single views."""
    return _compute_term(np.asarray(distances, np.float64), channel.distance_floor)


def _compute_term(distance: Any, floor: float) -> Any:
    return 1 / np.square(np.square(np.square(distance) + floor * floor))


_compute_scalar_term = njit(error_model="numpy")(_compute_term)


@njit(cache=True, error_model="numpy")
def _sum_kernels(
    distances: Array, floor: float, views: Array, table: Array, sums: Array, counts: Array
) -> None:
    """Add each connection that has a view to the sum and the count of its association neuron."""
    for slot in range(len(views)):
        if views[slot] >= 0:
            association = table[slot, ASSOCIATION]
            sums[association] += _compute_scalar_term(np.float64(distances[views[slot]]), floor)
            counts[association] += 1


def compute_log_distances(kernel_sums: Array, view_counts: Array) -> Array:
    """Return the logarithm of the power mean, or NaN where there is no view."""
    counts = np.where(view_counts > 0, view_counts, np.nan)
    return np.log(counts / np.maximum(kernel_sums, _MIN_KERNEL_SUM)) / _KERNEL_EXPONENT


def compute_evidence(channel: Channel, log_distances: Array) -> Array:
    """Return the log-likelihood ratios for "same object", with 0 in place of NaN."""
    evidence = channel.calibration.compute_evidence(log_distances)
    evidence[np.isnan(evidence)] = 0
    return evidence


def match_feature(area: AssociationArea, channel: Channel, feature: Feature) -> ChannelMatch:
    """Compare ``feature`` with the views and association neurons of ``channel``."""
    distances = channel.single_area.compute_raw_distances(feature)
    sums, counts = np.zeros((2, area.neurons.end))
    views = area.concept_slots[channel.index]
    _sum_kernels(distances, channel.distance_floor, views, area.table, sums, counts)
    return ChannelMatch(channel, distances, compute_log_distances(sums, counts))


def match_stimuli(area: AssociationArea, stimuli: Sequence[Stimulus]) -> list[ChannelMatch]:
    """Match each stimulus whose channel has been taught, once."""
    taught = [stimulus for stimulus in stimuli if stimulus.channel.concepts]
    for stimulus in taught:
        if stimulus.match is None:
            stimulus.match = match_feature(area, stimulus.channel, stimulus.features[0].values)
    return [stimulus.match for stimulus in taught]


def select_informative_matches(matches: Sequence[ChannelMatch]) -> list[ChannelMatch]:
    """Return the matches of informative channels or, if there are none, of uncalibrated ones."""
    return [m for m in matches if m.channel.informativeness] or [
        m for m in matches if not m.channel.is_calibrated
    ]


def get_stored_feature(area: AssociationArea, channel: Channel, slot: int) -> Feature:
    """Return the weights of connection ``slot``'s feature neuron in ``channel``."""
    return channel.single_area.neurons[area.connections[slot].concepts[channel.index]].weights
