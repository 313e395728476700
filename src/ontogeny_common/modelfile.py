"""Model files: named records in one SQLite file, updated incrementally and atomically."""

import itertools
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from ontogeny_common.errors import OntogenyError, escape_control_characters
from ontogeny_common.migrations import FORMAT
from ontogeny_common.storage.database import (
    APPLICATION_ID,
    Changes,
    apply_changes,
    begin_transaction,
    connect_database,
    create_schema,
    get_digest,
    get_pragma,
    read_records,
    read_rows,
    vacuum_database,
)
from ontogeny_common.storage.paths import (
    DRAFT,
    PREVIOUS,
    SUPERSEDED,
    WriterLock,
    acquire_write_lease,
    get_sidecar_path,
    replace_model,
)
from ontogeny_common.storage.records import Record
from ontogeny_common.storage.replica import create_replica, export_replica
from ontogeny_common.stored_names import AeNameMarker, AeRecordName

_VERIFIED_BYTES_PER_WRITE = 8_000_000
"""A file up to this size is read back after every write, and a larger one in proportion."""
_RECORD_OVERHEAD_BYTES = 2000
"""Added to that size for each record, as the cost of reading many small ones is per record."""
_logger = logging.getLogger(__name__)


class CorruptModelError(OntogenyError):
    """A file that is not an intact model. It is never overwritten."""

    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(
            f"{path} is damaged or is not an Ontogeny model ({reason}). It was left as it is. "
            "Restore a copy, or choose another file."
        )


class _ConcurrentChangeError(Exception):
    """Another program changed the file during a transaction."""


def read_model(path: str | Path, kind: str) -> dict[str, Record]:
    """Read every record of the `kind` ("ae" or "dn") model at `path`, without changing it."""
    path = Path(path).expanduser()
    with _open_for_reading(path, kind) as connection, translate_record_errors(path):
        return read_records(connection)


def read_model_kind(path: str | Path) -> str:
    """Read which network the model at `path` holds: "ae" or "dn"."""
    with _open_for_reading(Path(path).expanduser()) as connection:
        return str(connection.execute("SELECT kind FROM model").fetchone()[0])


def get_model_format(path: str | Path) -> int:
    """Return the format version of the model at `path`."""
    with _open_for_reading(Path(path).expanduser()) as connection:
        return get_pragma(connection, "user_version")


@contextmanager
def translate_record_errors(path: str | Path) -> Iterator[None]:
    """Raise CorruptModelError for `path` if the block fails on inconsistent records."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise CorruptModelError(Path(path), f"{type(error).__name__}: {error}") from error


class ModelFile:
    """The exclusive writer of a model file. The file first appears with the first write.

    A write first checks that the file is the one last written. A deleted file is rebuilt from a
    private replica. A replaced file is left as it is, and the model moves to a new `path`.

    With `allow_read_only`, an existing model whose lock cannot be created is opened for reading.
    """

    def __init__(self, path: str | Path, kind: str, *, allow_read_only: bool = False) -> None:
        self.path = self._original_path = Path(path).expanduser().resolve()
        self.kind = kind
        self.notice = ""
        """What other programs did to the file, and where each model is. Also logged."""
        self.preserves_previous = False
        """While set, erasing an exemplar leaves the state before the last `teach` on disk."""
        self._lock = WriterLock(self.path)
        self._read_only_reason = ""
        self._replica: sqlite3.Connection | None = None
        self._unsaved: dict[str, Record | None] = {}
        self._has_written = False
        # The expected state of the file. `_checksums` is None while there should be no file.
        self._checksums: dict[str, int] | None = None
        self._digest = 0
        self._signature: tuple[int, ...] | None = None
        self._unverified_write_count = 0
        try:
            if not self._lock.acquire():
                raise OntogenyError(
                    f"Another process is teaching {self.path}. Stop it, or choose another file."
                )
        except OSError as error:
            if not (allow_read_only and self.path.is_file()):
                raise self._create_write_error(error) from error
            self._read_only_reason = f"{error.strerror}. Copy it to a writable directory"
            return
        with suppress(OntogenyError):  # `read` reports an unusable file, and `write` avoids it
            self.reload_state()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self) -> dict[str, Record]:
        """Return every record, or an empty dictionary if the model is new."""
        if self._has_written:
            self.write({})
        elif not self._read_only_reason and not self._is_unchanged():
            self.reload_state()
        return read_model(self.path, self.kind) if self.path.exists() else {}

    def reload_state(self) -> None:
        """Accept the file as it is on disk as the state that later writes change."""
        self._close_replica()
        self._unsaved, self._checksums, self._has_written = {}, None, False
        self._signature = self._get_signature()
        if self._signature:
            with _open_for_reading(self.path, self.kind) as connection:
                self._replica = create_replica(self.path, connection)
                try:
                    self._set_expected_state(self._replica)
                except BaseException:
                    self._close_replica()
                    raise

    def discard_unsaved(self) -> None:
        """Drop changes that failed to write. If the file was replaced, move to a new `path`."""
        self._unsaved = {}
        if not self._lock.acquire() or (self.path.exists() and not self._is_unchanged()):
            self.write({})

    def require_writable(self) -> None:
        """Raise an error with the reason if the model was opened read-only."""
        if self._read_only_reason:
            raise OntogenyError(f"{self.path} cannot be taught: {self._read_only_reason}.")

    def write(self, changes: Changes) -> None:
        """Store all of `changes` or none of them. None deletes a record and wipes its bytes.

        Changes that fail to write are included in the next write.
        """
        changes = {**self._unsaved, **changes}
        if changes:
            self.require_writable()
        elif self._replica is None or (self._checksums is None and not self._has_written):
            return
        try:
            self._store_changes(changes)
            if AeRecordName.ERASURE in changes:
                self._vacuum_file()
        except (OSError, sqlite3.Error) as error:
            self._unsaved = changes
            raise self._create_write_error(error) from error
        self._unsaved = {}

    def close(self) -> None:
        """Verify the file once more, and release the writer lock."""
        try:
            if self._unverified_write_count:
                self._signature = None
            if not self._unsaved:
                self.write({})
        finally:
            self._close_replica()
            self._lock.release()
            self._unsaved, self._read_only_reason = {}, "its ModelFile is closed"

    def _store_changes(self, changes: Changes) -> None:
        if self._replica is None:
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
                create_schema(empty, self.kind)
                self._replica = create_replica(self.path, empty)
        if changes:
            with begin_transaction(self._replica):
                self._delete_history_if_erased(apply_changes(self._replica, changes), changes)
            self._has_written = True
        is_locked = self._lock.acquire()
        if not (is_locked and self._is_unchanged() and self._update_file(changes)):
            self._rebuild_file(self._replica, is_locked)

    def _vacuum_file(self) -> None:
        self._signature = None
        with closing(connect_database(self.path)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            acquire_write_lease(self.path)
            vacuum_database(connection)

    def _is_unchanged(self) -> bool:
        """Whether the file has the expected records. It is read only if its signature differs."""
        signature = self._get_signature()
        if signature is None or self._checksums is None:
            return False
        if signature != self._signature:
            try:
                with _open_for_reading(self.path, self.kind) as connection:
                    if _read_checksums(connection) != self._checksums:
                        return False
            except OntogenyError:
                return False
            self._signature, self._unverified_write_count = signature, 0
        return True

    def _update_file(self, changes: Changes) -> bool:
        """Write `changes` in place. Return False if another program changed the file meanwhile."""
        if not changes:
            return True
        try:
            with closing(connect_database(self.path)) as connection:
                # Without spilling, the file is untouched until the commit that follows the check.
                connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA cache_spill = OFF")
                with begin_transaction(connection):
                    if get_digest(connection) != self._digest:
                        raise _ConcurrentChangeError
                    written, digest = apply_changes(connection, changes), get_digest(connection)
                    acquire_write_lease(self.path)
                    if self._get_signature() != self._signature:
                        raise _ConcurrentChangeError
        except (sqlite3.Error, ValueError, TypeError, _ConcurrentChangeError) as error:
            self._signature = None
            if isinstance(error, _ConcurrentChangeError) or not self._is_unchanged():
                return False
            raise
        assert self._checksums is not None
        for name, checksum in written.items():
            if checksum is None:
                self._checksums.pop(name, None)
            else:
                self._checksums[name] = checksum
        self._digest = digest
        # Without a lease, a copy during the commit leaves no trace in the signature: read back.
        self._unverified_write_count += 1
        signature = self._get_signature()
        size = (signature[0] if signature else 0) + _RECORD_OVERHEAD_BYTES * len(self._checksums)
        needs_verification = self._unverified_write_count * _VERIFIED_BYTES_PER_WRITE >= size
        self._signature = None if needs_verification else signature
        return self._is_unchanged()

    def _rebuild_file(self, replica: sqlite3.Connection, is_locked: bool) -> None:
        """Export `replica`: to `path` if it is locked and has no file, else to a rescue path."""
        old_path = self.path
        if not is_locked or self.path.exists():
            self._move_to_rescue_path()
            event = "was replaced or changed" if is_locked else "was locked"
            self._add_notice(
                f"{old_path} {event} by another program, and is left as it is. The running "
                f"model, with all its teaching, is saved in {self.path} from now on. To use it "
                f"after a restart, rename it to {old_path.name}."
            )
        draft = get_sidecar_path(self.path, DRAFT)
        try:
            export_replica(replica, draft)
            if self.path.exists():  # a backup was restored during the export
                draft.unlink()
                self._rebuild_file(replica, is_locked=True)
                return
            replace_model(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)
        if self._checksums is not None:
            self._add_notice(
                f"{self.path} was deleted or moved while in use. It was written again, with all "
                "its teaching. To start a new model, stop the program first."
            )
        self._set_expected_state(replica)
        self._signature = None

    def _move_to_rescue_path(self) -> None:
        original = self._original_path
        for index in itertools.count(1):
            path = original.with_name(f"{original.stem}.rescued-{index}{original.suffix}")
            if not path.exists() and (lock := WriterLock(path)).acquire():
                self._lock.release()
                self.path, self._lock, self._checksums = path, lock, None
                self._has_written = True
                return

    def _set_expected_state(self, replica: sqlite3.Connection) -> None:
        self._checksums, self._digest = _read_checksums(replica), get_digest(replica)
        self._unverified_write_count = 0

    def _delete_history_if_erased(self, written: dict[str, int | None], changes: Changes) -> None:
        """Delete the model's earlier states if `changes` erase an exemplar that they may hold."""
        stored = self._checksums or {}
        if not self.preserves_previous and any(
            AeNameMarker.EXEMPLAR in name and name in stored and stored[name] != written[name]
            for name in changes
        ):
            for path, role in itertools.product(
                (self._original_path, self.path), (PREVIOUS, SUPERSEDED, DRAFT)
            ):
                get_sidecar_path(path, role).unlink(missing_ok=True)

    def _get_signature(self) -> tuple[int, ...] | None:
        """Return the file's size, modification time, device and inode, or None if it is absent."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_dev, status.st_ino

    def _close_replica(self) -> None:
        if self._replica:
            self._replica.close()
        self._replica = None

    def _add_notice(self, notice: str) -> None:
        if notice not in self.notice:
            self.notice = f"{self.notice} {notice}".strip()
        _logger.warning(escape_control_characters(notice))

    def _create_write_error(self, error: Exception) -> OntogenyError:
        return OntogenyError(
            f"Cannot save {self.path}: {error}. Free some space or check its permissions."
        )


def _read_checksums(connection: sqlite3.Connection) -> dict[str, int]:
    return {name: checksum for name, checksum, _, _ in read_rows(connection)}


@contextmanager
def _open_for_reading(path: Path, kind: str | None = None) -> Iterator[sqlite3.Connection]:
    """Open a read transaction on the model, after validating its header, format and `kind`."""
    if not path.is_file():
        raise OntogenyError(f"There is no model file {path}. Check the path, or teach it first.")
    try:
        with closing(connect_database(path)) as connection:
            connection.execute("BEGIN")
            if get_pragma(connection, "application_id") != APPLICATION_ID:
                raise ValueError("its application_id is not that of a model")
            if (version := get_pragma(connection, "user_version")) > FORMAT:
                raise OntogenyError(
                    f"{path} has model format {version}, and this release reads up to {FORMAT}. "
                    "Upgrade Ontogeny."
                )
            # A view or a trigger in an untrusted file could make a query run indefinitely.
            if connection.execute(
                "SELECT 1 FROM sqlite_master WHERE type NOT IN ('table', 'index')"
            ).fetchone():
                raise ValueError("its schema has a view or a trigger")
            (stored_kind,) = connection.execute("SELECT kind FROM model").fetchone()
            if kind and stored_kind != kind:
                raise OntogenyError(
                    f"{path} holds a model of {stored_kind!r}, not of {kind!r}. "
                    "Choose another file."
                )
            yield connection
    except (sqlite3.Error, ValueError, TypeError, RecursionError) as error:
        raise CorruptModelError(path, error) from error
