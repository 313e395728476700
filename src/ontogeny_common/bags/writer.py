"""Writing a bag from dictionaries or serialized messages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, cast

import zstandard
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError

from ontogeny_common.bags.definitions import get_installed_typestore
from ontogeny_common.bags.serialization import serialize_fields
from ontogeny_common.errors import OntogenyError
from ontogeny_common.storage.paths import sync_path

_ZSTD_LEVEL = 1
"""On camera images, level 3 saves up to 15% of the bytes, in twice the time."""
_MAX_SHARED_CHUNK_MESSAGE_BYTES = 2**17
"""A larger message gets its own chunk, so that other topics are read without decompressing it."""


class BagWriter:
    """A new MCAP bag in the directory `path`. Use it in a `with` block.

    With `compress`, the chunks are compressed with zstd, and have checksums.
    """

    def __init__(self, path: str | Path, compress: bool = False) -> None:
        self._connections: dict[tuple[str, str], Connection] = {}
        directory = Path(path).absolute()
        created = [
            ancestor for ancestor in (directory, *directory.parents) if not ancestor.exists()
        ]
        self._unsynced_directories = [directory, *(ancestor.parent for ancestor in created)]
        try:
            self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
            if compress:
                self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            self._writer.open()
        except WriterError as error:
            raise OntogenyError(f"Cannot record to {path}: {error}") from error
        self._storage = cast(Any, self._writer.storage)
        if compress:
            compressor = zstandard.ZstdCompressor(_ZSTD_LEVEL, write_checksum=True)
            self._storage.compressor = compressor.compress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def flush(self) -> None:
        """Write and sync what was recorded, so that it survives a kill or a power cut."""
        self._close_chunk()
        self._storage.bio.flush()
        self._sync_paths(self._storage.path)

    def close(self) -> None:
        """Write the index and metadata.yaml. Without them the bag still reads, as truncated."""
        self._writer.close()
        self._sync_paths(*self._writer.path.iterdir(), self._writer.path)

    def _close_chunk(self) -> None:
        if self._storage.chunk.msgs:
            self._storage.close_chunk()

    def _sync_paths(self, *paths: Path) -> None:
        """Sync `paths` and, the first time, the directory entries that lead to the bag."""
        for path in (*paths, *self._unsynced_directories):
            sync_path(path)
        self._unsynced_directories = []

    def write(self, topic: str, type_name: str, time: float, fields: Mapping[str, Any]) -> None:
        """Record a message at `time` seconds. Nested messages are dicts. Absent fields are zero."""
        self.write_serialized(topic, type_name, time, serialize_fields(type_name, fields))

    def write_serialized(
        self, topic: str, type_name: str, time: float, data: bytes | memoryview
    ) -> None:
        """Record a CDR message at `time` seconds."""
        if (topic, type_name) not in self._connections:
            store = get_installed_typestore(type_name)
            self._connections[topic, type_name] = self._writer.add_connection(
                topic, type_name, typestore=store
            )
        if is_large := len(data) > _MAX_SHARED_CHUNK_MESSAGE_BYTES:
            self._close_chunk()
        self._writer.write(self._connections[topic, type_name], round(time * 1e9), data)
        if is_large:
            self._close_chunk()
