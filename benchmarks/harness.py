"""Result records, timers and output helpers shared by the benchmarks."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate


@dataclass(frozen=True)
class Comparison:
    """The time of one workload in Ontogeny and in a baseline implementation."""

    title: str
    ontogeny_seconds: float
    baseline_name: str
    baseline_seconds: float
    target_speedup: float
    note: str = ""


@dataclass(frozen=True)
class Measurement:
    """A value without a baseline. A `unit` of "s" is printed with an SI prefix."""

    title: str
    value: float
    unit: str = "s"
    limit: float | None = None
    """The target upper bound of `value`."""
    note: str = ""


SpeedResult = Comparison | Measurement


def measure_cpu_seconds(workload: Callable[[], object]) -> float:
    """Measure the process CPU time of one call."""
    start = time.process_time()
    workload()
    return time.process_time() - start


def measure_interleaved(
    *workloads: Callable[[], object], call_count: int = 1, round_count: int = 7
) -> list[float]:
    """Measure each workload's CPU seconds per call, as the median of `round_count` rounds.

    The workloads alternate, so that a change in system load affects all of them. Each is called
    once beforehand, to load its compiled code.
    """
    for workload in workloads:
        workload()
    bursts = [
        [
            sum(measure_cpu_seconds(workload) for _ in range(call_count)) / call_count
            for workload in workloads
        ]
        for _ in range(round_count)
    ]
    return [statistics.median(times) for times in zip(*bursts, strict=True)]


@dataclass(frozen=True)
class ProcessUsage:
    """The resource usage and standard output of a finished process."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str


def run_process(command: Sequence[str | Path]) -> ProcessUsage:
    """Run `command` under GNU time, since a direct child inherits this process's peak RSS."""
    with tempfile.NamedTemporaryFile("r") as report:
        result = subprocess.run(
            ["/usr/bin/time", "-o", report.name, "-f", "%e %U %S %M", *command],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
        wall, user, system, kilobytes = map(float, report.read().split())
    return ProcessUsage(wall, user + system, kilobytes / 1024, result.stdout)


def get_data_directory() -> Path:
    """Return the directory of real recordings, from `ONTOGENY_DATA`."""
    if "ONTOGENY_DATA" not in os.environ:
        raise SystemExit("Set ONTOGENY_DATA to the directory of recordings.")
    return Path(os.environ["ONTOGENY_DATA"])


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table for the docs."""
    return tabulate(list(rows), header, "github", disable_numparse=True)
