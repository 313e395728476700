"""Publishing the topics that a learner uses, so that a recorder records exactly those."""

import json
import secrets
from typing import Any

from ontogeny.msg import LearnerInputs
from rclpy.node import Node

from ontogeny_common.nodes.subscription import LATCHED_QOS
from ontogeny_common.settings import flatten_settings
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX


class InputPublisher:
    """The latched topic `dn/inputs` or `ae/inputs`."""

    def __init__(self, node: Node, learner: str, settings: Any) -> None:
        self.run_id = secrets.randbits(63)
        """Distinguishes this process from earlier and later ones in a bag."""
        self._node, self._learner = node, learner
        self._settings_json = json.dumps(flatten_settings(settings))
        self._topics: dict[str, str] = {}
        self._publisher = node.create_publisher(LearnerInputs, f"{learner}/inputs", LATCHED_QOS)

    def set_topic(self, role: str, topic: str) -> None:
        """Publish that `topic`, once remapped, has `role`. An empty `topic` removes the role."""
        resolved = topic and self._node.resolve_topic_name(topic)
        if resolved == self._topics.get(role, ""):
            return
        if resolved:
            self._topics[role] = resolved
        else:
            del self._topics[role]
        self._publisher.publish(
            LearnerInputs(
                learner=self._learner,
                run_id=self.run_id,
                roles=list(self._topics),
                topics=list(self._topics.values()),
                settings=self._settings_json,
            )
        )

    def is_recorder_ready(self, topic: str) -> bool:
        """Whether every subscriber of the inputs also subscribes to `topic`, raw or compressed."""
        raw = topic.removesuffix(COMPRESSED_SUFFIX)
        subscribers = self._find_subscribers(raw) | self._find_subscribers(raw + COMPRESSED_SUFFIX)
        return self._find_subscribers(self._publisher.topic_name) <= subscribers

    def _find_subscribers(self, topic: str) -> set[tuple[str, str]]:
        endpoints = self._node.get_subscriptions_info_by_topic(topic)
        return {(endpoint.node_namespace, endpoint.node_name) for endpoint in endpoints}
