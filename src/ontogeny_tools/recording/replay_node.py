"""Publishing a bag, in a way that cannot move a robot."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import rclpy
from ontogeny.msg import DnEvent
from rclpy.duration import Duration
from rclpy.exceptions import InvalidNamespaceException, InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rclpy.validate_namespace import validate_namespace
from rosgraph_msgs.msg import Clock

from dn_ros.pipeline.topics import IMAGE_TYPES, find_cameras
from ontogeny_common.bags import Bag, BagTopic
from ontogeny_common.bags.inputs import DEPTH_ROLE, INPUTS_TYPE, read_inputs
from ontogeny_common.errors import InvalidInputError, OntogenyError, escape_control_characters
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_common.nodes.subscription import EVENT_LOG_QOS, import_message_class
from ontogeny_common.runtime.progress import show_progress
from ontogeny_common.topic_discovery import (
    COMPRESSED_DEPTH_SUFFIX,
    COMPRESSED_SUFFIX,
    infer_namespaces,
)
from ontogeny_tools.recording.flow_control import DnFlowControl

_CLOCK_PERIOD_S = 0.02
_DISCOVERY_DELAY_S = 1.5
_SUBSCRIBER_TIMEOUT_S = 3.0
_DN_STARTUP_TIMEOUT_S = 30.0
_MAX_LAG_S = 0.1
"""After a longer stall the schedule shifts, because a burst would overrun the subscribers."""

_EXCLUDED_NAMES = {"clock", "rosout", "parameter_events", "joy"}
_EXCLUDED_TYPES = {INPUTS_TYPE, "ontogeny/msg/DnEvent", "ontogeny/msg/AeEvent"}
_GATE_STATE_TOPIC = "gate/state"
_TELEOP_SUFFIX = "/teleop/cmd_vel"
_DEFAULT_TOPICS = {
    "left": "stereo/left/image_rect",
    "right": "stereo/right/image_rect",
    "camera_info": "stereo/right/camera_info",
    "left_camera_info": "stereo/left/camera_info",
    "depth_camera_info": "depth/camera_info",
    "teleop": "teleop/cmd_vel",
    "disparity": "teacher/disparity",
    "teacher": "dn/teacher",
    "gate_state": _GATE_STATE_TOPIC,
    "gate_output": "gate/output",
    "odometry": "odom",
    DEPTH_ROLE: "depth/image",
}
"""By role, the topics on which `dn_node` finds its inputs without parameters or remapping."""


def replay_bag(path: Path, namespace: str, rate: float, loop: bool, wait: bool) -> None:
    """Publish the bag at `path` under `namespace`, `rate` times as fast as it was recorded.

    It is slower wherever a `dn_node` in `namespace` would otherwise skip images.
    """
    if not 0 < rate < math.inf:
        raise OntogenyError(f"--rate must be above 0, not {rate}.")
    if not (namespace := namespace.strip("/")):
        raise OntogenyError("Replaying in the root namespace could move a robot. Name another.")
    try:
        validate_namespace(f"/{namespace}")
    except InvalidNamespaceException:
        raise OntogenyError(
            f"{namespace!r} is not a valid ROS namespace. Use letters, digits and underscores."
        ) from None
    with Bag(path) as bag, open_ros_context([], transport="large_messages"):
        node = rclpy.create_node("replay", namespace=namespace, start_parameter_services=False)
        try:
            player = Player(node, bag, rate)
            try:
                player.wait_for_subscribers(wait)
                player.play()
                while loop:
                    player.play()
                player.flush()
            finally:
                for message in player.format_warnings():
                    _print_warning(message)
        finally:
            node.destroy_node()
            for message in bag.loss_messages:
                _print_warning(message)


def is_replayed(topic: BagTopic) -> bool:
    """Whether a topic may be replayed. Of the velocity commands, only the teacher's may."""
    if topic.name.endswith(_TELEOP_SUFFIX):
        return topic.message_count > 0
    tokens = topic.name.split("/")
    is_command = any("cmd_vel" in token for token in tokens)
    return topic.message_count > 0 and not is_command and tokens[-1] not in _EXCLUDED_NAMES


def _infer_recorded_namespace(names: Iterable[str]) -> str:
    """Return the recording robot's namespace, such as "/robot1", or "" if it is ambiguous."""
    namespaces = infer_namespaces(list(names))
    return namespaces.pop().rstrip("/") if len(namespaces) == 1 else ""


def map_topics(bag: Bag) -> dict[BagTopic, str]:
    """Map each replayed topic to the relative name under which it is published.

    A learner's inputs and events topics describe the recorded run, and a replayed learner
    publishes its own, so they are left out. DN's remapped inputs get their default names.
    """
    dn_inputs = read_inputs(bag, "dn")
    prefix = _infer_recorded_namespace(bag.topics)
    roles: dict[str, str] = {}
    if len({inputs.source for inputs in dn_inputs}) == 1:
        roles = {role: name for inputs in dn_inputs for role, name in inputs.topics.items()}
        if dn_inputs[0].source.endswith("/dn/inputs"):
            prefix = dn_inputs[0].source.removesuffix("/dn/inputs")
    names = {
        topic: topic.name.removeprefix(f"{prefix}/").lstrip("/")
        for topic in bag.topics.values()
        if is_replayed(topic) and topic.type not in _EXCLUDED_TYPES
    }
    for role in roles.keys() & _DEFAULT_TOPICS.keys():
        topic = bag.topics[roles[role]]
        default_name = _DEFAULT_TOPICS[role]
        if topic.type.endswith("CompressedImage"):
            default_name += COMPRESSED_DEPTH_SUFFIX if role == DEPTH_ROLE else COMPRESSED_SUFFIX
        names = {other: name for other, name in names.items() if name != default_name}
        names[topic] = default_name
    return names


class Player:
    """The publishers of one bag."""

    def __init__(self, node: Node, bag: Bag, rate: float) -> None:
        self._node, self._bag, self._rate = node, bag, rate
        self._skipped_counts: Counter[str] = Counter()
        self._topics = map_topics(bag)
        # Created first, because nodes recognize a replay's namespace by its clock topic.
        self._clock = node.create_publisher(Clock, "clock", 10)
        self._publishers = self._create_publishers(self._topics)
        if not self._publishers:
            raise OntogenyError(f"{bag.path} has no topic to replay. Check the recording.")
        events = node.create_subscription(DnEvent, "dn/events", lambda _: None, EVENT_LOG_QOS.depth)
        self._flow_control = DnFlowControl(node, events)

    def wait_for_subscribers(self, without_timeout: bool) -> None:
        """Wait for a subscriber of a sensor topic, and then for the remaining discovery."""
        sensor_publishers = [
            self._publishers[topic.name]
            for topic, name in self._topics.items()
            if topic.name in self._publishers
            and ("/sensors/" in f"/{name}" or topic.type.endswith("Image"))
        ]
        _wait_for_discovery(
            lambda: (
                not sensor_publishers
                or any(publisher.get_subscription_count() for publisher in sensor_publishers)
            ),
            math.inf if without_timeout else _SUBSCRIBER_TIMEOUT_S,
        )
        if not self._is_dn_ready():  # the subscriber is another node, which started faster
            _wait_for_discovery(self._is_dn_ready, _DN_STARTUP_TIMEOUT_S)

    def play(self) -> None:
        """Publish every message once, on time."""
        message_count = sum(self._bag.topics[name].message_count for name in self._publishers)
        messages = self._bag.read_publishable(self._publishers)
        origin: float | None = None  # the steady time at which the bag's clock reads zero
        last_clock_time = -math.inf
        for recorded_ns, topic, data in show_progress(
            messages, "replay", "messages", message_count
        ):
            due_time = recorded_ns * 1e-9 / self._rate
            if origin is None or time.monotonic() - origin - due_time > _MAX_LAG_S:
                origin = time.monotonic() - due_time
            while True:
                now = time.monotonic() - origin
                if origin + now - last_clock_time >= _CLOCK_PERIOD_S:
                    last_clock_time = origin + now
                    self._publish_clock(min(round(now * self._rate * 1e9), recorded_ns))
                if now >= due_time:
                    break
                time.sleep(min(due_time - now, _CLOCK_PERIOD_S))
            if topic.type != self._bag.topics[topic.name].type:
                self._skipped_counts[topic.name] += 1
                continue
            publisher = self._publishers[topic.name]
            if publisher.topic_name.endswith(_TELEOP_SUFFIX):
                self._require_no_gate()
            if topic.type in IMAGE_TYPES:
                self._flow_control.publish_image(publisher, data)
            else:
                publisher.publish(data)

    def flush(self) -> None:
        """Wait until all messages are acknowledged."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=2))

    def format_warnings(self) -> list[str]:
        """Return a description of the messages that were left out, or that `dn_node` missed."""
        return self._flow_control.format_warnings() + [
            f"Left out {count} messages on {name}, which have another type than the rest."
            for name, count in self._skipped_counts.items()
        ]

    def _is_dn_ready(self) -> bool:
        """Whether `dn_node` has subscribed to an image topic, is absent, or has no camera."""
        image_types = {
            publisher.topic_name: type_name
            for name, publisher in self._publishers.items()
            if (type_name := self._bag.topics[name].type) in IMAGE_TYPES
        }
        if not (find_cameras(image_types) and self._flow_control.is_dn_running()):
            return True
        return any(map(self._flow_control.is_subscribed, image_types))

    def _publish_clock(self, nanoseconds: int) -> None:
        self._require_no_gate()
        self._clock.publish(Clock(clock=Time(nanoseconds=nanoseconds).to_msg()))

    def _require_no_gate(self) -> None:
        """A gate passes teleop even when disarmed, so none may run in the replay's namespace."""
        gate_count = self._node.count_publishers(_GATE_STATE_TOPIC) - (
            _GATE_STATE_TOPIC in self._topics.values()
        )
        if gate_count > 0 or self._node.count_publishers("cmd_vel"):
            raise OntogenyError(
                f"A robot is driven in {self._node.get_namespace()}, and replaying there could "
                "move it. Choose another --namespace."
            )

    def _create_publishers(self, names: Mapping[BagTopic, str]) -> dict[str, Any]:
        publishers = {}
        for topic, name in names.items():
            qos = QoSProfile(depth=100)
            if topic.latched:
                qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            try:
                message_type = import_message_class(topic.type)
                publishers[topic.name] = self._node.create_publisher(message_type, name, qos)
            except InvalidInputError as error:
                _print_warning(f"Leaving out {topic.name}: {error}")
            except InvalidTopicNameException:
                _print_warning(f"Leaving out {topic.name}: ROS 2 does not allow that name.")
        return publishers


def _wait_for_discovery(condition: Callable[[], bool], timeout_s: float) -> None:
    """Wait until `condition` is true or the timeout, and then for DDS to match both sides."""
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    time.sleep(_DISCOVERY_DELAY_S)


def _print_warning(message: str) -> None:
    print(escape_control_characters(message), file=sys.stderr)
