"""ROS 1 bags."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader, ReaderError

from ontogeny_common.bags.storage import BagTopic, RawMessage


class Ros1File:
    """A ROS 1 bag, through rosbags."""

    def __init__(self, path: Path) -> None:
        self.loss_messages: list[str] = []
        self._reader = Reader(path)
        try:
            self._reader.open()
        except ReaderError as error:
            raise ValueError(f"{error} If it is truncated, run `rosbag reindex`") from error
        self._topics_by_id = {
            entry.id: BagTopic(
                entry.topic, entry.msgtype, entry.msgcount, entry.msgdef.data, is_ros1=True
            )
            for entry in self._reader.connections
        }
        self.topics = list(self._topics_by_id.values())

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        if connections := [entry for entry in self._reader.connections if entry.topic in topics]:
            try:
                for connection, timestamp_ns, data in self._reader.messages(connections):
                    yield timestamp_ns, self._topics_by_id[connection.id], data
            except ReaderError as error:
                raise ValueError(str(error)) from error

    def close(self) -> None:
        self._reader.close()
