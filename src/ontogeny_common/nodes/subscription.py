"""Subscribing to a topic with whatever type and QoS its publishers offer."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ontogeny_common.errors import InvalidInputError
from ontogeny_common.nodes.diagnostics import Diagnostics
from ontogeny_common.nodes.secondary_participant import SecondaryParticipant

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For publishers of state, whose last message a late subscriber must receive."""

EVENT_LOG_QOS = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For a learner's applied events, of which a recorder that subscribes late receives the history."""

READY_TIMEOUT_S = 1.0


class SubscriptionProfile(NamedTuple):
    """The message type and QoS of a subscription."""

    type: Any
    reliable: bool
    latched: bool


def get_type_name(message_type: Any) -> str:
    """Return a message class's name in the ROS graph, such as "std_msgs/msg/String"."""
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def import_message_class(name: str) -> Any:
    """Invert `get_type_name`. Raises InvalidInputError if the type is not installed."""
    if match := re.fullmatch(r"(\w+)/msg/(\w+)", name):
        with suppress(ImportError, AttributeError):
            return getattr(import_module(f"{match[1]}.msg"), match[2])
    raise InvalidInputError(f"{name} is not installed. Source the workspace that has it.")


class AdaptiveSubscription:
    """A subscription that is recreated whenever the publishers' type or QoS changes.

    Delivery is reliable where possible, because large best-effort images are lost. Each of `hosts`,
    the node and then its secondary participant, can subscribe with one type.

    If `is_ready` is set, the first subscription waits until `is_ready(topic)` is true, for at most
    `READY_TIMEOUT_S` after a publisher appears.
    """

    def __init__(
        self,
        hosts: tuple[Node, SecondaryParticipant],
        diagnostics: Diagnostics,
        topic: str,
        types: Sequence[Any],
        callback: Callable[[Any], object],
        *,
        depth: int,
        reliable: bool,
        latched: bool,
        raw: bool,
        is_ready: Callable[[str], bool] | None = None,
    ) -> None:
        self.topic = topic
        self.publisher_count = 0
        """The number of publishers of a supported type."""
        self._node, self._hosts = hosts[0], hosts
        self._diagnostics, self._callback = diagnostics, callback
        self._types = {get_type_name(message_type): message_type for message_type in types}
        self._depth, self._reliable, self._latched, self._raw = depth, reliable, latched, raw
        self._resolved_topic = self._node.resolve_topic_name(topic)
        self._subscriptions: dict[Any, tuple[SubscriptionProfile, Any]] = {}
        self._is_ready, self._ready_deadline = is_ready, math.inf
        self.match_publishers()
        if not self._subscriptions and len(types) == 1 and self._is_subscription_allowed():
            # Most publishers are reliable, and this way their first messages are not missed.
            self._update_subscription(
                self._node, SubscriptionProfile(types[0], reliable, latched=False)
            )

    def match_publishers(self) -> None:
        """Query the topic's publishers, and match the subscriptions to them."""
        profiles = defaultdict(list)
        for publisher in self._node.get_publishers_info_by_topic(self._resolved_topic):
            profiles[publisher.topic_type].append(publisher.qos_profile)
        accepted_names = [name for name in self._types if name in profiles][: len(self._hosts)]
        rejected_names = ", ".join(sorted(profiles.keys() - accepted_names))
        self._diagnostics.set_warning(
            f"type of {self._resolved_topic}",
            rejected_names
            and f"{self._resolved_topic} is published as {rejected_names}, "
            f"which this node does not receive. Publish it as {' or '.join(self._types)}.",
        )
        self.publisher_count = sum(len(profiles[name]) for name in accepted_names)
        if accepted_names and not self._is_subscription_allowed():
            return
        required_types = [self._types[name] for name in accepted_names]
        for name in accepted_names:
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles[name])
            latched = all(
                qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles[name]
            )
            profile = SubscriptionProfile(
                self._types[name], reliable and self._reliable, latched and self._latched
            )
            self._update_subscription(self._select_host(profile.type, required_types), profile)

    def close(self) -> None:
        """Unsubscribe."""
        for host in list(self._subscriptions):
            host.destroy_subscription(self._subscriptions.pop(host)[1])
        self._diagnostics.set_warning(f"type of {self._resolved_topic}", "")

    def _is_subscription_allowed(self) -> bool:
        if self._subscriptions or self._is_ready is None or self._is_ready(self._resolved_topic):
            return True
        if self.publisher_count:
            self._ready_deadline = min(self._ready_deadline, time.monotonic() + READY_TIMEOUT_S)
        return time.monotonic() > self._ready_deadline

    def _select_host(self, message_type: Any, required_types: Sequence[Any]) -> Any:
        """Select the host that has `message_type`, else the first with none of `required_types`."""
        current_types = {host: profile.type for host, (profile, _) in self._subscriptions.items()}
        matching_hosts = [host for host in self._hosts if current_types.get(host) is message_type]
        free_hosts = [host for host in self._hosts if current_types.get(host) not in required_types]
        return (matching_hosts or free_hosts)[0]

    def _update_subscription(self, host: Any, profile: SubscriptionProfile) -> None:
        if host in self._subscriptions:
            if self._subscriptions[host][0] == profile:
                return
            host.destroy_subscription(self._subscriptions.pop(host)[1])
        qos = QoSProfile(depth=self._depth)
        if not profile.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if profile.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        try:
            subscription = host.create_subscription(
                profile.type,
                self._resolved_topic,
                self._on_message,
                qos,
                raw=self._raw,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )
        except RuntimeError as error:  # DDS still holds the old type, and the next refresh retries
            self._diagnostics.record_rejection(self.topic, f"cannot subscribe yet: {error}")
        else:
            self._subscriptions[host] = profile, subscription

    def _on_message(self, message: Any) -> None:
        with self._diagnostics.catch_errors(self.topic):
            self._callback(message)
