"""A frame's cost in `Driver`, with obstacles, routes and learning, beside SGBM and a CNN."""

from __future__ import annotations

import itertools
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks._drives import DriveFrame, load_drive
from benchmarks.harness import Comparison, Measurement, SpeedResult, measure_cpu_seconds
from benchmarks.speed import _donkeycar_cnn
from dn_ros import Driver
from dn_ros.features.camera import Image
from dn_ros.network.network import Network
from dn_ros.network.signals import Supervision
from dn_ros.simulation.teacher import compute_ideal_command
from dn_ros.simulation.walkway import SimulatedCamera, Walkway
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.models import load_model

ROUTE_LENGTH_M, ROUTE_COUNT = 100.0, 10
TEACHING_SPEED, TEACHING_RATE_HZ = 1.0, 10
MEASURED_SPEED, MEASURED_RATE_HZ, MEASURED_LENGTH_M = 0.3, 15, 12.0
CARRY_DURATION_S = 5.0
VGA_SIZE, HD_SIZE = (640, 480), (1440, 1080)
_BURST_FRAME_COUNT = 30
_BASELINE_NAME = "Resize, SGBM and the DonkeyCar CNN"


class BaselinePipeline:
    """SGBM in its fastest mode, at DN's feature size and disparity range, and the CNN."""

    def __init__(self) -> None:
        self._cnn = _donkeycar_cnn.create_onnx_session()
        self._matcher = cv2.StereoSGBM.create(
            0, 32, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY
        )

    def process_frame(self, left: Image, right: Image) -> object:
        """Return the disparity map and the CNN's command."""
        pair = [
            cv2.cvtColor(cv2.resize(image, (144, 96)), cv2.COLOR_BGR2GRAY)
            for image in (left, right)
        ]
        size = _donkeycar_cnn.WIDTH_PX, _donkeycar_cnn.HEIGHT_PX
        blob = cv2.dnn.blobFromImage(left, 1 / 255, size)
        return self._matcher.compute(*pair), self._cnn.run(None, {"x0": blob})


def render_walkway(seed: int, speed: float, rate_hz: float, length: float) -> Iterator[DriveFrame]:
    """Yield the scripted teacher's views and commands over `length` m, with stamps from 0."""
    world = Walkway(seed, speed=speed)
    world.triggers_pedestrians = False
    for index in itertools.count():
        if world.arc_length >= length:
            return
        view, (linear, angular, *_) = world.render_view(), compute_ideal_command(world)
        labels = Supervision(angular=angular, linear=linear)
        yield DriveFrame(index / rate_hz, (view.left, view.right), labels)
        world.step(linear, angular, 1 / rate_hz)


def resize_to_color(size: tuple[int, int], image: Image) -> Image:
    """Return `image` in BGR at `size`."""
    image = cv2.resize(image, size)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


class DriverTimer:
    """Passes drives to one `Driver`, and carries it between them."""

    def __init__(self) -> None:
        self.driver, self._baseline = Driver(), BaselinePipeline()
        self.driver.session.network.warm_up()
        self._start_stamp = self._stamp = 0.0
        self._states = Counter[str]()

    def _begin_drive(self, width: int) -> None:
        camera = SimulatedCamera(width)
        self.driver.set_calibration(camera.focal_px, camera.baseline)
        self._start_stamp = self._stamp + CARRY_DURATION_S
        self._states.clear()

    def _step_driver(self, frame: DriveFrame, is_teaching: bool) -> None:
        self._stamp = self._start_stamp + frame.stamp
        teleop = (frame.labels.linear, frame.labels.angular) if is_teaching else None
        self._states[self.driver.step(self._stamp, *frame.images, teleop=teleop).state] += 1

    def teach_route(self, seed: int) -> None:
        """Teach a walkway without a name, so that no selection narrows the search."""
        self._begin_drive(SimulatedCamera.width)
        for frame in render_walkway(seed, TEACHING_SPEED, TEACHING_RATE_HZ, ROUTE_LENGTH_M):
            self._step_driver(frame, is_teaching=True)
        self.driver.session.finish_teaching()

    def compare_drive(
        self,
        title: str,
        frames: Iterable[DriveFrame],
        is_teaching: bool,
        size: tuple[int, int] = VGA_SIZE,
    ) -> Comparison:
        """Compare the mean CPU time of a frame, in alternating bursts on the same images."""
        self._begin_drive(size[0])
        if is_teaching:
            self.driver.disarm()
        else:
            self.driver.arm()
        command_seconds, learning_seconds, baseline_seconds = [], [], []
        for originals in itertools.batched(frames, _BURST_FRAME_COUNT):
            burst = [frame.transform_images(partial(resize_to_color, size)) for frame in originals]
            for frame in burst:
                step = partial(self._step_driver, frame, is_teaching)
                command_seconds.append(measure_cpu_seconds(step))
                # As `dn_node` does, in the pause after the command.
                learning_seconds.append(measure_cpu_seconds(self.driver.session.finalize_frame))
            baseline_seconds += [
                measure_cpu_seconds(partial(self._baseline.process_frame, *frame.images))
                for frame in burst
            ]
        state, count = self._states.most_common(1)[0]
        until_command, baseline = np.mean(command_seconds), np.mean(baseline_seconds)
        note = (
            f"Until the command {1e3 * until_command:.2f} ms ({baseline / until_command:.1f}x), "
            f"first frame {1e3 * command_seconds[0]:.1f} ms, "
            f"{state} in {count} of {self._states.total()} frames"
        )
        total = until_command + np.mean(learning_seconds)
        return Comparison(
            f"{size[0]} x {size[1]}, {title}", total, _BASELINE_NAME, baseline, 2, note
        )


def measure_storage(name: str, network: Network) -> Iterator[SpeedResult]:
    """Time a full save and a load."""
    with (
        tempfile.TemporaryDirectory() as directory,
        ModelFile(Path(directory, "model"), "dn") as file,
    ):
        snapshot = network.copy()
        seconds = measure_cpu_seconds(lambda: file.write(snapshot.take_changes()))
        size = f"{file.path.stat().st_size / 1e6:.1f} MB"
        yield Measurement(f"{name}: saving a full model", seconds, note=size)
        yield Measurement(
            f"{name}: loading it", measure_cpu_seconds(lambda: load_model(file.path, "dn", Network))
        )


def run_benchmarks() -> Iterator[SpeedResult]:
    """Measure with one route of 100 m, and with ten."""
    timer = DriverTimer()
    render = partial(
        render_walkway, speed=MEASURED_SPEED, rate_hz=MEASURED_RATE_HZ, length=MEASURED_LENGTH_M
    )
    for seeds in (range(1), range(1, ROUTE_COUNT)):
        for seed in seeds:
            timer.teach_route(seed)
        routes = f"{seeds.stop * ROUTE_LENGTH_M:,.0f} m of routes"
        yield timer.compare_drive(f"following, {routes}", render(0), is_teaching=False)
        yield from measure_storage(f"DN with {routes}", timer.driver.session.network)
    yield timer.compare_drive(f"following, {routes}", render(0), False, HD_SIZE)
    yield timer.compare_drive(f"off every route, {routes}", render(100), is_teaching=False)
    yield timer.compare_drive(f"teaching, {routes}", render(101), is_teaching=True)
    street = load_drive("nav-2")
    frames = [
        DriveFrame(frame.stamp - street[0].stamp, frame.images, frame.labels) for frame in street
    ]
    yield timer.compare_drive(f"teaching on a real street, {routes}", frames, is_teaching=True)
