"""The bytes and the CPU time of `record_node`, compared with an uncompressed bag of its messages.

Recorded frames are decoded, and replayed to the node as a raw camera at 15 Hz. The bag must hold
exactly the images that were sent.
"""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from benchmarks._drives import load_drive
from benchmarks.harness import Measurement, run_process
from benchmarks.speed._raw_bags import (
    FRAME_RATE_HZ,
    Message,
    generate_drive_messages,
    serialize_image,
    write_bag,
)
from dn_ros.pipeline.topics import DEFAULT_CAMERA_TOPICS
from ontogeny_common.bags import Bag
from ontogeny_common.bags.serialization import IMAGE_TYPE
from ontogeny_common.runtime.processes import NodeCommand, stop_processes
from ontogeny_common.runtime.share import get_executable_path
from ontogeny_tools.launch.systems import SYSTEMS

FRAME_COUNT = 8 * FRAME_RATE_HZ
SIMULATOR_DURATION_S = 20


def _sample_drive(name: str) -> Iterator[Message]:
    """Yield frames from the whole length of the recording `name`."""
    frames = load_drive(name)
    for index, frame in enumerate(frames[:: len(frames) // FRAME_COUNT][:FRAME_COUNT]):
        stamp = 1000 + index / FRAME_RATE_HZ
        for topic, image in zip(DEFAULT_CAMERA_TOPICS, frame.images, strict=False):
            yield f"/{topic}", IMAGE_TYPE, stamp, serialize_image(image, stamp)


def _read_images(path: Path) -> list[bytes]:
    with Bag(path) as bag:
        topics = [name for name, topic in bag.topics.items() if topic.type == IMAGE_TYPE]
        return sorted(entry.message.data.tobytes() for entry in bag.read_messages(topics))


def _count_bytes(bag: Path) -> int:
    return sum(file.stat().st_size for file in bag.iterdir())


def _measure_size(title: str, path: Path, note: str, has_target: bool = True) -> Measurement:
    """Compare the bag at `path` with an uncompressed copy, which the last release wrote."""
    with Bag(path) as bag:
        entries = list(bag.read_serialized(bag.topics))
    copy = write_bag(
        path.with_name("uncompressed"),
        ((topic.name, topic.type, time_ns / 1e9, data) for time_ns, topic, data in entries),
    )
    minutes = (entries[-1][0] - entries[0][0]) / 60e9
    rate, uncompressed_rate = (_count_bytes(bag) / 1e6 / minutes for bag in (path, copy))
    note = f"Uncompressed: {uncompressed_rate:,.0f} MB, {uncompressed_rate / rate:.2f}x. {note}"
    limit = uncompressed_rate / 3 if has_target else None
    return Measurement(f"Recording {title}, per minute", rate, "MB", limit, note.strip())


def _record_messages(directory: Path, messages: Iterator[Message]) -> float:
    """Record `messages` to `directory`/bag, and return the node's CPU seconds while they arrive."""
    source = write_bag(directory / "source", messages)
    command = NodeCommand("record_node", "replay", {"folder": directory / "bag"})
    recorder = subprocess.Popen(command.get_argv(), stderr=subprocess.DEVNULL)
    try:
        _wait_for_bag(directory / "bag", [recorder])
        process = psutil.Process(recorder.pid)
        cpu_seconds = -sum(process.cpu_times()[:2])
        run_process([get_executable_path("ontogeny"), "replay", source, "--wait"])
        cpu_seconds += sum(process.cpu_times()[:2])
    finally:
        stop_processes([recorder])
    if _read_images(directory / "bag") != _read_images(source):
        raise RuntimeError("The recorded images differ from those that were published.")
    return cpu_seconds


def _wait_for_bag(path: Path, processes: Sequence[subprocess.Popen[bytes]]) -> None:
    while not path.exists():
        if any(process.poll() is not None for process in processes):
            raise RuntimeError(f"A node exited before {path} was created.")
        time.sleep(0.05)


def _record_simulator(directory: Path) -> None:
    """Run the sim launch with its scripted teacher."""
    config = directory / "teach.yaml"
    config.write_text("/**/walkway_node:\n  ros__parameters:\n    teach: true\n")
    commands = SYSTEMS["sim"].create_nodes(
        record=str(directory / "bag"),
        model=str(directory),
        config=str(config),
        console=False,
        overlay=False,
    )
    processes = [
        subprocess.Popen(command.get_argv(), stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        _wait_for_bag(directory / "bag", processes)
        time.sleep(SIMULATOR_DURATION_S)
    finally:
        stop_processes(processes)


def run_benchmarks() -> Iterator[Measurement]:
    for title, messages, has_target in (
        ("track-teach, 160 x 120 colour", _sample_drive("track-teach"), True),
        ("day-1, 160 x 120 colour", _sample_drive("day-1"), True),
        ("nav-1, 144 x 96 grey stereo", _sample_drive("nav-1"), False),
        ("nav-1 enlarged to 640 x 480 colour stereo", generate_drive_messages(FRAME_COUNT), False),
    ):
        with tempfile.TemporaryDirectory() as directory:
            cpu_seconds = _record_messages(Path(directory), messages)
            note = f"{cpu_seconds * FRAME_RATE_HZ / FRAME_COUNT:.0%} of a core"
            yield _measure_size(title, Path(directory, "bag"), note, has_target)
    with tempfile.TemporaryDirectory() as directory:
        _record_simulator(Path(directory))
        yield _measure_size("the sim launch, three 320 x 240 cameras", Path(directory, "bag"), "")
