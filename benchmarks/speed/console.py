"""The console's overhead: DN's frame rate with a page open or stalled, load time and idle CPU.

This process simulates a 640 x 480 stereo camera at 60 Hz, and teleop. Headless Chromium runs on the
same computer, so its load also affects DN. The three conditions alternate.
"""

from __future__ import annotations

import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import rclpy
from playwright.sync_api import Browser, Page, sync_playwright
from rclpy.experimental import EventsExecutor

from benchmarks.harness import Measurement, SpeedResult
from benchmarks.speed._camera import CameraSimulator, load_stereo_frames
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_tools.demo.process_group import ProcessGroup, run_process_group
from ontogeny_tools.launch.systems import SYSTEMS

FRAME_RATE_HZ = 60
ROUND_COUNT = 4
FRAMES_PER_ROUND = 10 * FRAME_RATE_HZ
NODE_NAMES = ("console_node", "overlay_node")
LOAD_TIME_MS_SCRIPT = """async () => {
  while (!document.querySelector("#arm:enabled")) await new Promise((done) => setTimeout(done, 5));
  return performance.now();
}"""


class ConsoleTrial:
    """Records DN's command rate and each node's CPU percentage, by condition."""

    def __init__(self, camera: CameraSimulator, process_group: ProcessGroup) -> None:
        self.command_rates: dict[str, list[float]] = defaultdict(list)
        self.cpu_percents: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.load_times: list[float] = []
        self.nodes = {
            name: psutil.Process(process_group.processes[name].pid) for name in NODE_NAMES
        }
        self._camera, self._process_group = camera, process_group

    def measure_condition(self, condition: str) -> None:
        self._camera.stream_frames(FRAME_RATE_HZ)
        for node in self.nodes.values():
            node.cpu_percent()
        command_count, start = len(self._camera.delays), time.perf_counter()
        self._camera.stream_frames(FRAMES_PER_ROUND)
        command_count = len(self._camera.delays) - command_count
        self.command_rates[condition].append(command_count / (time.perf_counter() - start - 0.2))
        for name, node in self.nodes.items():
            self.cpu_percents[name, condition].append(node.cpu_percent())

    def open_page(self, browser: Browser) -> Page:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(self._process_group.read_console_url(), wait_until="commit")
        self.load_times.append(page.evaluate(LOAD_TIME_MS_SCRIPT) / 1000)
        return page

    def measure_with_page(self, page: Page) -> None:
        self.measure_condition("open")
        if not page.locator("#drive-view.live").count():
            raise RuntimeError("The page shows no live image.")
        browser_processes = [
            child for child in psutil.Process().children(recursive=True) if "chrom" in child.name()
        ]
        try:
            for process in browser_processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            self.measure_condition("stalled")
        finally:
            for process in browser_processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
        page.close()


def run_benchmarks() -> Iterator[SpeedResult]:
    with tempfile.TemporaryDirectory() as directory:
        nodes = SYSTEMS["dn"].create_nodes(namespace="bench", model=f"{directory}/dn.model")
        with (
            run_process_group(nodes, Path(directory)) as process_group,
            open_ros_context([], transport="large_messages"),
            sync_playwright() as playwright,
        ):
            node, executor = rclpy.create_node("camera"), EventsExecutor()
            executor.add_node(node)
            camera = CameraSimulator(node, "/bench", load_stereo_frames("nav-1"), FRAME_RATE_HZ)
            camera.wait_for_commands(process_group.processes["dn_node"])
            trial = ConsoleTrial(camera, process_group)
            initial_megabytes = {
                name: process.memory_info().rss / 2**20 for name, process in trial.nodes.items()
            }
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=["--disable-gpu", "--disable-background-networking"],
            )
            for _ in range(ROUND_COUNT):
                trial.measure_condition("closed")
                trial.measure_with_page(trial.open_page(browser))
            executor.shutdown()
            node.destroy_node()

    rates = {
        condition: statistics.mean(values) for condition, values in trial.command_rates.items()
    }
    for condition in ("open", "stalled"):
        yield Measurement(
            f"Console: DN's frame rate lost with the page {condition}",
            100 * (1 - rates[condition] / rates["closed"]),
            "%",
            limit=5,
            note=f"{rates[condition]:.1f} Hz against {rates['closed']:.1f} Hz, at 640 x 480",
        )
    note = f"The first, which loads the codecs, took {trial.load_times[0]:.2f} s"
    yield Measurement(
        "Console: page load, until Arm works", statistics.median(trial.load_times), note=note
    )
    mean_cpu_percents = {key: statistics.mean(values) for key, values in trial.cpu_percents.items()}
    yield Measurement(
        "console_node with the page open", mean_cpu_percents["console_node", "open"], "% of a core"
    )
    for name in NODE_NAMES:
        note = f"{initial_megabytes[name]:.0f} MB resident until first used"
        yield Measurement(
            f"{name} with the page closed",
            mean_cpu_percents[name, "closed"],
            "% of a core",
            note=note,
        )
