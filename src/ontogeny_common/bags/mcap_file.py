"""Reading MCAP files, including damaged ones, on which the libraries' readers fail."""

import heapq
import io
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema, Statistics
from zlib_ng.zlib_ng import crc32

from ontogeny_common.bags.storage import BagTopic, RawMessage, is_transient_local

_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEADER = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEADER = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
# start time, end time, size, CRC, length of compression's name
_CHUNK_HEADER = struct.Struct("<QQQII")
_MESSAGE_INDEX_HEADER = struct.Struct("<HI")  # channel, bytes of the entries
_MESSAGE_INDEX_ENTRY_BYTES = 16
_READ_BUFFER_BYTES = 1024
"""Small, because indexing reads only the header of each record."""
_MAX_CHUNK_BYTES = 2**31
_MAX_UNCHUNKED_BLOCK_BYTES = 2**20
_CORRUPTION_ERRORS = (struct.error, ValueError, RuntimeError, McapError, zstandard.ZstdError)


class _Block(NamedTuple):
    """A chunk, or a run of messages outside any chunk."""

    start_time: int
    offset: int
    size: int
    is_chunk: bool


class McapFile:
    """Reads block by block, so memory is bounded and a damaged block loses only its messages."""

    def __init__(self, path: Path) -> None:
        self.loss_messages: list[str] = []
        self._name = path.name
        self._file = io.BufferedReader(io.FileIO(path), _READ_BUFFER_BYTES)
        self._decompressor = zstandard.ZstdDecompressor()
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._message_counts: Counter[int] = Counter()
        self._chunk_count = 0
        self._blocks: list[_Block] = []
        self._indexed_counts: Counter[int] = Counter()
        self._block_offsets: dict[int, set[int]] = defaultdict(set)
        """By channel id, the offsets of the blocks that contain its messages."""
        if self._file.read(len(_MAGIC)) != _MAGIC:
            self.close()
            raise ValueError("it is not an MCAP file")
        if not self._index_blocks(path.stat().st_size):
            self._report_loss("it is truncated, so its last messages are lost")
        elif sum(block.is_chunk for block in self._blocks) < self._chunk_count:
            self._report_loss("the header of a chunk is damaged, so its messages are lost")
        if not (
            self._message_counts
            and self._schemas
            and self._message_counts.keys() <= self._channels.keys()
        ):
            self._scan_blocks()
        self.topics = [self._create_topic(channel) for channel in self._channels.values()]

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        selected_topics = {
            channel_id: self._create_topic(channel)
            for channel_id, channel in self._channels.items()
            if channel.topic in topics
        }
        message_heap: list[tuple[int, int, int, BagTopic, memoryview]] = []
        for block in [*sorted(self._select_blocks(selected_topics)), None]:
            while message_heap and (block is None or message_heap[0][0] < block.start_time):
                timestamp_ns, _, _, topic, data = heapq.heappop(message_heap)
                yield timestamp_ns, topic, data
            if block is not None:
                for index, (channel_id, timestamp_ns, data) in enumerate(
                    self._read_messages(block)
                ):
                    if channel_id in selected_topics:
                        heapq.heappush(
                            message_heap,
                            (timestamp_ns, block.offset, index, selected_topics[channel_id], data),
                        )

    def close(self) -> None:
        self._file.close()

    def _select_blocks(self, channel_ids: Collection[int]) -> list[_Block]:
        """Return the blocks of `channel_ids`, or all if the index disagrees with the statistics."""
        if self._indexed_counts != self._message_counts:
            return self._blocks
        offsets = set().union(*(self._block_offsets[channel_id] for channel_id in channel_ids))
        return [block for block in self._blocks if block.offset in offsets]

    def _scan_blocks(self) -> None:
        """Rebuild the index and the statistics from the messages themselves."""
        self._indexed_counts.clear()
        self._block_offsets.clear()
        for block in self._blocks:
            for channel_id, _, _ in self._read_messages(block):
                self._add_to_index(block, channel_id, 1)
        self._message_counts = self._indexed_counts

    def _add_to_index(self, block: _Block, channel_id: int, message_count: int) -> None:
        if message_count:
            self._indexed_counts[channel_id] += message_count
            self._block_offsets[channel_id].add(block.offset)

    def _index_blocks(self, file_size: int) -> bool:
        """Index the blocks and read the summary. Return whether the file has its footer."""
        offset = len(_MAGIC)
        try:
            while offset < file_size:
                self._file.seek(offset)
                opcode, length = _RECORD_HEADER.unpack(self._file.read(_RECORD_HEADER.size))
                size = min(_RECORD_HEADER.size + length, file_size - offset)
                if opcode == Opcode.FOOTER or length == 0:
                    return bool(opcode == Opcode.FOOTER)
                if opcode == Opcode.CHUNK:
                    start_time = _CHUNK_HEADER.unpack(self._file.read(_CHUNK_HEADER.size))[0]
                    self._blocks.append(_Block(start_time, offset, size, is_chunk=True))
                elif opcode == Opcode.MESSAGE:
                    timestamp_ns = _MESSAGE_HEADER.unpack(self._file.read(_MESSAGE_HEADER.size))[2]
                    self._add_unchunked_block(_Block(timestamp_ns, offset, size, is_chunk=False))
                elif opcode == Opcode.MESSAGE_INDEX and self._blocks:
                    header = self._file.read(_MESSAGE_INDEX_HEADER.size)
                    channel_id, entry_bytes = _MESSAGE_INDEX_HEADER.unpack(header)
                    message_count = entry_bytes // _MESSAGE_INDEX_ENTRY_BYTES
                    self._add_to_index(self._blocks[-1], channel_id, message_count)
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.STATISTICS):
                    self._parse_metadata(opcode, self._file.read(size - _RECORD_HEADER.size))
                offset += size
        except _CORRUPTION_ERRORS:
            pass
        return False

    def _add_unchunked_block(self, block: _Block) -> None:
        previous = self._blocks[-1] if self._blocks else None
        if (
            previous
            and not previous.is_chunk
            and previous.offset + previous.size == block.offset
            and previous.size < _MAX_UNCHUNKED_BLOCK_BYTES
        ):
            self._blocks.pop()
            start_time = min(previous.start_time, block.start_time)
            block = previous._replace(start_time=start_time, size=previous.size + block.size)
        self._blocks.append(block)

    def _parse_metadata(self, opcode: int, body: bytes | memoryview) -> None:
        stream = ReadDataStream(io.BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            self._channels[channel.id] = channel
        elif opcode == Opcode.STATISTICS:
            statistics = Statistics.read(stream)
            self._message_counts = Counter(statistics.channel_message_counts)
            self._chunk_count = statistics.chunk_count

    def _read_messages(self, block: _Block) -> Iterator[tuple[int, int, memoryview]]:
        """Yield the channel id, log time and a view of each complete message in `block`."""
        records = _allocate_buffer(block.size)
        self._file.seek(block.offset)
        records = records[: self._file.readinto(records)]
        try:
            if block.is_chunk:
                records = self._unpack_chunk(records)
            record_end = 0
            while record_end + _RECORD_HEADER.size <= len(records):
                opcode, length = _RECORD_HEADER.unpack_from(records, record_end)
                body_start = record_end + _RECORD_HEADER.size
                record_end = body_start + length
                if record_end > len(records):
                    return
                if opcode == Opcode.MESSAGE:
                    channel_id, _, timestamp_ns, _ = _MESSAGE_HEADER.unpack_from(
                        records, body_start
                    )
                    yield (
                        channel_id,
                        timestamp_ns,
                        records[body_start + _MESSAGE_HEADER.size : record_end],
                    )
                else:
                    self._parse_metadata(opcode, records[body_start:record_end])
        except _CORRUPTION_ERRORS:
            self._report_loss(f"the messages in the damaged block at byte {block.offset} are lost")

    def _unpack_chunk(self, record: memoryview) -> memoryview:
        """Decompress a chunk's records. A truncated chunk gives the bytes that remain."""
        _, _, size, crc, name_length = _CHUNK_HEADER.unpack_from(record, _RECORD_HEADER.size)
        name_end = _RECORD_HEADER.size + _CHUNK_HEADER.size + name_length
        compression = bytes(record[name_end - name_length : name_end])
        records = record[name_end + 8 :]  # after the uint64 length of the records
        if size > _MAX_CHUNK_BYTES or compression not in (b"", b"zstd", b"lz4"):
            raise ValueError(f"invalid chunk header: size {size}, compression {compression!r}")
        if compression == b"zstd":
            # The spare byte makes the reader continue to the checksum at the end of the frame.
            buffer = _allocate_buffer(size + 1)
            records = buffer[: self._decompressor.stream_reader(records).readinto(buffer)]
        elif compression == b"lz4":
            decompressor = lz4.frame.LZ4FrameDecompressor(return_bytearray=True)
            records = memoryview(decompressor.decompress(records, size))
        is_complete = _RECORD_HEADER.unpack_from(record)[1] + _RECORD_HEADER.size == len(record)
        if is_complete and (len(records) != size or (crc and crc != crc32(records))):
            raise ValueError("chunk fails its checksum")
        return records

    def _create_topic(self, channel: Channel) -> BagTopic:
        schema = self._schemas.get(channel.schema_id)
        is_ros1 = channel.message_encoding == "ros1"
        name = schema.name if schema else ""
        return BagTopic(
            channel.topic,
            name.replace("/", "/msg/") if name.count("/") == 1 else name,
            self._message_counts[channel.id],
            schema.data.decode(errors="replace") if schema else "",
            is_transient_local(channel.metadata.get("offered_qos_profiles", "")),
            is_ros1,
        )

    def _report_loss(self, description: str) -> None:
        if (message := f"{self._name}: {description}.") not in self.loss_messages:
            self.loss_messages.append(message)


def _allocate_buffer(size: int) -> memoryview:
    """Return `size` writable bytes. Unlike those of a bytearray, they are not zeroed first."""
    return np.empty(size, np.uint8).data
