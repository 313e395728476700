"""A channel of images, numbers or text. Each message is an event, unless they form a stream."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from ae_ros.decoding.numeric_fields import LayoutValidator, read_numbers
from ae_ros.segmentation.change_detection import is_repeat
from ae_ros.segmentation.channel import ChannelEvent, InputChannel, format_origin, get_stamp_ns
from ae_ros.segmentation.stable_segment import MAX_SKEW_S
from ae_ros.segmentation.stream import StreamStateMachine
from ae_ros.segmentation.stream_classifier import MAX_BURST_GAP_S, StreamClassifier
from ae_ros.senses.samples import Numbers, Picture, Sample, Text
from ontogeny_common.images import ImageDecoder

_MIN_DECODE_INTERVAL_S = {"picture": 0.06, "numbers": 0.04}
"""A stream's messages that arrive within this interval of the last are not decoded."""
_MAX_BURST_EVENTS = _MIN_REGULAR_GAPS = 3
_MAX_SENSOR_PERIOD_S = 1.15
_MAX_REPEATS, _MAX_TRUSTED_MESSAGES = 12, 60


class SampleChannel(InputChannel):
    """Classifies its messages as events or as a stream by their timing."""

    def __init__(self, name: str, topic: str, message_type: str) -> None:
        super().__init__(name, topic, message_type)
        self.stream = StreamStateMachine(is_camera=self.kind == "picture")
        self.stamp = 0
        """The stamp of the last decoded message, in nanoseconds."""
        self.periodic_reports: deque[ChannelEvent] = deque(maxlen=16)
        """Its recent periodic events."""
        self.has_series = False
        """Whether it has had a burst or a texture."""
        self.last_cue_time = -math.inf
        """When a cue was last taken from its stream."""
        self._classifier = StreamClassifier(is_camera=self.kind == "picture")
        self._layout_validator = LayoutValidator()
        self._decoder = ImageDecoder()
        self._last_sample: Sample | None = None
        self._has_varied = False
        self._isolated_count = self._repeat_count = 0
        """The number of messages outside a stream, and of consecutive repeats."""
        self._burst_events: list[ChannelEvent] = []
        self._deferred_event: ChannelEvent | None = None
        self._initial_events: list[ChannelEvent] | None = None if self.kind == "text" else []
        """Its first events, which are held until it is known whether they are periodic."""

    @property
    def is_streaming(self) -> bool:
        return self._classifier.is_streaming and self.kind != "text"

    @property
    def is_stuck(self) -> bool:
        """Whether more than `_MAX_REPEATS` consecutive messages were equal."""
        return self._repeat_count > _MAX_REPEATS

    @property
    def busy_since(self) -> float:
        if self.is_streaming:
            return math.inf
        if self._initial_events:
            return self._initial_events[0].time
        is_unclassified = (
            self._burst_events and self._classifier.burst_message_count > 1 and self.kind != "text"
        )
        return self._classifier.burst_start if is_unclassified else math.inf

    def receive(
        self, load_message: Callable[[], Any], now: float, clock: float
    ) -> list[ChannelEvent]:
        self.last_receive_time = now
        if self._is_skipped(now):
            return []
        return self._process_sample(self._decode_message(load_message(), clock), now)

    def poll_events(self, now: float) -> list[ChannelEvent]:
        if self._classifier.apply_timeout(now):
            self.stream.apply_timeout(self._classifier.deadline)
        if self._initial_events and now - self._classifier.last_arrival_time > _MAX_SENSOR_PERIOD_S:
            self._initial_events = None
        if now - self._classifier.last_arrival_time <= MAX_BURST_GAP_S:
            return []
        self._classifier.end_burst()
        deferred_event, self._deferred_event = self._deferred_event, None
        return [deferred_event] if deferred_event else []

    def filter_periodic_event(self, event: ChannelEvent, channels: Iterable[InputChannel]) -> None:
        """Store `event` as a report if it is periodic, so that it starts no lesson."""
        initial_events = self._initial_events or []
        if self._is_periodic(channels):
            self.periodic_reports.append(event)
            for periodic_event in (*initial_events, event):
                periodic_event.is_teachable = False
        if self._initial_events is not None:
            is_undecided = event.is_teachable and len(initial_events) < _MIN_REGULAR_GAPS
            self._initial_events = [*initial_events, event] if is_undecided else None

    def reclassify_report(self, onset_time: float, channels: Iterable[InputChannel]) -> None:
        """Make the last report teachable if another channel's onset shows that it is not periodic.

        Simultaneous messages arrive in either order, and the classification must not depend on it.
        """
        reports = self.periodic_reports
        is_simultaneous = reports and abs(onset_time - reports[-1].time) <= MAX_SKEW_S
        if is_simultaneous and not self._is_periodic(channels):
            reports.pop().is_teachable = True

    def reset_publisher(self) -> None:
        self._layout_validator.allow_new_layout()
        self._decoder = ImageDecoder()

    def _is_skipped(self, now: float) -> bool:
        gap_s = now - self._classifier.last_arrival_time
        return self.is_streaming and gap_s < _MIN_DECODE_INTERVAL_S[self.kind]

    def _process_sample(self, sample: Sample, now: float) -> list[ChannelEvent]:
        gap_s, was_streaming = now - self._classifier.last_arrival_time, self.is_streaming
        is_isolated = gap_s > MAX_BURST_GAP_S or not was_streaming
        is_repeated = is_isolated and is_repeat(self._last_sample, sample)
        self._isolated_count += is_isolated
        self._repeat_count = self._repeat_count + 1 if is_repeated else 0
        self._has_varied |= self._last_sample is not None and not is_repeated
        self._last_sample = sample
        self._classifier.record_arrival(now, is_repeated)
        self._process_reading(sample, now, was_streaming)
        event = ChannelEvent(self.name, sample, self.stamp, now, now, now)
        if not self.is_streaming:
            return self._emit_events(event)
        self._process_stream_message(event, was_streaming)
        return []

    def _process_reading(self, sample: Sample, now: float, was_streaming: bool) -> None:
        if isinstance(sample, Picture) or (
            isinstance(sample, Numbers)
            and (self.is_streaming or self._classifier.burst_message_count > 1)
        ):
            self.stream.process_reading(sample, now, is_slow=self._classifier.is_slow)
        elif was_streaming:
            self.stream.apply_timeout(now)

    def _is_periodic(self, channels: Iterable[InputChannel]) -> bool:
        """Return whether the last event was triggered by a timer.

        A battery reports once a second regardless of the scene. A teacher may be as regular, but
        then the values change, and another channel has the same period. Two sensors may share a
        period too, so one of the two channels must have deliberate onsets.
        """
        classifier = self._classifier
        if self.kind == "text":
            return self.is_stuck and classifier.is_regular(_MIN_REGULAR_GAPS)
        # Speech may match a battery's period by chance.
        if self.is_stuck or not self._has_varied:
            channels = (other for other in channels if other.kind in ("picture", "text"))
        is_slow = (
            classifier.period_s > _MAX_SENSOR_PERIOD_S
            and self._isolated_count < _MAX_TRUSTED_MESSAGES
        )
        is_deliberate = self.is_deliberate or is_slow
        onset_series = (
            other.onset_times
            for other in channels
            if other is not self and (is_deliberate or other.is_deliberate)
        )
        return classifier.is_regular(_MIN_REGULAR_GAPS) and not classifier.has_same_period(
            onset_series
        )

    def _process_stream_message(self, event: ChannelEvent, was_streaming: bool) -> None:
        """Process a stream's message.

        If it is the last and has not settled, it becomes an event.
        """
        event.is_teachable = False
        self._withdraw_events()
        self.stream.mark_streamed(since=self._classifier.burst_start)
        if not was_streaming and not self._deferred_event:
            self.stream.mark_answered()
        self._deferred_event = None if self.stream.current_segment else event

    def _withdraw_events(self) -> None:
        """Exclude the events of the current burst from lessons."""
        for event in (*self._burst_events, *(self._initial_events or ())):
            event.is_teachable = False
        self._burst_events, self._initial_events = [], None

    def _emit_events(self, event: ChannelEvent) -> list[ChannelEvent]:
        """Return a burst's first events, and defer its last in case a stream is starting."""
        if self._classifier.burst_message_count == 1 or self.kind == "text":
            self._burst_events = []
        elif self._repeat_count and self._burst_events:
            (self._deferred_event or self._burst_events[-1]).end = event.end
            return []
        elif len(self._burst_events) == _MAX_BURST_EVENTS:
            self._deferred_event = event
            return []
        self._burst_events.append(event)
        return [event]

    def _decode_message(self, message: Any, clock: float) -> Sample:
        self.stamp = get_stamp_ns(message, clock)
        origin = format_origin(self.topic, self.stamp)
        if self.kind == "picture":
            return Picture(self._decoder.decode_images(message)[0], origin)
        if self.kind == "text":
            return Text(message.data.strip(), origin)
        numbers = read_numbers(message, origin)
        if self._layout_validator.validate_layout(numbers):
            self.stream = StreamStateMachine(is_camera=False)
        return numbers
