"""Queue policy: process every image after a short stall, and only the newest when overloaded."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from ontogeny.msg import GateOutput
from rclpy.node import Node
from sensor_msgs.msg import Range
from std_msgs.msg import Float32

from dn_ros.teaching.timing import FrameIntervalEstimator
from ontogeny_common.stamps import convert_stamp_to_seconds

IMAGE_QUEUE_DEPTH = 5
LABEL_QUEUE_DEPTH = 100

MAX_QUEUE_DELAY_S = 0.06
"""Images that were queued for less than this are still processed."""
MAX_PROCESSING_TIME_S = 0.01
"""The time per frame below which processing queued images barely delays the newest."""

_LABEL_TYPES = (Twist, TwistStamped, Float32, Range, Odometry, GateOutput)
_OVERFLOW_INTERVAL_RATIO = 1.5
"""A stamp gap above this many frame intervals means that the subscription dropped images."""
_SMOOTHING_FRAME_COUNT = 4


@dataclass
class _ImageTopicState:
    """The stamp of a topic's last image and the monotonic time of its dequeuing, in seconds."""

    stamp: float = -math.inf
    dequeue_time: float = -math.inf
    interval_estimator: FrameIntervalEstimator = field(default_factory=FrameIntervalEstimator)


class ImageQueue:
    """Selects the next image from the messages that are queued in the subscriptions of `node`."""

    def __init__(self, node: Node) -> None:
        self.skipped_count = 0
        self._node = node
        self._states: dict[str, _ImageTopicState] = defaultdict(_ImageTopicState)
        self._mean_processing_time = 0.0
        self._deferred: dict[str, tuple[Any, Callable[[Any], None]]] = {}
        self._is_draining = False

    def submit_image(self, topic: str, image: Any, process_image: Callable[[Any], None]) -> None:
        """Call `process_image` with the selected image, or defer it while a backlog drains.

        The executor holds one event for each skipped image. If each of those processed a new
        image, an overloaded node would delay its services and timers without bound.
        """
        if self._is_draining:
            self.skipped_count += topic in self._deferred
            self._deferred[topic] = image, process_image
        else:
            self._process_images({topic: (image, process_image)})

    def discard_deferred(self) -> None:
        """Discard the images that await the end of the backlog."""
        self._deferred = {}

    def record_processing_time(self, seconds: float) -> None:
        """Add one frame's processing time to the exponential moving average."""
        deviation = seconds - self._mean_processing_time
        self._mean_processing_time += deviation / _SMOOTHING_FRAME_COUNT

    def select_image(self, topic: str, image: Any) -> Any:
        """Return `image`, the head of the queue of `topic`, or the newest if it may be stale."""
        state = self._states[topic]
        stamp_gap = convert_stamp_to_seconds(image.header.stamp) - state.stamp
        frame_interval = state.interval_estimator.estimate_interval(math.inf)
        has_overflowed = stamp_gap > _OVERFLOW_INTERVAL_RATIO * frame_interval
        state.interval_estimator.add_interval(stamp_gap)
        if (
            has_overflowed
            or time.monotonic() - state.dequeue_time > MAX_QUEUE_DELAY_S
            or self._mean_processing_time > MAX_PROCESSING_TIME_S
        ):
            newer_images = [
                queued
                for subscription in self._node.subscriptions
                if subscription.topic == topic and subscription.msg_type is type(image)
                for queued in take_messages(subscription, IMAGE_QUEUE_DEPTH)
            ]
            self.skipped_count += len(newer_images)
            image = newer_images[-1] if newer_images else image
            if newer_images or has_overflowed:
                self._deliver_labels()
        state.stamp = convert_stamp_to_seconds(image.header.stamp)
        state.dequeue_time = time.monotonic()
        return image

    def _process_images(self, images: dict[str, tuple[Any, Callable[[Any], None]]]) -> None:
        self._deferred, self._is_draining = {}, False
        previous_count = self.skipped_count
        for topic, (image, process_image) in images.items():
            process_image(self.select_image(topic, image))
        if self.skipped_count > previous_count:
            self._is_draining = True
            self._node.executor.create_task(lambda: self._process_images(self._deferred))

    def _deliver_labels(self) -> None:
        """Dispatch the queued labels, so that the image does not get those of skipped images."""
        for subscription in self._node.subscriptions:
            if subscription.msg_type in _LABEL_TYPES:
                for label in take_messages(subscription, LABEL_QUEUE_DEPTH):
                    subscription.callback(label)


def take_messages(subscription: Any, max_count: int) -> Iterator[Any]:
    """Yield up to `max_count` queued messages of `subscription`, without an executor."""
    for _ in range(max_count):
        with subscription.handle:
            message_and_info = subscription.handle.take_message(subscription.msg_type, False)
        if message_and_info is None:
            return
        yield message_and_info[0]
