"""`record_node`: records all that `dn teach` and `ae teach` need, and nothing else."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from ontogeny.msg import LearnerInputs
from rclpy.serialization import serialize_message

from ontogeny_common.bags.background_writer import BackgroundBagWriter
from ontogeny_common.bags.definitions import get_installed_typestore
from ontogeny_common.bags.inputs import DEPTH_ROLE, INPUTS_TYPE
from ontogeny_common.errors import OntogenyError
from ontogeny_common.nodes import Endpoint, NodeSpec, OntogenyNode, run_node
from ontogeny_common.nodes.graph import list_graph_topics, list_published_types
from ontogeny_common.nodes.subscription import (
    EVENT_LOG_QOS,
    AdaptiveSubscription,
    get_type_name,
    import_message_class,
)
from ontogeny_common.settings import setting
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX

_DEFAULT_TOPICS = (
    "stereo/*/image_rect",
    "stereo/*/camera_info",
    "teleop/cmd_vel",
    "teacher/disparity",
    "range",
    "odom",
    "dn/teacher",
    "dn/events",
    "gate/state",
    "gate/output",
    "sensors/*",
    "ae/question",
    "ae/answer",
    "ae/commands",
    "ae/events",
    "ae/channels",
)
"""Recorded even while no learner runs. A learner's inputs topic names the rest."""
_IMAGE_QUEUE_DEPTH = 100

type Source = tuple[str, frozenset[str]]
"""A topic's name, and the types that are published on it."""


@dataclass(frozen=True)
class RecordSettings:
    folder: str = setting("", "The bag's directory. If it exists, a number is added to the name.")
    topics: tuple[str, ...] = setting((), "Further topics to record. `*` stands for any text.")
    raw: bool = setting(False, "Record raw images even where the camera offers compressed ones.")
    max_encoded_pixels: int = setting(
        400 * 300,
        "Raw images of up to this many pixels are stored as lossless WebP or PNG, on their "
        "`compressed` topic. 0 stores every one as an Image.",
        low=0,
    )


SPEC = NodeSpec(
    "record_node",
    "Records a bag of the cameras, sensors and teachers that the two learners use.",
    RecordSettings,
    (
        *(Endpoint("subscribes", name, "any", "Recorded.") for name in _DEFAULT_TOPICS),
        Endpoint("subscribes", "stereo/*/image_rect/compressed", "any", "Recorded."),
        Endpoint("subscribes", "camera/*", "any", "Recorded if a learner uses it."),
        Endpoint("subscribes", "depth/*", "any", "Recorded if DN uses it."),
        Endpoint("subscribes", "dn/inputs", "ontogeny/LearnerInputs", "Topics to record for DN."),
        Endpoint("subscribes", "ae/inputs", "ontogeny/LearnerInputs", "Topics to record for AE."),
    ),
)


class RecordNode(OntogenyNode[RecordSettings]):
    shutdown_delay = 1.0  # the learners are interrupted at the same time, and publish as they close

    def __init__(self) -> None:
        super().__init__(SPEC)
        if not self.settings.folder:
            raise OntogenyError("Set the bag's directory: --ros-args -p folder:=DIR.")
        directory = _find_unused_path(Path(self.settings.folder).expanduser())
        self._bag = BackgroundBagWriter(directory, self.settings.max_encoded_pixels)
        self.get_logger().info(f"Recording to {directory}")
        self._patterns: set[str] = set()
        self._depth_topics: set[str] = set()
        self._add_topics(*_DEFAULT_TOPICS, *self.settings.topics)
        self._subscriptions_by_source: dict[Source, AdaptiveSubscription] = {}
        self._preferred_topics: set[str] = set()
        self._message_counts: Counter[str] = Counter()
        # A learner waits for the subscribers of its inputs topic, so these must exist before it.
        for name in map(self.resolve_topic_name, ("dn/inputs", "ae/inputs")):
            write = partial(self._write_message, name)
            source = name, frozenset([INPUTS_TYPE])
            self._subscriptions_by_source[source] = self.subscribe_adaptive(
                name, [LearnerInputs], write, depth=100
            )
        self.create_steady_timer(0.1, self._update_subscriptions)
        self.create_steady_timer(0.5, self._check_writer)

    def get_diagnostic_values(self) -> Counter[str]:
        return self._message_counts

    def close(self) -> None:
        failed_before = self._bag.error is not None
        self._bag.close()
        if self._bag.error and not failed_before:
            self.get_logger().error(f"The end of the recording was not written: {self._bag.error}")

    def _add_topics(self, *names: str) -> None:
        prefix = self.get_namespace().rstrip("/")
        for name in filter(None, names):
            absolute = name if name.startswith("/") else f"{prefix}/{name}"
            self._patterns.add(absolute.removesuffix(COMPRESSED_SUFFIX))
            if name in _DEFAULT_TOPICS and "*" not in name:
                self._patterns.add(self.resolve_topic_name(name))

    def _find_sources(self) -> set[Source]:
        """Find the published topics to record: of raw and compressed variants, only one."""
        variants: dict[str, dict[str, frozenset[str]]] = {}
        for name, graph_types in list_graph_topics(self).items():
            raw_name = name.removesuffix(COMPRESSED_SUFFIX)
            matches = any(fnmatchcase(raw_name, pattern) for pattern in self._patterns)
            if matches or INPUTS_TYPE in graph_types:
                namespace = None if matches else self.get_namespace()
                types = frozenset(list_published_types(self, name, namespace))
                if types:
                    variants.setdefault(raw_name, {})[name] = types
        return {
            (min if self.settings.raw or raw_name in self._depth_topics else max)(by_name.items())
            for raw_name, by_name in variants.items()
        }

    def _update_subscriptions(self) -> None:
        """Subscribe to new sources.

        A subscription outlives its publisher, whose last messages may still be queued. That of a
        camera's other variant ends when the preferred one delivers, so that no frame is missed.
        """
        subscriptions, sources = self._subscriptions_by_source, self._find_sources()
        self._preferred_topics = {name for name, _ in sources}
        for name, types in sources - subscriptions.keys():
            self._unsubscribe(name)
            with self.diagnostics.catch_errors(name):
                classes = [import_message_class(type_name) for type_name in sorted(types)]
                is_image = any(type_name.endswith("Image") for type_name in types)
                depth = _IMAGE_QUEUE_DEPTH if is_image else EVENT_LOG_QOS.depth
                write = partial(self._write_message, name)
                subscriptions[name, types] = self.subscribe_adaptive(
                    name, classes, write, depth=depth
                )

    def _unsubscribe(self, name: str) -> None:
        for source in [source for source in self._subscriptions_by_source if source[0] == name]:
            self.unsubscribe_adaptive(self._subscriptions_by_source.pop(source))

    def _check_writer(self) -> None:
        if error := self._bag.error:
            remedy = " Free some space." if isinstance(error, OSError) else ""
            raise OntogenyError(f"The recording ends here: {error}.{remedy}") from error
        if count := self._bag.dropped_count:
            self.diagnostics.set_error(
                "disk", f"The disk is too slow: {count} messages were not recorded."
            )

    def _write_message(self, name: str, message: Any) -> None:
        type_name = get_type_name(type(message))
        # An undefined type raises here, and not on the writer's thread.
        get_installed_typestore(type_name)
        self._bag.submit(name, type_name, time.time(), serialize_message(message))
        self._message_counts[name] += 1
        if name in self._preferred_topics:
            is_compressed = name.endswith(COMPRESSED_SUFFIX)
            self._unsubscribe(
                name.removesuffix(COMPRESSED_SUFFIX) if is_compressed else name + COMPRESSED_SUFFIX
            )
        if isinstance(message, LearnerInputs):
            topic_by_role = dict(zip(message.roles, message.topics, strict=False))
            self._depth_topics.add(topic_by_role.get(DEPTH_ROLE, ""))
            self._add_topics(*message.topics)
            self._update_subscriptions()


def _find_unused_path(directory: Path) -> Path:
    numbered = (directory.with_name(f"{directory.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([directory], numbered) if not path.exists())


def main() -> None:
    run_node(SPEC, RecordNode)
