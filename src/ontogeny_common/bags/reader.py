"""Reading every intact message of a bag in any format, with a report of data loss."""

import math
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

import zstandard
from rosbags.typesys import TypesysError
from rosbags.typesys.store import Typestore

from ontogeny_common.bags.definitions import build_typestore, get_installed_typestore
from ontogeny_common.bags.lossless_images import (
    COMPRESSED_IMAGE_TYPE,
    is_lossless_image,
    restore_image,
)
from ontogeny_common.bags.mcap_file import McapFile
from ontogeny_common.bags.serialization import IMAGE_TYPE, deserialize_message, serialize_fields
from ontogeny_common.bags.sqlite_file import SqliteFile
from ontogeny_common.bags.storage import BagTopic, RawMessage, StorageFile
from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX
from ontogeny_common.yaml_loader import YamlLimitError, load_yaml

_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_READ_ERRORS = (ValueError, OSError, sqlite3.Error)
_ADDED_FIELD_DEFAULTS = {"ontogeny/msg/DnMotor": {"route_position": math.nan}}
"""By type, the fields that an older recording lacks, and whose unknown value is not zero."""

type SerializedMessage = tuple[int, BagTopic, bytes]
"""The recording time in nanoseconds, the topic, and the CDR data."""


class BagMessage(NamedTuple):
    """One message, with the time in seconds at which it was recorded."""

    topic: str
    time: float
    message: Any


def is_bag(path: Path) -> bool:
    """Whether `path` looks like a bag: a directory, its metadata.yaml, or one of its files."""
    return path.is_dir() or path.suffix in _SUFFIXES or path.name == "metadata.yaml"


class Bag:
    """A ROS 2 bag's directory or file, or a ROS 1 bag. Use it in a `with` block.

    Images that the recorder stored as WebP or PNG are read as the raw topics that it received.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise OntogenyError(f"There is no bag {self.path}. Check the path.")
        if self.path.name == "metadata.yaml":
            self.path = self.path.parent
        self.topics: dict[str, BagTopic] = {}
        self._loss_messages: list[str] = []
        self._decode_failure_counts: Counter[str] = Counter()
        self._files: list[StorageFile] = []
        self._restored_topics: dict[str, BagTopic] = {}
        """By the name of a topic of lossless images, the raw topic that it is read as."""
        self._resources = ExitStack()
        self._temporary_directory = Path(
            self._resources.enter_context(tempfile.TemporaryDirectory())
        )
        for file in self._list_files():
            try:
                self._add_file(self._open_file(file))
            except _READ_ERRORS as error:
                self._loss_messages.append(f"{file.name} cannot be read: {error}.")
        if not self._files:
            self.close()
            reason = " ".join(self._loss_messages) or "It has no .mcap, .db3 or .bag file."
            raise OntogenyError(f"{self.path} is not a bag. {reason} Check the path.")
        self._replace_lossless_topics()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the files, and delete any decompressed copies."""
        self._resources.close()

    @property
    def loss_messages(self) -> list[str]:
        """A description of each data loss found so far. It is complete only after reading."""
        return [
            *dict.fromkeys(self._loss_messages),
            *(message for file in self._files for message in file.loss_messages),
            *(
                f"{count} messages on {topic} cannot be decoded."
                for topic, count in self._decode_failure_counts.items()
            ),
        ]

    def read_messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """Yield the deserialized messages on `topics`, in recorded order."""
        for timestamp_ns, topic, data in self._read_cdr_messages(topics):
            store = _get_topic_typestore(topic)
            try:
                message = deserialize_message(store, topic.type, data)
            except Exception:  # the generated decoders raise many exception types on damaged bytes
                self._decode_failure_counts[topic.name] += 1
            else:
                yield BagMessage(topic.name, timestamp_ns / 1e9, message)

    def read_serialized(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield the messages on `topics` in CDR, the wire format of ROS 2."""
        for timestamp_ns, topic, data in self._read_cdr_messages(topics):
            yield timestamp_ns, topic, bytes(data)

    def read_publishable(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield like `read_serialized`, with each field that only the installed type has."""
        for timestamp_ns, topic, data in self.read_serialized(topics):
            try:
                data = _add_missing_fields(topic, data)
            except Exception:
                self._decode_failure_counts[topic.name] += 1
            else:
                yield timestamp_ns, topic, data

    def _read_cdr_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        stored_names = {name for name in topics if name not in self._restored_topics}
        stored_names |= {name for name, raw in self._restored_topics.items() if raw.name in topics}
        for timestamp_ns, topic, data in self._read_stored_messages(stored_names):
            try:
                if topic.is_ros1:
                    data = bytes(_get_topic_typestore(topic).ros1_to_cdr(data, topic.type))
                elif data[:4] == _ZSTD_MAGIC:  # recorded with --compression-mode message
                    data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                if raw_topic := self._restored_topics.get(topic.name):
                    message = deserialize_message(_get_topic_typestore(topic), topic.type, data)
                    topic, data = raw_topic, restore_image(message)
            except Exception:
                self._decode_failure_counts[topic.name] += 1
            else:
                yield timestamp_ns, topic, data

    def _read_stored_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        for file in self._files:
            try:
                yield from file.read(topics)
            except _READ_ERRORS as error:
                self._loss_messages.append(
                    f"A file of {self.path.name} has a damaged end: {error}."
                )

    def _list_files(self) -> list[Path]:
        """List the storage files in recording order. A killed recorder leaves no metadata.yaml."""
        if not self.path.is_dir():
            return [self.path]
        names = {file.name for file in self.path.iterdir() if file.suffix in _SUFFIXES}
        # A file beside its compressed copy was being compressed when the recorder was killed.
        names -= {f"{name}.zstd" for name in names}
        for listed in self._read_listed_files():
            if not {listed.name, listed.stem} & names:
                self._loss_messages.append(f"{listed} is missing from the bag.")
        return [self.path / name for name in sorted(names, key=_get_natural_sort_key)]

    def _read_listed_files(self) -> list[Path]:
        """Return the files that metadata.yaml lists, or none if it is missing or truncated."""
        path = self.path / "metadata.yaml"
        try:
            metadata = load_yaml(path.read_bytes())["rosbag2_bagfile_information"]
            return [Path(name) for name in metadata["relative_file_paths"]]
        except YamlLimitError as error:
            self.close()
            raise OntogenyError(
                f"Cannot read {path}: {error}. Delete that file to read the bag without it."
            ) from error
        except (OSError, InvalidInputError, LookupError, TypeError):
            return []

    def _open_file(self, file: Path) -> StorageFile:
        if file.suffix == ".zstd":
            decompressed = self._temporary_directory / file.stem
            with file.open("rb") as source, decompressed.open("wb") as target:
                reader = zstandard.ZstdDecompressor().stream_reader(source)
                with suppress(zstandard.ZstdError):  # partial output reads as a truncated file
                    shutil.copyfileobj(reader, target)
            file = decompressed
        if file.suffix == ".bag":
            from ontogeny_common.bags.ros1_file import Ros1File  # slow to import, and rarely used

            return Ros1File(file)
        return (
            SqliteFile(file, self._temporary_directory) if file.suffix == ".db3" else McapFile(file)
        )

    def _add_file(self, file: StorageFile) -> None:
        self._resources.callback(file.close)
        self._files.append(file)
        for topic in file.topics:
            self._add_topic(topic)

    def _add_topic(self, topic: BagTopic) -> None:
        existing = self.topics.get(topic.name, topic._replace(message_count=0))
        dominant = topic if topic.message_count > existing.message_count else existing
        self.topics[topic.name] = dominant._replace(
            message_count=existing.message_count + topic.message_count
        )

    def _replace_lossless_topics(self) -> None:
        for name, topic in list(self.topics.items()):
            if self._starts_with_lossless_image(topic):
                raw_name = name.removesuffix(COMPRESSED_SUFFIX)
                store = get_installed_typestore(IMAGE_TYPE)
                definition, _ = store.generate_msgdef(IMAGE_TYPE, ros_version=2)
                self._restored_topics[name] = BagTopic(
                    raw_name, IMAGE_TYPE, topic.message_count, definition
                )
                del self.topics[name]
                self._add_topic(self._restored_topics[name])
        self._decode_failure_counts.clear()  # reading counts them again

    def _starts_with_lossless_image(self, topic: BagTopic) -> bool:
        if topic.type == COMPRESSED_IMAGE_TYPE and topic.message_count:
            with suppress(OntogenyError, AttributeError):  # the recorded definition is invalid
                for _, _, message in self.read_messages([topic.name]):
                    return is_lossless_image(message)
        return False


def _get_topic_typestore(topic: BagTopic) -> Typestore:
    try:
        return build_typestore(topic.type, topic.definition, topic.is_ros1)
    except (TypesysError, RecursionError) as error:
        raise OntogenyError(
            f"The bag's definition of {topic.type} is unreadable. Leave out {topic.name}."
        ) from error


def _add_missing_fields(topic: BagTopic, data: bytes) -> bytes:
    """Convert CDR `data` from the recorded definition of `topic` to the installed one."""
    if topic.type == "sensor_msgs/msg/Range":
        return data + bytes(4)  # `variance`, which Humble's Range lacks
    if not topic.type.startswith("ontogeny/"):
        return data
    store = _get_topic_typestore(topic)
    if store.fielddefs[topic.type] == get_installed_typestore(topic.type).fielddefs[topic.type]:
        return data
    fields = asdict(deserialize_message(store, topic.type, data), dict_factory=_select_fields)
    return serialize_fields(topic.type, _ADDED_FIELD_DEFAULTS.get(topic.type, {}) | fields)


def _select_fields(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Drop the upper-case constants and `__msgtype__` from the members of a message."""
    return {name: value for name, value in members if name[0].islower()}


def _get_natural_sort_key(name: str) -> list[Any]:
    """Return a key that sorts bag_2 before bag_10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
