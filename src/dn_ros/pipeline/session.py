"""The DN session: frames, labels and feedback in, predictions and velocities out.

Live topics, bags and the simulator all use `DnSession`. The prediction for a frame is returned
immediately. The frame is scored and learned later, when it is *finalized*. Learning therefore never
delays a command, and a label may arrive before or after its frame.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

from dn_ros.features.geometry import CameraGeometry
from dn_ros.features.records import Floats
from dn_ros.network.network import Network
from dn_ros.network.presets import get_architecture
from dn_ros.network.scoring import ErrorStats, compute_frame_errors, compute_rewards
from dn_ros.network.signals import Mode, Motor, Prediction, Supervision
from dn_ros.pipeline.depth_pairing import DepthMatch
from dn_ros.pipeline.frame_processor import FrameProcessor, FrameResult
from dn_ros.pipeline.route_controller import RouteFrame
from dn_ros.safety.states import GateStatus
from dn_ros.teaching.arbiter import DisparityTeacher, FrameLabels, LabelArbiter
from dn_ros.teaching.settings import SessionSettings
from dn_ros.teaching.sgbm import SgbmTeacher
from dn_ros.teaching.static_frames import StaticSceneTimer
from dn_ros.teaching.timing import FrameIntervalEstimator, MessageTime
from ontogeny_common.errors import InvalidInputError
from ontogeny_common.imaging.image_bridges import Pixels

LabelUse = Literal["supervision", "reinforcement", "score"]

DEFAULT_FEEDBACK_MOTORS: tuple[Motor, ...] = ("heading", "stop")
"""The motors that feedback applies to if it names none."""

_DEFAULT_FRAME_INTERVAL_S = 0.05
_FEEDBACK_TIMEOUT_S = 5.0
"""In reinforce mode, frames are learned for this long after each feedback event."""
_RECENT_ERROR_FRAME_COUNT = 100
_SUSPENSION_TIMEOUT_S = 0.5


class FeedbackResult(NamedTuple):
    """Whether a reward or punishment was credited, and to what or why not, as a clause."""

    is_counted: bool
    detail: str


@dataclass(frozen=True)
class _PendingFrame:
    """A frame that is not yet finalized. A skipped frame has no `image` and no `result`."""

    message_time: MessageTime
    image: Pixels | None = None
    result: FrameResult | None = None
    route_frame: RouteFrame | None = None


class DnSession:
    """Runs and trains `network`. Each `now` is an arrival time in seconds, on one monotonic clock.

    `labels_as` selects the use of labels: as supervision, as rewards and punishments by the paper's
    rule with the disparity error limits `reward_limits` (pixels), or only for scoring.
    """

    def __init__(
        self,
        network: Network,
        settings: SessionSettings,
        labels_as: LabelUse = "supervision",
        reward_limits: tuple[int, int] = (2, 0),
    ) -> None:
        self.network = network
        self.arbiter = LabelArbiter(settings.labels)
        self.errors = ErrorStats()
        """The prediction errors on this session's labelled frames."""
        self.recent_errors: dict[str, float] = {}
        """The exponential moving average of each error."""
        self.disparity_teacher: DisparityTeacher = ""
        """The source of the last disparity label that was learned."""
        self.feedback_count = 0
        """The number of rewards and punishments that were credited to frames."""
        self.skip_reasons: Counter[str] = Counter()
        """The number of processed frames that were not learned, by the message of the cause."""
        self.on_scored: Callable[[Prediction, Supervision], object] | None = None
        """Called with each finalized frame's prediction and labels, before it is learned."""
        self._settings = settings
        self._mode = cast(Mode, settings.mode)
        self._paused = False
        self._suspended_until: float | None = None
        self._static_scene_timer = StaticSceneTimer()
        self._label_use = labels_as
        self._reward_limits = reward_limits
        self._processor = FrameProcessor(network, settings)
        self._routes, self._base_motion = self._processor.routes, self._processor.base_motion
        self._interval_estimator = FrameIntervalEstimator()
        self._last_frame_time: MessageTime | None = None
        self._pending_frame: _PendingFrame | None = None
        self._last_feedback_time = -math.inf
        self._sgbm_teacher = SgbmTeacher(
            settings.labels.sgbm_period,
            network.settings.retina.levels,
            get_architecture(network.settings).disparity_label_quota,
        )

    @property
    def mode(self) -> Mode:
        """The learning mode. A change applies from the next frame."""
        return self._mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self.finalize_frame()
        self._mode = mode

    @property
    def paused(self) -> bool:
        """While set, nothing is learned in any mode. A change applies from the next frame."""
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self.finalize_frame()
        self._paused = paused

    def set_suspended(self, now: float, is_suspended: bool) -> None:
        """Learn nothing for `_SUSPENSION_TIMEOUT_S`, or end that. `paused` is unaffected."""
        if is_suspended != (self._suspended_until is not None):
            self.finalize_frame()
        self._suspended_until = now + _SUSPENSION_TIMEOUT_S if is_suspended else None

    @property
    def learning_inhibitor(self) -> str:
        """Why nothing is learned from any source, as a clause, or empty."""
        if self._mode == "frozen":
            return "the mode is frozen"
        if self._paused:
            return "teaching is paused"
        return "" if self._suspended_until is None else "a script has suspended teaching"

    @property
    def label_timeout(self) -> float:
        """The seconds after a frame in which a label still belongs to it: half a frame interval."""
        interval = self._interval_estimator.estimate_interval(_DEFAULT_FRAME_INTERVAL_S)
        return min(interval / 2, self._settings.labels.hold)

    @property
    def recording_route(self) -> str | None:
        """The name of the route that teleop teaches."""
        return self._routes.recording

    @property
    def selected_route(self) -> str | None:
        """The name of the route to follow."""
        return self._routes.selected

    def record_route(self, name: str | None) -> None:
        """Let teleop teach the route `name`. None ends the recording, at the destination."""
        if name is not None and self._mode == "frozen":
            raise InvalidInputError(f"The route {name!r:.70} cannot be recorded in frozen mode.")
        self.finalize_frame()
        self._routes.record_route(name)

    def select_route(self, name: str | None) -> None:
        """End any recording, and follow the route `name`, or with None the one without a name."""
        self.finalize_frame()
        self._routes.select_route(name)

    def delete_route(self, name: str | None) -> None:
        """Delete the route `name`, or with None the one without a name."""
        self.finalize_frame()
        self._routes.delete_route(name)

    def finish_teaching(self) -> None:
        """Complete the teaching so far, at the end of the input. More frames may follow."""
        self.finalize_frame()
        self._routes.recorder.finish_teaching()

    @property
    def geometry(self) -> CameraGeometry | None:
        """The camera's calibration, if it is known."""
        return self._processor.geometry

    def set_geometry(self, geometry: CameraGeometry | None) -> None:
        """Set the camera's calibration, or None if it is unknown."""
        self._processor.geometry = geometry

    def set_gate_status(self, now: float, status: GateStatus) -> None:
        """Record who moves the robot, and which components of teleop reach the base."""
        self._processor.set_gate_status(now, status)

    def add_odometry(self, now: float, x: float, y: float, yaw: float, stamp: float = 0.0) -> None:
        """Add the base's pose, in m and rad."""
        self._base_motion.odometry.add_pose(MessageTime(now, stamp), x, y, yaw)

    def add_base_command(self, now: float, linear: float, angular: float) -> None:
        """Add the velocity that the gate sent to the base, in m/s and rad/s."""
        if self._label_use == "supervision":  # It may equal a label that is only for scoring.
            self._base_motion.gate_commands.add_command(now, linear, angular)

    def add_twist(self, now: float, linear: float, angular: float, stamp: float = 0.0) -> None:
        """Add a teleop velocity, in m/s and rad/s."""
        gate = self._processor.get_gate_status(now)
        self.arbiter.steering_only = bool(gate and gate.armed and gate.steering_only)
        self.arbiter.teleop_overruled = bool(gate and gate.teleop_overruled)
        self.arbiter.add_twist(MessageTime(now, stamp), linear, angular)
        if self._label_use == "supervision" and not self.arbiter.teleop_overruled:
            self._base_motion.teleop_commands.add_command(now, linear, angular)

    def add_disparity(self, now: float, disparity_px: float) -> None:
        """Add a disparity label, in pixels of the input image."""
        self.arbiter.add_disparity(MessageTime(now), disparity_px)

    def apply_feedback(
        self, now: float, value: float, motors: Sequence[Motor] = DEFAULT_FEEDBACK_MOTORS
    ) -> FeedbackResult:
        """Reward (`value` +1) or punish (-1) the actions that preceded the operator's reaction."""
        self.finalize_frame(now)
        if inhibitor := self.learning_inhibitor:
            return FeedbackResult(False, inhibitor)
        if self._mode == "practice" and self._label_use == "score":
            return FeedbackResult(False, "this practice run only scores")
        if frame_time := self._last_frame_time:
            time = self._last_feedback_time = frame_time.time + now - frame_time.arrival
            # The reactive network gets no credit for steering that was the route's.
            is_on_route = "heading" in motors and self._routes.apply_feedback(time, value)
            if is_on_route or self.network.reinforce(time, dict.fromkeys(motors, value)):
                self.feedback_count += 1
                target = "this stretch of the route" if is_on_route else "the network's last second"
                return FeedbackResult(True, target)
        if not self.network.learned_frame_count:
            return FeedbackResult(False, "nothing has been taught yet")
        return FeedbackResult(False, "no camera frame was processed in the last second")

    def undo(self, seconds: float) -> float:
        """Revert the last `seconds` of learning, and return the seconds that were reverted."""
        if not seconds > 0:
            raise InvalidInputError(f"Undo needs a number of seconds above 0, not {seconds:g}.")
        self.finalize_frame()
        self._routes.recorder.end_pass()
        self.arbiter.clear()
        return self.network.undo(seconds)

    def process_frame(
        self,
        now: float,
        left: Pixels,
        right: Pixels | None = None,
        stamp: float = 0.0,
        depth: Floats | None = None,
        depth_fault: str = "",
        depth_focal_length: float | None = None,
    ) -> FrameResult:
        """Predict for a frame.

        `depth` is in metres, with NaN for no reading. It is registered to `left`, unless it has
        its own `depth_focal_length` in image widths. `depth_fault` says why a required depth image
        is missing, which stops the robot.
        """
        frame_time = MessageTime(now, stamp)
        self._begin_frame(frame_time)
        depth_match = DepthMatch(depth, depth_fault, depth_focal_length)
        result, route_frame = self._processor.process_frame(frame_time, left, right, depth_match)
        image = self.network.get_resized_images()[0].rows
        self._pending_frame = _PendingFrame(frame_time, image, result, route_frame)
        return result

    def skip_frame(self, now: float, stamp: float = 0.0) -> None:
        """Register a frame without processing it, so that no adjacent frame gets its labels."""
        frame_time = MessageTime(now, stamp)
        self._begin_frame(frame_time)
        self._pending_frame = _PendingFrame(frame_time)

    def finalize_frame_if_ready(self) -> None:
        """Finalize the pending frame unless a label is in transit. Call after `label_timeout`."""
        frame = self._pending_frame
        if frame and not self.arbiter.is_label_pending(
            frame.message_time, self._compute_label_deadline(frame)
        ):
            self.finalize_frame()

    def finalize_frame(self, now: float = math.inf) -> None:
        """Score and learn the pending frame, if any, with the labels that arrived by `now`."""
        frame, self._pending_frame = self._pending_frame, None
        if frame is None:
            return
        deadline = min(self._compute_label_deadline(frame), now)
        resolved = self.arbiter.resolve_labels(frame.message_time, deadline, frame.image)
        if frame.result is None or frame.image is None or frame.route_frame is None:
            return
        if frame.result.frozen:
            self.skip_reasons["The camera repeated one image."] += 1
        else:
            self._score_and_learn(frame.result, resolved, frame.image)
        teaches_route = self._is_learning_enabled and self._label_use == "supervision"
        self._routes.learn_frame(
            frame.route_frame, resolved.teleop_speed, teaches_route and not frame.result.frozen
        )

    def _score_and_learn(self, result: FrameResult, resolved: FrameLabels, image: Pixels) -> None:
        if (
            resolved.disparity_teacher == "sgbm"
            and self._is_learning_enabled
            and self._is_supervised(resolved)
            and (disparity_px := self._compute_sgbm_label(result.stamp, image.shape[1])) is not None
        ):
            resolved = resolved._replace(labels=replace(resolved.labels, disparity=disparity_px))
        is_test = self._label_use == "score"  # Otherwise the errors measure the network's learning.
        self._score_prediction(result.prediction if is_test else result.reactive, resolved.labels)
        learned_count = self.network.learned_frame_count
        if not self._is_supervised(resolved) and self._is_parked(result, image):
            self.skip_reasons["The robot was parked."] += 1
            return
        if self._is_learning_enabled:
            self._learn_frame(result.stamp, result.reactive, resolved)
        if self.network.learned_frame_count == learned_count:
            self.skip_reasons[self._get_skip_reason(resolved.labels)] += 1

    @property
    def _is_learning_enabled(self) -> bool:
        return not self.learning_inhibitor

    def _is_parked(self, result: FrameResult, image: Pixels) -> bool:
        """Without a report of the base's motion, a live scene that is static means the same."""
        is_self_taught = self._mode != "supervised" and self._label_use != "reinforcement"
        if not (is_self_taught and self._is_learning_enabled):
            return False
        if result.is_parked is not None or self._label_use == "score":
            return bool(result.is_parked)
        static_s = self._static_scene_timer.update(result.stamp, image)
        return static_s > self._settings.labels.idle_after

    def _is_supervised(self, resolved: FrameLabels) -> bool:
        return self._label_use == "supervision" and (
            resolved.is_from_operator or self._mode == "supervised"
        )

    def _get_skip_reason(self, labels: Supervision) -> str:
        if not self._is_learning_enabled:
            return "The mode was frozen." if self._mode == "frozen" else "Teaching was paused."
        if self._mode != "supervised" and not self.network.learned_frame_count:
            return f"Mode {self._mode} needs a model that was already taught in supervised mode."
        if not labels:
            return "No label applied: teleop was silent, reversing, overruled or idle."
        return f"The labels do not teach this model in mode {self._mode}."

    def _begin_frame(self, frame_time: MessageTime) -> None:
        """Finalize the previous frame with the labels that arrived nearer to it than to this."""
        if previous := self._last_frame_time:
            self.finalize_frame((previous.arrival + frame_time.arrival) / 2)
            self._interval_estimator.add_interval(frame_time.arrival - previous.arrival)
        self._last_frame_time = frame_time
        if self._suspended_until is not None and frame_time.arrival > self._suspended_until:
            self._suspended_until = None

    def _compute_label_deadline(self, frame: _PendingFrame) -> float:
        return frame.message_time.arrival + self.label_timeout

    def _score_prediction(self, prediction: Prediction, labels: Supervision) -> None:
        if self.on_scored:
            self.on_scored(prediction, labels)
        errors = compute_frame_errors(prediction, labels)
        self.errors.add(errors)
        for name, error in errors.items():
            mean = self.recent_errors.get(name, 0.0)
            frame_count = min(self.errors.counts[name], _RECENT_ERROR_FRAME_COUNT)
            self.recent_errors[name] = mean + (error - mean) / frame_count

    def _learn_frame(self, stamp: float, prediction: Prediction, resolved: FrameLabels) -> None:
        labels = resolved.labels
        if self._is_supervised(resolved):
            if labels.disparity is not None:
                self.disparity_teacher = resolved.disparity_teacher
            if labels:
                self.network.learn("supervised", labels)
        elif self._label_use == "reinforcement" and labels:
            self.network.learn("reinforce", labels)
            rewards = compute_rewards(prediction, labels, *self._reward_limits)
            self.network.reinforce(stamp, rewards, late=False)
        elif self._mode == "practice" or (
            self._mode == "reinforce"
            and abs(stamp - self._last_feedback_time) < _FEEDBACK_TIMEOUT_S
        ):
            self.network.learn(self._mode, labels)

    def _compute_sgbm_label(self, time: float, width: int) -> float | None:
        """Return the last frame's disparity at input `width`, or None if none is due.

        The frame's command has been sent already, so SGBM adds no latency to it.
        """
        if (pair := self.network.get_stereo_pair()) is None:
            return None
        disparity_px = self._sgbm_teacher.compute_label(time, *pair)
        return disparity_px and disparity_px * width / pair[0].shape[1]
