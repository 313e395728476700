"""SIGKILL at random times during teaching and saving, 100 times for each network."""

import itertools
import multiprocessing
import random
import time
from functools import partial

import numpy as np
import pytest

from ae_ros.senses.samples import Numbers, Picture, Text
from ae_ros.senses.settings import LIGHT_SENSES
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.models import load_model
from ontogeny_common.storage.saver import ModelSaver
from support.lessons import LEARNERS

FORK_CONTEXT = multiprocessing.get_context("fork")  # children skip the startup of Python and Numba
KILL_COUNT = 100
KILLS_PER_MODEL = 10
OBJECT_COUNT = 12


def teach_object_with_image(network, index):
    object_index = index % OBJECT_COUNT
    object_rng, noise_rng = np.random.default_rng(object_index), np.random.default_rng(index)
    image = (object_rng.uniform(0, 200, 3) + noise_rng.uniform(0, 50, (32, 32, 3))).astype(np.uint8)
    taste = object_rng.random(6) + noise_rng.normal(0, 0.02, 6)
    network.learn(
        {"camera": Picture(image), "taste": Numbers(taste), "name": Text(str(object_index))}
    )


def open_network(file):
    return LEARNERS[file.kind].open_network(file, **(LIGHT_SENSES if file.kind == "ae" else {}))


def teach_until_killed(kind, path, has_started, acknowledged_count):
    learner, file = LEARNERS[kind], ModelFile(path, kind)
    teach = teach_object_with_image if kind == "ae" else learner.teach
    network, saver = open_network(file), ModelSaver(file)
    for index in itertools.count(learner.count_lessons(network)):
        teach(network, index)
        on_saved = partial(setattr, acknowledged_count, "value", index + 1)
        saver.submit(network.take_changes(), on_saved)
        has_started.value = True
        time.sleep(0.001)


@pytest.mark.realtime
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("kind", LEARNERS)
def test_killed_writer_leaves_every_acknowledged_lesson(kind, tmp_path):
    learner = LEARNERS[kind]
    with ModelFile(tmp_path / "unused.model", kind) as file:
        open_network(file).warm_up()
    rng, interrupted_write_count, max_saved_count = random.Random(0), 0, 0
    for kill_index in range(KILL_COUNT):
        if kill_index % KILLS_PER_MODEL == 0:  # so that some kills interrupt a model's first write
            path, acknowledged_count = tmp_path / f"{kill_index}.model", FORK_CONTEXT.RawValue("q")
        has_started = FORK_CONTEXT.RawValue("b")
        child = FORK_CONTEXT.Process(
            target=teach_until_killed, args=(kind, path, has_started, acknowledged_count)
        )
        child.start()
        while not has_started.value:
            assert child.is_alive()
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.04))
        child.kill()
        child.join()

        interrupted_write_count += path.with_name(f"{path.name}-journal").exists()
        saved_count = 0
        if path.exists():
            saved_count = learner.count_lessons(load_model(path, kind, learner.network_class))
        assert saved_count >= acknowledged_count.value
        max_saved_count = max(max_saved_count, saved_count)
    assert interrupted_write_count and max_saved_count, "No kill interrupted a write."
