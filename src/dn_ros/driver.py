"""`dn_node` and `gate_node` in one object, without ROS, for simulators and scripts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dn_ros.features.camera import CameraFormat, Image
from dn_ros.features.geometry import BASELINE_BOUNDS_M, FOCAL_BOUNDS_WIDTHS, CameraGeometry
from dn_ros.network.network import Network
from dn_ros.network.routes.summary import RouteSummary
from dn_ros.network.settings import NetworkSettings
from dn_ros.network.signals import Motor
from dn_ros.pipeline.depth_pairing import DepthPairer
from dn_ros.pipeline.frame_processor import FrameResult
from dn_ros.pipeline.session import DEFAULT_FEEDBACK_MOTORS, DnSession
from dn_ros.safety.rules import Gate
from dn_ros.safety.settings import GateSettings
from dn_ros.safety.states import DrivingState
from dn_ros.safety.velocity import ZERO_VELOCITY, Velocity
from dn_ros.teaching.model import MODEL_KIND, SAVE_PERIOD_S, open_network
from dn_ros.teaching.settings import SessionSettings
from dn_ros.teaching.timing import MessageTime
from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.speed_limit import MAX_SPEED
from ontogeny_common.storage.saver import ModelSaver

_REWIND_GAP_S = 8.0  # The gap that a decreasing stamp counts as. It exceeds every timeout.


@dataclass(frozen=True)
class Command:
    """The velocity to send to the base, in m/s and rad/s, and the robot's state."""

    linear: float
    angular: float
    state: DrivingState
    reason: str
    """As on `gate/state`."""
    frame: FrameResult
    """As on `dn/motor`: the prediction, the position on the route, and the request for help."""


class Driver:
    """Learns from teleop, and drives when armed. It reads no clock, and is not thread-safe.

    `model` is a file, which is created or continued and saves itself, or a `Network`. Without it,
    the teaching is kept in memory.

    >>> driver = Driver()
    >>> image = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    >>> driver.arm()
    >>> driver.step(0.0, image).state, driver.step(0.1, image, teleop=(0.2, 0.0)).state
    ('untrained', 'teleop')
    """

    def __init__(
        self,
        model: str | Path | Network | None = None,
        settings: SessionSettings | None = None,
        gate_settings: GateSettings | None = None,
    ) -> None:
        self._saver: ModelSaver | None = None
        if isinstance(model, str | Path):
            model = self._open_model(model)
        self.session = DnSession(model or Network(NetworkSettings()), settings or SessionSettings())
        """For the mode, the pause, and labels other than teleop."""
        self._gate = Gate(gate_settings or GateSettings())
        self._depth_pairer = DepthPairer(max_skew=0.0)
        self._calibration: tuple[float, float | None] | None = None
        self._is_arming = self._is_teleop_held = self._was_frozen = False
        self._clock_offset = 0.0
        self._time = self._saved_at = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_calibration(self, fx: float, baseline: float | None = None) -> None:
        """Set the focal length in input pixels, and a stereo pair's `baseline` in metres."""
        minimum, maximum = BASELINE_BOUNDS_M
        if not (0 < fx < math.inf and (baseline is None or minimum <= baseline <= maximum)):
            raise InvalidInputError(
                f"fx must be positive, and baseline {minimum:g} to {maximum:g} m or None, "
                f"not {fx} and {baseline}."
            )
        self._calibration = fx, baseline

    def record_route(self, name: str | None) -> None:
        """Let teleop teach the route `name`. None ends the recording, at the destination."""
        self.session.record_route(name)

    def select_route(self, name: str | None) -> None:
        """Follow the route `name`. None follows whatever was taught without a name."""
        self.session.select_route(name)

    def delete_route(self, name: str | None) -> None:
        """Delete the route `name`. None deletes the route that was taught without a name."""
        self.session.delete_route(name)

    def list_routes(self) -> list[RouteSummary]:
        """Return each route's length, readiness and weak stretches."""
        return self.session.network.list_routes()

    def arm(self) -> None:
        """Let the network drive, from the next step."""
        self._is_arming = True

    def disarm(self) -> None:
        """Pass only teleop, from the next step."""
        self._is_arming = False
        self._gate.disarm("disarm() was called")

    def reward(self, motors: Sequence[Motor] = DEFAULT_FEEDBACK_MOTORS) -> None:
        """Reward the actions of 0.3 to 1 s before the last step."""
        self.session.apply_feedback(self._time, 1.0, motors)

    def punish(self, motors: Sequence[Motor] = DEFAULT_FEEDBACK_MOTORS) -> None:
        """Punish the actions of 0.3 to 1 s before the last step."""
        self.session.apply_feedback(self._time, -1.0, motors)

    def undo(self, seconds: float = 10.0) -> float:
        """Revert the last `seconds` of teaching, at most 30. Return the seconds reverted."""
        return self.session.undo(seconds)

    def step(
        self,
        stamp: float,
        left: Image,
        right: Image | None = None,
        teleop: Sequence[float] | None = None,
        odometry: Sequence[float] | None = None,
        depth: NDArray[Any] | None = None,
    ) -> Command:
        """Process the frame of `stamp` seconds, and return the command until the next.

        Images are 8-bit gray or BGR. `teleop` is m/s and rad/s while the stick is held. `odometry`
        is the pose x, y and yaw, in m and rad. `depth` is registered to `left`, in metres if it is
        a float array and in millimetres if it is uint16.
        """
        self._apply_calibration(CameraFormat.from_frame(left, right).width)
        depth = None if depth is None else _convert_depth(depth)
        teleop = _validate_vector("teleop", teleop, "(linear, angular)", MAX_SPEED)
        odometry = _validate_vector("odometry", odometry, "(x, y, yaw)", math.inf)
        session, gate, now = self.session, self._gate, self._advance_clock(stamp)

        if self._is_arming:
            gate.arm(now)
            self._is_arming = False
        if teleop is not None or self._is_teleop_held:
            velocity = ZERO_VELOCITY if teleop is None else Velocity(*teleop)
            gate.update_teleop_command(now, velocity, sends_release=True)
            session.set_gate_status(now, gate.get_status(now))
            session.add_twist(now, velocity.linear, velocity.angular, stamp)
        else:
            session.set_gate_status(now, gate.get_status(now))
        self._is_teleop_held = teleop is not None and any(teleop)
        if odometry is not None:
            session.add_odometry(now, odometry[0], odometry[1], odometry[2], stamp)
        if depth is not None:
            self._depth_pairer.add_depth(MessageTime(now), depth)

        depth_match = self._depth_pairer.match_frame(MessageTime(now))
        result = session.process_frame(now, left, right, stamp, *depth_match)
        # As `dn_node` does, send one zero for a frozen camera and nothing for a repeated image.
        if not result.repeated or (result.frozen and not self._was_frozen):
            gate.update_network_command(now, Velocity(result.linear, result.angular))
        self._was_frozen = result.frozen
        gate.update_network_state(now, result.state, result.reason)
        velocity, _, reason = gate.compute_decision(now)
        session.set_gate_status(now, gate.get_status(now))
        session.add_base_command(now, velocity.linear, velocity.angular)
        if self._saver and now - self._saved_at >= SAVE_PERIOD_S:
            self._saver.submit(session.network.take_changes())
            self._saved_at = now
        return Command(velocity.linear, velocity.angular, result.state, reason, result)

    def save(self) -> None:
        """Write all teaching to the model file. Raises OntogenyError if that fails."""
        if self._saver is None:
            raise OntogenyError("This driver has no open model file. Create it with Driver(path).")
        self.session.finalize_frame()
        self._saver.submit(self.session.network.take_changes())
        self._saver.flush()

    def close(self) -> None:
        """End any recording, save, and release the model file."""
        self.session.finish_teaching()
        if saver := self._saver:
            self._saver = None
            saver.submit(self.session.network.take_changes())
            saver.close()

    def _open_model(self, path: str | Path) -> Network:
        file = ModelFile(path, MODEL_KIND)
        try:
            network = open_network(file, {})
        except BaseException:
            file.close()
            raise
        self._saver = ModelSaver(file)
        return network

    def _advance_clock(self, stamp: float) -> float:
        """Return the monotonic time of `stamp`. A stamp that decreases is a gap."""
        if not math.isfinite(stamp):
            raise InvalidInputError(f"A frame's stamp must be a number of seconds, not {stamp}.")
        if stamp + self._clock_offset < self._time:
            self._clock_offset = self._time + _REWIND_GAP_S - stamp
        self._time = stamp + self._clock_offset
        return self._time

    def _apply_calibration(self, width: int) -> None:
        if self._calibration:
            fx, baseline = self._calibration
            minimum, maximum = FOCAL_BOUNDS_WIDTHS
            if not minimum <= fx / width <= maximum:
                raise InvalidInputError(
                    f"fx is {fx:g} px at a width of {width} px, expected {minimum:g} to "
                    f"{maximum:g} times the width."
                )
            self.session.set_geometry(CameraGeometry(fx / width, baseline))


def _convert_depth(depth: NDArray[Any]) -> NDArray[np.float32]:
    """Return `depth` in metres, with NaN for no reading."""
    if (
        depth.ndim != 2
        or not depth.size
        or not (depth.dtype == np.uint16 or depth.dtype.kind == "f")
    ):
        raise InvalidInputError(
            f"depth must be a 2-D float or uint16 array, not {depth.dtype} of shape {depth.shape}."
        )
    metres = depth.astype(np.float32) * np.float32(0.001 if depth.dtype == np.uint16 else 1)
    return np.where(depth == 0, np.float32(np.nan), metres)


def _validate_vector(
    name: str, values: Sequence[float] | None, layout: str, limit: float
) -> Sequence[float] | None:
    if values is None:
        return None
    if len(values) != layout.count(",") + 1 or not all(abs(value) < limit for value in values):
        raise InvalidInputError(f"{name} must be {layout}, each below {limit:g}, not {values}.")
    return [float(value) for value in values]
