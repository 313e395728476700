"""Other programs delete, replace and lock a model file while its writer runs."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from functools import partial

import pytest

from ontogeny_common import modelfile
from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import ModelFile, read_model
from ontogeny_common.storage import database, paths, replica
from ontogeny_common.storage.saver import ModelSaver
from support.mounts import make_read_only_prefix
from support.ros import wait_until

BACKUP_RECORDS = {"first": b"a" * 30_000, "count": 1}
CURRENT_RECORDS = {"first": b"b" * 30_000, "second": b"c" * 30_000, "count": 2}
CHANGES = {"third": b"d" * 30_000, "count": 3}


@pytest.fixture
def backup(tmp_path):
    with ModelFile(tmp_path / "backup", "ae") as file:
        file.write(BACKUP_RECORDS)
    return file.path


@pytest.fixture(params=["after a write", "before the first write"])
def writer(request, backup, tmp_path):
    path = tmp_path / "models" / "robot.model"
    path.parent.mkdir()
    shutil.copy(backup, path)
    file = ModelFile(path, "ae")
    file.write(CURRENT_RECORDS)
    if request.param == "before the first write":
        file.close()
        file = ModelFile(path, "ae")
    with file:
        yield file


@pytest.mark.parametrize("delete", [os.unlink, lambda path: shutil.rmtree(path.parent)])
def test_deleted_file_is_rebuilt(writer, delete, caplog):
    path = writer.path
    delete(path)
    writer.write(CHANGES)
    assert read_model(path, "ae") == CURRENT_RECORDS | CHANGES
    assert f"{path} was deleted" in writer.notice and writer.notice in caplog.text
    with pytest.raises(OntogenyError, match="Another process"):
        ModelFile(path, "ae")


@pytest.mark.parametrize("restore", [shutil.copyfile, shutil.copy2, os.replace])
def test_restored_backup_and_running_model_are_both_preserved(writer, backup, restore):
    path, backup_bytes = writer.path, backup.read_bytes()
    restore(backup, path)
    writer.write(CHANGES)
    writer.write({"count": 4})
    assert path.read_bytes() == backup_bytes
    assert writer.path.name == "robot.rescued-1.model"
    assert read_model(writer.path, "ae") == CURRENT_RECORDS | CHANGES | {"count": 4}
    assert str(path) in writer.notice and str(writer.path) in writer.notice


@pytest.mark.parametrize("copied_size", [0, 100, 20_000])
def test_copy_in_progress_is_not_overwritten(writer, backup, copied_size):
    path, backup_bytes = writer.path, backup.read_bytes()
    with path.open("wb", buffering=0) as target:
        target.write(backup_bytes[:copied_size])
        writer.write(CHANGES)
        target.write(backup_bytes[copied_size:])
    assert path.read_bytes() == backup_bytes
    assert read_model(writer.path, "ae") == CURRENT_RECORDS | CHANGES


@pytest.mark.parametrize("restore", [shutil.copyfile, os.replace])
def test_restore_during_transaction_is_not_overwritten(writer, backup, monkeypatch, restore):
    path = writer.path

    def apply_then_restore(db, changes):
        checksums = database.apply_changes(db, changes)
        if path.with_name(f"{path.name}-journal").exists():
            restore(backup, path)
        return checksums

    monkeypatch.setattr(modelfile, "apply_changes", apply_then_restore)
    writer.write(CHANGES)
    assert read_model(path, "ae") == BACKUP_RECORDS
    assert read_model(writer.path, "ae") == CURRENT_RECORDS | CHANGES


def test_copy_blocks_until_commit(writer, backup, monkeypatch):
    path, copies = writer.path, []

    def acquire_lease_then_copy(path):
        paths.acquire_write_lease(path)
        copies.append(subprocess.Popen(["cp", backup, path]))
        with pytest.raises(subprocess.TimeoutExpired):
            copies[0].wait(0.3)

    monkeypatch.setattr(modelfile, "acquire_write_lease", acquire_lease_then_copy)
    writer.write(CHANGES)
    assert copies[0].wait(30) == 0
    writer.close()
    assert path.read_bytes() == backup.read_bytes()
    assert read_model(writer.path, "ae") == CURRENT_RECORDS | CHANGES


def test_replacement_with_equal_records_stays_in_use(writer, tmp_path):
    path = writer.path
    os.replace(shutil.copy(path, tmp_path / "copy"), path)
    writer.write(CHANGES)
    assert not writer.notice and read_model(path, "ae") == CURRENT_RECORDS | CHANGES


def test_second_writer_after_lock_deletion_keeps_its_file(writer):
    path = writer.path
    path.with_name(f".{path.name}.lock").unlink()
    with ModelFile(path, "ae") as second_writer:
        writer.write(CHANGES)
        second_writer.write({"count": 9})
    assert read_model(path, "ae") == CURRENT_RECORDS | {"count": 9}
    assert read_model(writer.path, "ae") == CURRENT_RECORDS | CHANGES


def test_closing_restores_a_file_deleted_after_the_last_write(writer):
    writer.path.unlink()
    writer.close()
    assert read_model(writer.path, "ae") == CURRENT_RECORDS
    with pytest.raises(OntogenyError, match="closed"):
        writer.write(CHANGES)


def test_rebuilt_file_excludes_deleted_records(writer):
    writer.write({"second": None})
    writer.path.unlink()
    writer.write({})
    assert all(b"c" * 50 not in path.read_bytes() for path in writer.path.parent.iterdir())
    assert read_model(writer.path, "ae").keys() == {"first", "count"}


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_large_model_is_rebuilt_with_or_without_disk_space(backup, monkeypatch, is_disk_full):
    def raise_disk_full(_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(replica, "_MAX_IN_MEMORY_BYTES", 0)
        if is_disk_full:
            patch.setattr(replica, "connect_database", raise_disk_full)
        file = ModelFile(backup, "ae")
    with file:
        backup.unlink()
        file.write({"added": 1})
    assert read_model(backup, "ae") == BACKUP_RECORDS | {"added": 1}


def test_idle_saver_rebuilds_deleted_file(backup):
    saver = ModelSaver(ModelFile(backup, "ae"))
    backup.unlink()
    assert "was deleted" in wait_until(lambda: saver.file.notice)
    assert read_model(backup, "ae") == BACKUP_RECORDS and not saver.error
    saver.close()


def test_saving_continues_after_a_callback_raises(backup):
    saver, saved = ModelSaver(ModelFile(backup, "ae")), threading.Event()
    saver.submit(CURRENT_RECORDS, partial(int, "not a number"))
    wait_until(lambda: saver.error)
    saver.submit(CHANGES, saved.set)
    assert saved.wait(30)
    assert "not a number" in saver.error and not saver.write_error
    saver.close()
    assert read_model(backup, "ae") == CURRENT_RECORDS | CHANGES


def test_read_only_mount_allows_reads_and_rejects_writes(backup):
    code = """if True:
        import sys, pytest
        from ontogeny_common.errors import OntogenyError
        from ontogeny_common.modelfile import ModelFile
        from ontogeny_common.storage.saver import ModelSaver
        with pytest.raises(OntogenyError, match="Read-only file system"):
            ModelFile(sys.argv[1], "ae")
        file = ModelFile(sys.argv[1], "ae", allow_read_only=True)
        with pytest.raises(OntogenyError, match="cannot be taught: Read-only file system"):
            file.write({"count": 2})
        print(file.read()["count"])
        saver = ModelSaver(file)
        saver.submit({})
        saver.close()"""
    command = [*make_read_only_prefix(backup.parent), sys.executable, "-c", code]
    result = subprocess.run([*command, backup], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "1\n"), result.stderr
