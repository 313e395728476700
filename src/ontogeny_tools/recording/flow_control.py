"""Flow control of a replay, so that `dn_node` receives no image while it processes another.

`dn_node` skips to the newest image when it falls behind, as a driving robot must. It publishes an
event for each image that it has applied, which serves as the acknowledgement here.
"""

import time
from typing import Any

from dn_ros.nodes.image_queue import take_messages

ACK_TIMEOUT_S = 10.0
_POLL_PERIOD_S = 0.0005


class DnFlowControl:
    """Publishes images through `node`, and waits for their events on the subscription `events`."""

    def __init__(self, node: Any, events: Any) -> None:
        self._node, self._events = node, events
        self._image_counts: dict[str, int] = {}
        """By topic, the number of published images."""
        self._ack_counts: dict[str, int] = {}
        """The same for acknowledged images, for each topic that `dn_node` has subscribed to."""
        self._is_responsive = True
        self._awaited_topic = ""

    def is_dn_running(self) -> bool:
        """Whether the replay's namespace has a `dn_node`, which may still be loading its model."""
        return bool(self._find_dn_nodes())

    def is_subscribed(self, topic: str) -> bool:
        """Whether `dn_node` subscribes to the resolved `topic`."""
        return bool(
            self._find_dn_nodes() & _get_names(self._node.get_subscriptions_info_by_topic(topic))
        )

    def publish_image(self, publisher: Any, data: bytes) -> None:
        """Publish `data`, and wait until `dn_node` has applied it, if it subscribes to the topic.

        After a timeout, no image waits until `dn_node` acknowledges one again.
        """
        topic = publisher.topic_name
        self._take_acks()
        is_subscribed = self.is_subscribed(topic)
        ack_count = self._ack_counts.setdefault(topic, 0) if is_subscribed else 0
        publisher.publish(data)
        self._image_counts[topic] = self._image_counts.get(topic, 0) + 1
        deadline, self._awaited_topic = time.monotonic() + ACK_TIMEOUT_S, topic
        while is_subscribed and self._is_responsive and self._ack_counts[topic] == ack_count:
            time.sleep(_POLL_PERIOD_S)
            self._is_responsive = time.monotonic() < deadline
            self._take_acks()
        self._awaited_topic = ""

    def format_warnings(self) -> list[str]:
        """Return a message for each topic of which `dn_node` has missed images."""
        self._take_acks()
        return [
            f"dn_node missed {count - self._ack_counts[topic]} of the {count} images on {topic}, "
            "so it did not learn from them. It started late, was inactive, or did not respond "
            f"for {ACK_TIMEOUT_S:g} s. `ontogeny dn teach` learns from every frame of a bag."
            for topic, count in self._image_counts.items()
            # Ctrl-C can interrupt the wait for an image that is not lost.
            if self._ack_counts.get(topic, count) < count - (topic == self._awaited_topic)
        ]

    def _find_dn_nodes(self) -> set[tuple[str, str]]:
        """Find them by their events topic, which a renamed node has too, or else by name."""
        node = self._node
        return _get_names(node.get_publishers_info_by_topic(self._events.topic_name)) or (
            {("dn_node", node.get_namespace())} & set(node.get_node_names_and_namespaces())
        )

    def _take_acks(self) -> None:
        for event in take_messages(self._events, self._events.qos_profile.depth):
            if event.image_topic in self._image_counts:
                self._ack_counts[event.image_topic] = self._ack_counts.get(event.image_topic, 0) + 1
                self._is_responsive = True


def _get_names(endpoints: list[Any]) -> set[tuple[str, str]]:
    return {(endpoint.node_name, endpoint.node_namespace) for endpoint in endpoints}
