"""Measure AE on time series: `PYTHONPATH=test python -m benchmarks.series [PART...] [--validate]`.

`sheets` compares with aeon's MiniRocket and a ridge classifier. `streams` plays the recordings as
sensor_msgs/Imu messages through a session in simulated time, and `node` publishes them to a running
`ae_node` in real time, which takes a quarter of an hour. "Unknown" is incorrect. `--validate`
queries held-out teaching rows instead of the ask sheets. Use it for design decisions.
`sheets` needs `pip install --group benchmark`.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._series_lessons import Takes, fit_minirocket, load_takes, teach_network
from benchmarks.harness import format_markdown_table
from ontogeny_common.runtime.dds import get_private_domain_environment
from ontogeny_common.runtime.threads import limit_thread_pools
from support import imu_streams
from support.imu_streams import Playback

PLAYBACKS = {
    "gestures": {
        "gravity between takes": Playback(rest_s=1.0),
        "last reading held, name at the start": Playback("hold", 1.0, name_position=0),
        "no messages between takes, name afterwards": Playback("silence", 1.0, name_position=1.3),
        "batches of 10, name beforehand": Playback(rest_s=1.0, name_position=-0.3, batch_size=10),
    },
    "terrain": {
        "back to back": Playback(rest_s=0),
        "back to back, name at the start": Playback(rest_s=0, name_position=0),
        "gravity between takes": Playback(rest_s=1.0),
    },
}


def measure_sheets(is_validation: bool) -> Iterator[list[str]]:
    """Yield each set's accuracy, for AE and for MiniRocket."""
    for set_name in ("gestures", "terrain", "smell"):
        taught, asked = load_takes(set_name, is_validation)
        classifiers = teach_network(taught), fit_minirocket(taught)
        answers = [[classify(series) for _, series in asked] for classify in classifiers]
        accuracies = [_format_accuracy(names, asked) for names in answers]
        yield [set_name, *accuracies, f"{answers[0].count(None) / len(asked):.1%}"]


def measure_streams(is_validation: bool, *, use_node: bool) -> Iterator[list[str]]:
    """Yield the accuracy of each playback, or with `use_node` of each set's first."""
    for set_name, playbacks in PLAYBACKS.items():
        taught, asked = load_takes(set_name, is_validation)
        rows = [[(name, series.values) for name, series in takes] for takes in (taught, asked)]
        for description, playback in list(playbacks.items())[: 1 if use_node else None]:
            script, queries = imu_streams.create_imu_script(*rows, playback)
            play = _play_to_new_node if use_node else imu_streams.play_in_session
            answers = play(script, queries, playback.rest_s)
            yield [set_name, description, _format_accuracy(answers, asked)]


def _play_to_new_node(script: Any, queries: Any, rest_s: float) -> list[str | None]:
    from support.learner import AeNodeHarness
    from support.ros import RosHarness

    with tempfile.TemporaryDirectory() as directory, RosHarness(Path(directory)) as ros:
        return imu_streams.play_to_node(AeNodeHarness(ros), script, queries, rest_s)


def _format_accuracy(answers: Sequence[str | None], asked: Takes) -> str:
    return f"{np.mean([a == name for a, (name, _) in zip(answers, asked, strict=True)]):.1%}"


def main() -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["sheets", "streams", "node"])
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    limit_thread_pools()
    os.environ.update(get_private_domain_environment())
    for part in options.parts or ["sheets", "streams"]:
        if part == "sheets":
            header = ["Set", "AE", "MiniRocket", "AE unknown"]
            rows = measure_sheets(options.validate)
        else:
            header = ["Set", "Published as", "AE"]
            rows = measure_streams(options.validate, use_node=part == "node")
        print(format_markdown_table(header, rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
