"""The public interface of the Artificial Evolution network (Xing et al., 2020)."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ae_ros.network import records
from ae_ros.network.binding import LessonBinder
from ae_ros.network.concept_editor import ConceptEditor
from ae_ros.network.graph import capacity, names, views
from ae_ros.network.graph.compaction import compact_memory
from ae_ros.network.graph.memory import Memory, Trace
from ae_ros.network.questions import QuestionQueue
from ae_ros.network.results import (
    AssociationNode,
    ChannelInfo,
    Evidence,
    FeatureMap,
    LessonOutcome,
    Recall,
    Removal,
    Renaming,
    StoredLesson,
)
from ae_ros.network.rules.base import Rule
from ae_ros.network.rules.evidence import EvidenceRule
from ae_ros.network.rules.paper import PaperRule
from ae_ros.network.settings import AESettings, Answer
from ae_ros.senses.base import Feature
from ae_ros.senses.registry import SenseRegistry
from ae_ros.senses.samples import Numbers, Picture, Sample, Sound, Text
from ontogeny_common.errors import OntogenyError
from ontogeny_common.settings import (
    flatten_settings,
    get_declarations,
    override_settings,
    resolve_settings,
)
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import AeRecordName

_RULES: dict[str, type[Rule]] = {"evidence": EvidenceRule, "paper": PaperRule}


class Network:
    """Binds samples of any channels into concepts, and recalls every channel from any other.

    It is deterministic, reads no clock, and is not thread-safe.

    >>> network = Network()
    >>> for name, taste in [("lemon", [0.1, 0.9]), ("honey", [0.9, 0.0])]:
    ...     _ = network.learn({"name": Text(name), "taste": Numbers(np.array(taste))})
    >>> network.recall({"name": Text("Lemon")}).recalled["taste"].exemplar.value
    [0.1, 0.9]
    >>> network.recall({"name": Text("salt")}).known
    False
    """

    def __init__(self, settings: AESettings | None = None) -> None:
        self.settings = settings or AESettings()
        self.questions = QuestionQueue()
        self._senses = SenseRegistry(self.settings, _RULES[self.settings.rule].feature_constraints)
        self._set_memory(Memory(self.settings))
        self._are_settings_saved = False

    @property
    def lesson_count(self) -> int:
        """The number of lessons ever bound, which is the id of the latest."""
        return self._memory.lesson_count

    def learn(self, lesson: Mapping[str, Sample], *, ask: bool = False) -> LessonOutcome:
        """Bind the samples of two or more channels in ``lesson``.

        With ``ask``, a lesson that conflicts with the model binds nothing and returns a question.
        Without it, the lesson is always bound. A lesson that raises an error changes nothing.
        """
        stimuli = self._binder.create_lesson_stimuli(lesson)
        if ask and (conflict := self._rule.find_conflict(stimuli)):
            evidence = tuple(
                Evidence(s.channel.name, s.sample, self.recall({s.channel.name: s.sample}))
                for s in stimuli
            )
            question = self.questions.create_question(self._rule, conflict, stimuli, evidence)
            return LessonOutcome(question=question)
        return self._binder.finish_lesson(self._binder.bind_stimuli(stimuli), stimuli)

    def answer(self, question: int, yes: bool | Answer) -> LessonOutcome:
        """Answer a pending question with True, False, "different" or "correction".

        ``Question.answers`` states the effect of each. If it raises, the question stays pending.
        """
        if question not in self.questions:
            pending = ", ".join(map(str, self.questions)) or "none"
            raise OntogenyError(f"Question {question} is not pending. Pending: {pending}.")
        asked = self.questions[question]
        answer: Answer = yes if isinstance(yes, str) else "yes" if yes else "no"
        asked.check_answer(answer)
        outcome = self.apply_answer(asked.samples, answer, asked.get_target(answer))
        self.questions.pop(question, None)
        return outcome

    def apply_answer(
        self, lesson: Mapping[str, Sample], answer: Answer, concept: int | None = None
    ) -> LessonOutcome:
        """Apply an answer to ``lesson`` without a question. See ``Question.get_target``."""
        if answer == "no":
            plan = self._rule.plan_rejection(self._binder.create_known_stimuli(lesson))
            with suppress(capacity.ModelFullError):  # It binds nothing, so nothing is lost.
                self._binder.prepare_plan(plan)
                plan.apply(Trace())
            self._editor.block_undo()
            return LessonOutcome()
        stimuli = self._binder.create_lesson_stimuli(lesson)
        if answer == "correction":
            return self._editor.correct_concept(self._require_concept(concept), stimuli)
        trace = self._binder.bind_stimuli(
            stimuli, separate=answer == "different", is_confirmed=answer == "yes"
        )
        area = self._memory.associations
        for slot in trace.connections:
            neuron = area.connections[slot].association
            # The rule may prefer a similar concept to the one that the question named.
            if concept in area.slots_by_concept and area.lesson_counts[neuron] == 1:
                area.set_concept(neuron, concept)
            area.confirm_association(neuron)
        return self._binder.finish_lesson(trace, stimuli)

    def recall(self, cue: Mapping[str, Sample]) -> Recall:
        """Recall the other channels from the samples in ``cue``. Never modifies the model."""
        recall = self._rule.recall(self._binder.create_known_stimuli(cue))
        return recall if recall.known else Recall(confidence=recall.confidence)

    def preview_undo(self, lesson: int | None = None) -> Removal:
        """Return what ``undo(lesson)`` would remove, or raise the error that it would raise."""
        return self._editor.preview_undo(lesson)

    def undo(self, lesson: int | None = None) -> int | None:
        """Revert one of the last 64 lessons, by default the latest, and return its id.

        If the latest lesson is still a question, withdraw that question and return None.
        """
        return self._editor.undo_lesson(lesson)

    def preview_lesson_removal(self, lesson: int) -> Removal:
        """Return what ``remove_lesson(lesson)`` would remove."""
        return self._editor.preview_lesson_removal(lesson)

    def remove_lesson(self, lesson: int) -> None:
        """Delete a lesson of any age with its repeats, and the exemplars that only it has."""
        self._editor.remove_lesson(lesson)

    def preview_forget(self, association: int) -> Removal:
        """Return what ``forget(association)`` would remove."""
        return self._editor.preview_forget(self._require_concept(association))

    def forget(self, association: int) -> list[int]:
        """Delete a concept with all its lessons, names and exemplars. Return the deleted ids."""
        return self._editor.forget_concepts([self._require_concept(association)])

    def forget_cue(self, cue: Mapping[str, Sample]) -> list[int]:
        """Forget every concept that ``cue`` denotes. Return the deleted ids."""
        return self._editor.forget_concepts(self.find_cue_concepts(cue))

    def preview_rename(
        self, concept: int, name: str, *, old_name: str | None = None, merge: bool = False
    ) -> Renaming:
        """Return what ``rename`` would do, or raise the error that it would raise."""
        return self._editor.plan_rename(self._require_concept(concept), name, old_name, merge)[0]

    def rename(
        self, concept: int, name: str, *, old_name: str | None = None, merge: bool = False
    ) -> int:
        """Replace ``old_name``, by default the first name, or name a concept that has none.

        If another concept has ``name``, it raises an error, or with ``merge`` joins that concept.
        Returns the concept's id afterwards.
        """
        return self._editor.rename_concept(self._require_concept(concept), name, old_name, merge)

    def merge(self, concept: int, other: int) -> None:
        """Move the lessons and names of the concept ``other`` to ``concept``."""
        if self._require_concept(concept) == self._require_concept(other):
            raise OntogenyError(f"Concept {concept} cannot be merged with itself.")
        self._editor.merge_concepts(concept, other)

    def find_concepts(self, name: str) -> list[int]:
        """Return the ids of the concepts that have the typed name ``name``."""
        return names.find_named_concepts(self._memory, name)

    def find_cue_concepts(self, cue: Mapping[str, Sample]) -> list[int]:
        """Return the ids of the concepts that ``cue`` denotes."""
        slots = self._rule.find_cue_associations(self._binder.create_known_stimuli(cue))
        return sorted({self._memory.associations.neurons[slot].id for slot in slots})

    def find_lesson_concept(self, lesson: int) -> int | None:
        """Return the id of the concept that holds a lesson, or None if it cannot be removed."""
        return self._editor.find_lesson_concept(lesson)

    def get_names(self, concept: int) -> list[str]:
        """Return a concept's typed names, in the order in which they were first taught."""
        return names.get_concept_names(self._memory, self._require_concept(concept))

    def get_lessons(self, concept: int) -> list[StoredLesson]:
        """Return a concept's lessons with their exemplars, oldest first."""
        area = self._memory.associations
        slots = area.find_concept_connections(self._require_concept(concept))
        return views.list_lessons(self._memory, area.get_rho(slots))

    def channels(self) -> dict[str, ChannelInfo]:
        """Describe every channel that has been taught, the oldest first."""
        current = views.get_current_channels(self._memory)
        return {
            name: views.describe_channel(
                self._memory, channel, self._rule.get_informativeness(channel)
            )
            for name, channel in current.items()
        }

    def graph(self, association: int | None = None) -> list[AssociationNode]:
        """Return the concept with the id ``association``, or all concepts (Fig. 5)."""
        concept_ids = (
            sorted(self._memory.associations.slots_by_concept)
            if association is None
            else [self._require_concept(association)]
        )
        return [views.create_association_node(self._memory, concept) for concept in concept_ids]

    def get_feature_maps(self, channel: str) -> list[FeatureMap]:
        """Return the feature areas of ``channel``, for drawing (Fig. 8)."""
        current = views.get_current_channels(self._memory).get(channel)
        return views.create_feature_maps(current) if current else []

    def extract_features(self, channel: str, sample: Sample) -> dict[str, list[Feature]]:
        """Return the features of ``sample``, by area name."""
        by_area: dict[str, list[Feature]] = {}
        for area, feature in self._senses.extract_features(channel, sample).features:
            by_area.setdefault(area, []).append(feature)
        return by_area

    def has_slow_features(self, channel: str, sample: Sample) -> bool:
        """Return whether ``sample`` needs an encoder. Any thread may then extract its features."""
        return self._senses.has_slow_features(channel, sample)

    def warm_up(self) -> None:
        """Compile the kernels and load the senses, so that no live sample is delayed by that."""
        for sense in self._senses.selected.values():
            sense.fingerprint()
        scratch = Network(replace(self.settings, max_channels=6))
        rng = np.random.default_rng(0)
        # A sample caches its features, so each encoder runs once.
        image = Picture(rng.integers(0, 255, (16, 16, 3), np.uint8))
        sound = Sound(np.sin(0.1 * np.arange(8000, dtype=np.float32)), 16000)
        for index in range(3):
            lesson: dict[str, Sample] = {
                "image": image,
                "sound": sound,
                "numbers": Numbers(rng.random(2)),
                "text": Text(str(index)),
            }
            scratch.learn(lesson)
            scratch.recall(lesson)
            scratch.learn({name: Numbers(rng.random(2)) for name in ("new", "newer")})

    def update_settings(self, overrides: Mapping[str, Any]) -> None:
        """Change ``max_concepts`` or ``max_channels``. A lower limit deletes nothing."""
        settings = override_settings(self.settings, overrides)
        if immutable := [
            name for name in overrides if not get_declarations(AESettings)[name].mutable
        ]:
            raise OntogenyError(
                f"{immutable[0]} is fixed when a model is created. Teach a new model."
            )
        self.settings = self._memory.settings = settings
        self._are_settings_saved = False

    def take_changes(self) -> dict[str, Record | None]:
        """Return the records changed since the last call, with None for a deleted one."""
        if capacity.estimate_spare_bytes(self._memory) > capacity.MAX_SPARE_BYTES:
            self._set_memory(compact_memory(self._memory, self._senses))
        changed = records.take_changes(self._memory)
        if not self._are_settings_saved:
            changed[AeRecordName.SETTINGS.value] = flatten_settings(self.settings)
            self._are_settings_saved = True
        return changed

    @classmethod
    def from_records(cls, saved: Mapping[str, Record]) -> Self:
        """Restore a network with exactly the saved state and settings."""
        network = cls(resolve_settings(AESettings, saved[AeRecordName.SETTINGS]))
        records.restore_memory(network._memory, network._senses, saved)
        for channel in network._memory.channels:
            network._rule.check_restored_channel(channel)
        network._binder.index_channels()
        if AeRecordName.UNGROUPED in saved:
            network._rule.join_fragments()
            network._memory.pending_records[AeRecordName.UNGROUPED.value] = None
        network._are_settings_saved = True
        return network

    def get_summary(self) -> dict[str, Any]:
        """Return the settings and counts, as JSON values."""
        area, current = self._memory.associations, views.get_current_channels(self._memory)
        channels = {
            name: {
                "sense": info.sense,
                "version": self._senses[info.sense].version,
                "weights": current[name].fingerprint,
                "lessons": info.lessons,
                "features": info.features,
                "concepts": info.concepts,
                "informative": round(info.informative, 2),
            }
            for name, info in self.channels().items()
        }
        return {
            "settings": flatten_settings(self.settings),
            "lessons": self._memory.lesson_count,
            "concepts": len(area.slots_by_concept),
            "associations": len(area.neurons),
            "connections": len(area.connections),
            "channels": channels,
        }

    def _set_memory(self, memory: Memory) -> None:
        self._memory = memory
        self._rule = _RULES[self.settings.rule](memory)
        self._binder = LessonBinder(self._rule, self._senses)
        self._editor = ConceptEditor(self._rule, self._binder, self.questions)

    def _require_concept(self, concept: int | None) -> int:
        if concept is None or concept not in self._memory.associations.slots_by_concept:
            raise OntogenyError(f"There is no concept {concept}. List the concepts to find its id.")
        return concept
