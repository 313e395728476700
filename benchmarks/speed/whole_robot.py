"""The CPU and memory of all nodes of the robot launch file together, with the default senses."""

from __future__ import annotations

import array
import itertools
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
import soundfile
from ontogeny.msg import Audio, Recall
from rclpy.experimental import EventsExecutor

from benchmarks.harness import Measurement, get_data_directory, run_process
from benchmarks.speed._camera import CameraSimulator, StereoFrame, load_stereo_frames
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_common.runtime.processes import stop_processes
from ontogeny_common.runtime.share import get_executable_path
from ontogeny_tools.launch.systems import SYSTEMS

_FRAME_RATE_HZ = 15
_DURATION_S = 30
_DRIVE_S, _STANDSTILL_S, _WORD_PERIOD_S = 8, 2, 5
_AUDIO_RATE_HZ, _AUDIO_CHUNK_S = 16_000, 0.1
_MAX_CPU_PERCENT, _MAX_MEGABYTES = 25, 900


def _measure_usage(
    nodes: Mapping[str, psutil.Process], workload: Callable[[], object]
) -> tuple[dict[str, float], dict[str, float]]:
    """Return each node's percent of a core, and its PSS in MB, with its child processes."""
    groups = {name: [node, *node.children(recursive=True)] for name, node in nodes.items()}

    def read_cpu_seconds(name: str) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in groups[name])

    initial_seconds, start = {name: read_cpu_seconds(name) for name in groups}, time.monotonic()
    workload()
    scale = 100 / (time.monotonic() - start)
    percents = {name: scale * (read_cpu_seconds(name) - initial_seconds[name]) for name in groups}
    megabytes = {
        name: sum(process.memory_full_info().pss for process in group) / 1e6
        for name, group in groups.items()
    }
    return percents, megabytes


def _report_usage(
    state: str, percents: Mapping[str, float], megabytes: Mapping[str, float]
) -> Iterator[Measurement]:
    for quantity, values, unit, limit in (
        ("CPU", percents, "% of a core", _MAX_CPU_PERCENT),
        ("PSS", megabytes, "MB", _MAX_MEGABYTES),
    ):
        note = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
        title = f"The robot launch, {state}: {quantity}"
        yield Measurement(title, sum(values.values()), unit, limit, note)


def _insert_standstills(frames: list[StereoFrame]) -> list[StereoFrame]:
    """Hold the view regularly, with sensor noise. AE encodes only a view that has become stable."""
    rng, drive_count, result = np.random.default_rng(0), _DRIVE_S * _FRAME_RATE_HZ, []
    for start in range(0, len(frames), drive_count):
        result += frames[start : start + drive_count]
        images = result[-1][:2]
        for _ in range(_STANDSTILL_S * _FRAME_RATE_HZ):
            noisy = [image ^ rng.integers(0, 2, image.shape, np.uint8) for image in images]
            result.append(StereoFrame(*noisy, 0.0, 0.0))
    return result


def _start_microphone(node: Any) -> None:
    """Stream room noise, with a spoken word in each `_WORD_PERIOD_S`."""
    paths = sorted(get_data_directory().glob("words/s01/*-01.flac"))
    shape = len(paths), _WORD_PERIOD_S * _AUDIO_RATE_HZ
    periods = np.random.default_rng(0).normal(0, 1e-4, shape)
    for period, path in zip(periods, paths, strict=True):
        word, rate_hz = soundfile.read(path)
        assert rate_hz == _AUDIO_RATE_HZ
        period[-word.size :] += word
    chunks = itertools.cycle(periods.reshape(-1, round(_AUDIO_CHUNK_S * _AUDIO_RATE_HZ)))
    publisher = node.create_publisher(Audio, "/robot/sensors/voice", 100)

    def publish_chunk() -> None:
        publisher.publish(Audio(sample_rate=_AUDIO_RATE_HZ, samples=array.array("f", next(chunks))))

    node.create_timer(_AUDIO_CHUNK_S, publish_chunk)


def _measure_robot(
    node: Any, processes: Mapping[str, subprocess.Popen[bytes]]
) -> Iterator[Measurement]:
    nodes = {name: psutil.Process(process.pid) for name, process in processes.items()}
    recall_counts = Counter[str]()
    node.create_subscription(
        Recall, "/robot/ae/recall", lambda recall: recall_counts.update([recall.kind]), 100
    )
    frames = _insert_standstills(load_stereo_frames("nav-1"))
    camera = CameraSimulator(node, "/robot", frames, _FRAME_RATE_HZ)
    camera.wait_for_commands(processes["dn_node"])
    _start_microphone(node)
    camera.stream_frames(_FRAME_RATE_HZ * _DURATION_S // 2)
    recall_counts.clear()
    usage = _measure_usage(nodes, lambda: camera.stream_frames(_FRAME_RATE_HZ * _DURATION_S))
    if not (recall_counts["picture"] and recall_counts["sound"]):
        raise RuntimeError(f"An encoder was not used. The recalls were {dict(recall_counts)}.")
    yield from _report_usage(
        f"taught with 640 x 480 stereo at {_FRAME_RATE_HZ} Hz, and recalling "
        f"{recall_counts['picture']} pictures and {recall_counts['sound']} words "
        f"in {_DURATION_S} s",
        *usage,
    )
    yield from _report_usage("then idle", *_measure_usage(nodes, lambda: time.sleep(10)))


def run_benchmarks() -> Iterator[Measurement]:
    sheets = sorted(get_data_directory().glob("lessons/fruits-1/stage-*.csv"))
    environment = dict(os.environ)  # without the camera's transport profile
    with (
        tempfile.TemporaryDirectory() as directory,
        open_ros_context([], transport="large_messages"),
    ):
        model = Path(directory, "ae.model")
        run_process([get_executable_path("ontogeny"), "ae", "teach", *sheets, "--model", model])
        commands = SYSTEMS["robot"].create_nodes(namespace="robot", model=directory)
        processes = {
            command.executable: subprocess.Popen(
                command.get_argv(), env=environment, stdout=subprocess.DEVNULL
            )
            for command in commands
        }
        node, executor = rclpy.create_node("sensors"), EventsExecutor()
        executor.add_node(node)
        try:
            yield from _measure_robot(node, processes)
        finally:
            stop_processes(processes.values())
            executor.shutdown()
            node.destroy_node()
