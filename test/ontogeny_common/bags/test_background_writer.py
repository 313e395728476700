import errno
import os
import threading
from pathlib import Path

from ontogeny_common.bags import Bag
from ontogeny_common.bags.background_writer import BackgroundBagWriter
from ontogeny_common.bags.definitions import get_installed_typestore
from support.ros import wait_until

STRING_TYPE = "std_msgs/msg/String"


def submit_text(writer, text):
    store = get_installed_typestore(STRING_TYPE)
    data = store.serialize_cdr(store.types[STRING_TYPE](text), STRING_TYPE)
    writer.submit("/text", STRING_TYPE, 1.0, bytes(data))


def read_texts(path):
    with Bag(path) as bag:
        return [entry.message.data for entry in bag.read_messages(bag.topics)]


def test_messages_are_synced_before_close(tmp_path, monkeypatch):
    synced, fsync = {}, os.fsync

    def snapshot_and_sync(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").resolve()
        synced[path] = path.read_bytes() if path.is_file() else None
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", snapshot_and_sync)
    directory = tmp_path / "new" / "bag"
    writer = BackgroundBagWriter(directory)
    submit_text(writer, "first")
    wait_until(lambda: synced.keys() >= {directory, directory.parent, tmp_path})
    (tmp_path / "power-cut.mcap").write_bytes(synced[directory / "bag.mcap"] + bytes(4096))
    assert read_texts(tmp_path / "power-cut.mcap") == ["first"]
    writer.close()
    assert directory / "metadata.yaml" in synced


def test_stalled_disk_does_not_block_and_drops_only_large_messages(tmp_path, monkeypatch):
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), released.wait()))
    writer = BackgroundBagWriter(tmp_path / "bag", max_queued_bytes=15_000)
    submit_text(writer, "first")
    assert stalled.wait(30)
    for text in ("a" * 10_000, "b" * 10_000, "c" * 10_000, "last"):
        submit_text(writer, text)
    released.set()
    writer.close()
    assert writer.dropped_count == 1
    assert read_texts(tmp_path / "bag") == ["first", "a" * 10_000, "b" * 10_000, "last"]


def test_failed_sync_is_reported(tmp_path, monkeypatch):
    def fail_to_sync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_to_sync)
    writer = BackgroundBagWriter(tmp_path / "bag")
    submit_text(writer, "first")
    assert wait_until(lambda: writer.error).errno == errno.ENOSPC
    writer.close()
    assert read_texts(tmp_path / "bag") == ["first"]
