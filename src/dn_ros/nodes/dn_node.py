"""The Developmental Network on live topics."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from geometry_msgs.msg import Twist, TwistStamped
from ontogeny.msg import DnEvent, DnStatus, DnTeacher, GateOutput, GateState
from std_msgs.msg import Float32

from dn_ros.network.network import Network
from dn_ros.network.settings import PRESETS, NetworkSettings
from dn_ros.network.signals import Mode
from dn_ros.nodes.dn_events import DnEventPublisher
from dn_ros.nodes.dn_messages import make_errors_message
from dn_ros.nodes.dn_outputs import DnOutputPublisher
from dn_ros.nodes.dn_route_services import DnRouteServices
from dn_ros.nodes.dn_sensors import DnSensorSubscriptions
from dn_ros.nodes.dn_services import DnServices
from dn_ros.nodes.dn_spec import SPEC, DnSettings
from dn_ros.nodes.gate_presence import NO_GATE_MESSAGE, GatePresence
from dn_ros.nodes.image_queue import LABEL_QUEUE_DEPTH, ImageQueue
from dn_ros.nodes.synchronizer import select_matcher
from dn_ros.pipeline import topics
from dn_ros.pipeline.camera_info import CALIBRATION_ROLES
from dn_ros.pipeline.events import REFERENCED_ROLES
from dn_ros.pipeline.message_adapter import (
    IMAGE_ROLES,
    MessageAdapter,
    get_stamp_seconds,
)
from dn_ros.pipeline.session import DnSession
from dn_ros.teaching.model import MODEL_KIND, SAVE_PERIOD_S
from ontogeny_common.errors import InvalidInputError
from ontogeny_common.nodes.model_node import ModelNode, ModelSpec
from ontogeny_common.nodes.running import run_node
from ontogeny_common.nodes.subscription import LATCHED_QOS, AdaptiveSubscription

_STATUS_PERIOD_S = 0.5
_SKIP_REPORT_PERIOD_S = 5.0
_MIN_FINALIZE_DELAY_S = 0.001
_SAVE_ADVANCE_S = 0.25
"""A save that is due within this time runs right after learning, so that it delays no frame."""
_MIN_ODOMETRY_INTERVAL_S = 0.025
"""Faster odometry is decimated. A pose is absolute, so a skipped one loses no distance."""
_PAUSED_KEY, _ROUTE_KEY = "paused", "route"
_STANDING_STATES = ("untrained", "blocked", "lost")


class DnNode(ModelNode[DnSettings, Network]):
    """Publishes each frame's prediction immediately, and learns the frame before the next one."""

    def __init__(self) -> None:
        super().__init__(SPEC, ModelSpec(MODEL_KIND, Network, NetworkSettings, PRESETS))
        settings = self.settings
        self._session = DnSession(self.network, settings)
        self._session.paused = self.saved_state.restore_value(_PAUSED_KEY, False)
        self._adapter = MessageAdapter(
            self._session,
            settings.topics.max_skew,
            select_matcher()(),
            requires_depth=settings.topics.depth not in ("", topics.DISABLED),
        )
        self._events = DnEventPublisher(self, self._session)
        self._save_timer = self.create_steady_timer(SAVE_PERIOD_S, self._save_model)
        self._image_queue = ImageQueue(self)
        self._outputs = DnOutputPublisher(self, settings.range_frame, settings.obstacles.half_width)
        self._status_publisher = self.create_publisher(DnStatus, "dn/status", LATCHED_QOS)
        self._reported_counts = (self.network.learned_frame_count, 0)
        """The numbers of learned frames and feedback events at the last status message."""
        self._image_error = self._reported_state = ""
        self._last_odometry_time = self._status_time = self._skip_report_time = -math.inf
        self._reported_skip_count = 0
        self._calibration_values: dict[str, tuple[int, bytes, bytes]] = {}
        self._finalize_timer = self.create_steady_timer(1.0, self._on_label_timeout)
        self._finalize_timer.cancel()
        self._dn_services = DnServices(
            self, self._session, self.saver, self._events, self._publish_status
        )
        route_services = DnRouteServices(self, self._session, self._events, self._on_route_command)
        if route := self.saved_state.restore_value(
            _ROUTE_KEY,
            settings.route,
            lambda name: not name or self.network.routes.find_route(name),
        ):
            route_services.apply_command(DnEvent.SELECT_ROUTE, route)
        subscribe_labels = partial(self._subscribe_input, depth=LABEL_QUEUE_DEPTH, latched=False)
        teleop_topic = settings.topics.teleop or topics.TELEOP_TOPIC
        self._gate_presence = GatePresence(self, teleop_topic)
        subscribe_labels(DnEvent.TELEOP, teleop_topic, [Twist, TwistStamped])
        disparity_topic = settings.topics.disparity or topics.DISPARITY_TOPIC
        subscribe_labels(DnEvent.DISPARITY, disparity_topic, [Float32])
        subscribe_labels(DnEvent.TEACHER, topics.TEACHER_TOPIC, [DnTeacher])
        subscribe_labels(DnEvent.GATE_OUTPUT, topics.GATE_OUTPUT_TOPIC, [GateOutput])
        self._subscribe_input(DnEvent.GATE_STATE, topics.GATE_STATE_TOPIC, [GateState])
        self._sensors = DnSensorSubscriptions(
            self, settings, self.network, self._subscribe_input, self._on_camera_changed
        )
        self.create_steady_timer(_STATUS_PERIOD_S, self._publish_status)
        if settings.autostart:
            self.start()

    def apply_settings(self, settings: DnSettings) -> None:
        super().apply_settings(settings)
        with self._events.record_event(DnEvent.SETTLE):
            self._session.mode = cast(Mode, settings.mode)
        self._publish_status()

    def get_diagnostic_values(self) -> Mapping[str, object]:
        neuron_count, capacity = self.network.get_neuron_counts()
        pairing = self._adapter.get_status().pairing
        return {
            **super().get_diagnostic_values(),
            "camera": " ".join(self._sensors.camera),
            "frame rate": self._outputs.frame_rate,
            "frames": self._outputs.frame_count,
            "frames learned": self.network.learned_frame_count,
            "unpaired images": pairing.unpaired_count,
            "images skipped to catch up": self._image_queue.skipped_count,
            "time resets": pairing.reset_count,
            "neurons": f"{neuron_count} of {capacity}",
            "driving state": self._reported_state,
            "selected route": self._session.selected_route or "",
        }

    def enter_safe_state(self) -> None:
        self._outputs.publish_stop()
        self._report_skipped_images()
        with self._events.record_event(DnEvent.FINISH):
            self._session.finish_teaching()
        self._save_model()

    def _subscribe_input(
        self, role: str, topic: str, types: Sequence[Any], **options: Any
    ) -> AdaptiveSubscription:
        is_image = role in REFERENCED_ROLES
        callback: Callable[[Any], None]
        if is_image:
            callback = partial(self._on_image, role, topic)
        elif role == DnEvent.TEACHER:
            callback = self._on_teacher
        elif role == DnEvent.TELEOP:
            callback = self._on_teleop
        elif role == DnEvent.GATE_OUTPUT:
            callback = self._on_gate_output
        elif role == DnEvent.ODOMETRY:
            callback = self._on_odometry
        elif role in CALIBRATION_ROLES:
            callback = partial(self._on_camera_info, role)
        else:
            callback = partial(self._on_input, role)
        self.inputs.set_topic(role, topic)
        return self.subscribe_adaptive(topic, types, callback, await_recorder=is_image, **options)

    def _on_input(self, role: str, message: Any) -> None:
        # A latched CameraInfo is delivered only once, so an inactive node applies it too.
        if self.active or role in CALIBRATION_ROLES:
            with self._events.record_event(role, message) as now:
                self._adapter.apply_message(role, message, now)

    def _on_camera_info(self, role: str, message: Any) -> None:
        # Drivers repeat it with every image, and each applied message is published as an event.
        values = (message.width, message.k.tobytes(), message.p.tobytes())
        if values != self._calibration_values.get(role):
            self._calibration_values[role] = values
            self._on_input(role, message)

    def _on_image(self, role: str, topic: str, message: Any) -> None:
        self._sensors.record_image_arrival(topic)
        self._image_queue.submit_image(
            topic, message, partial(self._on_selected_image, role, topic)
        )

    def _on_selected_image(self, role: str, topic: str, message: Any) -> None:
        if self.active:
            with self.diagnostics.catch_errors(topic):
                self._process_image(role, topic, message)

    def _process_image(self, role: str, topic: str, message: Any) -> None:
        with self._events.record_event(role, message, topic) as now:
            try:
                frame = self._adapter.apply_message(role, message, now)
            except InvalidInputError as error:
                if role in IMAGE_ROLES:
                    self._image_error = str(error)
                raise
            if frame is None:
                return
            self._outputs.publish_frame(frame, self._session.geometry)
        self._image_error = ""
        self._sensors.record_processed_frame()
        processing_time = time.monotonic() - now
        self._image_queue.record_processing_time(processing_time)
        delay = max(self._session.label_timeout - processing_time, _MIN_FINALIZE_DELAY_S)
        self._finalize_timer.timer_period_ns = round(delay * 1e9)
        self._finalize_timer.reset()
        # Under overload, the status timer's events wait behind those of the images.
        is_status_overdue = now - self._status_time > 2 * _STATUS_PERIOD_S
        if frame.result.state != self._reported_state or is_status_overdue:
            self._publish_status()

    def _on_odometry(self, message: Any) -> None:
        pose_time = get_stamp_seconds(message) or time.monotonic()
        if not 0 < pose_time - self._last_odometry_time < _MIN_ODOMETRY_INTERVAL_S:
            self._last_odometry_time = pose_time
            self._on_input(DnEvent.ODOMETRY, message)

    def _on_teleop(self, message: Any) -> None:
        if self._gate_presence.check_teleop(message):
            self._on_input(DnEvent.TELEOP, message)

    def _on_gate_output(self, message: Any) -> None:
        self._gate_presence.record_output()
        self._on_input(DnEvent.GATE_OUTPUT, message)

    def _on_route_command(self) -> None:
        self.saved_state.save_value(_ROUTE_KEY, self._session.selected_route or "")
        self._save_model()
        self._publish_status()

    def _on_teacher(self, message: Any) -> None:
        if self.active and not self._dn_services.is_own_record(message):
            self._on_input(DnEvent.TEACHER, message)
            if message.undo:
                self._save_model()
            if message.teaching in (DnTeacher.PAUSE, DnTeacher.RESUME):
                self._publish_status()

    def _on_camera_changed(self) -> None:
        self._image_queue.discard_deferred()
        self._calibration_values.clear()
        with self._events.record_event(DnEvent.CAMERA_CHANGED):
            self._adapter.reset_camera()

    def _on_label_timeout(self) -> None:
        self._finalize_timer.cancel()
        with (
            self.diagnostics.catch_errors("learning"),
            self._events.record_event(DnEvent.SETTLE_IF_READY),
        ):
            self._session.finalize_frame_if_ready()
        if self._save_timer.time_until_next_call() < _SAVE_ADVANCE_S * 1e9:
            self._save_model()

    def _save_model(self) -> None:
        self._save_timer.reset()
        self.saver.submit(self.network.take_changes())

    def _report_skipped_images(self) -> None:
        total_count = self._image_queue.skipped_count
        new_count, self._reported_skip_count = total_count - self._reported_skip_count, total_count
        if new_count and not self._session.learning_inhibitor:
            self._skip_report_time = time.monotonic()
            self.get_logger().warning(
                f"Skipped at least {new_count} images to catch up ({total_count} so far), so "
                "their frames were not learned. Lower the camera's rate. For a bag, use "
                "`ontogeny replay` or `ontogeny dn teach`, which skip none."
            )

    def _describe_fault(self, pairing_error: str) -> str:
        """Return why no command is being published, or an empty string."""
        if not self.active:
            return "The node is not active."
        if self._outputs.is_driving:
            return ""
        frame = self._outputs.last_frame
        if frame and frame.result.frozen and self._outputs.frame_rate:
            return "The camera is frozen: it repeats one image. Restart its driver."
        if frame and frame.depth_fault and self._outputs.frame_rate:
            return frame.depth_fault
        return (
            self._image_error
            or self._sensors.error_message
            or pairing_error
            or "The camera sends no frames. Check its driver and the link."
        )

    def _describe_inhibitor(self) -> str:
        if clause := self._session.learning_inhibitor:
            return f"Nothing is learned: {clause}."
        return NO_GATE_MESSAGE if self._gate_presence.is_rejecting else ""

    def _publish_status(self) -> None:
        session, network, frame = self._session, self.network, self._outputs.last_frame
        self.saved_state.save_value(_PAUSED_KEY, session.paused)
        previous_counts = self._reported_counts
        self._reported_counts = (network.learned_frame_count, session.feedback_count)
        neuron_count, capacity = network.get_neuron_counts()
        pairing, calibration_error = self._adapter.get_status()
        fault = self._describe_fault(pairing.error_message)
        self._reported_state = frame.result.state if frame else ""
        status = DnStatus(
            mode=session.mode,
            preset=network.settings.preset,
            paused=session.paused,
            learning=self._reported_counts > previous_counts,
            disparity_teacher=session.disparity_teacher,
            needs_help=bool(frame and frame.result.needs_help and self._outputs.is_driving),
            fault=fault,
            notice=frame.result.prediction.notice if frame else "",
            camera_topics=list(self._sensors.fallback_topics or self._sensors.camera),
            width=frame.width if frame else 0,
            height=frame.height if frame else 0,
            frame_rate=self._outputs.frame_rate,
            frames=self._outputs.frame_count,
            frames_learned=network.learned_frame_count,
            frames_unpaired=pairing.unpaired_count,
            neurons_used=neuron_count,
            neurons_capacity=capacity,
            lifetime_error=make_errors_message(network.lifetime_errors.means),
            recent_error=make_errors_message(session.recent_errors),
            state="" if fault else self._reported_state,
            reason=frame.result.reason if frame and not fault else fault,
            selected_route=session.selected_route or "",
            recording_route=session.recording_route or "",
            learning_inhibitor=self._describe_inhibitor(),
            run_id=self.inputs.run_id,
            route_revision=network.routes.edit_count + network.routes.append_count,
        )
        status.header.stamp = self.get_clock().now().to_msg()
        self._status_publisher.publish(status)
        self._status_time = time.monotonic()
        self.diagnostics.set_error("camera", status.fault if self.active else "")
        self.diagnostics.set_warning("calibration", calibration_error)
        self.diagnostics.set_warning("rig", status.notice)
        is_standing = status.state in _STANDING_STATES
        self.diagnostics.set_warning("standing", status.reason if is_standing else "")
        if self._status_time - self._skip_report_time > _SKIP_REPORT_PERIOD_S:
            self._report_skipped_images()
        self._dn_services.fail_pending_saves()


def main() -> None:
    """Run `dn_node`."""
    run_node(SPEC, DnNode)
