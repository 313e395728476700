"""`ontogeny dn teach` on raw 640 x 480 stereo bags, compared with a script of rosbags and SGBM.

The bags have teleop and no disparity topic, so DN also computes its own SGBM labels.
"""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import mcap.writer
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from benchmarks.harness import (
    Comparison,
    Measurement,
    SpeedResult,
    measure_interleaved,
    run_process,
)
from benchmarks.speed._raw_bags import Message, generate_drive_messages, write_bag
from ontogeny_common.bags import Bag
from ontogeny_common.bags.definitions import get_installed_typestore
from ontogeny_common.bags.serialization import IMAGE_TYPE
from ontogeny_common.images import decode_image
from ontogeny_common.runtime.share import get_executable_path

USUAL_PAIR_COUNT, LONG_PAIR_COUNT = 350, 3500
FORMAT_PAIR_COUNT = 100


def _compare_teaching(directory: Path, pair_count: int, run_count: int) -> Iterator[SpeedResult]:
    """Alternate the two processes, and keep the least CPU time of each."""
    bag = write_bag(directory / "bag", generate_drive_messages(pair_count))
    teach_usages, script_usages = [], []
    for index in range(run_count):
        model = directory / f"{pair_count}-{index}.model"
        teach_command = [get_executable_path("ontogeny"), "dn", "teach", bag, "--model", model]
        teach_usages.append(run_process(teach_command))
        script_command = [sys.executable, Path(__file__).with_name("_sgbm_script.py"), bag]
        script_usages.append(run_process(script_command))
    teach, script = (
        min(usages, key=lambda usage: usage.cpu_seconds) for usages in (teach_usages, script_usages)
    )
    for usage in (teach, script):
        if not re.search(rf"\b{pair_count} frames", usage.output):
            raise RuntimeError(f"Expected {pair_count} frames, but the output is:\n{usage.output}")
    size = f"{pair_count:,} pairs, {(bag / 'bag.mcap').stat().st_size / 1e9:.2g} GB"
    yield Comparison(
        f"`dn teach` on a raw 640 x 480 bag of {size}: whole process, per pair",
        teach.cpu_seconds / pair_count,
        "rosbags, resize and SGBM",
        script.cpu_seconds / pair_count,
        1.5,
        f"Peak memory {teach.peak_megabytes:.0f} MB",
    )
    [open_seconds] = measure_interleaved(lambda: Bag(bag).close(), round_count=3)
    yield Measurement(f"Opening a bag of {size}", open_seconds)
    shutil.rmtree(bag)


def _write_rosbag2(
    plugin: StoragePlugin, compression: CompressionMode, path: Path, messages: Iterable[Message]
) -> Path:
    writer = Writer(path, version=8, storage_plugin=plugin)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, type_name, time, data in messages:
            if topic not in connections:
                store = get_installed_typestore(type_name)
                connections[topic] = writer.add_connection(topic, type_name, typestore=store)
            writer.write(connections[topic], round(time * 1e9), data)
    return path


def _write_mcap_with_checksums(path: Path, messages: Iterable[Message]) -> Path:
    path = path.with_suffix(".mcap")
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, compression=mcap.writer.CompressionType.NONE)
        writer.start("ros2")
        channels = {}
        for topic, type_name, time, data in messages:
            if topic not in channels:
                store = get_installed_typestore(type_name)
                definition, _ = store.generate_msgdef(type_name, ros_version=2)
                schema = writer.register_schema(type_name, "ros2msg", definition.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], round(time * 1e9), data, round(time * 1e9))
        writer.finish()
    return path


def _read_with_ontogeny(path: Path) -> None:
    with Bag(path) as bag:
        for topic, _, message in bag.read_messages(bag.topics):
            if bag.topics[topic].type == IMAGE_TYPE:
                decode_image(message)


def _read_with_rosbags(path: Path) -> None:
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def _compare_formats(directory: Path) -> Iterator[SpeedResult]:
    writers = {
        "MCAP": partial(_write_rosbag2, StoragePlugin.MCAP, CompressionMode.NONE),
        "MCAP with checksums": _write_mcap_with_checksums,
        "MCAP with zstd": partial(_write_rosbag2, StoragePlugin.MCAP, CompressionMode.STORAGE),
        "SQLite": partial(_write_rosbag2, StoragePlugin.SQLITE3, CompressionMode.NONE),
    }
    for index, (name, write) in enumerate(writers.items()):
        path = write(directory / f"format-{index}", generate_drive_messages(FORMAT_PAIR_COUNT))
        seconds, baseline_seconds = measure_interleaved(
            partial(_read_with_ontogeny, path), partial(_read_with_rosbags, path), round_count=3
        )
        yield Comparison(
            f"Reading a raw 640 x 480 pair from {name}",
            seconds / FORMAT_PAIR_COUNT,
            "rosbags",
            baseline_seconds / FORMAT_PAIR_COUNT,
            1,
        )


def run_benchmarks() -> Iterator[SpeedResult]:
    with tempfile.TemporaryDirectory() as directory:
        yield from _compare_formats(Path(directory))
        yield from _compare_teaching(Path(directory), USUAL_PAIR_COUNT, run_count=3)
        yield from _compare_teaching(Path(directory), LONG_PAIR_COUNT, run_count=2)
