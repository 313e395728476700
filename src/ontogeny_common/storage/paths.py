"""A model's hidden sidecar files, its writer lock, and durable renames."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREVIOUS = "previous"
"""The role of the model's state before the last `teach` command. Empty if there was no model."""
SUPERSEDED = "superseded"
"""The role of the `PREVIOUS` file of the command before, while a `teach` command runs."""
DRAFT = "new"
"""The role of a file that is being written, and is renamed once it is complete."""

_LEASE_ATTEMPT_COUNT = 50
_LEASE_RETRY_PERIOD_S = 0.005


def get_sidecar_path(model_path: Path, role: str) -> Path:
    """Return the path of the hidden file with `role` in the directory of `model_path`."""
    return model_path.with_name(f".{model_path.name}.{role}")


def replace_model(source: Path | None, model_path: Path) -> None:
    """Durably rename `source` to `model_path`, or delete `model_path` if `source` is None."""
    # SQLite would roll the old model's leftover journal into the new one.
    model_path.with_name(f"{model_path.name}-journal").unlink(missing_ok=True)
    if source:
        source.replace(model_path)
    else:
        model_path.unlink(missing_ok=True)
    sync_path(model_path.parent)


def sync_path(path: Path) -> None:
    """Flush the file or directory `path` to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def acquire_write_lease(path: Path) -> None:
    """Make other programs wait in `open(path)` until this process closes its descriptor of it.

    `cp` ignores SQLite's locks, but not a Linux file lease. The kernel grants one only to the
    file's owner, through its only open descriptor. Without a lease the file is unprotected.
    """
    with suppress(OSError):
        status = path.stat()
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), status):
                    _lease_descriptor(descriptor)
                    return


def _lease_descriptor(descriptor: int) -> None:
    """Wait briefly for other programs to close the file: one may be about to truncate it."""
    # The kernel signals each blocked `open`. SIGURG is ignored by default, unlike SIGIO.
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
    for _ in range(_LEASE_ATTEMPT_COUNT):
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except BlockingIOError:
            time.sleep(_LEASE_RETRY_PERIOD_S)
        else:
            return


class WriterLock:
    """The exclusive right to write one model. It is lost if its lock file is deleted."""

    def __init__(self, model_path: Path) -> None:
        self._path = get_sidecar_path(model_path, "lock")
        self._lock = FileLock(self._path, thread_local=False)
        self._status: os.stat_result | None = None

    def acquire(self) -> bool:
        """Take the lock unless it is still held. Return False if another writer holds it."""
        if (
            self._status
            and self._path.exists()
            and os.path.samestat(self._status, self._path.stat())
        ):
            return True
        self.release()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        self._status = self._path.stat()
        return True

    def release(self) -> None:
        """Let another writer take the lock."""
        self._status = None
        self._lock.release()
