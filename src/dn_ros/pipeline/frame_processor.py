"""The path from one frame to a command: network, route, obstacles and navigator. Nothing learns."""

import math
from dataclasses import dataclass, replace

from dn_ros.features.camera import MAX_FRAME_GAP_S
from dn_ros.features.geometry import CameraGeometry
from dn_ros.network.network import Network
from dn_ros.network.routes.localization import Motion
from dn_ros.network.signals import Prediction
from dn_ros.obstacles import ObstacleDetector, ObstacleFrame
from dn_ros.obstacles.projection import Doubles
from dn_ros.pipeline.base_motion import BaseMotion
from dn_ros.pipeline.depth_pairing import DepthMatch
from dn_ros.pipeline.navigator import Navigator, Situation
from dn_ros.pipeline.occlusion import compute_visibility
from dn_ros.pipeline.route_controller import RouteController, RouteFrame, RoutePosition
from dn_ros.safety.states import DrivingState, GateStatus
from dn_ros.teaching.settings import SessionSettings
from dn_ros.teaching.static_frames import FrozenFrameDetector
from dn_ros.teaching.timing import MessageTime
from ontogeny_common.imaging.image_bridges import Pixels

_GATE_STATUS_TIMEOUT_S = 2.5
"""A gate republishes its state at 1 Hz."""
_CARRIED_PROBABILITY_AFTER_GAP = 0.95
_CARRIED_PROBABILITY_ON_ARMING = 0.1
_MIN_MOTION_RATE = 0.01
"""The m/s or rad/s at which a working camera's image must change."""


@dataclass(frozen=True)
class FrameResult:
    """A frame's prediction, with the route's steering if it applies, and the resulting command."""

    stamp: float
    prediction: Prediction
    reactive: Prediction
    """The prediction without the route's steering."""
    linear: float
    angular: float
    """With `linear`, the command for the gate in m/s and rad/s."""
    needs_help: bool
    state: DrivingState
    reason: str
    route: RoutePosition | None
    obstacles: ObstacleFrame | None
    path: Doubles
    """The intended path, as rows of x (forward) and y (left) in m."""
    is_parked: bool | None
    """Whether the base stands still, or None if neither odometry nor a command tells."""
    repeated: bool
    """Whether a camera's image is identical to its previous one although the robot moves."""
    frozen: bool
    """Whether the repetition exceeds the timeout. `prediction` is then a stop with confidence 0."""


class FrameProcessor:
    """Holds the state that is carried from frame to frame while driving."""

    def __init__(self, network: Network, settings: SessionSettings) -> None:
        self.geometry: CameraGeometry | None = None
        self._network = network
        self.routes = RouteController(network)
        self.base_motion = BaseMotion(settings.labels.hold)
        self._obstacle_detector = ObstacleDetector(settings.obstacles)
        self._navigator = Navigator(settings, self._obstacle_detector)
        self._gate_status: GateStatus | None = None
        self._gate_status_time = -math.inf
        self._last_result: FrameResult | None = None
        self._frozen_detector = FrozenFrameDetector()

    def set_gate_status(self, now: float, status: GateStatus) -> None:
        """Record who moves the robot, and which components of teleop reach the base."""
        if status.armed and not (self._gate_status and self._gate_status.armed):
            has_arrived = self._navigator.arrived_route  # The end of a loop is also its start.
            self.routes.request_search(1.0 if has_arrived else _CARRIED_PROBABILITY_ON_ARMING)
            self._obstacle_detector.clear_memory()
        self._gate_status, self._gate_status_time = status, now

    def process_frame(
        self, frame_time: MessageTime, left: Pixels, right: Pixels | None, depth_match: DepthMatch
    ) -> tuple[FrameResult, RouteFrame]:
        """Return the result of a frame, and the record from which it can teach a route."""
        time, navigator = frame_time.time, self._navigator
        gate = self.get_gate_status(frame_time.arrival)
        reactive = self._network.predict(time, left, right)
        motion = self.base_motion.compute_motion(frame_time)
        if not 0 <= motion.elapsed_s <= MAX_FRAME_GAP_S:
            motion = Motion(0.0, 0.0 if gate else None)
            self.routes.recorder.end_pass()
            self.routes.request_search(_CARRIED_PROBABILITY_AFTER_GAP)
            navigator.reset_state()
        images = self._network.get_resized_images()
        is_moving = self._is_moving(motion, has_gate=gate is not None)
        repetition = self._frozen_detector.check_frame(
            time, [image.rows for image in images], is_moving
        )
        field_of_view = self.geometry.field_of_view if self.geometry else None
        is_occluded = navigator.is_path_obstructed and (not gate or gate.armed)
        obstacles = self._obstacle_detector.process_frame(
            time,
            image_size=(left.shape[1], left.shape[0]),
            geometry=self.geometry,
            stereo_pair=self._network.get_stereo_pair(),
            depth=depth_match.depth,
            motion=(motion.distance or 0.0, 0.0, motion.rotation),
            depth_focal_length=depth_match.focal_length,
        )
        min_turning_radius = self._gate_status.min_turning_radius if self._gate_status else 0.0
        route_frame = self.routes.localize_frame(
            time,
            images[0],
            motion,
            field_of_view,
            is_occluded,
            compute_visibility(obstacles, field_of_view),
            min_turning_radius,
        )
        has_floor = obstacles is not None and obstacles.camera_height is not None
        situation = Situation(
            time=time,
            reactive=reactive,
            route_frame=route_frame,
            selected_route=self.routes.selected,
            recording_route=self.routes.recording,
            gate=gate,
            min_turning_radius=min_turning_radius,
            is_trained=self._network.learned_frame_count > 0,
            is_frozen=repetition.is_frozen,
            depth_fault=depth_match.fault,
            is_stop_superseded=has_floor and self._network.is_stereo_saturated(),
        )
        prediction = navigator.merge_predictions(situation)
        if self.routes.recorder.notice:
            prediction = replace(prediction, notice=self.routes.recorder.notice)
        decision = navigator.compute_decision(situation, prediction)
        self._last_result = result = FrameResult(
            stamp=time,
            prediction=prediction,
            reactive=reactive,
            route=route_frame.position,
            obstacles=obstacles,
            path=navigator.path,
            is_parked=not is_moving if gate or motion.distance is not None else None,
            repeated=repetition.is_repeated,
            frozen=repetition.is_frozen,
            **decision._asdict(),
        )
        return result, route_frame

    def get_gate_status(self, now: float) -> GateStatus | None:
        """Return the gate's status, or None if no gate is running."""
        return self._gate_status if now - self._gate_status_time <= _GATE_STATUS_TIMEOUT_S else None

    def _is_moving(self, motion: Motion, has_gate: bool) -> bool:
        """Without a gate or a measured motion, assume that the last command reached the base."""
        min_motion, result = _MIN_MOTION_RATE * motion.elapsed_s, self._last_result
        if motion.distance is None and not has_gate:
            return result is None or bool(result.linear or result.angular)
        if motion.distance is None:
            return bool(self._gate_status and self._gate_status.source != "nobody")
        return max(abs(motion.distance), abs(motion.rotation)) > min_motion
