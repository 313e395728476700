"""Latency and CPU load of `ae_node` on live camera and microphone topics.

This process simulates the sensors. The node's model has the default senses, and is taught
every fourth row of the sheets of fruits-1.
"""

from __future__ import annotations

import itertools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import rclpy
import soundfile
from ontogeny.msg import Audio, Recall
from rclpy.experimental import EventsExecutor
from sensor_msgs.msg import Image, Temperature
from std_msgs.msg import Header

from ae_ros.nodes.audio_capture import POLL_PERIOD_S
from ae_ros.nodes.audio_publisher import make_audio_message
from ae_ros.simulation.ultrasound import PAPER_SAMPLE_RATE_HZ, synthesize_tones
from benchmarks._ae_lessons import LessonSet
from benchmarks.harness import Measurement, SpeedResult, get_data_directory
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.nodes.images import make_image_message
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_common.runtime.processes import NodeCommand, stop_processes

IMAGE_SIZE_PX, FRAME_RATE_HZ = (640, 480), 15
AUDIO_RATE_HZ = 16_000
CHUNK_SAMPLE_COUNT = round(POLL_PERIOD_S * AUDIO_RATE_HZ)
TRIAL_COUNT = 10
LOAD_DURATION_S = 10


class SensorSimulator:
    """A streaming camera and microphone, and a subscription to ae/recall."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.set_images(np.full((100, 100, 3), 255, np.uint8))
        self.pending_audio = np.empty(0, np.float32)
        self.recall_time_by_channel: dict[str, float] = {}
        self._rng = np.random.default_rng(0)
        self._image_publisher = node.create_publisher(Image, "sensors/camera", 5)
        self._audio_publisher = node.create_publisher(Audio, "sensors/voice", 50)
        node.create_subscription(Recall, "ae/recall", self._on_recall, 100)
        node.create_timer(
            1 / FRAME_RATE_HZ, lambda: self._image_publisher.publish(next(self._frames))
        )
        node.create_timer(POLL_PERIOD_S, lambda: self._publish_audio_chunk())

    def set_images(self, *images: Any) -> None:
        """Publish `images` cyclically, one per frame."""
        self._frames = itertools.cycle(
            [make_image_message(cv2.resize(image, IMAGE_SIZE_PX), Header()) for image in images]
        )

    def wait_until(self, condition: Callable[[], object], timeout_s: float = 120) -> float:
        """Stream until `condition` holds, and return the time."""
        deadline = time.perf_counter() + timeout_s
        while not condition():
            if time.perf_counter() > deadline:
                raise RuntimeError(f"ae_node did not respond within {timeout_s:g} s.")
            self.node.executor.spin_once(timeout_sec=0.002)
        return time.perf_counter()

    def stream_for(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (remaining := end - time.perf_counter()) > 0:
            self.node.executor.spin_once(timeout_sec=remaining)

    def measure_recall_latency(self, channel: str, start: float) -> float:
        """Measure the seconds from `start` to the next recall on `channel`."""
        self.wait_until(lambda: self.recall_time_by_channel.get(channel, 0) > start)
        return self.recall_time_by_channel[channel] - start

    def _publish_audio_chunk(self) -> None:
        chunk = self._rng.normal(0, 1e-4, CHUNK_SAMPLE_COUNT).astype(np.float32)
        speech, self.pending_audio = np.split(self.pending_audio, [CHUNK_SAMPLE_COUNT])
        chunk[: speech.size] += speech
        now = self.node.get_clock().now()
        self._audio_publisher.publish(make_audio_message(now, chunk, AUDIO_RATE_HZ, clip=False))

    def _on_recall(self, recall: Any) -> None:
        self.recall_time_by_channel[recall.channel] = time.perf_counter()


def _trim_trailing_silence(wave: Any) -> Any:
    """Cut `wave` at the end of its loudest utterance, with a threshold of 28 dB below the peak."""
    power = np.square(wave[: wave.size // 160 * 160]).reshape(-1, 160).mean(axis=1)
    active_frames = np.flatnonzero(power > power.max() / 10**2.8)
    frames_after_peak = active_frames[active_frames >= power.argmax()]
    last_frame = np.split(frames_after_peak, 1 + np.flatnonzero(np.diff(frames_after_peak) > 30))[
        0
    ][-1]
    return wave[: 160 * (last_frame + 1)]


def _measure_word_latency(sensors: SensorSimulator, wave: Any) -> float:
    sensors.pending_audio = _trim_trailing_silence(wave)
    return sensors.measure_recall_latency(
        "voice", sensors.wait_until(lambda: not sensors.pending_audio.size)
    )


def _measure_clip_latencies(
    sensors: SensorSimulator, channel: str, waves: list[Any], rate: int
) -> Iterator[float]:
    publisher = sensors.node.create_publisher(Audio, f"sensors/{channel}", 10)
    sensors.wait_until(publisher.get_subscription_count)
    for wave in waves:
        sensors.stream_for(0.2)
        message = make_audio_message(sensors.node.get_clock().now(), wave, rate, clip=True)
        start = time.perf_counter()
        publisher.publish(message)
        yield sensors.measure_recall_latency(channel, start)


def _measure_discovery_latency(sensors: SensorSimulator, index: int) -> float:
    sensors.stream_for(0.137)  # desynchronizes from the node's graph polling
    start = time.perf_counter()
    publisher = sensors.node.create_publisher(Temperature, f"sensors/new_{index}", 10)
    sensors.wait_until(publisher.get_subscription_count)
    publisher.publish(Temperature(temperature=20.0))
    seconds = sensors.measure_recall_latency(f"new_{index}", start)
    sensors.node.destroy_publisher(publisher)
    return seconds


def _measure_cpu_load(sensors: SensorSimulator, process: psutil.Process, title: str) -> Measurement:
    sensors.stream_for(3)
    initial_cpu_seconds = sum(process.cpu_times()[:2])
    sensors.stream_for(LOAD_DURATION_S)
    cpu_percent = 100 * (sum(process.cpu_times()[:2]) - initial_cpu_seconds) / LOAD_DURATION_S
    return Measurement(f"`ae_node` with a microphone and {title}", cpu_percent, "% of a core")


def _summarize_latencies(title: str, seconds: list[float], note: str = "") -> Measurement:
    return Measurement(
        title, statistics.median(seconds), note=f"Median of {len(seconds)}. {note}".strip()
    )


def _measure_node(sensors: SensorSimulator, process: psutil.Process) -> Iterator[SpeedResult]:
    data_directory, rng = get_data_directory(), np.random.default_rng(0)
    words = [
        soundfile.read(path, dtype="float32")[0]
        for path in sorted(data_directory.glob("words/s07/*-01.flac"))[:TRIAL_COUNT]
    ]
    sensors.wait_until(lambda: sensors.recall_time_by_channel)
    yield _measure_cpu_load(sensors, process, "a still 640 x 480 camera at 15 Hz")
    sensors.set_images(
        *(cv2.imread(str(file)) for file in sorted(data_directory.glob("shop/*/teach-01.jpg")))
    )
    yield _measure_cpu_load(sensors, process, "that camera on the move")
    yield _summarize_latencies(
        "End of a word in a microphone's stream to its recall",
        [_measure_word_latency(sensors, wave) for wave in words],
        "A word is over after a pause of 0.3 s.",
    )
    yield _summarize_latencies(
        "A word as one clip to its recall",
        list(_measure_clip_latencies(sensors, "clip", words, AUDIO_RATE_HZ)),
    )
    ultrasonic_words = [synthesize_tones((1, 20, 35), rng) for _ in range(TRIAL_COUNT)]
    yield _summarize_latencies(
        "A 10 MHz ultrasonic word of 70 ms to its recall",
        list(
            _measure_clip_latencies(sensors, "ultrasound", ultrasonic_words, PAPER_SAMPLE_RATE_HZ)
        ),
    )
    max_latency = max(_measure_discovery_latency(sensors, index) for index in range(TRIAL_COUNT))
    yield Measurement(
        "A new topic to its first recall", max_latency, limit=1, note=f"Worst of {TRIAL_COUNT}."
    )
    yield Measurement("`ae_node`'s PSS at the end", process.memory_full_info().pss / 1e6, "MB")


def run_benchmarks() -> Iterator[SpeedResult]:
    (lessons,) = LessonSet.read(get_data_directory() / "lessons/fruits-1")
    network = replace(lessons, stages=tuple(rows[::4] for rows in lessons.stages)).teach_network()
    with (
        tempfile.TemporaryDirectory() as directory,
        open_ros_context([], transport="large_messages"),
    ):
        model = Path(directory, "ae.model")
        with ModelFile(model, "ae") as file:
            file.write(network.take_changes())
        command = NodeCommand("ae_node", "ae_live", {"model": model, "mode": "frozen"})
        process = subprocess.Popen(command.get_argv(), stderr=subprocess.DEVNULL)
        node, executor = rclpy.create_node("sensors", namespace="ae_live"), EventsExecutor()
        executor.add_node(node)
        try:
            yield from _measure_node(SensorSimulator(node), psutil.Process(process.pid))
        finally:
            stop_processes([process])
            executor.shutdown()
            node.destroy_node()
