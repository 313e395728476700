"""Reading rosbag2's SQLite files, including corrupt and truncated ones."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ontogeny_common.bags.storage import BagTopic, RawMessage, is_transient_local

_MESSAGE_QUERY = "SELECT timestamp, topic_id, data FROM messages"
_MAX_UNREADABLE_ROW_COUNT = 10_000
"""A damaged file is assumed to end after this many consecutive unreadable rows."""


class SqliteFile:
    """An SQLite storage file. It is never written, so the bag may be read-only."""

    def __init__(self, path: Path, temporary_directory: Path) -> None:
        self.loss_messages: list[str] = []
        journals = [*filter(Path.exists, (Path(f"{path}-wal"), Path(f"{path}-journal")))]
        if (
            journals
        ):  # a killed recorder's last messages are in its journal, which SQLite must apply
            path, *_ = (
                Path(shutil.copyfile(file, temporary_directory / file.name))
                for file in (path, *journals)
            )
        self._connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?immutable={int(not journals)}", uri=True
        )
        self._connection.execute("PRAGMA writable_schema = ON")  # lets SQLite open a truncated file
        self._connection.row_factory = sqlite3.Row
        rows = self._connection.execute("SELECT * FROM topics").fetchall()
        self._connection.row_factory = None
        try:
            self._check_file_size(path)
            counts = dict(
                self._connection.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1")
            )
        except sqlite3.DatabaseError:
            self.loss_messages.append(
                f"{path.name}: it is damaged or truncated, so some messages are lost."
            )
            counts = Counter(row[1] for row in self._read_rows_by_id())
        definitions = {}
        with suppress(sqlite3.DatabaseError):  # Humble records none
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(self._connection.execute(query))
        self.topics = [
            BagTopic(
                row["name"],
                row["type"],
                counts.get(row["id"], 0),
                definitions.get(row["type"], ""),
                is_transient_local(dict(row).get("offered_qos_profiles", "")),
            )
            for row in rows
        ]
        self._topics_by_id = {
            row["id"]: topic for row, topic in zip(rows, self.topics, strict=True)
        }

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        topic_ids = [
            topic_id for topic_id, topic in self._topics_by_id.items() if topic.name in topics
        ]
        placeholders = ",".join("?" * len(topic_ids))
        query = f"{_MESSAGE_QUERY} WHERE topic_id IN ({placeholders}) ORDER BY timestamp, id"
        rows = (
            self._read_rows_by_id()
            if self.loss_messages
            else self._connection.execute(query, topic_ids)
        )
        for timestamp_ns, topic_id, data in rows:
            if topic_id in topic_ids:
                yield timestamp_ns, self._topics_by_id[topic_id], data

    def close(self) -> None:
        self._connection.close()

    def _check_file_size(self, path: Path) -> None:
        with path.open("rb") as file:
            header = file.read(32)
        (page_size,) = self._connection.execute("PRAGMA page_size").fetchone()
        if path.stat().st_size < page_size * int.from_bytes(header[28:], "big"):
            raise sqlite3.DatabaseError("the file is smaller than the size in its header")

    def _read_rows_by_id(self) -> Iterator[tuple[int, int, bytes]]:
        """Yield every readable row by id. A table scan would stop at the first damaged page."""
        row_id = last_readable_id = 0
        while row_id - last_readable_id < _MAX_UNREADABLE_ROW_COUNT:
            row_id += 1
            with suppress(sqlite3.DatabaseError):
                if row := self._connection.execute(
                    f"{_MESSAGE_QUERY} WHERE id = ?", (row_id,)
                ).fetchone():
                    last_readable_id = row_id
                    yield row
