"""Subscribing to sensor topics when they appear, and unsubscribing when they disappear."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ontogeny.msg import DnStatus
from rclpy.exceptions import NameValidationException
from rclpy.serialization import deserialize_message

from ae_ros.pipeline.session import AeSession
from ae_ros.pipeline.topics import (
    find_sensor_topics,
    match_audio_info_topics,
    parse_topic_entry,
)
from ae_ros.segmentation.channel import get_sample_kind
from ae_ros.segmentation.stream_classifier import MAX_BURST_GAP_S
from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.nodes import LearnerNode
from ontogeny_common.nodes.graph import list_graph_topics, list_published_types
from ontogeny_common.nodes.subscription import (
    AdaptiveSubscription,
    get_type_name,
    import_message_class,
)
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX, DEFAULT_LEFT_TOPIC, DN_STATUS_TOPIC

_UNSUBSCRIBE_DELAY_S = 2.0
"""A subscription is kept for this long after its last publisher disappears."""
_PUBLISHER_QUERY_PERIOD_S = 1.0
"""While a topic's publisher count is constant, their types and ids are queried this often."""
_FIRST_MESSAGE_TIMEOUT_S, _MESSAGE_TIMEOUT_S = 0.4, 3.0
_QUEUE_DEPTHS = {"picture": 30, "sound": 500, "numbers": 1000, "text": 100}

type MessageCallback = Callable[[str, str, str, Callable[[], Any]], None]
"""Receives a message's channel, topic and type, and a function that returns the message."""


@dataclass
class _SensorSubscription:
    """One subscribed topic. `channel` is empty for an AudioInfo topic."""

    channel: str
    types: tuple[str, ...]
    handle: AdaptiveSubscription
    last_seen_time: float
    subscribe_time: float
    last_receive_time: float = -math.inf
    last_query_time: float = -math.inf
    publisher_ids: frozenset[bytes] = frozenset()
    last_message: Any = None

    def is_delivering(self, now: float) -> bool:
        """Return whether it has a recent message, or is still waiting for its first."""
        return now < max(
            self.subscribe_time + _FIRST_MESSAGE_TIMEOUT_S,
            self.last_receive_time + _MESSAGE_TIMEOUT_S,
        )


class TopicDiscovery:
    """Keeps the node subscribed to every sensor topic."""

    def __init__(
        self, node: LearnerNode[Any], session: AeSession, on_message: MessageCallback
    ) -> None:
        self._node, self._session, self._on_message = node, session, on_message
        self._sensor_prefix = node.resolve_topic_name("sensors") + "/"
        self._added_channels: dict[str, str] = {}
        self._removed_channels: set[str] = set()
        self._subscriptions: dict[str, _SensorSubscription] = {}
        self.rejected_topics: dict[str, tuple[str, str]] = {}
        """The channel of each topic that cannot be subscribed to, and the reason."""
        self._dn_camera_topic = node.resolve_topic_name(DEFAULT_LEFT_TOPIC)
        for topic, name in map(parse_topic_entry, node.settings.topics):
            if topic == DN_STATUS_TOPIC:
                node.subscribe_adaptive(topic, [DnStatus], partial(self._follow_dn_camera, name))
            self.add_channel(self._dn_camera_topic if topic == DN_STATUS_TOPIC else topic, name)

    @property
    def added_topics(self) -> dict[str, str]:
        """The topic of each channel that was added by name."""
        return {name: topic for topic, name in self._added_channels.items()}

    @property
    def published_channels(self) -> set[str]:
        """The channels whose topics have a publisher."""
        return {
            subscription.channel
            for subscription in self._subscriptions.values()
            if subscription.handle.publisher_count
        }

    def add_channel(self, topic: str, name: str) -> None:
        """Connect `topic` to the channel `name`, now or when it appears."""
        try:
            resolved = self._node.resolve_topic_name(topic)
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise OntogenyError(f"{topic[:200]!r} is not a valid topic name. Check it.") from error
        if resolved.startswith(self._node.resolve_topic_name("ae") + "/"):
            raise OntogenyError(f"{resolved} is AE's own topic. Choose a sensor topic.")
        if len(self.added_topics.keys() | {name}) > self._session.sensors.max_channels:
            raise OntogenyError(f"There are {len(self.added_topics)} channels already. Remove one.")
        self._added_channels[resolved] = name
        self._removed_channels.discard(name)

    def remove_channel(self, name: str) -> None:
        """Unsubscribe from the channel `name` until it is added again."""
        if name not in self.added_topics and name not in self._session.network.channels():
            self._session.sensors.require_channel(name)
        self._added_channels = {
            topic: other for topic, other in self._added_channels.items() if other != name
        }
        self._removed_channels.add(name)
        self._unsubscribe_matching(lambda subscription: subscription.channel == name)

    def update_subscriptions(self) -> None:
        """Update the subscriptions to match the ROS graph."""
        now = time.monotonic()
        graph = {topic: types[0] for topic, types in list_graph_topics(self._node).items()}
        sensor_topics = find_sensor_topics(graph, self._sensor_prefix, self._added_channels)
        selected = {
            topic: name
            for topic, name in sensor_topics.items()
            if name not in self._removed_channels
        }
        info_topics = match_audio_info_topics(graph, selected)
        selected |= dict.fromkeys(info_topics.values(), "")

        previously_rejected, self.rejected_topics = self.rejected_topics, {}
        # Reverse order visits a compressed topic before its raw one.
        for topic in sorted(selected, reverse=True):
            try:
                self._update_subscription(topic, selected[topic], now)
            except InvalidInputError as error:
                self.rejected_topics[topic] = selected[topic], str(error)
                self._node.diagnostics.set_warning(topic, f"Cannot subscribe to {topic}: {error}")
        for topic in previously_rejected.keys() - self.rejected_topics.keys():
            self._node.diagnostics.set_warning(topic, "")
        self._unsubscribe_matching(
            lambda subscription: now - subscription.last_seen_time > _UNSUBSCRIBE_DELAY_S
        )
        for topic, info_topic in info_topics.items():
            info = self._subscriptions.get(info_topic)
            if topic in self._subscriptions and info and info.last_message:
                with self._node.diagnostics.catch_errors(topic):
                    self._session.set_audio_format(selected[topic], info.last_message)

    def _follow_dn_camera(self, name: str, status: Any) -> None:
        """Move the channel `name` to DN's left or only camera, unless the channel was removed."""
        previous = self._dn_camera_topic
        topic = next(iter(status.camera_topics), previous).removesuffix(COMPRESSED_SUFFIX)
        if topic != previous and self._added_channels.get(previous) == name:
            self.add_channel(topic, name)
            del self._added_channels[previous]
            self._dn_camera_topic = topic
            self._unsubscribe_matching(lambda subscription: subscription.channel == name)

    def _update_subscription(self, topic: str, name: str, now: float) -> None:
        subscription = self._subscriptions.get(topic)
        types = self._get_published_types(topic, now)
        compressed = self._subscriptions.get(topic + COMPRESSED_SUFFIX)
        # Raw images would saturate a wireless link.
        if compressed and compressed.is_delivering(now):
            if subscription:
                self._unsubscribe_topic(topic)
        elif subscription and types and (subscription.channel, subscription.types) == (name, types):
            subscription.last_seen_time = now
        elif subscription and types:
            # DDS releases the old type before the next update.
            self._unsubscribe_topic(topic)
        elif types:
            classes = [import_message_class(type_name) for type_name in types]
            if name and name not in self._session.sensors:
                self._evict_unpublished_topics()
                self._session.sensors.connect_topic(name, topic, types[0])
            kind = get_sample_kind(types[0])
            # Most camera frames are skipped, so they are deserialized on demand.
            raw = kind == "picture" and len(types) == 1
            callback = partial(self._receive_message, topic, classes[0])
            handle = self._node.subscribe_adaptive(
                topic, classes, callback, depth=_QUEUE_DEPTHS[kind], raw=raw
            )
            self._subscriptions[topic] = _SensorSubscription(
                name, types, handle, last_seen_time=now, subscribe_time=now
            )
            self._node.inputs.set_topic(f"sensor {topic}", topic)

    def _get_published_types(self, topic: str, now: float) -> tuple[str, ...]:
        """Return the types of the topic's publishers, and detect any new publisher."""
        if subscription := self._subscriptions.get(topic):
            is_recent = now - subscription.last_query_time < _PUBLISHER_QUERY_PERIOD_S
            count = self._node.count_publishers(topic)
            if is_recent and 0 < count == len(subscription.publisher_ids):
                return subscription.types
            subscription.last_query_time = now
        self._detect_new_publishers(topic)
        return tuple(list_published_types(self._node, topic))

    def _detect_new_publishers(self, topic: str) -> None:
        """Reset the topic's channel if it has a new publisher, whose layout may differ."""
        if (subscription := self._subscriptions.get(topic)) and subscription.channel:
            publishers = self._node.get_publishers_info_by_topic(topic)
            publisher_ids = frozenset(bytes(publisher.endpoint_gid) for publisher in publishers)
            if not publisher_ids <= subscription.publisher_ids:
                self._session.sensors[subscription.channel].channel.reset_publisher()
            subscription.publisher_ids = publisher_ids

    def _evict_unpublished_topics(self) -> None:
        sensors = self._session.sensors
        if len(sensors) >= sensors.max_channels:
            self._unsubscribe_matching(lambda subscription: not subscription.handle.publisher_count)

    def _unsubscribe_matching(self, predicate: Callable[[_SensorSubscription], bool]) -> None:
        for topic, subscription in list(self._subscriptions.items()):
            if predicate(subscription):
                self._unsubscribe_topic(topic)

    def _unsubscribe_topic(self, topic: str) -> None:
        subscription = self._subscriptions.pop(topic)
        self._node.unsubscribe_adaptive(subscription.handle)
        self._node.inputs.set_topic(f"sensor {topic}", "")
        if all(other.channel != subscription.channel for other in self._subscriptions.values()):
            self._session.sensors.pop(subscription.channel, None)

    def _receive_message(self, topic: str, message_class: Any, message: Any) -> None:
        # The secondary participant may deliver a message after unsubscription.
        if (subscription := self._subscriptions.get(topic)) is None:
            return
        now = time.monotonic()
        if now - subscription.last_receive_time > MAX_BURST_GAP_S or not subscription.publisher_ids:
            # The publisher may be newer than the last graph query.
            self._detect_new_publishers(topic)
        subscription.last_receive_time = now
        if not subscription.channel:
            subscription.last_message = message
        elif isinstance(message, bytes):
            load_message = partial(deserialize_message, message, message_class)
            self._on_message(subscription.channel, topic, subscription.types[0], load_message)
        else:
            self._on_message(
                subscription.channel, topic, get_type_name(type(message)), lambda: message
            )
