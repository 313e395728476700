"""The choice between the route and the reactive network, the stops, and the reported state."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from dn_ros.network.routes.guidance import PURSUIT, compute_arc
from dn_ros.network.routes.localization import Motion
from dn_ros.network.signals import Prediction, classify_heading
from dn_ros.obstacles import ObstacleDetector
from dn_ros.pipeline.route_controller import RouteFrame
from dn_ros.pipeline.speed_limiter import SpeedLimiter
from dn_ros.safety.limits import limit_curvature
from dn_ros.safety.settings import GateSettings
from dn_ros.safety.states import DrivingState, GateStatus
from dn_ros.safety.velocity import Velocity, clamp_magnitude
from dn_ros.teaching.settings import SessionSettings

HELP_DELAY_S = 10.0
"""A blocked robot asks for help after this long."""

_GATE_HOLD_DELAY_S = 0.5
_MIN_APPROACH_S = 0.7  # An obstacle that appears together with the doubt may be a camera fault.
_MIN_SPEED = 0.01  # In m/s.
_MIN_TURN_RATE = 0.05  # In rad/s.
_MIN_PIVOT_BEARING_RAD = 0.15
_PIVOT_GAIN_PER_S = 1.5
_MAX_PIVOT_RATE = 0.6  # In rad/s.
_MIN_PROGRESS_M = 0.03
_STALL_TIMEOUT_S = 4.0
_PIVOT_CREDIT_RAD = 1.5 * math.pi  # Turning on the spot counts as progress up to this angle.


@dataclass(frozen=True)
class Situation:
    """What is known at one frame, apart from obstacles."""

    time: float
    reactive: Prediction
    route_frame: RouteFrame
    selected_route: str | None
    recording_route: str | None
    gate: GateStatus | None
    """None without a gate. The state is then that of an armed robot."""
    min_turning_radius: float
    """In m, or 0 for a base that turns on the spot."""
    is_trained: bool
    is_frozen: bool
    depth_fault: str
    is_stop_superseded: bool
    """Whether the network's stop is forced by a view that only the detector can measure."""


class Decision(NamedTuple):
    """The command for the gate in m/s and rad/s, and the state with its reason."""

    state: DrivingState
    reason: str
    linear: float = 0.0
    angular: float = 0.0
    needs_help: bool = False


def _create_arrival(route_name: str) -> Decision:
    return Decision("arrived", f"The robot arrived at the end of the route {route_name!r}.")


def _compute_curvature(prediction: Prediction) -> float:
    """Return the predicted arc in rad/m, or straight ahead for a stop."""
    return prediction.angular / prediction.linear if prediction.linear > _MIN_SPEED else 0.0


class _Timer:
    """Measures how long a condition has held."""

    def __init__(self) -> None:
        self._start_time = math.inf

    def measure_duration(self, time: float, is_active: bool) -> float:
        self._start_time = min(self._start_time, time) if is_active else math.inf
        return max(time - self._start_time, 0.0)


class _StallDetector:
    """Detects a robot that is commanded to drive and makes no progress."""

    def __init__(self) -> None:
        self._distance = self._rotation = self._duration_s = 0.0

    @property
    def is_stalled(self) -> bool:
        return self._duration_s > _STALL_TIMEOUT_S

    def add_motion(self, motion: Motion) -> None:
        self._distance += abs(_MIN_PROGRESS_M if motion.distance is None else motion.distance)
        self._rotation += abs(motion.rotation)
        is_pivoting = abs(motion.rotation) > _MIN_TURN_RATE * motion.elapsed_s
        if self._distance >= _MIN_PROGRESS_M:
            self._distance = self._rotation = self._duration_s = 0.0
        elif not (is_pivoting and self._rotation < _PIVOT_CREDIT_RAD):
            self._duration_s += motion.elapsed_s


class Navigator:
    """Turns each frame's `Situation` into a `Decision`."""

    def __init__(self, settings: SessionSettings, detector: ObstacleDetector) -> None:
        self.is_path_obstructed = False
        """Whether the last frame had an obstacle on its path, at any distance."""
        self.path = compute_arc(0.0)
        """The last frame's intended path, as rows of x and y in m."""
        self._top_speed = GateSettings.max_linear
        """The highest speed that the gate has let the network reach, in m/s."""
        self._labels, self._detector = settings.labels, detector
        self._speed_limiter = SpeedLimiter(settings.caution)
        self.reset_state()

    def reset_state(self) -> None:
        """Forget an arrival, a stall and a block, as the robot may have been carried."""
        self.arrived_route: str | None = None
        """The route at whose end the robot stands, until it is armed, driven or carried."""
        self._obstruction_timer, self._is_view_hidden = _Timer(), False
        self._stall_detector = _StallDetector()
        self._blocked_timer, self._gate_hold_timer = _Timer(), _Timer()

    def merge_predictions(self, situation: Situation) -> Prediction:
        """Return the reactive prediction, with the route's steering and speed where it applies."""
        reactive, route_frame = situation.reactive, situation.route_frame
        position, guidance = route_frame.position, route_frame.guidance
        if situation.is_frozen:
            return replace(reactive, stop=True, angular=0.0, linear=0.0, confidence=0.0)
        if not (guidance and position):
            return reactive
        stop = reactive.stop and not (situation.is_stop_superseded or guidance.is_near_halt)
        return replace(
            reactive,
            stop=stop,
            heading=classify_heading(
                guidance.angular, self._labels.left_above, self._labels.right_below
            ),
            angular=guidance.angular,
            linear=0.0 if stop else guidance.linear,
            confidence=position.confidence,
        )

    def compute_decision(self, situation: Situation, prediction: Prediction) -> Decision:
        """Decide on the merged `prediction`. The command is the same whoever has control."""
        gate, time, motion = situation.gate, situation.time, situation.route_frame.motion
        decision = self._plan_motion(situation, prediction)
        is_teleop = bool(gate and (gate.source == "teleop" or (gate.armed and gate.steering_only)))
        has_control = not gate or (gate.armed and not is_teleop)
        is_driving = has_control and decision.state == "driving"
        is_held = bool(is_driving and gate and gate.source == "nobody")
        if self._gate_hold_timer.measure_duration(time, is_held) > _GATE_HOLD_DELAY_S:
            reason = "The gate holds the robot. gate/state gives the cause."
            decision = decision._replace(state="blocked", reason=reason)
        if not (gate and is_driving) or is_held:
            self._stall_detector = _StallDetector()
        elif self._stall_detector.is_stalled:
            decision = Decision("lost", "The robot makes no progress. Drive it on.")
        else:
            self._stall_detector.add_motion(motion)
            speed = (motion.distance or 0.0) / (motion.elapsed_s or math.inf)
            self._top_speed = max(self._top_speed, min(speed, decision.linear))

        blocked_s = self._blocked_timer.measure_duration(
            time, has_control and decision.state == "blocked"
        )
        needs_help = decision.state in ("lost", "untrained") or blocked_s >= HELP_DELAY_S
        decision = decision._replace(needs_help=needs_help)
        if has_control:
            self.arrived_route = situation.selected_route if decision.state == "arrived" else None
        elif is_teleop or not situation.route_frame.guidance:
            self.arrived_route = None
        if is_teleop:
            return decision._replace(state="teleop", reason="Teleop moves the robot.")
        if has_control:
            return decision
        if self.arrived_route and self.arrived_route == situation.selected_route:
            return _create_arrival(self.arrived_route)
        return decision._replace(state="disarmed", reason="The robot is not armed.")

    def _plan_motion(self, situation: Situation, prediction: Prediction) -> Decision:
        guidance, selected = situation.route_frame.guidance, situation.selected_route
        radius = situation.min_turning_radius
        arc = limit_curvature(Velocity(prediction.linear, prediction.angular), radius)
        if arc.angular != prediction.angular:
            prediction = replace(prediction, angular=arc.angular)
        limit = self._speed_limiter.compute_scale(situation.time, prediction.confidence)
        linear, angular = limit.scale * prediction.linear, limit.scale * prediction.angular
        path = guidance.path if guidance else compute_arc(_compute_curvature(prediction))
        self.path = path
        speed = min(linear, self._top_speed) if situation.gate else linear
        obstacle = self._detector.check_path(path, speed)
        self.is_path_obstructed = self._detector.is_path_obstructed(path)
        obstruction_s = self._obstruction_timer.measure_duration(
            situation.time, self.is_path_obstructed
        )
        self._is_view_hidden = self.is_path_obstructed and (
            self._is_view_hidden or (obstruction_s > _MIN_APPROACH_S and not limit.needs_help)
        )
        if situation.is_frozen:
            return Decision("lost", "The camera is frozen: it repeats one image.")
        if situation.depth_fault:
            return Decision("lost", situation.depth_fault)
        if situation.reactive.notice and not situation.reactive.confidence:
            return Decision("lost", situation.reactive.notice)
        if not situation.is_trained:
            return Decision("untrained", "Nothing has been taught. Drive the robot to teach it.")
        if name := situation.recording_route:
            return Decision("teleop", f"The route {name!r} is being recorded by teleop.")
        if selected and guidance and guidance.has_arrived:
            return _create_arrival(selected)
        if selected and not guidance:
            return self._report_doubt(f"Route {selected!r}: {situation.route_frame.doubt}")
        if limit.needs_help:
            return self._report_doubt("The scene is unfamiliar. Drive the robot on to teach it.")
        if radius and guidance and abs(guidance.bearing) > PURSUIT.slowing_bearings_rad[1]:
            return Decision(
                "lost", f"The route turns tighter than {radius:g} m from here. Drive the robot on."
            )
        if obstacle or prediction.stop:
            reason = obstacle or "The network predicts a stop here."
            can_pivot = situation.route_frame.is_verified and not radius
            if guidance and can_pivot and abs(guidance.bearing) > _MIN_PIVOT_BEARING_RAD:
                angular = clamp_magnitude(_PIVOT_GAIN_PER_S * guidance.bearing, _MAX_PIVOT_RATE)
            elif guidance or not prediction.stop:
                angular = 0.0
            return Decision("blocked", reason, 0.0, angular)
        if linear < _MIN_SPEED and abs(angular) < _MIN_TURN_RATE:
            return Decision("lost", "No speed was taught for this scene. Drive the robot on.")
        reason = "It follows a route." if guidance else "The reactive network steers."
        return Decision("driving", reason, linear, angular)

    def _report_doubt(self, reason: str) -> Decision:
        """Stand as `lost`, or as `blocked` if an obstacle on the path preceded the doubt."""
        if self._is_view_hidden:
            return Decision("blocked", "An obstacle on the path hides the view.")
        return Decision("lost", reason)
