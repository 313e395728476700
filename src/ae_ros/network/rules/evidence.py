"""The default rule: a lesson joins the concept of its typed name, or else of its look-alikes.

A concept has an association neuron for each of its names. A connection stores one lesson, and its
rho counts the repeats.
"""

from __future__ import annotations

from collections.abc import Sequence

from ae_ros.network.graph.channel import Channel, Stimulus
from ae_ros.network.graph.memory import Trace
from ae_ros.network.graph.names import select_name_channel
from ae_ros.network.results import MIN_KNOWN_CONFIDENCE, Conflict, Recall
from ae_ros.network.rules import fragments, readout
from ae_ros.network.rules.assignment import Assignment, assign_lesson, find_conflict
from ae_ros.network.rules.base import Plan, Rule
from ae_ros.network.rules.matching import ChannelMatch, match_stimuli, select_informative_matches
from ae_ros.network.rules.merging import find_nearest_view, merge_duplicate_views
from ae_ros.network.rules.reclustering import recluster_connections
from ae_ros.senses.base import FeatureConstraints
from ae_ros.senses.plugin import MAX_DISTANCE


class EvidenceRule(Rule):
    """Calibrated distances, log-likelihood ratios summed over channels, and reclustering."""

    feature_constraints = FeatureConstraints(requires_fixed_size=True, max_magnitude=MAX_DISTANCE)

    def find_conflict(self, lesson: Sequence[Stimulus]) -> Conflict | None:
        """Detect a lesson that fits no association, though one channel surely matches one."""
        return find_conflict(self.area, match_stimuli(self.area, lesson))

    def plan_lesson(
        self, lesson: Sequence[Stimulus], *, separate: bool = False, is_confirmed: bool = False
    ) -> Plan:
        """Plan to strengthen the connection that ``lesson`` repeats, or to create one."""
        area, memory = self.area, self.memory
        channels, matches = [s.channel for s in lesson], match_stimuli(area, lesson)
        features = {stimulus.channel: stimulus.features[0] for stimulus in lesson}
        fired = {}
        for match in matches:
            channel = match.channel
            neuron = channel.find_duplicate_neuron(features[channel].values, match.distances)
            if neuron is not None:
                fired[channel.index] = neuron
        is_duplicate = len(fired) == len(lesson) and not separate
        repeated = area.find_connection(fired) if is_duplicate else None
        assignment, nearest = Assignment(), None
        if repeated is None and not separate:
            assignment = assign_lesson(memory, matches, select_name_channel(channels), is_confirmed)
        if assignment.association is not None and len(matches) == len(lesson):
            nearest, is_redundant = find_nearest_view(memory, assignment.association, matches)
            if nearest is not None and is_redundant:
                return Plan([], 0, lambda trace: self._count_lesson(nearest, trace))

        def apply_plan(trace: Trace) -> None:
            concepts = {}
            for stimulus in lesson:
                index, name = stimulus.channel.index, stimulus.features[0].area
                neuron = memory.activate_feature_neuron(stimulus, 0, fired.get(index), trace)
                concepts[index] = memory.activate_concept(stimulus, ((name, neuron),), trace)
                if not stimulus.channel.informativeness:
                    stimulus.channel.calibration = stimulus.channel.create_prior()
            if repeated is not None:
                area.strengthen_connection(repeated)
                trace.connections.append(repeated)
                return
            if nearest is not None:
                area.add_support(nearest)
            target = assignment.association
            if target is None:
                target = area.create_association(assignment.concept)
            trace.connections.append(area.create_connection(target, concepts, memory.lesson_count))
            merge_duplicate_views(memory, trace.connections[0])

        new_concepts = [stimulus for stimulus in lesson if stimulus.channel.index not in fired]
        return Plan(new_concepts, int(repeated is None), apply_plan)

    def recluster_connections(self, channels: Sequence[Channel]) -> None:
        """Recalibrate and recluster if that is due for any of ``channels``."""
        if any(channel.is_reclustering_due for channel in channels):
            recluster_connections(self.memory, channels)

    def join_fragments(self) -> None:
        """Join the concepts of one name, calibrate every channel, and join those of one object."""
        fragments.join_namesakes(self.memory)
        if channels := [channel for channel in self.memory.channels if channel.concepts]:
            recluster_connections(self.memory, channels)
            fragments.join_synonyms(self.memory)

    def get_informativeness(self, channel: Channel) -> float:
        """Return the estimate from the channel's last calibration."""
        return channel.informativeness

    def check_restored_channel(self, channel: Channel) -> None:
        """Require one area, in which each concept has the feature neuron of its own slot."""
        ((name, area),) = channel.areas.items()
        is_paired = all(c.domain == ((name, slot),) for slot, c in channel.concepts.items())
        if not is_paired or len(area.neurons) != len(channel.concepts):
            raise ValueError(
                f"the {len(channel.concepts)} concepts and {len(area.neurons)} feature neurons of "
                f"{channel.name!r} are not paired by slot"
            )

    def recall(self, cue: Sequence[Stimulus]) -> Recall:
        """Return the most probable concept and its exemplars."""
        return readout.recall_exemplars(
            self.memory, self._match_cue(cue), self.get_recall_targets(cue)
        )

    def find_cue_associations(self, cue: Sequence[Stimulus]) -> list[int]:
        """Return the neurons of the recalled concept and, for a name, of all that have it."""
        ranking = readout.rank_concepts(self.area, self._match_cue(cue))
        return [
            slot
            for rank, candidate in enumerate(ranking.candidates if ranking else ())
            if (candidate.is_denoted or not rank) and candidate.confidence >= MIN_KNOWN_CONFIDENCE
            for slot in sorted(self.area.slots_by_concept[candidate.concept])
        ]

    def find_same_object(self, association: int) -> list[int]:
        """Return the neurons of the concept of ``association``."""
        return sorted(self.area.slots_by_concept[self.area.neurons[association].id])

    def _match_cue(self, cue: Sequence[Stimulus]) -> list[ChannelMatch]:
        return select_informative_matches(match_stimuli(self.area, cue))

    def _count_lesson(self, connection: int, trace: Trace) -> None:
        """Add a lesson to a connection that resembles it, without storing its samples."""
        self.area.add_support(connection)
        self.area.strengthen_connection(connection)
        trace.connections.append(connection)
