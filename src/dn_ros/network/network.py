"""The public interface of the Developmental Network: frames and labels in, predictions out."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Concatenate, NamedTuple, Self

import cv2
import numpy as np

from dn_ros import obstacles
from dn_ros.features.camera import CameraFormat, Image
from dn_ros.features.records import FrameFeatures
from dn_ros.features.resizing import ResizedImage
from dn_ros.network.context import FrameContext
from dn_ros.network.error_curve import ErrorPoint
from dn_ros.network.gallery import NeuronImage, render_oldest_neurons
from dn_ros.network.history import UndoHistory
from dn_ros.network.model import FeedbackEvent, Model, TrainingFrame
from dn_ros.network.presets import get_architecture
from dn_ros.network.routes.memory import RouteMemory
from dn_ros.network.routes.summary import RouteSummary, summarize_route
from dn_ros.network.routes.warm_up import warm_up_routes
from dn_ros.network.scoring import ErrorStats, compute_frame_errors
from dn_ros.network.settings import NetworkSettings
from dn_ros.network.signals import HEADINGS, MODES, MOTORS, Mode, Motor, Prediction, Supervision
from ontogeny_common.errors import InvalidInputError, OntogenyError, format_suggestion
from ontogeny_common.settings import flatten_settings, override_settings, resolve_settings
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import DnRecordName

_FEEDBACK_DURATION_S = 0.004  # Feedback counts as training time, which bounds the undo history.


class _LastFrame(NamedTuple):
    """The last predicted frame."""

    extracted: FrameFeatures[Any]
    prediction: Prediction
    pixel_scale: float
    """Input pixels per resized pixel."""


class _ModelState:
    """A model with its camera format, its routes, its recent frames and its undo history."""

    def __init__(
        self,
        settings: NetworkSettings,
        camera: CameraFormat,
        records: Mapping[str, Record] | None = None,
    ) -> None:
        self.camera = camera
        self.model = Model(settings, camera.stereo, records)
        self.context = FrameContext(self.model)
        if records is not None:
            self.context.load_records(records)
        self.routes = RouteMemory(get_architecture(settings).keyframe_capacity, records)
        self.history = UndoHistory(self.model, self.routes, settings.checkpoint_seconds)


class Network:
    """Learns to drive, one frame at a time. It reads no clock, and is not thread-safe.

    >>> network = Network(NetworkSettings())
    >>> image = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    >>> _ = network.step(0.0, image, None, "supervised", Supervision(heading="left", stop=False))
    >>> network.step(0.1, image).heading
    'left'
    """

    def __init__(self, settings: NetworkSettings, state: _ModelState | None = None) -> None:
        self.settings = settings
        retina = settings.retina
        self._state = state or _ModelState(
            settings, CameraFormat(False, retina.width, retina.height)
        )
        self._last_frame: _LastFrame | None = None
        self._is_learnable = False
        self._has_changes = False
        self._is_trained = state is not None

    @property
    def learned_frame_count(self) -> int:
        """The number of frames learned."""
        return int(self._state.model.frame_count)

    @property
    def stereo(self) -> bool | None:
        """Whether it was trained with a stereo pair, or None while it accepts any camera."""
        return self._state.camera.stereo if self._is_trained else None

    @property
    def lifetime_errors(self) -> ErrorStats:
        """The developmental error of eq. 4, in which a supervised frame has zero error."""
        return self._state.model.lifetime_errors

    @property
    def errors_before_learning(self) -> ErrorStats:
        """The prequential error: that of each labeled frame just before it was learned."""
        return self._state.model.errors_before_learning

    @property
    def routes(self) -> RouteMemory:
        """The taught routes. Change them only through `edit_routes`."""
        return self._state.routes

    def get_error_curve(self) -> list[ErrorPoint]:
        """Return the prequential errors over teaching time."""
        return self._state.model.error_curve.get_points()

    def list_routes(self) -> list[RouteSummary]:
        """Return the report on each route."""
        return [summarize_route(self.routes, route) for route in self.routes.routes.values()]

    def edit_routes[**P, T](
        self, method: Callable[Concatenate[RouteMemory, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a `method` of the routes. Undo may replay it, so its arguments must not change."""
        self._has_changes = True
        return self._state.history.apply_event(partial(method, self.routes, *args, **kwargs), 0.0)

    def apply_route_event[**P](
        self, method: Callable[Concatenate[RouteMemory, P], None], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """As `edit_routes`, for an edit without a frame. It counts as a moment of training."""
        self._has_changes = True
        event = partial(method, self.routes, *args, **kwargs)
        self._state.history.apply_event(event, _FEEDBACK_DURATION_S)

    def step(
        self,
        stamp: float,
        left: Image,
        right: Image | None = None,
        mode: Mode = "frozen",
        labels: Supervision | None = None,
    ) -> Prediction:
        """Call `predict`, then `learn`, and return the prediction."""
        prediction = self.predict(stamp, left, right)
        self.learn(mode, labels)
        return prediction

    def predict(self, stamp: float, left: Image, right: Image | None = None) -> Prediction:
        """Predict the outputs for 8-bit gray or BGR images, captured at `stamp` seconds.

        A `stamp` that decreases, or increases by more than 1.2 s, starts a new sequence.
        """
        if not math.isfinite(stamp):
            raise InvalidInputError(f"A frame's stamp must be a number of seconds, not {stamp}.")
        camera = CameraFormat.from_frame(left, right)
        if self._is_trained:
            self._state.camera.check_compatible(camera)
        elif camera.stereo != self._state.camera.stereo:
            self._state = _ModelState(self.settings, camera)
        else:
            self._state.camera = camera
        if not self._state.context.is_continued_by(stamp):
            self.reset_context()
        model, context = self._state.model, self._state.context

        extracted = model.extractor.extract_features(left, right, context.extractor_context)
        output, record = model.predict(float(stamp), extracted.features, context.get_motor_state())
        context.append(record)

        pixel_scale = camera.width / self.settings.retina.width
        descriptor = record.features.scene_descriptor
        confidence = (
            model.novelty_detector.compute_confidence(descriptor) if extracted.is_valid else 0.0
        )
        prediction = Prediction(
            None if output.disparity is None else output.disparity * pixel_scale,
            HEADINGS[output.heading],
            output.stop,
            output.angular,
            output.linear,
            confidence if confidence > 0 else 0.0,  # Also replaces the NaN of a corrupt model.
            extracted.subwindow_disparities,
            extracted.notice,
        )
        self._last_frame, self._is_learnable = _LastFrame(extracted, prediction, pixel_scale), True
        return prediction

    def learn(self, mode: Mode, labels: Supervision | None = None) -> None:
        """Learn from the last predicted frame, at most once.

        In supervised mode the labeled motors learn. In practice mode the network learns from its
        own output, and in reinforce mode its motors wait for `reinforce`. In both, `labels` only
        score it. In frozen mode nothing changes.
        """
        if mode not in MODES:
            raise OntogenyError(f"There is no mode {mode!r}. {format_suggestion(mode, MODES)}")
        frame, model, context = self._last_frame, self._state.model, self._state.context
        if mode == "frozen" or frame is None or not self._is_learnable:
            return
        labels = labels.fill_implied_labels() if labels else Supervision()
        errors = compute_frame_errors(frame.prediction, labels)
        record = context.frames[-1]
        if mode == "supervised":
            if labels.disparity is not None:
                has_disparity = frame.extracted.right is not None and frame.extracted.is_valid
                level = min(labels.disparity / frame.pixel_scale, self.settings.retina.levels - 1)
                labels = replace(labels, disparity=level if has_disparity else None)
            if not labels:
                return
            imposed = model.readout.impose_labels(record.motor_state, labels)
            context.frames[-1] = record = record._replace(motor_state=imposed)
        elif not self.learned_frame_count:
            return
        elif mode == "reinforce":  # An action is learned only once it is rewarded or punished.
            record = record._replace(motor_state=model.create_motor_state())
        self._is_learnable = False
        self._learn_event(
            TrainingFrame(record, labels if mode == "supervised" else None, errors),
            context.period_s,
        )

    def reinforce(self, stamp: float, rewards: Mapping[Motor, float], late: bool = True) -> bool:
        """Reward (up to +1) or punish (down to -1) motors. Return whether a frame was credited.

        With `late`, the feedback is a human's, given at `stamp` seconds about the frames 0.3 to
        1 s earlier. Otherwise it applies to the last frame.
        """
        for motor, reward in rewards.items():
            if motor not in MOTORS:
                raise InvalidInputError(
                    f"There is no motor {motor!r}. {format_suggestion(motor, MOTORS)}"
                )
            if math.isnan(reward) or not math.isfinite(stamp):
                raise InvalidInputError(
                    "A reward or punishment, and its stamp, must be numbers, "
                    f"not {reward} and {stamp}."
                )
        context = self._state.context
        if not rewards or not context.frames or not self.learned_frame_count:
            return False
        weighted_frames = context.assign_credit(stamp) if late else [(context.frames[-1], 1.0)]
        if weighted_frames:
            clipped = {motor: min(max(reward, -1.0), 1.0) for motor, reward in rewards.items()}
            self._learn_event(FeedbackEvent(weighted_frames, clipped), _FEEDBACK_DURATION_S)
        return bool(weighted_frames)

    def _learn_event(self, event: TrainingFrame | FeedbackEvent, seconds: float) -> None:
        self._state.history.apply_event(partial(self._state.model.learn, event), seconds)
        self._has_changes = self._is_trained = True

    def undo(self, seconds: float) -> float:
        """Revert the last `seconds` of training, at most 30. Return the seconds reverted."""
        undone_s = self._state.history.undo(seconds)
        if undone_s:
            self._has_changes = True
            self.reset_context()
        return undone_s

    def reset_context(self) -> None:
        """Start a new sequence, so that the next frame is independent of the last."""
        self._state.context, self._last_frame = FrameContext(self._state.model), None

    def get_resized_images(self) -> Sequence[ResizedImage]:
        """Return the last frame's images, one for each camera."""
        return self._last_frame.extracted.images if self._last_frame else ()

    def get_stereo_pair(self) -> tuple[Image, Image] | None:
        """Return the last pair in gray, resized and aligned, or None without a pair."""
        if self._last_frame is None or self._last_frame.extracted.right is None:
            return None
        return self._last_frame.extracted.left, self._last_frame.extracted.right

    def is_stereo_saturated(self) -> bool:
        """Return whether the last pair was unrelated or beyond the levels, which forces a stop."""
        result = self._last_frame and self._last_frame.extracted.disparity_map
        return bool(result and (result.is_overrange or not result.is_related))

    def get_winner_indices(self) -> list[int]:
        """Return the hidden neurons that fire for the last frame, indexed across all columns."""
        if not (frames := self._state.context.frames):
            return []
        firing = self._state.model.compute_firing(
            frames[-1].features, frames[-1].previous_motor_state
        )
        return firing.neurons.tolist()

    def warm_up(self) -> None:
        """Compile or load every kernel on a scratch network, so that no real frame is delayed."""
        scratch = Network(
            override_settings(self.settings, {"hidden.neurons": 16, "hidden.novelty": 1})
        )
        rng = np.random.default_rng(0)
        size = self.settings.retina.height + 1, self.settings.retina.width + 7
        for frame in range(20):
            texture = cv2.resize(rng.integers(0, 256, (8, 12), np.uint8), size[::-1])
            labels = Supervision(6, HEADINGS[frame % 3], frame % 2 == 0, 0.5, 0.2)
            scratch.step(frame / 10, texture[:, :-6], texture[:, 6:], "supervised", labels)
        for reward in (-1.0, 1.0):
            scratch.reinforce(2.0, dict.fromkeys(MOTORS, reward))
        scratch.undo(0.1)
        warm_up_routes()
        obstacles.warm_up()

    def get_neuron_counts(self) -> tuple[int, int]:
        """Return the number of hidden neurons in use, and the capacity."""
        hidden = self._state.model.hidden
        return int(hidden.neuron_counts.sum()), len(hidden.ages)

    def render_gallery(self, count: int = 24) -> list[NeuronImage]:
        """Render the weights of the `count` hidden neurons with the highest firing age."""
        return render_oldest_neurons(self._state.model, count)

    def get_summary(self) -> dict[str, Any]:
        """Return the values that `ontogeny inspect` shows."""
        used_count, capacity = self.get_neuron_counts()
        return {
            "preset": self.settings.preset,
            "camera": str(self._state.camera) if self._is_trained else None,
            "frames": self.learned_frame_count,
            "neurons": used_count,
            "capacity": capacity,
            "lifetime_error": dict(self.lifetime_errors.means),
            "error_before_learning": dict(self.errors_before_learning.means),
            "routes": [asdict(summary) for summary in self.list_routes()],
            "settings": flatten_settings(self.settings),
        }

    def _create_header_records(self) -> dict[str, Record]:
        state = self._state
        return state.context.to_records() | {
            DnRecordName.SETTINGS.value: flatten_settings(self.settings),
            DnRecordName.CAMERA.value: state.camera.to_record(),
            DnRecordName.FEATURE_VERSION.value: get_architecture(self.settings).feature_version,
        }

    def take_changes(self) -> dict[str, Record | None]:
        """Return copies of the records changed since the last call, or {} without learning."""
        if not self._has_changes:
            return {}
        self._has_changes = False
        changes = self._state.model.store.take_changes() | self.routes.take_changes()
        return self._create_header_records() | changes

    def copy(self) -> Network:
        """Return an independent network with identical behavior and an empty undo history."""
        if not self._is_trained:
            return Network(self.settings)
        duplicate = Network.from_records(
            self._create_header_records()
            | self._state.model.store.to_records()
            | self.routes.to_records()
        )
        duplicate._state.model.store.mark_all_dirty()
        duplicate.routes.mark_all_dirty()
        duplicate._has_changes = True
        return duplicate

    @classmethod
    def from_records(cls, records: Mapping[str, Record]) -> Self:
        """Load a saved network. Raises ValueError or LookupError if `records` is corrupt."""
        settings = resolve_settings(NetworkSettings, records[DnRecordName.SETTINGS])
        version = get_architecture(settings).feature_version
        stored_version = records[DnRecordName.FEATURE_VERSION]
        if stored_version != version:
            raise OntogenyError(
                f"The model was taught with retina version {stored_version!r:.20}, and this "
                f"release has version {version}. Upgrade Ontogeny."
            )
        return cls(
            settings,
            _ModelState(settings, CameraFormat.from_record(records[DnRecordName.CAMERA]), records),
        )
