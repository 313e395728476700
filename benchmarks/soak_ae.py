"""Soak-test a default AE network with a stream of lessons: `python -m benchmarks.soak_ae`.

At the default length, the first fifth introduces 10,000 named objects, alternating with 200
recurring objects whose lessons are 5% mispaired. The rest repeats the recurring objects, which must
not grow the model further. Every lesson has a name and two vectors. A quarter of the lessons of the
recurring tabletop objects also have a newly rendered image. The model is saved periodically.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from ae_ros.network.network import Network
from ae_ros.senses.samples import Numbers, Picture, Sample, Text
from ae_ros.simulation import camera
from ae_ros.simulation.objects import OBJECTS
from benchmarks.harness import format_markdown_table
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.runtime.progress import show_progress
from ontogeny_common.runtime.threads import limit_thread_pools

RECURRING_OBJECT_COUNT = 200
IMAGE_PROBABILITY = 0.25
HEADER = (
    "Lessons",
    "Views of one channel",
    "Process (MB)",
    "File (MB)",
    "Learn, median (ms)",
    "Learn, 99% (ms)",
    "Recall, median (ms)",
    "Recurring, correct (%)",
    "Taught once, correct (%)",
)


def generate_samples(object_id: int, rng: np.random.Generator) -> dict[str, Sample]:
    """Generate noisy samples of `object_id`, with the ID as `taught_by` for scoring."""
    object_rng, origin = np.random.default_rng(object_id), str(object_id)
    samples: dict[str, Sample] = {
        "name": Text(f"object {object_id}", origin),
        "nose": Numbers(rng.normal(object_rng.random(16), 0.03), taught_by=origin),
        "taste": Numbers(rng.normal(object_rng.random(6), 0.01), taught_by=origin),
    }
    if object_id < len(OBJECTS):
        samples["camera"] = Picture(
            camera.render_object(list(OBJECTS)[object_id], rng, (128, 96)), origin
        )
    return samples


def measure_recall(
    network: Network, object_ids: range, rng: np.random.Generator
) -> tuple[float, float]:
    """Measure the percentage of cues that recall the correct name, and the median seconds."""
    outcomes, durations = [], []
    for object_id in object_ids:
        for channel, sample in generate_samples(object_id, rng).items():
            if channel != "name":
                start = time.perf_counter()
                recollection = network.recall({channel: sample}).recalled.get("name")
                durations.append(time.perf_counter() - start)
                outcomes.append(
                    recollection is not None and recollection.exemplar.taught_by == str(object_id)
                )
    return 100 * float(np.mean(outcomes)), float(np.median(durations))


def main() -> None:
    """Teach, and print a row for each tenth of the stream."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak_ae", description=__doc__)
    parser.add_argument("--lessons", type=int, default=100_000)
    lesson_count = parser.parse_args().lessons
    limit_thread_pools()
    network, rng, durations, rows = Network(), np.random.default_rng(0), [], []
    network.warm_up()
    object_count = RECURRING_OBJECT_COUNT
    with tempfile.TemporaryDirectory() as directory, ModelFile(Path(directory, "m"), "ae") as file:
        for step in show_progress(range(1, lesson_count + 1), "Soak", "lessons"):
            is_growing = step <= lesson_count // 5
            is_new = is_growing and step % 2 == 1
            object_count += is_new
            lesson = generate_samples(
                object_count - 1 if is_new else int(rng.integers(RECURRING_OBJECT_COUNT)), rng
            )
            if is_growing and not is_new and rng.random() < 0.05:
                lesson["name"] = generate_samples(int(rng.integers(RECURRING_OBJECT_COUNT)), rng)[
                    "name"
                ]
            if rng.random() > IMAGE_PROBABILITY:
                lesson.pop("camera", None)
            start = time.thread_time()
            network.learn(lesson)
            durations.append(time.thread_time() - start)
            is_report_due = not step % (lesson_count // 10)
            if is_report_due or not step % 250:
                file.write(network.take_changes())
            if is_report_due:
                recurring_accuracy, recall_seconds = measure_recall(
                    network, range(RECURRING_OBJECT_COUNT), rng
                )
                sampled_ids = range(RECURRING_OBJECT_COUNT, object_count, 1 + object_count // 200)
                one_shot_accuracy, _ = measure_recall(network, sampled_ids, rng)
                sizes = psutil.Process().memory_info().rss, file.path.stat().st_size
                latencies = *np.quantile(durations, [0.5, 0.99]), recall_seconds
                rows.append(
                    [f"{step:,}", f"{network.channels()['nose'].concepts:,}"]
                    + [f"{size / 1e6:.0f}" for size in sizes]
                    + [f"{1e3 * latency:.2f}" for latency in latencies]
                    + [f"{recurring_accuracy:.1f}", f"{one_shot_accuracy:.1f}"]
                )
                durations.clear()
    print(format_markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
