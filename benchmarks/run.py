"""Run the speed benchmarks and print them as Markdown: `python -m benchmarks.run [NAME...]`.

Each public module of `benchmarks/speed/` has a `run_benchmarks()` that yields its results, and so
has `benchmarks/localisation.py`.
"""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path

from benchmarks.harness import Comparison, Measurement, SpeedResult, format_markdown_table
from ontogeny_common.runtime.dds import get_private_domain_environment

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def describe_hardware() -> str:
    """Describe the processor and the Python version."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else "Unnamed processor"
    return (
        f"{processor} ({platform.machine()}), {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, one thread each."
    )


def _format_quantity(value: float, unit: str = "s") -> str:
    if unit == "s" and 0 < abs(value) < 1:
        value, unit = (value * 1e3, "ms") if abs(value) >= 1e-4 else (value * 1e6, "µs")
    return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"


def _format_target(text: str, is_met: bool) -> str:
    return text if is_met else f"{text}, not met"


def _format_cells(row: SpeedResult) -> list[str]:
    if isinstance(row, Comparison):
        speedup = row.baseline_seconds / row.ontogeny_seconds
        return [
            row.title,
            _format_quantity(row.ontogeny_seconds),
            f"{row.baseline_name}: {_format_quantity(row.baseline_seconds)}",
            f"{speedup:.1f}x",
            _format_target(f"{row.target_speedup:g}x", speedup >= row.target_speedup),
            row.note,
        ]
    limit = ""
    if row.limit is not None:
        limit = _format_target(_format_quantity(row.limit, row.unit), row.value <= row.limit)
    return [row.title, _format_quantity(row.value, row.unit), limit, row.note]


def main() -> None:
    """Run the selected modules sequentially."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1") | get_private_domain_environment())
    directory = Path(__file__).with_name("speed")
    modules = {
        module_info.name: f"benchmarks.speed.{module_info.name}"
        for module_info in pkgutil.iter_modules([str(directory)])
        if module_info.name[0] != "_"
    } | {"localisation": "benchmarks.localisation"}
    available_names = list(modules)
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of: {', '.join(available_names)}"
    )
    names = parser.parse_args().names
    if unknown_names := set(names) - set(available_names):
        parser.error(
            f"no benchmark {', '.join(unknown_names)}; choose from {', '.join(available_names)}"
        )

    rows: list[SpeedResult] = []
    for name in names or available_names:
        module = importlib.import_module(modules[name])
        for row in module.run_benchmarks():
            print(f"{name}:", *_format_cells(row), sep="  ", file=sys.stderr)
            rows.append(row)

    print(describe_hardware())
    for result_type, header in (
        (Comparison, ("Work", "Ontogeny", "Peer", "Ratio", "Target", "Note")),
        (Measurement, ("Work", "Measured", "At most", "Note")),
    ):
        if selected_rows := [row for row in rows if isinstance(row, result_type)]:
            print(f"\n{format_markdown_table(header, map(_format_cells, selected_rows))}")


if __name__ == "__main__":
    main()
