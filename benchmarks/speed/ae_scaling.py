"""The cost of each AE operation, from 100 to 10,000 named concepts."""

from __future__ import annotations

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from ae_ros import Network, Numbers, Text
from benchmarks.harness import Measurement, SpeedResult, measure_cpu_seconds
from ontogeny_common.modelfile import ModelFile, read_model
from ontogeny_common.models import load_model
from ontogeny_common.stored_names import AeRecordName

CONCEPT_COUNTS = (100, 1000, 10_000)
LESSONS_PER_CONCEPT, FIELD_COUNT = 2, 8
_TIMED_CALL_COUNT = 100


class NamedObjects:
    """Generates noisy lessons of objects that have a name and `FIELD_COUNT` readings."""

    def __init__(self, count: int) -> None:
        self._rng = np.random.default_rng(0)
        self._prototypes = self._rng.random((count, FIELD_COUNT))

    def create_lesson(self, index: int) -> dict:
        readings = self._rng.normal(self._prototypes[index], 0.005)
        return {"name": Text(f"object {index}"), "sensor": Numbers(readings)}


def write_format_1_copy(source: Path, target: Path) -> None:
    """Copy a model with the association records and the version number of format 1."""
    prefix = AeRecordName.ASSOCIATION.format("")
    with ModelFile(target, "ae") as file:
        file.write(
            {
                name: record[0] if name.startswith(prefix) else record
                for name, record in read_model(source, "ae").items()
            }
        )
    with closing(sqlite3.connect(target)) as connection:
        connection.execute("PRAGMA user_version = 1")


def measure_model(concept_count: int, directory: Path) -> Iterator[tuple[str, float, str]]:
    """Yield each operation's name, CPU seconds and note."""
    objects, network = NamedObjects(concept_count), Network()
    lessons = [
        objects.create_lesson(index)
        for index in range(concept_count)
        for _ in range(LESSONS_PER_CONCEPT)
    ]
    seconds = measure_cpu_seconds(lambda: [network.learn(item, ask=True) for item in lessons])
    yield "learn a lesson", seconds / len(lessons), f"Mean of {len(lessons):,}, with reclustering"

    indices = range(0, concept_count, concept_count // _TIMED_CALL_COUNT)
    cues, recalls = [{"sensor": objects.create_lesson(i)["sensor"]} for i in indices], []
    seconds = measure_cpu_seconds(lambda: recalls.extend(map(network.recall, cues)))
    correct_count = sum(
        recall.known and recall.recalled["name"].exemplar.value == f"object {index}"
        for index, recall in zip(indices, recalls, strict=True)
    )
    yield "recall", seconds / len(cues), f"{correct_count} of {len(cues)} are right"

    path, old_path = directory / "current.model", directory / "format-1.model"
    with ModelFile(path, "ae") as file:

        def apply_and_save(operation: Callable[[], object]) -> None:
            operation()
            file.write(network.take_changes())

        seconds = measure_cpu_seconds(lambda: file.write(network.take_changes()))
        yield "save all", seconds, f"{path.stat().st_size / 1e6:.1f} MB"
        seconds = sum(
            measure_cpu_seconds(partial(apply_and_save, partial(network.learn, lesson)))
            for lesson in map(objects.create_lesson, indices)
        )
        yield "learn a lesson and save", seconds / len(indices), f"Mean of {len(indices)}"
        first, second = (network.find_concepts(f"object {index}")[0] for index in (0, 1))
        for name, operation in {
            "rename and save": lambda: network.rename(first, "renamed"),
            "forget and save": lambda: network.forget(second),
        }.items():
            yield name, measure_cpu_seconds(partial(apply_and_save, operation)), ""
    yield "load", measure_cpu_seconds(lambda: load_model(path, "ae", Network)), ""
    write_format_1_copy(path, old_path)
    seconds = measure_cpu_seconds(lambda: load_model(old_path, "ae", Network))
    yield "load and migrate format 1", seconds, ""


def run_benchmarks() -> Iterator[SpeedResult]:
    """Yield every result."""
    with tempfile.TemporaryDirectory() as directory:
        list(measure_model(CONCEPT_COUNTS[0], Path(directory)))  # loads the compiled kernels
    for concept_count in CONCEPT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            for name, seconds, note in measure_model(concept_count, Path(directory)):
                yield Measurement(f"AE, {concept_count:,} concepts: {name}", seconds, note=note)
