"""Compressing, writing and syncing a bag on a thread, so that they never delay reception."""

import threading
import time
from collections import deque
from pathlib import Path

from ontogeny_common.bags.lossless_images import LosslessImageEncoder
from ontogeny_common.bags.writer import BagWriter

SYNC_PERIOD_S = 0.5
MAX_QUEUED_BYTES = 256 * 2**20
SMALL_MESSAGE_BYTES = 4096
"""Messages up to this size, such as labels and events, are queued even when the queue is full."""
_WRITE_PERIOD_S = 0.1
_ENCODING_TIMEOUT_S = 0.25
"""After this much encoding, the rest of a backlog keeps its raw images, so that it cannot grow."""


class BackgroundBagWriter:
    """A new bag in the directory `path`, synced to disk every `SYNC_PERIOD_S`.

    Raw images of up to `max_encoded_pixels` are stored as lossless WebP or PNG.
    """

    def __init__(
        self, path: Path, max_encoded_pixels: int = 0, max_queued_bytes: int = MAX_QUEUED_BYTES
    ) -> None:
        self.error: Exception | None = None
        """The exception that ended the recording, if any."""
        self.dropped_count = 0
        self._writer = BagWriter(path, compress=True)
        self._encoder = LosslessImageEncoder(max_encoded_pixels)
        self._max_queued_bytes = max_queued_bytes
        self._queue: deque[tuple[str, str, float, bytes]] = deque()
        self._submitted_bytes = self._written_bytes = 0  # each is changed by one thread only
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run_write_loop, name="bag_writer", daemon=True)
        self._thread.start()

    def submit(self, topic: str, type_name: str, timestamp: float, data: bytes) -> None:
        """Queue a CDR message without blocking, or count it as dropped if the queue is full."""
        queued_bytes = self._submitted_bytes - self._written_bytes
        if queued_bytes >= self._max_queued_bytes and len(data) > SMALL_MESSAGE_BYTES:
            self.dropped_count += 1
        else:
            self._submitted_bytes += len(data)
            self._queue.append((topic, type_name, timestamp, data))

    def close(self) -> None:
        """Write the queued messages and close the bag. A failure is stored in `error`."""
        self._closing.set()
        self._thread.join()

    def _run_write_loop(self) -> None:
        try:
            sync_time, synced_bytes = time.monotonic() + SYNC_PERIOD_S, 0
            while not self._closing.wait(min(_WRITE_PERIOD_S, sync_time - time.monotonic())):
                self._write_queued_messages()
                if (now := time.monotonic()) >= sync_time:
                    if self._written_bytes > synced_bytes:
                        self._writer.flush()
                    sync_time, synced_bytes = now + SYNC_PERIOD_S, self._written_bytes
            self._write_queued_messages()
            self._writer.close()
        except Exception as error:  # the owner reports it, and the bag reads as a truncated one
            self.error = error

    def _write_queued_messages(self) -> None:
        encoding_seconds = 0.0
        for _ in range(len(self._queue)):
            topic, type_name, timestamp, data = self._queue.popleft()
            byte_count = len(data)
            self._encoder.reserve_topic(topic)
            if encoding_seconds < _ENCODING_TIMEOUT_S:
                start_time = time.monotonic()
                topic, type_name, data = self._encoder.encode_message(topic, type_name, data)
                encoding_seconds += time.monotonic() - start_time
            self._writer.write_serialized(topic, type_name, timestamp, data)
            self._written_bytes += byte_count
