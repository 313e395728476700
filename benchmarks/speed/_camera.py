"""A simulated 640 x 480 color stereo camera and teleop source, which measure command latency."""

from __future__ import annotations

import itertools
import subprocess
import time
from typing import Any, NamedTuple

import cv2
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from benchmarks.harness import get_data_directory
from dn_ros.pipeline.topics import DEFAULT_CAMERA_TOPICS, TELEOP_TOPIC
from ontogeny_common.bags import Bag
from ontogeny_common.images import decode_image
from ontogeny_common.imaging.image_bridges import Pixels
from ontogeny_common.nodes.images import make_image_message
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX

IMAGE_SIZE_PX = (640, 480)


class StereoFrame(NamedTuple):
    """A grayscale stereo pair, and the teleop velocity."""

    left: Pixels
    right: Pixels
    linear: float
    angular: float


def load_stereo_frames(*names: str) -> list[StereoFrame]:
    """Load the frames of the nav bags `names`."""
    topics = [f"/{side}{COMPRESSED_SUFFIX}" for side in DEFAULT_CAMERA_TOPICS] + [
        f"/{TELEOP_TOPIC}"
    ]
    frames = []
    for name in names:
        with Bag(get_data_directory() / "nav" / name) as bag:
            columns = [
                [message for _, _, message in bag.read_messages([topic])] for topic in topics
            ]
        for *image_messages, teleop in zip(*columns, strict=True):
            twist = teleop.twist
            frames.append(
                StereoFrame(*map(decode_image, image_messages), twist.linear.x, twist.angular.z)
            )
    return frames


class CameraSimulator:
    """Publishes images and teleop in one namespace. `delays` holds the latencies, in s."""

    def __init__(self, node: Any, namespace: str, frames: list[StereoFrame], rate_hz: int) -> None:
        self.delays: list[float] = []
        self.dropped_count = 0
        self._node, self._frames, self._rate_hz = node, itertools.cycle(frames), rate_hz
        self._image_publishers = [
            node.create_publisher(Image, f"{namespace}/{topic}", 5)
            for topic in DEFAULT_CAMERA_TOPICS
        ]
        self._teleop_publisher = node.create_publisher(
            TwistStamped, f"{namespace}/{TELEOP_TOPIC}", 10
        )
        node.create_subscription(TwistStamped, f"{namespace}/dn/cmd_vel", self._on_command, 100)
        self._send_time_by_stamp: dict[tuple[int, int], float] = {}

    def wait_for_commands(self, process: subprocess.Popen[bytes]) -> None:
        """Stream until the node responds, and reset the statistics."""
        deadline = time.monotonic() + 120
        while len(self.delays) < self._rate_hz:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The node exited, or published too few commands within 120 s.")
            self.stream_frames(self._rate_hz)
        self.delays, self.dropped_count = [], 0

    def stream_frames(self, frame_count: int) -> None:
        """Publish `frame_count` frames at the frame rate, and wait for the last command."""
        next_frame_at = time.perf_counter()
        for _ in range(frame_count):
            frame = next(self._frames)
            header = Header(stamp=self._node.get_clock().now().to_msg())
            images = [
                make_image_message(
                    cv2.cvtColor(cv2.resize(image, IMAGE_SIZE_PX), cv2.COLOR_GRAY2BGR), header
                )
                for image in frame[:2]
            ]
            teleop = TwistStamped()
            teleop.twist.linear.x, teleop.twist.angular.z = frame.linear, frame.angular
            # If this process is delayed, its schedule shifts: a camera sends no bursts.
            next_frame_at = max(next_frame_at + 1 / self._rate_hz, time.perf_counter())
            self._spin_until(next_frame_at)
            self._send_time_by_stamp[header.stamp.sec, header.stamp.nanosec] = time.perf_counter()
            for publisher, image in zip(self._image_publishers, images, strict=True):
                publisher.publish(image)
            self._teleop_publisher.publish(teleop)
            self._spin_until(next_frame_at + 0.75 / self._rate_hz)
        self._spin_until(next_frame_at + 0.2)
        self.dropped_count += len(self._send_time_by_stamp)
        self._send_time_by_stamp.clear()

    def _spin_until(self, deadline: float) -> None:
        while (remaining := deadline - time.perf_counter()) > 0:
            self._node.executor.spin_once(timeout_sec=remaining)

    def _on_command(self, command: Any) -> None:
        stamp = command.header.stamp
        if sent_at := self._send_time_by_stamp.pop((stamp.sec, stamp.nanosec), None):
            self.delays.append(time.perf_counter() - sent_at)
