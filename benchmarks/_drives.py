"""The recorded drives in memory, to be relabeled, transformed and passed to a network."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from benchmarks.harness import get_data_directory
from dn_ros.features.camera import Image
from dn_ros.network.network import Network
from dn_ros.network.scoring import ErrorStats, compute_frame_errors
from dn_ros.network.settings import PRESETS, NetworkSettings
from dn_ros.network.signals import Mode, Prediction, Supervision
from dn_ros.teaching.labels import convert_twist_to_labels
from dn_ros.teaching.settings import LabelSettings
from ontogeny_common.bags import Bag
from ontogeny_common.settings import resolve_settings


@dataclass(frozen=True)
class DriveFrame:
    """One or two images, and the teacher's labels."""

    stamp: float
    images: tuple[Image, ...]
    labels: Supervision

    def transform_images(self, transform: Callable[[Image], Image]) -> DriveFrame:
        """Return this frame with `transform` applied to each image."""
        return replace(self, images=tuple(map(transform, self.images)))


@functools.cache
def load_drive(name: str) -> list[DriveFrame]:
    """Load the bag `name`, which has one message per topic for every frame."""
    with Bag(get_data_directory() / "nav" / name) as bag:
        topics: dict[str, list] = {topic: [] for topic in sorted(bag.topics)}
        for topic, stamp, message in bag.read_messages(topics):
            topics[topic].append((stamp, message))
    twists, disparities = topics.pop("/teleop/cmd_vel"), topics.pop("/teacher/disparity", None)
    frames = []
    for index, (stamp, message) in enumerate(twists):
        labels = convert_twist_to_labels(
            message.twist.linear.x, message.twist.angular.z, LabelSettings()
        )
        if disparities:
            labels = replace(labels, disparity=disparities[index][1].data)
        encoded_images = (
            np.frombuffer(messages[index][1].data, np.uint8) for messages in topics.values()
        )
        images = tuple(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED) for encoded in encoded_images)
        frames.append(DriveFrame(stamp, images, labels))
    return frames


def create_network(preset: str = "default", **settings: object) -> Network:
    """Create an untrained network. In `settings`, two underscores stand for a dot."""
    overrides = {name.replace("__", "."): value for name, value in settings.items()}
    return Network(resolve_settings(NetworkSettings, PRESETS[preset], overrides))


def predict_frames(
    network: Network, frames: Iterable[DriveFrame], mode: Mode = "frozen"
) -> list[Prediction]:
    """Reset the context, and predict each frame. Only "supervised" mode receives the labels."""
    network.reset_context()
    return [
        network.step(
            frame.stamp,
            *frame.images,
            mode=mode,
            labels=frame.labels if mode == "supervised" else None,
        )
        for frame in frames
    ]


def teach_drives(network: Network, *drives: Sequence[DriveFrame]) -> Network:
    """Run one supervised pass over each drive, and return `network`."""
    for frames in drives:
        predict_frames(network, frames, "supervised")
    return network


def compute_mean_errors(
    predictions: Iterable[Prediction], frames: Sequence[DriveFrame]
) -> dict[str, float]:
    """Compute the mean error of each labeled output."""
    errors = ErrorStats()
    for prediction, frame in zip(predictions, frames, strict=True):
        errors.add(compute_frame_errors(prediction, frame.labels))
    return errors.means


def evaluate_network(network: Network, frames: Sequence[DriveFrame]) -> dict[str, float]:
    """Compute the mean errors of `network` in frozen mode."""
    return compute_mean_errors(predict_frames(network, frames), frames)


def evaluate_constant_baseline(frames: Sequence[DriveFrame]) -> dict[str, float]:
    """Compute the mean errors of the best constant prediction for `frames`."""
    labels = [frame.labels for frame in frames]

    def compute_median(name: str) -> float | None:
        values = [value for label in labels if (value := getattr(label, name)) is not None]
        return float(np.median(values)) if values else None

    headings = [label.heading for label in labels if label.heading]
    heading = max(sorted(set(headings)), key=headings.count)
    baseline = Prediction(
        compute_median("disparity"),
        heading,
        bool(compute_median("stop")),
        compute_median("angular"),
        compute_median("linear"),
        1.0,
    )
    return compute_mean_errors([baseline] * len(frames), frames)
