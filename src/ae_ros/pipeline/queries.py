"""Answering each event, and each new value of a stream, as a query."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ae_ros.network.network import Network
from ae_ros.network.parameters import PARAMETERS
from ae_ros.network.results import MIN_KNOWN_CONFIDENCE, Recall
from ae_ros.pipeline.command_recognition import find_command
from ae_ros.pipeline.feature_workers import FeatureScheduler
from ae_ros.pipeline.lesson_assembly import LessonAssembler
from ae_ros.pipeline.results import Outcome, Reason, RecallResult, RejectedSample, Result
from ae_ros.pipeline.sensors import SensorRegistry
from ae_ros.segmentation.channel import ChannelEvent
from ae_ros.segmentation.sample_channel import SampleChannel
from ae_ros.segmentation.stable_segment import Recognition, StableSegment
from ae_ros.segmentation.texture import TextureSegment
from ae_ros.senses.samples import Numbers, Picture, Sample, Series, Text
from ae_ros.senses.segmentation import contains_object
from ontogeny_common.errors import InvalidInputError
from ontogeny_common.text import normalize_text

_REQUERY_PERIOD_S = 0.5
"""A numeric stream may drift to another concept without a step, so it is queried this often."""
_TEXTURE_REQUERY_PERIOD_S = 0.195
_MOTION_QUERY_PERIOD_S = 5.0
"""A camera that drives starts one or two segments a second, which would keep an encoder busy."""
_MAX_WAITING_EVENTS = 64
"""Per channel, the events that may wait for their features. Further ones are discarded."""


class QueryProcessor:
    """Queries the network, and passes each answered event on to `assembler`.

    A query waits until `scheduler` has its features. The events of one channel keep their order.
    """

    def __init__(
        self,
        network: Network,
        sensors: SensorRegistry,
        scheduler: FeatureScheduler,
        assembler: LessonAssembler,
        on_result: Callable[[Result], object],
        get_revision: Callable[[], int],
    ) -> None:
        self._network, self._sensors = network, sensors
        self._scheduler, self._assembler = scheduler, assembler
        self._on_result, self._get_revision = on_result, get_revision
        self._waiting_events: list[ChannelEvent] = []
        self._waiting_cues: dict[str, tuple[StableSegment, Sample]] = {}
        self._commands: dict[str, str] = {}

    @property
    def waiting_since(self) -> float:
        """The start time of the oldest event that waits for its features, or infinity."""
        return min((event.start for event in self._waiting_events), default=math.inf)

    def set_commands(self, words: Iterable[str]) -> None:
        """Set the command words."""
        self._commands = {normalize_text(word): word for word in words}

    def process_events(self, events: list[ChannelEvent]) -> None:
        """Answer `events` as soon as their features are extracted."""
        for event in events:
            waiting_count = sum(other.channel == event.channel for other in self._waiting_events)
            if waiting_count < _MAX_WAITING_EVENTS:
                self._waiting_events.append(event)
                self.answer_waiting_events()
            else:
                self._on_result(Outcome.from_reason(Reason.OVERFLOW).attach_event(event))

    def answer_waiting_events(self, *, wait: bool = False) -> None:
        """Answer the waiting events whose features are ready, or with `wait` all of them."""
        blocked_channels: set[str] = set()
        for event in list(self._waiting_events):
            is_ready = self._scheduler.request_features(event.channel, event.sample, wait=wait)
            if not is_ready or event.channel in blocked_channels:
                blocked_channels.add(event.channel)
                continue
            self._waiting_events.remove(event)
            if event.channel in self._sensors:
                self._answer_event(event)
            else:
                outcome = Outcome.from_reason(Reason.REFUSED, "Its channel was removed.")
                self._on_result(outcome.attach_event(event))

    def resume_streams(self, now: float) -> None:
        """Repeat the queries of the streams that waited for their features."""
        for name in self._waiting_cues.keys() - self._sensors.keys():
            del self._waiting_cues[name]
        for channel in self._sensors.list_sample_channels():
            if channel.name in self._waiting_cues:
                self.recognize_stream(channel, now)

    def _answer_event(self, event: ChannelEvent) -> None:
        channel = self._sensors[event.channel].channel
        recall = self._recall_sample(event.channel, event.sample, event)
        # An unrecognized faint sound, such as a breath, is not an event.
        if recall is None or (event.is_faint and not recall.known):
            return
        event.concept = recall.association
        event.command = find_command(self._commands, self._network, event.sample, recall)
        was_teachable = event.is_teachable
        if was_teachable:
            channel.record_onset(event.time, _is_deliberate(event, recall, channel.concept))
            channel.concept = event.concept
        self._assembler.add_event(event)
        is_stuck = was_teachable and isinstance(channel, SampleChannel) and channel.is_stuck
        is_event = not is_stuck or event.is_teachable or bool(event.command)
        text = event.sample.text if isinstance(event.sample, Text) else ""
        self._on_result(
            RecallResult(
                channel.name,
                "series" if isinstance(event.sample, Series) else channel.kind,
                event.stamp,
                recall,
                is_event=is_event,
                should_publish=is_event,
                command=event.command,
                text=text,
            )
        )

    def recognize_stream(self, channel: SampleChannel, now: float) -> None:
        """Query the network with the current segment, if either has changed."""
        segment = channel.stream.current_segment
        if not (segment and channel.is_streaming):
            return
        previous = segment.recognition
        is_new = previous.time == -math.inf
        is_texture = isinstance(segment, TextureSegment)
        period_s = _TEXTURE_REQUERY_PERIOD_S if is_texture else _REQUERY_PERIOD_S
        may_have_drifted = channel.kind == "numbers" and now - previous.time > period_s
        is_outdated = previous.revision != self._get_revision()
        is_blank = segment.is_blank
        if not (is_new or ((may_have_drifted or is_outdated) and not is_blank)):
            return
        recall = Recall()
        if not is_blank:
            if (cue := self._get_ready_cue(channel, segment, now)) is None:
                return
            recall = self._recall_sample(channel.name, cue) or recall
        current = Recognition(
            recall.association, frozenset(recall.recalled), now, self._get_revision()
        )
        channel.stream.record_recognition(current)
        is_step = is_new and segment.change_time == segment.start and not segment.is_background
        if is_step:
            channel.record_onset(segment.start, is_deliberate=True)
        has_changed = current.concept != previous.concept
        if is_new or has_changed or current.recalled_channels != previous.recalled_channels:
            has_new_value = is_new or (has_changed and not is_outdated)
            # A pause within or after a burst is a step too, but no answer to that burst.
            is_cue = is_step and (is_texture or not channel.has_series)
            is_reportable = is_cue or (has_new_value and recall.confidence > MIN_KNOWN_CONFIDENCE)
            should_publish = is_reportable and not (is_new and segment.is_answered)
            self._on_result(
                RecallResult(
                    channel.name,
                    "series" if is_texture else channel.kind,
                    channel.stamp,
                    recall,
                    is_event=False,
                    should_publish=should_publish,
                )
            )

    def _get_ready_cue(
        self, channel: SampleChannel, segment: StableSegment, now: float
    ) -> Sample | None:
        """Return the cue of `segment` once its features are extracted.

        A stream has one extraction at a time, so a slow encoder skips views and builds no backlog.
        """
        name = channel.name
        if name in self._waiting_cues:
            waiting_segment, cue = self._waiting_cues[name]
            if not self._scheduler.request_features(name, cue):
                return None
            del self._waiting_cues[name]
            if waiting_segment is segment:
                return cue
        if channel.stream.is_in_motion and now - channel.last_cue_time < _MOTION_QUERY_PERIOD_S:
            return None
        cue, channel.last_cue_time = segment.get_cue(now), now
        if self._scheduler.request_features(name, cue):
            return cue
        self._waiting_cues[name] = segment, cue
        return None

    def _recall_sample(
        self, name: str, sample: Sample, event: ChannelEvent | None = None
    ) -> Recall | None:
        try:
            recall = self._network.recall({name: sample})
            if isinstance(sample, Series) and not recall.known:
                # The channel may have been taught by its level alone, as from a sheet of numbers.
                return self._network.recall({name: Numbers(np.median(sample.values, axis=0))})
            return recall
        except InvalidInputError as error:
            self._on_result(RejectedSample(name, str(error)))
            if event:
                self._on_result(Outcome.from_reason(Reason.REFUSED, error).attach_event(event))
            return None


def _is_deliberate(event: ChannelEvent, recall: Recall, previous_concept: int | None) -> bool:
    """Return whether `event` is likely a teacher's action, not an unattended sensor's output."""
    is_confident = recall.confidence > MIN_KNOWN_CONFIDENCE
    if isinstance(event.sample, Numbers):
        # Only a calibrated channel exceeds this confidence, so noise does not.
        is_sure = recall.confidence > PARAMETERS.informative_probability
        return is_sure and event.concept != previous_concept
    return is_confident or not isinstance(event.sample, Picture) or contains_object(event.sample)
