"""The searches among concept neurons with which the paper's rule recalls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ae_ros.network.graph.channel import Channel, Stimulus
from ae_ros.network.graph.feature_area import LINK_RADIUS_FACTOR
from ae_ros.network.metrics.kernels import Array, compute_dtw_distance

_Neighborhood = dict[tuple[str, int], float]
"""A distance for a feature neuron and for each of its lateral neighbors, by (area, slot)."""


def find_nearest_concept(stimulus: Stimulus) -> int | None:
    """Find the concept neuron that a cue activates, or None if it is unknown."""
    channel = stimulus.channel
    if any(feature.area not in channel.areas for feature in stimulus.features):
        return None
    if channel.sense.ordered and channel.sense.metric == "dtw" and len(channel.areas) == 1:
        return _match_whole_word(stimulus)
    return _match_features(stimulus)


def find_lateral_concepts(channel: Channel, concept: int) -> list[tuple[float, int]]:
    """Return (distance, slot) for ``concept`` and the concepts laterally linked to it.

    The distance is that of the farthest feature in units of theta, so channels are comparable.
    """
    neighborhoods = []
    for name, slot in channel.concepts[concept].domain:
        weights = channel.areas[name].neurons[slot].weights
        # A theta of 0 links only equal weights, whose distance is 0 in any unit.
        ratios = channel.areas[name].compute_distances(weights) / (
            channel.sense.theta(weights) or 1
        )
        neighborhoods.append(_create_neighborhood(channel, name, slot, ratios))
    return [(max(d), slot) for slot, d in _iter_matching_concepts(channel, neighborhoods)]


def _match_features(stimulus: Stimulus) -> int | None:
    """Find the concept of the nearest feature neurons, or else of their lateral neighbors."""
    channel, features, fired, neighborhoods = stimulus.channel, stimulus.features, [], []
    for name, feature in (
        features if channel.sense.ordered else sorted(features, key=lambda pair: pair.area)
    ):
        distances = channel.areas[name].compute_distances(feature)
        if (winner := channel.areas[name].find_winner(distances)) is None:
            return None
        if channel.sense.exact and distances[winner] > channel.sense.limit:
            return None  # The nearest of unrelated texts is arbitrary.
        fired.append((name, winner))
        neighborhoods.append(_create_neighborhood(channel, name, winner, distances))
    if (exact := channel.find_concept(tuple(fired))) is not None:
        return exact
    candidates = [(sum(d), slot) for slot, d in _iter_matching_concepts(channel, neighborhoods)]
    return min(candidates)[1] if candidates else None


def _match_whole_word(stimulus: Stimulus) -> int | None:
    """Find the word whose concatenated syllables have the least DTW distance per frame.

    Two takes of a word are often segmented differently, so syllables need not correspond. The cue
    is unknown if no word lies within delta * theta (eq. 9) and none matches its syllables either.
    """
    channel, candidates, is_in_range = stimulus.channel, [], False
    neurons = channel.single_area.neurons
    cue = _concatenate_frames([feature.values for feature in stimulus.features])
    for slot, concept in channel.concepts.items():
        word = _concatenate_frames([neurons[neuron].weights for _, neuron in concept.domain])
        distance = compute_dtw_distance(cue, word)
        is_in_range |= distance <= LINK_RADIUS_FACTOR * channel.sense.theta(word)
        candidates.append((distance / (len(cue) + len(word)), slot))
    return min(candidates)[1] if is_in_range or _match_features(stimulus) is not None else None


def _concatenate_frames(sequences: Sequence[Array]) -> Array:
    return np.ascontiguousarray(np.concatenate(sequences, dtype=np.float64))


def _create_neighborhood(channel: Channel, name: str, slot: int, distances: Array) -> _Neighborhood:
    links = channel.areas[name].neurons[slot].links
    return {(name, neuron): float(distances[neuron]) for neuron in (slot, *links)}


def _iter_matching_concepts(
    channel: Channel, neighborhoods: Sequence[_Neighborhood]
) -> Iterator[tuple[int, list[float]]]:
    """Yield each concept whose i-th feature neuron is in neighborhood i, with their distances."""
    for slot, concept in channel.concepts.items():
        if len(concept.domain) == len(neighborhoods):
            pairs = list(zip(neighborhoods, concept.domain, strict=True))
            if all(neuron in neighbors for neighbors, neuron in pairs):
                yield slot, [neighbors[neuron] for neighbors, neuron in pairs]
