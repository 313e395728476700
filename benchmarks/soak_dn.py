"""Teach DN a million frames, and measure its write rate: `python -m benchmarks.soak_dn`."""

from __future__ import annotations

import argparse
import itertools
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks._drives import DriveFrame, create_network, evaluate_network, load_drive
from benchmarks.harness import format_markdown_table
from dn_ros.network.network import Network
from dn_ros.teaching.model import MODEL_KIND, SAVE_PERIOD_S
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.runtime.progress import show_progress
from ontogeny_common.runtime.threads import limit_thread_pools

ROUTES = "nav-1", "nav-2"
FRAME_RATE_HZ = 30
"""The even frames were recorded at 5 Hz, so a save holds six times the typical change."""
REPORT_COUNT = 10


def generate_augmented_frames() -> Iterator[DriveFrame]:
    """Cycle over both routes' even frames, with a random gain, gamma and pitch per pass."""
    rng, stamps = np.random.default_rng(0), itertools.count(0, 1 / FRAME_RATE_HZ)
    for name in itertools.cycle(ROUTES):
        gain, gamma, pitch = rng.uniform(0.4, 1), rng.uniform(0.6, 1.8), rng.integers(-3, 4)
        lookup_table = (255 * gain * (np.arange(256) / 255) ** gamma).astype(np.uint8)
        rows = np.clip(np.arange(96) + pitch, 0, 95)
        for frame in load_drive(name)[::2]:
            images = tuple(cv2.LUT(image[rows], lookup_table) for image in frame.images)
            yield replace(frame, stamp=next(stamps), images=images)


def teach_and_save(
    network: Network, frames: Iterable[DriveFrame], file: ModelFile, save_period_s: float
) -> np.ndarray:
    """Teach, and save every `save_period_s` of frame time. Return each frame's CPU seconds."""
    durations = []
    for frame_count, frame in enumerate(frames, 1):
        start = time.thread_time()
        network.step(frame.stamp, *frame.images, mode="supervised", labels=frame.labels)
        durations.append(time.thread_time() - start)
        if frame_count % round(save_period_s * FRAME_RATE_HZ) == 0:
            file.write(network.take_changes())
    return np.array(durations)


def measure_gigabytes_per_hour(
    network: Network, frames: list[DriveFrame], file: ModelFile
) -> float:
    """Measure the GB per hour written at the node's save period, including SQLite's journal."""

    def read_written_bytes() -> int:
        return int(re.findall(r"wchar: (\d+)", Path("/proc/self/io").read_text())[0])

    file.write(network.take_changes())
    initial_bytes = read_written_bytes()
    teach_and_save(network, frames, file, SAVE_PERIOD_S)
    save_count = len(frames) // round(SAVE_PERIOD_S * FRAME_RATE_HZ)
    return (read_written_bytes() - initial_bytes) / save_count * 3600 / SAVE_PERIOD_S / 1e9


def _read_rss_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def run_soak_test(network: Network, file: ModelFile, frame_count: int) -> Iterator[list[str]]:
    """Teach `frame_count` frames, and yield a table row after each tenth."""
    frames, test_frames = (
        generate_augmented_frames(),
        [frame for name in ROUTES for frame in load_drive(name)[1::2]],
    )
    for report in show_progress(range(1, REPORT_COUNT + 1), "Soak", "reports"):
        durations = teach_and_save(
            network, itertools.islice(frames, frame_count // REPORT_COUNT), file, 10 * SAVE_PERIOD_S
        )
        file.write(network.take_changes())
        errors = evaluate_network(network, test_frames)
        yield [
            f"{report * (frame_count // REPORT_COUNT):,}",
            f"{network.get_neuron_counts()[0]:,}",
            f"{_read_rss_megabytes():.0f} MB",
            f"{file.path.stat().st_size / 1e6:.1f} MB",
            *(f"{1e3 * value:.2f} ms" for value in np.percentile(durations, (50, 99))),
            f"{errors['disparity']:.3f} px",
            *(f"{errors[name]:.1%}" for name in ("heading", "stop")),
        ]


def main() -> None:
    """Print the table and the write rate."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak_dn", description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    frame_count = parser.parse_args().frames
    limit_thread_pools()
    network = create_network()
    network.warm_up()
    header = "Frames", "Neurons", "Memory", "File", "Median", "99th percentile"
    with (
        tempfile.TemporaryDirectory() as directory,
        ModelFile(Path(directory, "model"), MODEL_KIND) as file,
    ):
        rows = run_soak_test(network, file, frame_count)
        print(format_markdown_table((*header, "Disparity", "Heading", "Stop"), rows), flush=True)
        write_rate = measure_gigabytes_per_hour(
            network, list(itertools.islice(generate_augmented_frames(), 4800)), file
        )
    print(
        f"\nAt {FRAME_RATE_HZ} Hz, saved every {SAVE_PERIOD_S:g} s, "
        f"it writes {write_rate:.2f} GB an hour."
    )


if __name__ == "__main__":
    main()
