"""The interface of one storage file of a bag, in any format."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol


class BagTopic(NamedTuple):
    """One recorded topic. A name that was recorded with two types has two instances."""

    name: str
    type: str
    """Such as "sensor_msgs/msg/Image"."""
    message_count: int
    definition: str = ""
    """The type's .msg or IDL text, if the bag holds it."""
    latched: bool = False
    is_ros1: bool = False


type RawMessage = tuple[int, BagTopic, bytes | memoryview]
"""The recording time in nanoseconds, the topic, and the serialized data or a view of it."""


class StorageFile(Protocol):
    """One storage file. It appends to `loss_messages` for each part that it cannot read."""

    topics: list[BagTopic]
    loss_messages: list[str]

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """Yield the intact messages on `topics`, in order of recording time."""

    def close(self) -> None: ...


def is_transient_local(qos_profiles: str) -> bool:
    """Whether rosbag2's QoS metadata has transient local durability, by name or by number."""
    return "durability: transient_local" in qos_profiles or "durability: 1" in qos_profiles
