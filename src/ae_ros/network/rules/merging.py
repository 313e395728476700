"""Bounds the views of one object by merging near-duplicates. A distinct view is always kept."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ae_ros.network.graph.associations import Connection
from ae_ros.network.graph.memory import Memory
from ae_ros.network.metrics.kernels import Array
from ae_ros.network.rules.matching import ChannelMatch

_MAX_COMPARED_VIEWS = 256  # beyond max_views; bounds the pairwise distance matrices
_REDUNDANCY_RATIO = 0.8  # of a channel's limit


def find_nearest_view(
    memory: Memory, association: int, lesson: Sequence[ChannelMatch]
) -> tuple[int | None, bool]:
    """Find the association's connection, between the same channels, that is nearest to ``lesson``.

    Also return whether the lesson is redundant: there are ``max_views`` such connections already,
    and each informative channel resembles one of them.
    """
    area, indices = memory.associations, {match.channel.index for match in lesson}
    peers = [s for s, c in area.get_connections(association) if c.concepts.keys() == indices]
    distances = np.zeros((len(lesson), len(peers)))
    for row, match in zip(distances, lesson, strict=True):
        channel = match.channel
        if channel.informativeness or not channel.is_calibrated:
            row[:] = match.distances[area.concept_slots[channel.index][peers]]
            row /= channel.calibration.limit
    if not peers:
        return None, False
    is_full = len(peers) >= memory.settings.max_views
    is_redundant = is_full and distances.min(axis=1).max() < _REDUNDANCY_RATIO
    return peers[int(distances.sum(axis=0).argmin())], bool(is_redundant)


def merge_duplicate_views(memory: Memory, new_slot: int) -> None:
    """Reduce the views that share an association and channels with ``new_slot`` to ``max_views``.

    The least used view that has a near-duplicate is merged into it first. Views of the lessons
    that can still be undone are kept.
    """
    area, max_views = memory.associations, memory.settings.max_views
    new = area.connections[new_slot]
    if len(area.neurons[new.association].connections) <= max_views:
        return
    members = area.get_connections(new.association)
    peers = [(slot, c) for slot, c in members if c.concepts.keys() == new.concepts.keys()]
    if (excess_count := len(peers) - max_views) <= 0:
        return
    peers = sorted(peers, key=lambda peer: -peer[1].first_lesson)[: max_views + _MAX_COMPARED_VIEWS]
    peers.sort(key=lambda peer: (peer[1].rho + peer[1].support, peer[1].first_lesson))
    distances = _compute_relative_distances(memory, [connection for _, connection in peers])
    oldest = min(members, key=lambda member: member[1].first_lesson)[0]  # It orders the names.
    protected = {new_slot, oldest}.union(*(trace.connections for trace in memory.traces.values()))
    for row, (slot, _) in enumerate(peers):
        nearest = int(distances[row].argmin())
        if excess_count and slot not in protected and distances[row, nearest] <= 1:
            target = peers[nearest][0]
            memory.merge_connection(slot, target)
            protected.add(target)  # It must stay within range of the merged view.
            distances[:, row] = np.inf
            excess_count -= 1


def _compute_relative_distances(memory: Memory, views: list[Connection]) -> Array:
    """Return pairwise distances in the informative channel in which two views differ most.

    The unit is the largest distance at which that channel still assigns them to one object.
    """
    distances = np.zeros((len(views), len(views)))
    for index in views[0].concepts:
        channel = memory.channels[index]
        if channel.informativeness:
            neurons = np.array([view.concepts[index] for view in views])
            distances = np.maximum(
                distances,
                channel.single_area.metric.compute_pairwise_distances(neurons)
                / channel.calibration.limit,
            )
    np.fill_diagonal(distances, np.inf)
    return distances
