"""The time of each command on little input, with a usual model and one of ten times its size."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import Measurement, ProcessUsage, run_process
from benchmarks.speed._raw_bags import generate_drive_messages, write_bag
from ontogeny_common.runtime.share import get_executable_path

_FRAME_COUNTS = (380, 3800)
_LESSON_COUNTS = (100, 1000)
_REPLAY_PAIR_COUNTS = (100, 1000)
_SMALL_SIZE_PX = (160, 120)
_STARTUP_LIMIT_S = 1.5

type Arguments = Sequence[str | Path]


def _run_command(name: str, *arguments: str | Path, run_count: int = 1) -> ProcessUsage:
    """Run `ontogeny NAME ARGUMENTS`, and return the run with the median wall time."""
    command = [get_executable_path("ontogeny"), *name.split(), *arguments]
    usages = [run_process(command) for _ in range(run_count)]
    return sorted(usages, key=lambda usage: usage.wall_seconds)[run_count // 2]


def _measure_commands(
    commands: dict[str, Arguments], model: Path, size: str
) -> Iterator[Measurement]:
    note = f"A file of {model.stat().st_size / 1e6:.1f} MB"
    for name, arguments in commands.items():
        usage = _run_command(name, *arguments, run_count=3)
        title = f"`ontogeny {name}`, with a model of {size}"
        yield Measurement(title, usage.wall_seconds, limit=_STARTUP_LIMIT_S, note=note)


def _measure_dn_commands(directory: Path, frame_count: int) -> Iterator[Measurement]:
    """Time the commands on a bag of three frames."""
    model = directory / "dn.model"
    lesson, bag = (
        write_bag(directory / str(count), generate_drive_messages(count, _SMALL_SIZE_PX))
        for count in (frame_count, 3)
    )
    _run_command("dn teach", lesson, "--model", model)
    commands: dict[str, Arguments] = {
        "inspect": [model],
        "dn run": [bag, "--model", model],
        "dn teach": [bag, "--model", model],
        "dn revert": ["--model", model],
    }
    yield from _measure_commands(commands, model, f"{frame_count:,} frames")


def _write_sheet(path: Path, row_count: int) -> Path:
    """Write names with random tastes."""
    tastes = np.random.default_rng(0).random((row_count, 16)).round(3)
    rows = (f"object {index},{' '.join(map(str, taste))}" for index, taste in enumerate(tastes))
    path.write_text("\n".join(["name,taste", *rows, ""]))
    return path


def _measure_ae_commands(directory: Path, lesson_count: int) -> Iterator[Measurement]:
    """Time the commands on a sheet of two rows."""
    model, sheet = directory / "ae.model", _write_sheet(directory / "short.csv", 2)
    _run_command("ae teach", _write_sheet(directory / "long.csv", lesson_count), "--model", model)
    commands: dict[str, Arguments] = {
        "inspect": [model],
        "ae concepts": ["--model", model],
        "ae recall": [sheet, "--model", model],
        "ae teach": [sheet, "--model", model],
    }
    yield from _measure_commands(commands, model, f"{lesson_count:,} lessons")


def _measure_replay(directory: Path, pair_count: int) -> Iterator[Measurement]:
    bag = write_bag(directory / "bag", generate_drive_messages(pair_count))
    usage = _run_command("replay", bag, "--rate", "1000")
    title = f"`ontogeny replay` of {pair_count:,} raw 640 x 480 pairs, CPU"
    yield Measurement(title, usage.cpu_seconds, note=f"Peak memory {usage.peak_megabytes:.0f} MB")


def run_benchmarks() -> Iterator[Measurement]:
    yield Measurement(
        "`ontogeny --help`", _run_command("--help", run_count=5).wall_seconds, limit=0.3
    )
    for measure, sizes in (
        (_measure_dn_commands, _FRAME_COUNTS),
        (_measure_ae_commands, _LESSON_COUNTS),
        (_measure_replay, _REPLAY_PAIR_COUNTS),
    ):
        for size in sizes:
            with tempfile.TemporaryDirectory() as directory:
                yield from measure(Path(directory), size)
