"""The state carried between frames, and the eligibility of recent frames for delayed feedback."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

import numpy as np

from dn_ros.features.camera import MAX_FRAME_GAP_S
from dn_ros.features.records import Floats
from dn_ros.network.model import DEFAULT_PERIOD_S, FrameRecord, Model
from dn_ros.network.state_store import get_validated_array
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import DnContextKey, DnRecordName

_MIN_PERIOD_S = 0.004
_DELAYS_S = (0.2, 0.35, 0.7, 1.15)
_ELIGIBILITIES = (0.0, 1.0, 1.0, 0.0)
"""The eligibility of a frame that precedes the feedback by each of `_DELAYS_S`."""
_MIN_ELIGIBILITY = 1e-3
_FEEDBACK_SPAN_S = 0.6  # Feedback events within this interval divide their credit.
_MAX_FRAME_COUNT = 48
_MIN_FRAME_SPACING_S = _DELAYS_S[-1] / (_MAX_FRAME_COUNT - 2)


class FrameContext:
    """The frames of the last second, and the feature extractor's running state."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.frames: deque[FrameRecord] = deque(maxlen=_MAX_FRAME_COUNT)
        self.extractor_context = model.extractor.create_context()
        self.period_s = DEFAULT_PERIOD_S
        """The interval between the last two frames."""
        self._last_feedback_time = -np.inf

    def is_continued_by(self, stamp: float) -> bool:
        """Test whether a frame at `stamp` belongs to the current sequence."""
        return bool(self.frames) and 0 <= stamp - self.frames[-1].stamp <= MAX_FRAME_GAP_S

    def get_motor_state(self) -> Floats:
        """Return the motor state z after the last frame, or zeros at the start of a sequence."""
        return self.frames[-1].motor_state if self.frames else self._model.create_motor_state()

    def append(self, frame: FrameRecord) -> None:
        """Add a frame. At high frame rates, earlier frames are subsampled."""
        frames = self.frames
        if frames:
            self.period_s = max(frame.stamp - frames[-1].stamp or DEFAULT_PERIOD_S, _MIN_PERIOD_S)
        if len(frames) > 1 and frames[-1].stamp - frames[-2].stamp < _MIN_FRAME_SPACING_S:
            frames.pop()
        frames.append(frame._replace(period_s=self.period_s))
        while frame.stamp - frames[0].stamp > _DELAYS_S[-1]:
            frames.popleft()

    def assign_credit(self, stamp: float) -> list[tuple[FrameRecord, float]]:
        """Record feedback at `stamp`, and return each eligible frame with its credit."""
        delays = [stamp - frame.stamp for frame in self.frames]
        interval = max(abs(stamp - self._last_feedback_time), self.period_s)
        self._last_feedback_time = stamp
        scale = min(interval / _FEEDBACK_SPAN_S, 1.0)
        weights = (scale * np.interp(delays, _DELAYS_S, _ELIGIBILITIES)).tolist()
        return [
            (frame, weight)
            for frame, weight in zip(self.frames, weights, strict=True)
            if weight > _MIN_ELIGIBILITY
        ]

    def to_records(self) -> dict[str, Record]:
        """Return copies of the entire state."""
        feedback_time = self._last_feedback_time
        records: dict[str, Record] = {
            DnRecordName.CONTEXT.value: {
                DnContextKey.TIMESTAMPS.value: [frame.stamp for frame in self.frames],
                DnContextKey.FRAME_PERIOD.value: self.period_s,
                DnContextKey.LAST_FEEDBACK_TIME.value: float(feedback_time)
                if np.isfinite(feedback_time)
                else None,
            },
            DnRecordName.EXTRACTOR_CONTEXT.value: self.extractor_context.copy(),
        }
        rows = [_get_frame_arrays(frame) for frame in self.frames]
        for name, shape in self._get_array_shapes().items():
            records[name] = np.array([row[name] for row in rows], np.float32).reshape(-1, *shape)
        return records

    def load_records(self, records: Mapping[str, Record]) -> None:
        """Restore the state that `to_records` returned."""
        header = records[DnRecordName.CONTEXT]
        stamps = [float(stamp) for stamp in header[DnContextKey.TIMESTAMPS][:_MAX_FRAME_COUNT]]
        self.period_s = float(header[DnContextKey.FRAME_PERIOD])
        feedback_time = header[DnContextKey.LAST_FEEDBACK_TIME]
        self._last_feedback_time = -np.inf if feedback_time is None else float(feedback_time)
        self.extractor_context[:] = get_validated_array(
            records, DnRecordName.EXTRACTOR_CONTEXT, self.extractor_context
        )
        arrays = {
            name: get_validated_array(records, name, np.empty((len(stamps), *shape), np.float32))
            for name, shape in self._get_array_shapes().items()
        }
        for index, stamp in enumerate(stamps):
            row = {name: array[index] for name, array in arrays.items()}
            features = self._model.template.from_records(row)
            states = row[DnRecordName.PREVIOUS_MOTOR_STATES], row[DnRecordName.MOTOR_STATES]
            self.frames.append(FrameRecord(stamp, features, *states))

    def _get_array_shapes(self) -> dict[str, tuple[int, ...]]:
        state = self._model.create_motor_state()
        arrays = _get_frame_arrays(FrameRecord(0.0, self._model.template, state, state))
        return {str(name): array.shape for name, array in arrays.items()}


def _get_frame_arrays(frame: FrameRecord) -> dict[str, Floats]:
    """Return the arrays of `frame` under their stored names."""
    return frame.features.to_records() | {
        DnRecordName.PREVIOUS_MOTOR_STATES: frame.previous_motor_state,
        DnRecordName.MOTOR_STATES: frame.motor_state,
    }
