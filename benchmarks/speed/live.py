"""The latency that `dn_node` adds to a 640 x 480 color stereo camera at 60 Hz.

This process simulates the camera and teleop. It times each frame from just before its first image
is published until its command is received, alternately from `dn_node` and from an echo node. The
network is full and learns every frame, with SGBM labels and periodic saves.
"""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from rclpy.experimental import EventsExecutor

from benchmarks.harness import Measurement, SpeedResult
from benchmarks.speed._camera import IMAGE_SIZE_PX, CameraSimulator, StereoFrame, load_stereo_frames
from dn_ros.network.signals import Supervision
from dn_ros.teaching.model import MODEL_KIND, open_network
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_common.runtime.processes import NodeCommand, stop_processes

FRAME_RATE_HZ = 60
ROUND_COUNT = 3
FRAMES_PER_ROUND = 12 * FRAME_RATE_HZ


def _create_full_model(model: Path, frames: list[StereoFrame]) -> tuple[int, int]:
    """Teach `frames` flipped and then upright, and return the used and total neuron counts."""
    with ModelFile(model, MODEL_KIND) as file:
        network = open_network(file, {})
        for index, (row_step, frame) in enumerate(itertools.product((-1, 1), frames)):
            images = [
                cv2.resize(image[::row_step], (IMAGE_SIZE_PX[0] // 4, IMAGE_SIZE_PX[1] // 4))
                for image in frame[:2]
            ]
            labels = Supervision(angular=frame.angular, linear=frame.linear)
            network.step(index / 10, *images, "supervised", labels)
        file.write(network.take_changes())
    return network.get_neuron_counts()


def run_benchmarks() -> Iterator[SpeedResult]:
    frames = load_stereo_frames("nav-1", "nav-2")
    with (
        tempfile.TemporaryDirectory() as directory,
        open_ros_context([], transport="large_messages"),
    ):
        model = Path(directory, "dn.model")
        used_count, capacity = _create_full_model(model, frames)
        echo_argv = [
            sys.executable,
            "-m",
            "benchmarks.speed._echo_node",
            "--ros-args",
            "-r",
            "__ns:=/baseline",
        ]
        commands = (NodeCommand("dn_node", "ontogeny", {"model": model}).get_argv(), echo_argv)
        processes = [subprocess.Popen(command) for command in commands]
        node, executor = rclpy.create_node("camera"), EventsExecutor()
        executor.add_node(node)
        try:
            ontogeny_camera, baseline_camera = cameras = [
                CameraSimulator(node, name, frames, FRAME_RATE_HZ)
                for name in ("/ontogeny", "/baseline")
            ]
            for camera, process in zip(cameras, processes, strict=True):
                camera.wait_for_commands(process)
            dn_node = psutil.Process(processes[0].pid)
            cpu_seconds = -sum(dn_node.cpu_times()[:2])
            for camera in cameras * ROUND_COUNT:
                camera.stream_frames(FRAMES_PER_ROUND)
            cpu_seconds += sum(dn_node.cpu_times()[:2])
        finally:
            stop_processes(processes)
            executor.shutdown()
            node.destroy_node()

    title, frame_count = "Live 640 x 480 stereo at 60 Hz", ROUND_COUNT * FRAMES_PER_ROUND
    for name, percentile, limit in (("the median", 50, None), ("the 99th percentile", 99, 0.004)):
        latency, baseline_latency = (
            float(np.percentile(camera.delays, percentile)) for camera in cameras
        )
        note = f"{latency * 1e3:.1f} ms, against {baseline_latency * 1e3:.1f} ms for the echo node"
        yield Measurement(
            f"{title}: delay added at {name}", latency - baseline_latency, limit=limit, note=note
        )
    note = f"Of {frame_count}. The baseline dropped {baseline_camera.dropped_count}"
    yield Measurement(
        f"{title}: dropped", ontogeny_camera.dropped_count, "frames", limit=0, note=note
    )
    note = f"Learning and saving, with {used_count} of {capacity} neurons"
    yield Measurement(f"{title}: dn_node's CPU per frame", cpu_seconds / frame_count, note=note)
