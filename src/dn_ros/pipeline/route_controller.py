"""A session's use of the routes: which one applies, the position on it, and teaching it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from dn_ros.features.records import Floats
from dn_ros.features.resizing import ResizedImage
from dn_ros.features.view_descriptor import View, compute_view
from dn_ros.network.network import Network
from dn_ros.network.routes.graph import follow_successors
from dn_ros.network.routes.guidance import Guidance, compute_guidance
from dn_ros.network.routes.index import RouteIndex
from dn_ros.network.routes.keyframes import NO_KEYFRAME
from dn_ros.network.routes.localization import Localizer, Motion, Observation
from dn_ros.network.routes.memory import Route, RouteMemory
from dn_ros.teaching.route_pass import Fix
from dn_ros.teaching.route_recorder import RouteRecorder
from ontogeny_common.errors import InvalidInputError, format_suggestion
from ontogeny_common.text import normalize_text

MAX_ROUTE_NAME_LENGTH = 64

_FOLLOW_PROBABILITIES = 0.5, 0.8  # To keep following a route, and to begin.
_MIN_FIX_PROBABILITY = 0.9
_CONFIDENCE_SCORES = 0.2, 0.45  # The scores at which confidence is zero, and full.
_VERIFICATION_SCORE, _VERIFICATION_DISTANCE_M = 0.88, 0.6
_NO_ROUTE = "No such route is stored. Record it, or select another."
_OFF_ROUTE = "The robot is not on a taught route."
_MIN_TRUST = 0.25
_TRUST_STEP = 0.5
_FEEDBACK_DELAY_S = 1.0
_FEEDBACK_REACH_M = 2.0  # Ahead, so that the next press finds the same stretch.
_MIN_CALIBRATION_INTERVAL, _CALIBRATION_GROWTH_RATIO = 10, 0.1
"""A route is calibrated again once it has grown by this many keyframes, and by this fraction."""
_MIN_STEERED_SPEED = 0.02  # In m/s. Feedback to a standing robot is not about its route.


@dataclass(frozen=True)
class RoutePosition:
    """The most probable position on a route. `name` is None for the one without a name."""

    name: str | None
    position_m: float
    confidence: float
    is_steering: bool


class RouteFrame(NamedTuple):
    """The result of localization for one frame."""

    motion: Motion
    view: View | None = None
    position: RoutePosition | None = None
    guidance: Guidance | None = None
    """Present only while the route steers."""
    fix: Fix | None = None
    doubt: str = _OFF_ROUTE
    """Why no route steers."""
    is_verified: bool = False
    """Whether a close match or some travel confirms the position. An obstacle can resemble one."""


class RouteController:
    """Localizes each frame on the route that is recorded or selected. `recorder` teaches that."""

    def __init__(self, network: Network) -> None:
        self.selected: str | None = None
        self.recording: str | None = None
        self._network = network
        self._index: RouteIndex | None = None
        self._index_key: tuple[object, ...] = ()
        self._append_count, self._next_append_count = 0, 0.0
        self._is_following, self._followed_m = False, 0.0
        self._steered_rows: deque[tuple[float, int]] = deque(maxlen=256)
        self._activate_route()

    @property
    def _active_name(self) -> str | None:
        return self.recording or self.selected

    def _activate_route(self) -> None:
        self._localizer = Localizer()
        self.recorder = RouteRecorder(
            self._network, self._active_name, bool(self.recording), self._localizer.set_position
        )

    def record_route(self, name: str | None) -> None:
        """Let teleop teach the route `name`, or end the recording."""
        if name is not None:
            name = self._validate_name(name)
        if name != self.recording:
            self.recorder.finish_teaching()
            self.recording = name
            self._activate_route()

    def select_route(self, name: str | None) -> None:
        """Follow the route `name`, or whatever was taught without one. Ends any recording."""
        name = None if name is None else self._get_route(name).name
        if self.recording or name != self.selected:
            self.recorder.finish_teaching()
            self.selected, self.recording = name, None
            self._activate_route()

    def delete_route(self, name: str | None) -> None:
        """Delete the route `name`. If it is selected it stays so, and the robot stands."""
        self._get_route(name)
        self.recorder.end_pass()
        if route := self._network.routes.find_route(name):
            self._network.apply_route_event(RouteMemory.delete_route, route)
            if route.name == self.recording:
                self.record_route(None)

    def request_search(self, moved_probability: float) -> None:
        """Search the entire route at the next frame, as the robot may have been carried."""
        self._localizer.request_search(moved_probability)
        self._steered_rows.clear()
        self._followed_m = 0.0

    def localize_frame(
        self,
        time: float,
        image: ResizedImage,
        motion: Motion,
        fov: float | None,
        is_occluded: bool,
        visibility: Floats | None,
        min_turning_radius: float,
    ) -> RouteFrame:
        """Update the position. `fov` is the calibrated field of view in rad, if it is known."""
        memory, localizer = self._network.routes, self._localizer
        if not memory.table.capacity:
            return RouteFrame(motion)
        view = compute_view(image)
        route = memory.find_route(self._active_name)
        if route is None:
            return RouteFrame(motion, view, doubt=_NO_ROUTE)
        observation = Observation(view, motion, is_occluded, visibility)
        if route_pass := self.recorder.current_pass:
            observation = observation._replace(
                excluded_rows=route_pass.recent_rows,
                is_closing_loop=route_pass.is_returning_to(route.start),
            )
        index = self._update_index(route, fov)
        localizer.update_belief(memory.table, index, observation)
        probability = localizer.probability
        self._is_following = probability > _FOLLOW_PROBABILITIES[not self._is_following]
        if not len(localizer.belief.rows):
            return RouteFrame(motion, view)
        guidance = compute_guidance(memory.nodes, index, localizer.belief, min_turning_radius)
        confidence = probability
        if not is_occluded:
            low, high = _CONFIDENCE_SCORES
            confidence *= min(max((guidance.score - low) / (high - low), 0.0), 1.0)
        doubt = self._find_doubt(index, guidance, confidence, motion)
        if not doubt and (motion.distance or 0.0) > _MIN_STEERED_SPEED * motion.elapsed_s:
            self._steered_rows.append((time, guidance.row))
        progress = _VERIFICATION_DISTANCE_M if guidance.score > _VERIFICATION_SCORE else 0.0
        self._followed_m = 0.0 if doubt else self._followed_m + progress + (motion.distance or 0.0)
        is_certain = min(confidence, guidance.certainty) > _MIN_FIX_PROBABILITY
        return RouteFrame(
            motion,
            view,
            RoutePosition(route.name, guidance.position_m, confidence, is_steering=not doubt),
            None if doubt else guidance,
            Fix(guidance.row, guidance.yaw) if is_certain else None,
            doubt,
            self._followed_m >= _VERIFICATION_DISTANCE_M,
        )

    def learn_frame(self, frame: RouteFrame, speed: float | None, is_teaching: bool) -> None:
        """Add a frame that teleop drove at `speed` m/s, or did not drive if that is None."""
        if frame.view is not None:
            self.recorder.add_frame(frame.view, frame.motion, frame.fix, speed, is_teaching)

    def apply_feedback(self, time: float, value: float) -> bool:
        """Change the trust of the stretch that steered in the second before `time`, if any did."""
        nodes = self._network.routes.nodes
        route = self._network.routes.find_route(self._active_name)
        rows = [row for stamp, row in self._steered_rows if 0 <= time - stamp <= _FEEDBACK_DELAY_S]
        if route and (rows := [row for row in rows if nodes["route"][row] == route.id]):
            ahead = follow_successors(nodes, rows[-1], NO_KEYFRAME, _FEEDBACK_REACH_M)
            rows = sorted({*rows, *ahead.tolist()})
            self._network.apply_route_event(RouteMemory.change_trust, rows, _TRUST_STEP * value)
        return bool(route and rows)

    def _find_doubt(
        self, index: RouteIndex, guidance: Guidance, confidence: float, motion: Motion
    ) -> str:
        if not self._is_following or confidence < _FOLLOW_PROBABILITIES[0]:
            return _OFF_ROUTE
        if motion.distance is None and not self.selected:
            return "Neither odometry nor the gate reports the robot's motion."
        if not index.is_steerable:
            return "The route is not ready, since its images do not confirm its turns."
        return "This stretch of the route was punished." if guidance.trust < _MIN_TRUST else ""

    def _update_index(self, route: Route, fov: float | None) -> RouteIndex:
        memory, index = self._network.routes, self._index
        key = route.id, memory.edit_count, fov
        if not index or key != self._index_key or memory.append_count >= self._next_append_count:
            index = RouteIndex.from_route(memory, route, fov)
            interval = max(_MIN_CALIBRATION_INTERVAL, _CALIBRATION_GROWTH_RATIO * len(index.rows))
            self._next_append_count = memory.append_count + interval
        elif memory.append_count != self._append_count:
            index = index.extend_rows(memory, route)
        self._index, self._index_key, self._append_count = index, key, memory.append_count
        return index

    def _get_route(self, name: str | None) -> Route:
        memory = self._network.routes
        if route := memory.find_route(name):
            return route
        if name is None:
            raise InvalidInputError("Nothing was taught without a name.")
        names = [route.name for route in memory.routes.values() if route.name]
        remedy = format_suggestion(name[:MAX_ROUTE_NAME_LENGTH], names) if names else "Record one."
        raise InvalidInputError(f"There is no route {name[:MAX_ROUTE_NAME_LENGTH]!r}. {remedy}")

    def _validate_name(self, name: str) -> str:
        """Return the stored spelling of a route's `name`."""
        if not self._network.routes.table.capacity:
            preset = self._network.settings.preset
            raise InvalidInputError(f"The preset {preset!r} has no routes. Use the default preset.")
        name = " ".join(name.split())
        if not (len(name) <= MAX_ROUTE_NAME_LENGTH and name.isprintable() and normalize_text(name)):
            raise InvalidInputError(
                f"A route's name must have 1 to {MAX_ROUTE_NAME_LENGTH} printable characters, "
                f"not {name[: 2 * MAX_ROUTE_NAME_LENGTH]!r}."
            )
        route = self._network.routes.find_route(name)
        return route.name if route and route.name else name
