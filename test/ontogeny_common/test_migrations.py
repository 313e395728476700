import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ontogeny_common import migrations
from ontogeny_common.modelfile import ModelFile, get_model_format, read_model, read_model_kind
from ontogeny_common.models import load_model
from support.lessons import LEARNERS, pack_records, read_packed

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture(
    params=[
        "ae/default.model",
        "ae/paper.model",
        "dn-default.model",
        "dn-paper.model",
        "models/ae-format-1.model",
        "models/dn-format-1.model",
    ]
)
def old_model(request, tmp_path):
    is_external = request.param.startswith("models/")
    directory = request.getfixturevalue("data") if is_external else FIXTURES
    return shutil.copyfile(directory / request.param, tmp_path / "model")


def test_first_write_upgrades_the_format_and_keeps_all_records(old_model):
    kind, original = read_model_kind(old_model), old_model.read_bytes()
    learner, migrated = LEARNERS[kind], read_model(old_model, kind)
    with ModelFile(old_model, kind) as file:
        learner.open_network(file)
    assert old_model.read_bytes() == original and get_model_format(old_model) == 1

    with ModelFile(old_model, kind) as file:
        network = learner.open_network(file)
        lesson_count = learner.count_lessons(network)
        for index in range(3):
            learner.teach(network, index)
        changes = network.take_changes()
        file.write(changes)
    assert get_model_format(old_model) == migrations.FORMAT
    assert read_packed(old_model, kind) == pack_records(migrated | changes)
    reopened = load_model(old_model, kind, learner.network_class)
    assert learner.count_lessons(reopened) == lesson_count + 3
    assert reopened.get_summary() == network.get_summary()


def test_upgrade_drops_renamed_records_and_runs_once(tmp_path, monkeypatch):
    def add_prefix(records):
        return {f"new/{name}": record for name, record in records.items()}

    monkeypatch.setitem(migrations._MIGRATIONS[1], "dn", add_prefix)
    path = shutil.copyfile(FIXTURES / "dn-default.model", tmp_path / "model")
    expected = read_packed(path, "dn") | pack_records({"extra": 2})
    assert "new/settings" in expected and "settings" not in expected
    with ModelFile(path, "dn") as file:
        file.write({"extra": 1})
        file.write({"extra": 2})
    assert read_packed(path, "dn") == expected


def test_kill_during_upgrade_leaves_the_old_model(old_model):
    code = """if True:
        import os, sys
        from ontogeny_common import modelfile
        from ontogeny_common.storage import database
        def apply_then_kill(db, changes):
            checksums = database.apply_changes(db, changes)
            if os.path.exists(sys.argv[1] + "-journal"):
                os.kill(os.getpid(), 9)
            return checksums
        def connect_with_spilling(path):
            db = database.connect_database(path)
            db.execute("PRAGMA cache_size = 1")
            db.set_authorizer(lambda _, name, *rest: 2 * (name == "cache_spill"))  # 2 ignores it
            return db
        modelfile.apply_changes, modelfile.connect_database = apply_then_kill, connect_with_spilling
        modelfile.ModelFile(*sys.argv[1:]).write({"extra": 1})"""
    kind, original = read_model_kind(old_model), old_model.read_bytes()
    expected = read_packed(old_model, kind)
    assert subprocess.run([sys.executable, "-c", code, old_model, kind]).returncode == -9
    assert old_model.read_bytes() != original
    assert read_packed(old_model, kind) == expected and get_model_format(old_model) == 1
