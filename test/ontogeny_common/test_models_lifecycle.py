"""Random sequences of lessons, failures, saves, external file changes and restarts."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ae_ros.senses.samples import Numbers, Sound, Text
from dn_ros.network.signals import Supervision
from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.models import load_model
from support.driving import render_wall
from support.lessons import LEARNERS


class ModelLifecycle(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.learner = kind, LEARNERS[kind]
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.backup_path, self.backup_lessons = self.root / "backup", None
        self.next_index = 0
        self.acknowledged = {}
        """The indices of the lessons that each model file must hold."""
        self.open_file(self.root / "models" / "robot.model")

    def open_file(self, path):
        self.file = ModelFile(path, self.kind)
        self.network = self.learner.open_network(self.file)
        self.lessons = self.acknowledged.get(path, ())
        self.saved_lessons = self.lessons

    @initialize()
    def create_model(self):
        self.teach_lesson()
        self.save_changes()
        self.make_backup()

    @rule()
    def teach_lesson(self):
        self.learner.teach(self.network, self.next_index)
        self.lessons += (self.next_index,)
        self.next_index += 1

    @rule()
    def teach_failing_lesson(self):
        with pytest.raises(OntogenyError):
            if self.kind == "dn":
                image = render_wall(0)[0]
                self.network.step(self.next_index / 10, image, None, "supervised", Supervision(3))
            else:
                new_channel = {f"new {self.next_index}": Numbers(np.ones(3))}
                empty_sound = Sound(np.zeros(0, np.float32), 16_000)
                self.network.learn({"label": Text("failed"), **new_channel, "sound": empty_sound})

    @rule()
    def save_changes(self):
        self.file.write(self.network.take_changes())
        self.acknowledged[self.file.path] = self.saved_lessons = self.lessons

    @precondition(lambda self: self.file.path in self.acknowledged)
    @rule()
    def make_backup(self):
        shutil.copy(self.file.path, self.backup_path)
        self.backup_lessons = self.acknowledged[self.file.path]

    @rule(target_name=st.sampled_from(["file", "lock", "directory"]))
    def delete_path(self, target_name):
        path = self.file.path
        if target_name == "directory":
            shutil.rmtree(path.parent, ignore_errors=True)
            self.acknowledged.clear()
        elif target_name == "lock":
            path.with_name(f".{path.name}.lock").unlink(missing_ok=True)
        else:
            path.unlink(missing_ok=True)
            self.acknowledged.pop(path, None)

    @rule(by_rename=st.booleans())
    def restore_backup(self, by_rename):
        path = self.file.path
        path.parent.mkdir(exist_ok=True)
        if by_rename:
            os.replace(shutil.copy(self.backup_path, self.root / "copy"), path)
        else:
            shutil.copyfile(self.backup_path, path)
        self.acknowledged[path] = self.backup_lessons

    @rule(data=st.data())
    def restart_writer(self, data):
        self.file.close()
        self.acknowledged[self.file.path] = self.saved_lessons
        self.open_file(data.draw(st.sampled_from(sorted(self.acknowledged))))

    @invariant()
    def check_models(self):
        assert set(self.root.glob("models/[!.]*")) == self.acknowledged.keys()
        for path, lessons in self.acknowledged.items():
            network = load_model(path, self.kind, self.learner.network_class)
            assert self.learner.count_lessons(network) == len(lessons)
            if self.kind == "ae":
                assert set(network.channels()) == {"label", "reading"}
                assert all(network.recall({"label": Text(f"object {i}")}).known for i in lessons)

    def teardown(self):
        self.file.close()
        shutil.rmtree(self.root)


@pytest.mark.parametrize(("kind", "example_count"), [("ae", 25), ("dn", 8)])
def test_every_model_loads_with_every_acknowledged_lesson(kind, example_count):
    run_state_machine_as_test(
        seed(0)(lambda: ModelLifecycle(kind)),
        settings=settings(max_examples=example_count, stateful_step_count=25, deadline=None),
    )
