"""Recall under the evidence rule: from a cue to a concept, and down to its exemplars.

The confidence is P(the cue is a taught object) * P(this concept | a taught object). The first is a
logistic function of the best neuron's evidence, and the second a softmax over the distances.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ae_ros.network.graph.associations import ASSOCIATION, RHO, AssociationArea
from ae_ros.network.graph.channel import Channel
from ae_ros.network.graph.memory import Memory
from ae_ros.network.metrics.kernels import Array
from ae_ros.network.parameters import PARAMETERS
from ae_ros.network.results import MIN_KNOWN_CONFIDENCE, Recall, Recalled
from ae_ros.network.rules.matching import ChannelMatch, get_stored_feature, match_feature

_MAX_ALTERNATIVES = 3
_MIN_ALTERNATIVE_SHARE = 0.02
_TYPICALITY_WEIGHT = 0.15  # in same-object deviations, per e-fold of a view's support


class RecallCandidate(NamedTuple):
    """A concept that may be the cue's object. ``is_denoted``: the cue is one of its names."""

    concept: int
    confidence: float
    is_denoted: bool


class Ranking(NamedTuple):
    """The candidates, best first, and each association neuron's log probability."""

    candidates: list[RecallCandidate]
    logits: Array


def rank_concepts(area: AssociationArea, cue: Sequence[ChannelMatch]) -> Ranking | None:
    """Rank the concepts for ``cue``, or return None if it is probably no taught object."""
    if not cue or not area.neurons:
        return None
    lesson_counts = np.bincount(area.table[:, ASSOCIATION], area.table[:, RHO], area.neurons.end)
    logits = np.sum([_compute_logits(match, lesson_counts) for match in cue], axis=0)
    is_absent = np.all([np.isnan(match.log_distances) for match in cue], axis=0)
    if is_absent.all():
        return None
    logits[is_absent] = -np.inf
    best = int(logits.argmax())
    taught_probability, even_odds_probability = _compute_taught_probabilities(cue, best)
    if taught_probability < MIN_KNOWN_CONFIDENCE:
        return None

    shares = np.exp(logits - logits[best])
    shares /= shares[shares > 0].sum()
    is_word = all(match.channel.sense.carries_labels for match in cue)
    is_denoted = _find_denoted_neurons(area, cue, best) if is_word else np.zeros(len(shares), bool)
    shares[is_denoted] = shares[is_denoted].sum()
    likely = (is_denoted | (shares >= min(_MIN_ALTERNATIVE_SHARE, shares[best]))).nonzero()[0]
    candidates: dict[int, RecallCandidate] = {}
    for slot in likely[np.argsort(-logits[likely], kind="stable")].tolist():
        concept = area.neurons[slot].id
        if concept not in candidates:
            slots = list(area.slots_by_concept[concept])
            share = shares[slot] if is_denoted[slot] else min(shares[slots].sum(), 1)
            bound = _bound_confidence(cue, slot, is_word, even_odds_probability * float(share))
            confidence = min(taught_probability * float(share), bound)
            candidates[concept] = RecallCandidate(concept, confidence, bool(is_denoted[slot]))
    ranked = sorted(candidates.values(), key=lambda candidate: -candidate.confidence)
    return Ranking(ranked, logits)


def recall_exemplars(
    memory: Memory, cue: Sequence[ChannelMatch], targets: Sequence[Channel]
) -> Recall:
    """Return the best concept's exemplar in each target, with its other names and its rivals."""
    area = memory.associations
    if (ranking := rank_concepts(area, cue)) is None:
        return Recall()
    best = ranking.candidates[0]
    sources = [
        (candidate, _select_views(area, slot, cue[0]))
        for candidate in ranking.candidates[: 1 + _MAX_ALTERNATIVES]
        for slot in _sort_neurons(area, candidate.concept, ranking.logits)
    ]
    recalled: dict[str, Recalled] = {}
    for target in targets:
        if target.name in recalled or (target.is_calibrated and not target.informativeness):
            continue
        taught = [source for source in sources if target.index in source[1]]
        if not (taught and taught[0][0] is best):
            continue
        confidences: dict[int, float] = {}
        for candidate, views in taught:
            confidences.setdefault(views[target.index], candidate.confidence)
        first, *others = (
            Recalled(confidence, target.concepts[view].exemplar)
            for view, confidence in confidences.items()
        )
        recalled[target.name] = Recalled(
            first.confidence, first.exemplar, tuple(others[:_MAX_ALTERNATIVES])
        )
    return Recall(best.concept, best.confidence, recalled)


def _compute_logits(match: ChannelMatch, lesson_counts: Array) -> Array:
    """Return each neuron's unnormalized log probability. One without the channel is "other"."""
    calibration = match.channel.calibration
    distances = match.log_distances
    if match.channel.sense.exact:
        distances = np.where(match.evidence > 0, calibration.same, distances)
    distances = np.where(np.isnan(distances), max(calibration.same, calibration.other), distances)
    # Nearer than any other object comes, a smaller distance is little further support.
    knee = calibration.other - PARAMETERS.knee_z_score * calibration.other_spread
    knee = min(knee, calibration.same)
    distances = np.maximum(distances, knee + PARAMETERS.knee_slope * (distances - knee))
    # A share of the gap between objects outweighs a mislabeled lesson, but no clear mismatch.
    gap = max(calibration.other - calibration.same, 0) if match.channel.informativeness else 0
    handicaps = PARAMETERS.single_lesson_handicap * gap / np.sqrt(np.maximum(lesson_counts, 1))
    return -(distances + handicaps) / calibration.temperature


def _compute_taught_probabilities(cue: Sequence[ChannelMatch], best: int) -> tuple[float, float]:
    """Return the probability that ``cue`` is taught, and the same at even prior odds."""
    evidence = sum(_compute_tolerant_evidence(match, best) for match in cue)
    if all(match.channel.sense.exact for match in cue):
        return float(evidence > 0), float(evidence > 0)
    factor, log_odds = 1.0, 0.0
    if cue[0].channel.informativeness:
        log_odds = max(map(_compute_log_prior_odds, cue))
    else:
        factor = PARAMETERS.informative_probability / (1 + min(map(_compute_chance_odds, cue)))
    return factor * _compute_logistic(evidence + log_odds), factor * _compute_logistic(evidence)


def _bound_confidence(
    cue: Sequence[ChannelMatch], association: int, is_word: bool, even_odds_confidence: float
) -> float:
    """Return the highest confidence that the lessons can justify.

    A sure word acts on the robot, so a large vocabulary alone makes none sure. For other cues, few
    objects cannot show how near an untaught look-alike comes. Unless the cue is nearer than the
    object's own samples usually are, the rule of succession applies.
    """
    if is_word:
        return max(even_odds_confidence, PARAMETERS.max_prior_word_confidence)
    error_rate = 1.0
    for match in cue:
        calibration = match.channel.calibration
        z_score = (match.log_distances[association] - calibration.same) / calibration.same_spread
        if not np.isnan(z_score):
            error_rate *= _compute_logistic(2 * (z_score + 1)) / (_count_objects(match) + 2)
    return 1 - error_rate


def _count_objects(match: ChannelMatch) -> int:
    return max(int(np.count_nonzero(~np.isnan(match.log_distances))), 1)


def _compute_log_prior_odds(match: ChannelMatch) -> float:
    """Return the log odds that a cue is taught, which grow with the number of taught objects.

    They extend the limit no further than the distances within one object reach.
    """
    calibration = match.channel.calibration
    reach = calibration.same + PARAMETERS.max_prior_z_score * calibration.same_spread
    bound = max(-float(calibration.compute_evidence(np.array(reach))), 0)
    log_odds = 2 * math.log(_count_objects(match) / match.channel.sense.untaught_count)
    return min(max(log_odds, PARAMETERS.min_log_prior_odds), bound)


def _compute_logistic(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _compute_tolerant_evidence(match: ChannelMatch, association: int) -> float:
    """Return the evidence for a neuron, allowing for changes since it was taught.

    A sensor may have drifted. A new room or speaker moves a cue away from every object, which
    shows in the distance to the runner-up.
    """
    channel, distance = match.channel, match.log_distances[association]
    if np.isnan(distance) or channel.sense.exact or not channel.informativeness:
        return match.evidence.item(association)
    calibration = channel.calibration
    rivals = match.log_distances[match.log_distances > distance]
    # One that is as near as the object itself is another of its names, or a fragment.
    if len(rivals := rivals[~calibration.is_typical(rivals)]):
        runner_up = math.exp(rivals.min())
        drift = min(
            channel.single_area.metric.get_drift_distance(), PARAMETERS.max_drift_ratio * runner_up
        )
        calibration = calibration.extend_limit(drift, runner_up)
        weight = PARAMETERS.runner_up_weight / (1 + PARAMETERS.runner_up_prior_count / len(rivals))
        shift = weight * (rivals.min() - channel.calibration.other)
        bound = PARAMETERS.max_shift_z_score * channel.calibration.same_spread
        distance -= min(max(shift, -bound), bound)
    return float(calibration.compute_evidence(distance))


def _compute_chance_odds(match: ChannelMatch) -> float:
    """Return the odds that a channel without calibration comes this near to a view by chance.

    Each view is an opportunity, and a channel that stays uncalibrated is ever more likely noise.
    """
    channel = match.channel
    distances = np.delete(match.distances, channel.single_area.neurons.free)
    nearest = min(distances.min() / math.sqrt(2), 1)
    dimension_count = channel.single_area.metric.get_dimension_count()
    return len(channel.concepts) ** 1.5 * float(nearest) ** dimension_count


def _find_denoted_neurons(area: AssociationArea, cue: Sequence[ChannelMatch], best: int) -> Array:
    """Return the neurons that have the same name as ``best``, for a ``cue`` of names.

    Objects that share a name do not compete for it: each of them is a right answer.
    """
    is_denoted = np.ones(area.neurons.end, bool)
    for match in cue:
        channel = match.channel
        is_denoted &= match.evidence > 0
        if not channel.sense.exact and is_denoted[best] and is_denoted.sum() > 1:
            slots = [s for s, c in area.get_connections(best) if channel.index in c.concepts]
            slot = max(slots, key=lambda slot: area.connections[slot].support)
            own = match_feature(area, channel, get_stored_feature(area, channel, slot))
            is_denoted &= own.evidence > PARAMETERS.sure_evidence
            is_denoted[best] = True
    return is_denoted & is_denoted[best]


def _sort_neurons(area: AssociationArea, concept: int, logits: Array) -> list[int]:
    """Sort a concept's neurons by probability, with a preference for the first name."""

    def get_first_lesson(slot: int) -> int:
        return min(
            area.connections[member].first_lesson for member in area.neurons[slot].connections
        )

    slots = sorted(area.slots_by_concept[concept])
    first = min(slots, key=get_first_lesson) if len(slots) > 1 else None
    return sorted(slots, key=lambda s: -logits[s] - PARAMETERS.first_name_evidence * (s == first))


def _select_views(area: AssociationArea, association: int, cue: ChannelMatch) -> dict[int, int]:
    """Select, per channel, the view of the connection most typical and nearest to ``cue``."""
    channel, calibration = cue.channel, cue.channel.calibration
    scored, weight = [], _TYPICALITY_WEIGHT * calibration.same_spread
    for slot in area.neurons[association].connections:
        connection = area.connections[slot]
        source = connection.concepts.get(channel.index)
        distance = (
            calibration.other
            if source is None
            else math.log(math.hypot(cue.distances.item(source), channel.distance_floor))
        )
        scored.append((weight * math.log(connection.rho + connection.support) - distance, -slot))
    views: dict[int, int] = {}
    for _, slot in sorted(scored):
        views.update(area.connections[-slot].concepts)
    return views
