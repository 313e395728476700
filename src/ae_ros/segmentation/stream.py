"""The state machine that divides one stream's readings into stable segments."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from ae_ros.segmentation.background import BackgroundModel
from ae_ros.segmentation.change_detection import (
    ImageChangeDetector,
    Signature,
    VectorChangeDetector,
    compute_unchanged_fraction,
)
from ae_ros.segmentation.channel import ChannelEvent
from ae_ros.segmentation.stable_segment import (
    MAX_FIRST_OBJECT_DURATION_S,
    MAX_SKEW_S,
    Recognition,
    StableSegment,
)
from ae_ros.segmentation.stream_classifier import MAX_BURST_GAP_S
from ae_ros.senses.samples import Numbers, Picture
from ae_ros.senses.segmentation import contains_object

_SETTLING_TIME_S = 0.12
_MOVING_SETTLING_TIME_S = 0.75
"""A camera that drives leaves nine in ten of its segments within this time."""
_MAX_BRIDGED_GAP_S = 1.0
_HISTORY_S = 8.0
"""No event refers to an older segment, including the longest utterance."""
_TRANSIENT_SPACING_S = 0.18
_DRIFT_RATE = 0.1
_MIN_UNCHANGED_FRACTION = 0.35
"""The fraction of an image that must match the background for it to be the same scene."""
_INITIAL_VECTOR_DWELL_S = 3.0
"""A stream's first vector is background after this long."""


class StreamState(Enum):
    """The states of a `StreamStateMachine`."""

    IDLE = auto()
    """No reading has arrived since the start or the last timeout."""
    ACQUIRING = auto()
    """A candidate value is settling, and there is no segment to resume."""
    STABLE = auto()
    """The readings match the current segment."""
    CHANGING = auto()
    """A candidate value is settling, and the previous segment resumes if its value returns."""


class StreamTransition(Enum):
    """The inputs that change a `StreamState`."""

    CHANGE = auto()
    """A reading matches neither the last segment nor the candidate, and becomes the candidate."""
    CONFIRM = auto()
    """The candidate has settled, and becomes the current segment."""
    HOLD = auto()
    """A reading matches the last segment, which continues."""
    TIME_OUT = auto()
    """The messages have stopped, or a texture has ended."""
    INSERT = auto()
    """A segment of a texture begins, which single readings cannot confirm."""
    RESUME = auto()
    """The latest segments were part of a burst, and the one before it may resume."""


_NEXT_STATE = {
    (StreamState.IDLE, StreamTransition.CHANGE): StreamState.ACQUIRING,
    (StreamState.ACQUIRING, StreamTransition.CHANGE): StreamState.ACQUIRING,
    (StreamState.ACQUIRING, StreamTransition.CONFIRM): StreamState.STABLE,
    (StreamState.STABLE, StreamTransition.HOLD): StreamState.STABLE,
    (StreamState.STABLE, StreamTransition.CHANGE): StreamState.CHANGING,
    (StreamState.CHANGING, StreamTransition.CHANGE): StreamState.CHANGING,
    (StreamState.CHANGING, StreamTransition.CONFIRM): StreamState.STABLE,
    (StreamState.CHANGING, StreamTransition.HOLD): StreamState.STABLE,
    **{(state, StreamTransition.TIME_OUT): StreamState.IDLE for state in StreamState},
    **{(state, StreamTransition.INSERT): StreamState.STABLE for state in StreamState},
    **{(state, StreamTransition.RESUME): StreamState.CHANGING for state in StreamState},
}


class StreamStateMachine:
    """The state and recent segments of one camera or numeric vector. Times are in seconds.

    It is the only writer of `StableSegment`. The methods that record lessons are static, because a
    pending lesson may hold a segment after its stream has been removed.
    """

    def __init__(self, *, is_camera: bool) -> None:
        self._state = StreamState.IDLE
        self._is_camera = is_camera
        self._detector = ImageChangeDetector() if is_camera else VectorChangeDetector()
        self._background_model = BackgroundModel(self._detector)
        self._segments: deque[StableSegment] = deque(maxlen=24)
        self._transient_segments: deque[StableSegment] = deque(maxlen=16)
        """Recent candidates, each with its first reading only."""
        self._candidate: StableSegment | None = None
        self._background_segment: StableSegment | None = None
        self._stored_image_signature = np.empty(0)
        self._last_reading_time = -math.inf

    @property
    def state(self) -> StreamState:
        """The current state."""
        return self._state

    @property
    def segments(self) -> Sequence[StableSegment]:
        """The recent confirmed segments, oldest first."""
        return tuple(self._segments)

    @property
    def current_segment(self) -> StableSegment | None:
        """The open segment. None unless the state is STABLE."""
        return self._segments[-1] if self._state is StreamState.STABLE else None

    @property
    def is_in_motion(self) -> bool:
        """Whether the current segment is a recent view of a scene that is still moving."""
        segment = self.current_segment
        return bool(
            segment
            and self._detector.is_moving
            and self._last_reading_time - segment.start < _MOVING_SETTLING_TIME_S
        )

    def process_reading(self, sample: Picture | Numbers, now: float, *, is_slow: bool) -> None:
        """Apply HOLD, CHANGE or CONFIRM. If `is_slow`, one reading confirms a change."""
        elapsed_s, self._last_reading_time = now - self._last_reading_time, now
        signature = self._detector.observe_sample(sample, elapsed_s < MAX_BURST_GAP_S)
        if self._matches_last_segment(signature):
            self._hold_segment(sample, signature, min(elapsed_s, _MAX_BRIDGED_GAP_S))
            return
        candidate = self._candidate
        if candidate is None or self._detector.is_different(candidate.signature, signature):
            lead_s = min(elapsed_s, _MAX_BRIDGED_GAP_S if is_slow else MAX_BURST_GAP_S)
            candidate = self._start_candidate(sample, signature, lead_s)
        candidate.readings.append((now, sample))
        if is_slow or now - candidate.start >= _SETTLING_TIME_S:
            self._confirm_candidate(candidate, sample, signature)

    def apply_timeout(self, end: float) -> None:
        """Apply TIME_OUT, and close the current segment at `end`."""
        if segment := self.current_segment:
            segment.end, segment.has_timed_out = end, True
        self._candidate = None
        self._apply_transition(StreamTransition.TIME_OUT)

    def insert_segment(self, segment: StableSegment) -> None:
        """Apply INSERT, with `segment` as the current one."""
        if self._segments:
            self._segments[-1].end = min(self._segments[-1].end, segment.start)
        segment.is_streamed, self._candidate = True, None
        self._segments.append(segment)
        self._apply_transition(StreamTransition.INSERT)

    def discard_segments(self, start: float) -> None:
        """Discard the segments that begin at or after `start`, and apply RESUME or TIME_OUT."""
        self._transient_segments.clear()
        while self._segments and self._segments[-1].start >= start:
            self._segments.pop()
        can_resume = bool(self._segments) and not self._segments[-1].has_timed_out
        if can_resume:
            self._segments[-1].end = min(self._segments[-1].end, self._last_reading_time)
        self._candidate = None
        self._apply_transition(StreamTransition.RESUME if can_resume else StreamTransition.TIME_OUT)

    def mark_background(self) -> None:
        """Mark the current segment as background."""
        if segment := self.current_segment:
            segment.is_background = True

    def mark_streamed(self, since: float) -> None:
        """Mark the segments that end after `since` as parts of a stream."""
        for segment in self._segments:
            segment.is_streamed |= segment.end > since

    def mark_answered(self) -> None:
        """Mark the current segment, if there is one, as already answered by an event's recall."""
        if segment := self.current_segment:
            segment.is_answered = True

    def record_recognition(self, recognition: Recognition) -> None:
        """Store the result of querying the network with the current segment."""
        segment = self.current_segment
        assert segment
        assert segment.cluster
        segment.recognition = recognition
        segment.cluster.is_known = recognition.concept is not None

    def clear_past_concepts(self) -> None:
        """Discard the concept ids of all segments but the last, which is queried again."""
        for segment in self.segments[:-1]:
            segment.recognition = replace(segment.recognition, concept=None)

    def clear_change_times(self) -> None:
        """Stop treating any existing segment as newly shown."""
        for segment in self._segments:
            segment.change_time = -math.inf

    @staticmethod
    def record_event_group(segment: StableSegment, event_times: Mapping[str, float]) -> None:
        """Record a group of events that refers to `segment`, given their times by channel."""
        segment.event_group_count += 1
        segment.first_event_times = {**event_times, **segment.first_event_times}

    @staticmethod
    def count_lesson(segment: StableSegment, channels: Iterable[str]) -> None:
        """Count one lesson that `segment` shares with each of `channels`."""
        segment.lesson_counts.update(channels)

    @staticmethod
    def mark_taught(segment: StableSegment) -> None:
        """Reset the evidence that `segment` is background, as it was part of a lesson."""
        segment.is_first = False
        if segment.cluster:
            segment.cluster.dwell_s, segment.cluster.is_initial = 0.0, False
            segment.cluster.is_idle = False

    def find_segment(self, event: ChannelEvent) -> StableSegment | None:
        """Find the streamed segment that `event` refers to."""
        time = event.time
        segments = [segment for segment in self._segments if segment.is_streamed]
        before = next((segment for segment in reversed(segments) if segment.start <= time), None)
        after = next((segment for segment in segments if segment.start > time), None)
        if before and time < before.end:
            return after if after and _belongs_to_next_segment(event, before, after) else before
        before = before if before and time - before.end <= MAX_SKEW_S else None
        after = after if after and after.start - time <= _MAX_BRIDGED_GAP_S else None
        return after if after and not after.is_background else before or after

    def find_transient_segment(self, time: float) -> StableSegment | None:
        """Find the unconfirmed value nearest to `time`, within `MAX_SKEW_S`."""
        nearest = min(
            self._transient_segments, key=lambda segment: abs(segment.start - time), default=None
        )
        return nearest if nearest and abs(nearest.start - time) <= MAX_SKEW_S else None

    def _apply_transition(self, transition: StreamTransition) -> None:
        self._state = _NEXT_STATE[self._state, transition]

    def _matches_last_segment(self, signature: Signature) -> bool:
        if self._state not in (StreamState.STABLE, StreamState.CHANGING):
            return False
        return not self._detector.is_different(self._segments[-1].signature, signature)

    def _start_candidate(
        self, sample: Picture | Numbers, signature: Signature, lead_s: float
    ) -> StableSegment:
        self._apply_transition(StreamTransition.CHANGE)
        now, transients = self._last_reading_time, self._transient_segments
        if self._segments:
            self._segments[-1].end = min(self._segments[-1].end, now)
        candidate = StableSegment(
            now, lead_s, signature, deque(maxlen=1 if self._is_camera else 64)
        )
        if not transients or now - transients[-1].start > _TRANSIENT_SPACING_S:
            transients.append(replace(candidate, readings=deque([(now, sample)]), end=now))
        self._candidate = candidate
        return candidate

    def _confirm_candidate(
        self, segment: StableSegment, sample: Picture | Numbers, signature: Signature
    ) -> None:
        self._apply_transition(StreamTransition.CONFIRM)
        self._candidate = None
        segment.is_first = not self._segments
        if self._segments:
            previous = self._segments[-1]
            is_step = self._detector.has_recent_step and self._detector.is_significant_change(
                previous.signature, signature
            )
            segment.change_time = segment.start if is_step else previous.change_time
        self._segments.append(segment)
        while self._segments[0].end < segment.start - _HISTORY_S:
            self._segments.popleft()
        has_object = isinstance(sample, Picture) and contains_object(sample)
        segment.cluster = self._background_model.record_visit(signature, has_object)
        if isinstance(sample, Picture):
            image = self._store_image(segment, sample, signature)
            # The background under different illumination, or with a shadow, is blank too.
            segment.cluster.is_blank |= image.background is not None and not contains_object(image)
        self._classify_background(segment)

    def _hold_segment(
        self, sample: Picture | Numbers, signature: Signature, duration_s: float
    ) -> None:
        self._apply_transition(StreamTransition.HOLD)
        self._candidate = None
        segment = self._segments[-1]
        assert segment.cluster
        segment.end = math.inf
        segment.signature = segment.signature + _DRIFT_RATE * (signature - segment.signature)
        self._background_model.add_dwell_time(segment.cluster, segment.signature, duration_s)
        if isinstance(sample, Numbers):
            segment.readings.append((self._last_reading_time, sample))
        elif self._detector.is_different(self._stored_image_signature, signature):
            self._store_image(segment, sample, signature)
        self._classify_background(segment)

    def _store_image(self, segment: StableSegment, image: Picture, signature: Signature) -> Picture:
        """Store and return `image`, with the background attached if it shows the same scene."""
        background = self._background_segment
        if background and background.cluster is not segment.cluster:
            background_image = background.get_sample(0)
            assert isinstance(background_image, Picture)
            if background_image.pixels.shape == image.pixels.shape and (
                compute_unchanged_fraction(background.signature, signature)
                > _MIN_UNCHANGED_FRACTION
            ):
                image = replace(image, background=background_image.pixels)
        segment.readings.append((self._last_reading_time, image))
        self._stored_image_signature = signature
        return image

    def _classify_background(self, segment: StableSegment) -> None:
        cluster, model = segment.cluster, self._background_model
        assert cluster
        is_empty_scene = self._is_camera and not cluster.has_object
        if segment.is_first:
            min_dwell_s = (
                MAX_FIRST_OBJECT_DURATION_S if self._is_camera else _INITIAL_VECTOR_DWELL_S
            )
            cluster.is_initial = is_empty_scene or cluster.dwell_s >= min_dwell_s
        segment.is_background = model.is_background(cluster)
        was_queried = segment.recognition.time > -math.inf
        cluster.is_idle |= (
            segment.is_background and was_queried and not (self._is_camera or cluster.is_known)
        )
        segment.is_certain_background = model.is_certain_background(cluster) or (
            is_empty_scene and cluster.is_initial and segment.is_background
        )
        if segment.is_background and is_empty_scene:
            self._background_segment = segment


def _belongs_to_next_segment(
    event: ChannelEvent, before: StableSegment, after: StableSegment
) -> bool:
    """Return whether `event`, which arrived during `before`, was sent together with `after`."""
    if after.is_background or before.is_background:
        return not after.is_background and after.start - event.time <= after.lead_s + MAX_SKEW_S
    if not after.is_onset(event.time):
        return False
    concepts = before.concept, after.concept
    if None not in concepts and concepts.count(event.concept) == 1:
        return event.concept == after.concept
    return before.is_expired(event.time, event.channel)
