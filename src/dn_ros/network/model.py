"""The extractor, the hidden area and the read-out, joined: prediction and learning.

Learning depends only on the stored state and the event, so that undo can replay it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dn_ros.features.records import Features, Floats
from dn_ros.network.error_curve import ErrorCurve
from dn_ros.network.hidden.area import Firing
from dn_ros.network.novelty import NoveltyDetector
from dn_ros.network.presets import get_architecture
from dn_ros.network.readout.base import FrameCredit, MotorOutput
from dn_ros.network.scoring import ErrorStats
from dn_ros.network.settings import NetworkSettings
from dn_ros.network.signals import Motor, Supervision
from dn_ros.network.state_store import Checkpoint, StateStore
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import DnMetadataKey, DnOutputKey, DnRecordName

DEFAULT_PERIOD_S = 0.05
"""The period of a frame that has no predecessor."""


class FrameRecord(NamedTuple):
    """The context (x, z) of one frame (eq. 2): its features and the motor state around it."""

    stamp: float
    features: Features
    previous_motor_state: Floats
    motor_state: Floats
    period_s: float = DEFAULT_PERIOD_S
    """The interval since the previous frame."""


@dataclass(frozen=True)
class TrainingFrame:
    """A frame to learn: supervised by `labels`, or by practice if they are None."""

    frame: FrameRecord
    labels: Supervision | None
    errors: dict[str, float]
    """The errors of the prediction that was made before learning."""


@dataclass(frozen=True)
class FeedbackEvent:
    """A reward or punishment per motor, and the credit of each recent frame."""

    weighted_frames: Sequence[tuple[FrameRecord, float]]
    rewards: Mapping[Motor, float]


class Model:
    """All learned state, and the parts that the settings select."""

    def __init__(
        self, settings: NetworkSettings, stereo: bool, records: Mapping[str, Record] | None = None
    ) -> None:
        """Create an untrained model, or load `records`. Raises ValueError or LookupError."""
        self.store = StateStore(records)
        self.store.metadata = {
            DnMetadataKey.FRAME_COUNT.value: 0,
            DnMetadataKey.LIFETIME_ERRORS.value: ErrorStats().to_record(),
            DnMetadataKey.ERRORS_BEFORE_LEARNING.value: ErrorStats().to_record(),
        }
        parts = get_architecture(settings).create_parts(settings, stereo, self.store)
        self.extractor, self.hidden, self.readout = parts.extractor, parts.hidden, parts.readout
        self.template: Features = parts.template
        self._capacity_policy, self._practice_rule = parts.capacity_policy, parts.practice_rule
        self.novelty_detector = NoveltyDetector(self.store)
        self._cached_firing: tuple[Features, Firing] | None = None
        self._input_spread = self.extractor.compute_input_spread()
        if records is not None:
            self._load_records(records)

    @property
    def frame_count(self) -> int:
        """The number of frames learned."""
        return self.store.metadata[DnMetadataKey.FRAME_COUNT]

    @property
    def lifetime_errors(self) -> ErrorStats:
        """A live view of the errors of eq. 4."""
        return ErrorStats.from_record(self.store.metadata[DnMetadataKey.LIFETIME_ERRORS])

    @property
    def errors_before_learning(self) -> ErrorStats:
        """A live view of the prequential errors."""
        return ErrorStats.from_record(self.store.metadata[DnMetadataKey.ERRORS_BEFORE_LEARNING])

    @property
    def error_curve(self) -> ErrorCurve:
        """A read-only view of the prequential errors over teaching time."""
        return ErrorCurve(self.store.metadata.get(DnMetadataKey.ERROR_CURVE, []))

    def create_motor_state(self) -> Floats:
        """Return the motor state z in which no neuron fires."""
        return np.zeros(self.readout.size, np.float32)

    def compute_firing(self, features: Features, previous_motor_state: Floats) -> Firing:
        """Return the hidden response y, which is cached because learning needs it too."""
        if self._cached_firing is None or self._cached_firing[0] is not features:
            firing = self.hidden.compute_firing(
                features.hidden_inputs, previous_motor_state, self._input_spread
            )
            self._cached_firing = features, firing
        return self._cached_firing[1]

    def predict(
        self, stamp: float, features: Features, previous_motor_state: Floats
    ) -> tuple[MotorOutput, FrameRecord]:
        """Return the motor output for a frame, and the record from which it can be learned."""
        features = self._practice_rule.adapt_features(
            features, partial(self.compute_firing, features, previous_motor_state)
        )
        output = self.readout.predict(features, self.compute_firing(features, previous_motor_state))
        return output, FrameRecord(stamp, features, previous_motor_state, output.state)

    def learn(self, event: TrainingFrame | FeedbackEvent) -> None:
        """Update the learned state. Apart from `roll_back`, no other method changes it."""
        if isinstance(event, FeedbackEvent):
            self._learn_feedback(event)
        else:
            self._learn_frame(event)

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Restore `checkpoint`, which must be the newest one not yet rolled back."""
        self.store.roll_back(checkpoint)
        self.hidden.encode_weights(np.array(list(checkpoint.rows), np.int64))
        self._invalidate_cache()

    def _invalidate_cache(self) -> None:
        self._cached_firing, self._input_spread = None, self.extractor.compute_input_spread()

    def _learn_frame(self, event: TrainingFrame) -> None:
        frame, labels, errors = event.frame, event.labels, event.errors
        firing = self.compute_firing(frame.features, frame.previous_motor_state)
        if labels is None:
            train_hidden = partial(self._train_hidden, frame, firing, was_mispredicted=False)
            self._practice_rule.learn(frame.features, firing, frame.motor_state, train_hidden)
        else:
            was_mispredicted = bool(errors.get(DnOutputKey.HEADING) or errors.get(DnOutputKey.STOP))
            firing = self._train_hidden(frame, firing, was_mispredicted)
            self.novelty_detector.learn(frame.features.scene_descriptor)
            self.readout.learn_labels(frame.features, firing, labels, frame.period_s)
        self.store.metadata[DnMetadataKey.FRAME_COUNT] += 1
        self.errors_before_learning.add(errors)
        curve_rows = self.store.metadata.setdefault(DnMetadataKey.ERROR_CURVE.value, [])
        ErrorCurve(curve_rows).add_frame(errors, frame.period_s)
        self.lifetime_errors.add(errors if labels is None else dict.fromkeys(errors, 0.0))

    def _train_hidden(self, frame: FrameRecord, firing: Firing, was_mispredicted: bool) -> Firing:
        """Grow and train the hidden area. Return its firing, including any new neurons."""
        release_neuron = partial(self._capacity_policy.release_neuron, self._input_spread)
        firing, new_indices = self.hidden.grow_neurons(firing, was_mispredicted, release_neuron)
        self.hidden.learn(frame.features.hidden_inputs, frame.previous_motor_state, firing)
        if len(new_indices):
            self._capacity_policy.register_neurons(new_indices, self._input_spread)
            self.readout.reset_neurons(new_indices)
        self.extractor.learn(frame.features)
        self._invalidate_cache()
        return firing

    def _learn_feedback(self, event: FeedbackEvent) -> None:
        credits = []
        pain = max(0.0, *(-reward for reward in event.rewards.values()))
        sweet = max(0.0, *event.rewards.values())
        for frame, weight in event.weighted_frames:
            firing = self.compute_firing(frame.features, frame.previous_motor_state)
            if self._capacity_policy.should_grow_on_feedback(firing):
                firing = self._train_hidden(frame, firing, was_mispredicted=True)
            self.hidden.update_reinforcement(
                firing.neurons, firing.responses, pain * weight, sweet * weight
            )
            if sweet and not pain:
                self.novelty_detector.learn(frame.features.scene_descriptor)
            credits.append(FrameCredit(frame.features, firing, frame.motor_state, weight))
        self.readout.learn_rewards(credits, event.rewards)

    def _load_records(self, records: Mapping[str, Record]) -> None:
        self.store.load_records(records)
        for part in (self.hidden, self._capacity_policy, self.novelty_detector):
            part.validate_state()
        used_indices = np.flatnonzero(self.hidden.ages)
        for neuron in used_indices:
            if DnRecordName.NEURON_WEIGHTS.format(neuron) not in records:
                raise ValueError(f"neuron {neuron} has no weights")
        self.hidden.encode_weights(used_indices)
        self._invalidate_cache()
        self._validate_metadata()
        self._validate_outputs()

    def _validate_metadata(self) -> None:
        values: list[float] = [
            self.frame_count,
            *(time for time, _ in self.error_curve.get_points()),
        ]
        for errors in (self.lifetime_errors, self.errors_before_learning):
            values += [*errors.means.values(), *errors.counts.values()]
        for value in values:
            if not 0 <= value < math.inf:
                raise ValueError(f"a frame count or a mean error is {value}")

    def _validate_outputs(self) -> None:
        firing = self.compute_firing(self.template, self.create_motor_state())
        try:
            output = self.readout.predict(self.template, firing)
            confidence = self.novelty_detector.compute_confidence(self.template.scene_descriptor)
        except ArithmeticError as error:
            raise ValueError(f"prediction fails on a black frame: {error}") from error
        values = output.angular, output.linear, confidence
        if not all(map(math.isfinite, values)):
            raise ValueError(f"angular, linear and confidence are {values} on a black frame")
