"""`walkway_node`: a simulated stereo camera, mobile base and scripted teleoperator."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from geometry_msgs.msg import Twist
from ontogeny.msg import DnTeacher, WalkwayTruth
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Float32, Header
from std_srvs.srv import SetBool, Trigger

from dn_ros.nodes import gate_client
from dn_ros.simulation.teacher import ScriptedTeacher, compute_ideal_command
from dn_ros.simulation.walkway import FRAME_RATE_HZ, SimulatedCamera, StereoView, Walkway
from ontogeny_common.nodes import Endpoint, NodeSpec, OntogenyNode, run_node
from ontogeny_common.nodes.images import make_image_message
from ontogeny_common.settings import setting

_COMMAND_TIMEOUT_S = 0.5
_CARRY_DURATION_S = 2.0
"""A gap in the image stamps tells DN that the robot may have been moved."""
_SIDES = ("left", "right")


@dataclass(frozen=True)
class WalkwaySettings:
    """The parameters of `walkway_node`."""

    seed: int = setting(0, "Seed of the first walkway.", low=0, high=10**9)
    winter: bool = setting(False, "Render snow, with colors that no summer walkway has.")
    width: int = setting(320, "Width of the 4:3 images, in pixels.", low=64, high=1920)
    speed: float = setting(0.2, "The teacher's speed, in m/s.", low=0.05, high=1.0)
    teach: bool = setting(False, "Whether the scripted teacher sends teleop commands.")
    swerve: bool = setting(True, "Whether the teacher swerves, to demonstrate recoveries.")
    pedestrians: bool = setting(True, "Whether pedestrians start to walk as the robot approaches.")


SPEC = NodeSpec(
    "walkway_node",
    "Simulates a robot with a stereo camera on a walkway with pedestrians, and a teacher.",
    WalkwaySettings,
    (
        *(
            Endpoint(
                "publishes", f"stereo/{side}/{topic}", f"sensor_msgs/{message_type}", description
            )
            for side in _SIDES
            for topic, message_type, description in (
                ("image_rect", "Image", f"The {side} image, at {FRAME_RATE_HZ:g} Hz."),
                ("camera_info", "CameraInfo", f"The {side} camera's calibration."),
            )
        ),
        Endpoint(
            "publishes",
            "teacher/disparity",
            "std_msgs/Float32",
            "Ground-truth disparity label in pixels, while `teach` is true.",
        ),
        Endpoint(
            "publishes",
            "dn/teacher",
            "ontogeny/DnTeacher",
            "Suspends learning during deliberate steering errors.",
        ),
        Endpoint(
            "publishes", "walkway/truth", "ontogeny/WalkwayTruth", "Ground truth of each frame."
        ),
        Endpoint(
            "subscribes", "cmd_vel", "geometry_msgs/Twist", "Base velocity. Expires after 0.5 s."
        ),
        Endpoint("serves", "walkway/teach", "std_srvs/SetBool", "Sets `teach`."),
        Endpoint("serves", "walkway/next", "std_srvs/Trigger", "Loads the next seed's walkway."),
        Endpoint(
            "serves",
            "walkway/reset_pose",
            "std_srvs/Trigger",
            f"Carries the robot to the start, which takes {_CARRY_DURATION_S:g} s without images.",
        ),
        *gate_client.ENDPOINTS,
    ),
    adjustable=("teach", "swerve", "pedestrians"),
    transport="large_messages",
)


class WalkwayNode(OntogenyNode[WalkwaySettings]):
    """Steps the world once per camera frame."""

    def __init__(self) -> None:
        super().__init__(SPEC)
        self._camera = SimulatedCamera(self.settings.width)
        self._previous_totals = WalkwayTruth()
        """The accumulated totals of all previous walkways."""
        self._load_walkway(self.settings.seed)
        self._world.warm_up()
        self._command, self._command_time = Twist(), -math.inf
        self._is_suspended = False
        self._carry_end_time = -math.inf
        self._gate = gate_client.GateClient(self)
        self._gate.create_teleop_publisher()
        self._camera_outputs = [
            (
                self.create_publisher(Image, f"stereo/{side}/image_rect", 5),
                self.create_publisher(CameraInfo, f"stereo/{side}/camera_info", 5),
                _make_camera_info(self._camera, side),
            )
            for side in _SIDES
        ]
        self._disparity_publisher = self.create_publisher(Float32, "teacher/disparity", 10)
        self._teacher_publisher = self.create_publisher(DnTeacher, "dn/teacher", 10)
        self._truth_publisher = self.create_publisher(WalkwayTruth, "walkway/truth", 10)
        self.create_subscription(Twist, "cmd_vel", self._on_command, 10)
        self.create_service(SetBool, "walkway/teach", self._on_teach)
        self.create_service(Trigger, "walkway/next", self._on_next)
        self.create_service(Trigger, "walkway/reset_pose", self._on_reset_pose)
        self.create_steady_timer(1 / FRAME_RATE_HZ, self._on_timer)

    def get_diagnostic_values(self) -> Mapping[str, object]:
        return {"seed": self._seed, "teaching": self.settings.teach}

    def close(self) -> None:
        self._release_teleop()

    def _load_walkway(self, seed: int) -> None:
        settings = self.settings
        self._seed, self._teacher = seed, ScriptedTeacher(seed)
        self._world = Walkway(
            seed, speed=settings.speed, winter=settings.winter, camera=self._camera
        )

    def _load_next_walkway(self) -> None:
        self._previous_totals = self._compute_totals()
        self._load_walkway(self._seed + 1)

    def _on_command(self, twist: Twist) -> None:
        if math.isfinite(twist.linear.x) and math.isfinite(twist.angular.z):
            self._command, self._command_time = twist, time.monotonic()

    def _on_teach(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        (result,) = self.set_parameters([Parameter("teach", value=request.data)])
        response.success = result.successful
        response.message = f"The scripted teacher {'drives' if request.data else 'has let go'}."
        return response

    def _on_next(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._load_next_walkway()
        response.success, response.message = True, f"On walkway {self._seed}."
        return response

    def _on_reset_pose(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._previous_totals.distance += self._world.arc_length
        self._world.set_pose(0.0)
        self._release_teleop()
        self._carry_end_time = time.monotonic() + _CARRY_DURATION_S
        response.success, response.message = True, f"At the start of walkway {self._seed}."
        return response

    def _on_timer(self) -> None:
        if time.monotonic() < self._carry_end_time:
            return
        if time.monotonic() - self._command_time > _COMMAND_TIMEOUT_S:
            self._command = Twist()
        self._world.triggers_pedestrians = self.settings.pedestrians
        self._world.step(self._command.linear.x, self._command.angular.z)
        if self._world.is_finished:
            self._load_next_walkway()
        view = self._world.render_view()
        if self.settings.teach:
            command = (
                self._teacher.compute_command(self._world)
                if self.settings.swerve
                else compute_ideal_command(self._world)
            )
            self._set_suspended(command.is_perturbation)
            self._gate.send_velocity(command.linear, command.angular)
            self._disparity_publisher.publish(Float32(data=view.nearest_disparity))
        else:
            self._release_teleop()
        self._publish_frame(view)

    def _set_suspended(self, is_suspended: bool) -> None:
        """Renew or end the suspension. Unlike a pause, it leaves the user's pause as it is."""
        if is_suspended or self._is_suspended:
            teaching = DnTeacher.SUSPEND if is_suspended else DnTeacher.UNSUSPEND
            self._teacher_publisher.publish(DnTeacher(teaching=teaching))
        self._is_suspended = is_suspended

    def _release_teleop(self) -> None:
        self._gate.release_stick()
        self._set_suspended(False)

    def _compute_totals(self) -> WalkwayTruth:
        world, previous = self._world, self._previous_totals
        return WalkwayTruth(
            seconds=previous.seconds + world.time,
            distance=previous.distance + world.arc_length,
            departures=previous.departures + world.departure_count,
            collisions=previous.collisions + world.collision_count,
        )

    def _publish_frame(self, view: StereoView) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="stereo_left_optical")
        for (image_publisher, info_publisher, info), image in zip(
            self._camera_outputs, (view.left, view.right), strict=True
        ):
            info.header = header
            info_publisher.publish(info)
            image_publisher.publish(make_image_message(image, header))
        truth, world = self._compute_totals(), self._world
        truth.header, truth.seed, truth.teaching = header, self._seed, self.settings.teach
        truth.offset, truth.speed = world.offset, world.linear
        truth.disparity = view.nearest_disparity
        truth.ideal_linear, truth.ideal_angular, _ = compute_ideal_command(world)
        self._truth_publisher.publish(truth)


def _make_camera_info(camera: SimulatedCamera, side: str) -> CameraInfo:
    focal_px, (cx, cy) = camera.focal_px, camera.principal_point
    tx = -focal_px * camera.baseline if side == "right" else 0.0
    return CameraInfo(
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[focal_px, 0.0, cx, 0.0, focal_px, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[focal_px, 0.0, cx, tx, 0.0, focal_px, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def main() -> None:
    """Run the node."""
    run_node(SPEC, WalkwayNode)
