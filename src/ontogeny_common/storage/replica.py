"""A writer's private replica of its model, from which a lost model file is rebuilt.

An open descriptor survives deletion but not `cp` over the file, so the replica is a separate
database. A large one is a file that is unlinked at once, so that it is private and freed at exit.
"""

import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ontogeny_common.storage.database import connect_database, get_pragma, vacuum_database

_MAX_IN_MEMORY_BYTES = 32_000_000
"""A replica on disk adds half to the bytes that each save writes."""


def create_replica(model_path: Path, source: sqlite3.Connection) -> sqlite3.Connection:
    """Copy `source` to memory, or if it is large and the disk has room, beside `model_path`."""
    if get_pragma(source, "page_count") * get_pragma(source, "page_size") > _MAX_IN_MEMORY_BYTES:
        with suppress(OSError, sqlite3.OperationalError):
            return _copy_database(source, _connect_unlinked_file(model_path))
    in_memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    return _copy_database(source, in_memory)


def export_replica(replica: sqlite3.Connection, path: Path) -> None:
    """Write `replica` to the new file `path`, and sync it."""
    path.write_bytes(b"")
    with closing(connect_database(path)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        replica.backup(db)
        vacuum_database(db)


def _connect_unlinked_file(model_path: Path) -> sqlite3.Connection:
    with tempfile.NamedTemporaryFile(prefix=f".{model_path.name}.", dir=model_path.parent) as file:
        return connect_database(Path(file.name))


def _copy_database(source: sqlite3.Connection, replica: sqlite3.Connection) -> sqlite3.Connection:
    try:
        replica.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
        source.backup(replica)
    except sqlite3.Error:
        replica.close()
        raise
    return replica
