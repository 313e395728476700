"""Joins the concepts that show one object, in a model that a migration has left ungrouped."""

from __future__ import annotations

import numpy as np

from ae_ros.network.graph.associations import ConceptKey
from ae_ros.network.graph.memory import Memory
from ae_ros.network.graph.names import find_named_connections
from ae_ros.network.metrics.kernels import Array
from ae_ros.network.rules import identity
from ae_ros.network.rules.matching import get_stored_feature, match_feature

_PROBE_COUNT = 3


def join_namesakes(memory: Memory) -> None:
    """Give the concepts that share a typed name the lowest of their ids."""
    area = memory.associations
    owners: dict[ConceptKey, int] = {}
    for concept in sorted(area.slots_by_concept):
        for _, name in find_named_connections(memory, concept)[:1]:
            owner = owners.setdefault(name, concept)
            for slot in sorted(area.slots_by_concept[concept]):
                area.set_concept(slot, owner)


def join_synonyms(memory: Memory) -> None:
    """Merge each concept into one with more lessons that its samples surely match."""
    area = memory.associations
    lesson_counts = {
        concept: sum(area.lesson_counts[slot] for slot in slots)
        for concept, slots in area.slots_by_concept.items()
    }
    is_target = np.zeros(area.neurons.end, bool)
    for concept in sorted(lesson_counts, key=lambda concept: (-lesson_counts[concept], concept)):
        slots = sorted(area.slots_by_concept[concept])
        if (target := _find_synonym(memory, concept, is_target.nonzero()[0])) is not None:
            for slot in slots:
                area.set_concept(slot, area.neurons[target].id)
        elif lesson_counts[concept] >= identity.MIN_SYNONYM_LESSON_COUNT:
            is_target[slots] = True


def _find_synonym(memory: Memory, concept: int, targets: Array) -> int | None:
    """Find the neuron in ``targets`` that the concept's most typical samples surely match."""
    area = memory.associations
    slots = area.find_concept_connections(concept)
    slots.sort(key=lambda slot: -area.connections[slot].rho - area.connections[slot].support)
    channels = [c for c in memory.get_connection_channels(slots) if not c.sense.carries_labels]
    distances = np.zeros((len(channels), len(targets)))
    for row, channel in zip(distances, channels, strict=True):
        probes = [s for s in slots if channel.index in area.connections[s].concepts][:_PROBE_COUNT]
        for slot in probes:
            feature = get_stored_feature(area, channel, slot)
            row += match_feature(area, channel, feature).log_distances[targets] / len(probes)
    evidence = identity.compute_synonym_evidence(channels, distances, is_permanent=True)
    return int(targets[evidence.argmax()]) if (evidence > 0).any() else None
