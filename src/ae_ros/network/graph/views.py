"""Read-only views of the memory, for drawing, listing and export."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ae_ros.network.graph import names
from ae_ros.network.graph.associations import ASSOCIATION, RHO
from ae_ros.network.graph.channel import Channel
from ae_ros.network.graph.memory import Memory
from ae_ros.network.results import (
    AssociationNode,
    ChannelInfo,
    ConceptNode,
    FeatureMap,
    Removal,
    StoredLesson,
)
from ae_ros.senses.base import Feature
from ae_ros.senses.numbers import MAX_READING
from ontogeny_common.text import normalize_text


def get_current_channels(memory: Memory) -> dict[str, Channel]:
    """Return the channels by name, oldest first, each in its most recently taught layout."""
    latest = {c.name: c for c in sorted(memory.channels, key=lambda c: c.last_lesson)}
    return {channel.name: latest[channel.name] for channel in memory.channels}


def describe_channel(memory: Memory, channel: Channel, informativeness: float) -> ChannelInfo:
    """Return the counts and calibration state of ``channel``."""
    area = memory.associations
    ids = np.zeros(area.neurons.end, np.int64)
    ids[list(area.neurons)] = [neuron.id for neuron in area.neurons.values()]
    rows = area.table[area.find_channel_connections(channel.index)]
    concept_ids, indices = np.unique(ids[rows[:, ASSOCIATION]], return_inverse=True)
    lesson_counts = np.bincount(indices, rows[:, RHO]).astype(np.int64)
    return ChannelInfo(
        name=channel.name,
        sense=channel.sense_name,
        lessons=channel.lesson_count,
        features=sum(len(features.neurons) for features in channel.areas.values()),
        concepts=len(channel.concepts),
        associations=dict(zip(concept_ids.tolist(), lesson_counts.tolist(), strict=True)),
        established=channel.is_calibrated,
        informative=informativeness,
    )


def create_association_node(memory: Memory, concept_id: int) -> AssociationNode:
    """Return the association neurons of ``concept_id`` as one node, with what they connect."""
    area = memory.associations
    rho: Counter[tuple[int, int]] = Counter()
    typicality: Counter[tuple[int, int]] = Counter()
    lesson_counts: Counter[int] = Counter()
    for slot in area.find_concept_connections(concept_id):
        connection = area.connections[slot]
        lesson = connection.first_lesson
        lesson_counts[lesson] = max(lesson_counts[lesson], connection.rho)
        for key in connection.concepts.items():
            rho[key] += connection.rho
            typicality[key] += connection.rho + connection.support
    nodes = []
    for index, slot in sorted(rho, key=lambda key: (key[0], -typicality[key], key[1])):
        channel = memory.channels[index]
        concept = channel.concepts[slot]
        nodes.append(
            ConceptNode(channel.name, slot, rho[index, slot], concept.domain, concept.exemplar)
        )
    concept_names = tuple(names.get_concept_names(memory, concept_id))
    return AssociationNode(concept_id, lesson_counts.total(), tuple(nodes), concept_names)


def list_lessons(memory: Memory, counts: Mapping[int, int]) -> list[StoredLesson]:
    """Return the lessons of some connections, oldest first. ``counts`` maps a slot to a count.

    The paper's rule stores a lesson as several connections, which have one ``first_lesson``.
    """
    area = memory.associations
    slots_by_lesson: dict[int, list[int]] = {}
    for slot in sorted(counts):
        slots_by_lesson.setdefault(area.connections[slot].first_lesson, []).append(slot)
    return [
        _create_stored_lesson(memory, lesson, {slot: counts[slot] for slot in slots})
        for lesson, slots in sorted(slots_by_lesson.items())
    ]


def describe_removal(memory: Memory, counts: Mapping[int, int], lesson: int = 0) -> Removal:
    """Describe the subtraction of ``counts``, by connection slot, from the connections' rho.

    If ``lesson`` is not 0, they are all listed as that lesson.
    """
    area = memory.associations
    deleted = {slot for slot, count in counts.items() if count >= area.connections[slot].rho}
    concept_ids, lost_names = [], []
    for concept_id in sorted(set(map(area.get_concept_id, deleted))):
        if deleted.issuperset(area.find_concept_connections(concept_id)):
            concept_ids.append(concept_id)
        kept = set(map(normalize_text, names.get_concept_names(memory, concept_id, deleted)))
        lost_names += [
            name
            for name in names.get_concept_names(memory, concept_id)
            if normalize_text(name) not in kept
        ]
    lessons = (
        [_create_stored_lesson(memory, lesson, counts)] if lesson else list_lessons(memory, counts)
    )
    return Removal(tuple(lessons), tuple(concept_ids), tuple(lost_names))


def _create_stored_lesson(memory: Memory, lesson: int, counts: Mapping[int, int]) -> StoredLesson:
    area = memory.associations
    keys = sorted({key for slot in counts for key in area.connections[slot].concepts.items()})
    exemplars = {
        memory.channels[index].name: memory.channels[index].concepts[slot].exemplar
        for index, slot in keys
    }
    return StoredLesson(lesson, area.get_concept_id(min(counts)), max(counts.values()), exemplars)


def create_feature_maps(channel: Channel) -> list[FeatureMap]:
    """Project each feature area on its first two principal components, with its links."""
    concepts = [channel.concepts[slot] for slot in sorted(channel.concepts, reverse=True)]
    exemplars = {neuron: concept.exemplar for concept in concepts for neuron in concept.domain}
    maps = []
    for name, area in channel.areas.items():
        rows_by_slot = {slot: row for row, slot in enumerate(sorted(area.neurons))}
        neurons = [area.neurons[slot] for slot in rows_by_slot]
        if not neurons:
            continue
        links = [(row, rows_by_slot[n]) for row, neuron in enumerate(neurons) for n in neuron.links]
        maps.append(
            FeatureMap(
                channel.name,
                name,
                _project_principal_components([neuron.weights for neuron in neurons]),
                np.array([neuron.activation_count for neuron in neurons]),
                tuple(sorted(link for link in links if link[0] < link[1])),
                tuple(exemplars.get((name, slot)) for slot in rows_by_slot),
            )
        )
    return maps


def _project_principal_components(weights: list[Feature]) -> Feature:
    """Return 2-D PCA coordinates. A sequence is first subsampled to 8 frames."""
    if weights[0].ndim == 2:
        weights = [w[np.linspace(0, len(w) - 1, 8).astype(int)].ravel() for w in weights]
    rows = np.array(weights, np.float64)
    rows[np.abs(rows) > MAX_READING] = 0
    rows -= rows.mean(axis=0)
    axes = np.linalg.svd(rows[:: 1 + len(rows) // 500], full_matrices=False)[2][:2]
    return np.pad(rows @ axes.T, ((0, 0), (0, 2 - len(axes))))
