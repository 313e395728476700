"""Subscriptions that exist only on demand, so that an idle node deserializes no messages."""

from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from ontogeny_common.nodes import OntogenyNode
from ontogeny_common.nodes.subscription import AdaptiveSubscription


class LazyImageSubscription:
    """A depth-1 subscription to at most one Image or CompressedImage topic."""

    def __init__(self, node: OntogenyNode[Any], on_image: Callable[[Any], object]) -> None:
        self._node, self._on_image = node, on_image
        self._subscription: AdaptiveSubscription | None = None

    def set_topic(self, topic: str) -> None:
        """Subscribe to `topic` instead of the current one. An empty `topic` unsubscribes."""
        if self._subscription is not None and self._subscription.topic != topic:
            self._node.unsubscribe_adaptive(self._subscription)
            self._subscription = None
        if topic and self._subscription is None:
            self._subscription = self._node.subscribe_adaptive(
                topic, [Image, CompressedImage], self._on_image, depth=1
            )


class LazySubscription:
    """A subscription that starts disabled. Errors in `callback` go to the node's diagnostics."""

    def __init__(
        self,
        node: OntogenyNode[Any],
        message_type: Any,
        topic: str,
        callback: Callable[[Any], object],
        qos: Any = 1,
    ) -> None:
        self._node, self._message_type, self._topic = node, message_type, topic
        self._callback, self._qos = callback, qos
        self._subscription: Any = None

    def set_enabled(self, is_enabled: bool) -> None:
        """Create or destroy the subscription. The call is idempotent."""
        if is_enabled and self._subscription is None:
            self._subscription = self._node.create_subscription(
                self._message_type, self._topic, self._on_message, self._qos
            )
        elif not is_enabled and self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _on_message(self, message: Any) -> None:
        with self._node.diagnostics.catch_errors(self._topic):
            self._callback(message)
