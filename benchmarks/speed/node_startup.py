"""The time from each node's launch to its first response, with usual and large models."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import rclpy
from rcl_interfaces.srv import ListParameters

from ae_ros import Network, Numbers, Text
from benchmarks.harness import Measurement
from dn_ros import Driver
from dn_ros.simulation.teacher import compute_ideal_command
from dn_ros.simulation.walkway import SimulatedCamera, Walkway
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_common.runtime.processes import NodeCommand, stop_processes
from ontogeny_tools.launch.executables import load_node_specs

_ROUTE_LENGTH_M, _TEACHING_SPEED_M_S, _TIME_STEP_S = 100.0, 1.0, 0.2
_ROUTE_COUNTS, _CONCEPT_COUNTS = (1, 10), (1000, 10_000)
_TIMEOUT_S = 120.0


def _teach_routes(path: Path, route_count: int) -> Path:
    driver, camera, stamp = Driver(path), SimulatedCamera(), 0.0
    driver.set_calibration(camera.focal_px, camera.baseline)
    for seed in range(route_count):
        world = Walkway(seed, speed=_TEACHING_SPEED_M_S)
        world.triggers_pedestrians = False
        driver.record_route(f"route {seed}")
        stamp += 60
        while world.arc_length < _ROUTE_LENGTH_M:
            view, command = world.render_view(), compute_ideal_command(world)[:2]
            stamp += _TIME_STEP_S
            driver.step(stamp, view.left, view.right, teleop=command)
            world.step(*command, _TIME_STEP_S)
        driver.record_route(None)
    driver.close()
    return path


def _teach_concepts(path: Path, concept_count: int) -> Path:
    network, rng = Network(), np.random.default_rng(0)
    for index in range(concept_count):
        network.learn({"name": Text(f"object {index}"), "sensor": Numbers(rng.random(8))})
    with ModelFile(path, "ae") as file:
        file.write(network.take_changes())
    return path


def _write_video(path: Path) -> Path:
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 480))
    video.write(np.zeros((480, 1280, 3), np.uint8))
    video.release()
    return path


def _measure_startup(
    probe: Any, executable: str, parameters: Mapping[str, Any], variant: str = ""
) -> Measurement:
    """Time a parameter request, which a node answers once it is warmed up and processes input."""
    client = probe.create_client(ListParameters, f"/startup/{executable}/list_parameters")
    command, start = NodeCommand(executable, "startup", parameters), time.monotonic()
    process = subprocess.Popen(
        command.get_argv(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        requests: list[Any] = []
        while not any(request.done() for request in requests):
            if process.poll() is not None or time.monotonic() > start + _TIMEOUT_S:
                raise RuntimeError(f"{executable} exited, or did not respond in {_TIMEOUT_S:g} s.")
            if client.service_is_ready():  # repeated, as DDS may lose the first during discovery
                requests.append(client.call_async(ListParameters.Request()))
            rclpy.spin_once(probe, timeout_sec=0.05)
        elapsed_s = time.monotonic() - start
        parent = psutil.Process(process.pid)
        cpu_s = sum(sum(member.cpu_times()[:2]) for member in (parent, *parent.children()))
    finally:
        stop_processes([process])
        probe.destroy_client(client)
    title = f"`{executable}` to its first response{variant and ', '}{variant}"
    return Measurement(title, elapsed_s, note=f"{cpu_s:.1f} s of CPU")


def run_benchmarks() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name, open_ros_context([]):
        directory, probe = Path(name), rclpy.create_node("probe")
        video = _write_video(directory / "video.avi")
        required_parameters = {
            "record_node": {"folder": directory / "bag"},
            "stereo_camera_node": {"left": video, "side_by_side": True, "loop": True},
        }
        try:
            for executable in sorted(load_node_specs().keys() - {"dn_node", "ae_node"}):
                yield _measure_startup(probe, executable, required_parameters.get(executable, {}))
            for count in _ROUTE_COUNTS:
                model = _teach_routes(directory / f"dn-{count}.model", count)
                variant = f"{count * _ROUTE_LENGTH_M:,.0f} m of routes"
                yield _measure_startup(probe, "dn_node", {"model": model}, variant)
            for count in _CONCEPT_COUNTS:
                model = _teach_concepts(directory / f"ae-{count}.model", count)
                yield _measure_startup(probe, "ae_node", {"model": model}, f"{count:,} concepts")
        finally:
            probe.destroy_node()
