"""Bags of raw color stereo images, made from the frames of the nav recordings."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from benchmarks._drives import load_drive
from dn_ros.pipeline.topics import DEFAULT_CAMERA_TOPICS, TELEOP_TOPIC
from ontogeny_common.bags import BagWriter
from ontogeny_common.bags.serialization import IMAGE_TYPE, serialize_fields
from ontogeny_common.imaging.image_bridges import Pixels
from ontogeny_common.stamps import convert_seconds_to_stamp_fields

FRAME_RATE_HZ = 15
VGA_SIZE_PX = (640, 480)

type Message = tuple[str, str, float, bytes]
"""The topic, the type, the recording time in seconds, and the CDR data."""


def serialize_image(pixels: Pixels, time: float) -> bytes:
    """Serialize a grayscale or BGR array as an Image."""
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].size}
    fields |= {"encoding": "mono8" if pixels.ndim == 2 else "bgr8", "data": pixels}
    header = {"stamp": convert_seconds_to_stamp_fields(time)}
    return serialize_fields(IMAGE_TYPE, fields | {"header": header})


def generate_drive_messages(
    pair_count: int, size_px: tuple[int, int] = VGA_SIZE_PX
) -> Iterator[Message]:
    """Yield teleop and resized color pairs of nav-1 and then nav-2, which have 3,860."""
    frames = itertools.chain.from_iterable(map(load_drive, ("nav-1", "nav-2")))
    for index, frame in enumerate(itertools.islice(frames, pair_count)):
        time = 1000 + index / FRAME_RATE_HZ
        twist = {
            "linear": {"x": frame.labels.linear or 0},
            "angular": {"z": frame.labels.angular or 0},
        }
        twist_type = "geometry_msgs/msg/Twist"
        yield f"/{TELEOP_TOPIC}", twist_type, time, serialize_fields(twist_type, twist)
        for topic, image in zip(DEFAULT_CAMERA_TOPICS, frame.images, strict=True):
            pixels = cv2.cvtColor(cv2.resize(image, size_px), cv2.COLOR_GRAY2BGR)
            yield f"/{topic}", IMAGE_TYPE, time, serialize_image(pixels, time)


def write_bag(path: Path, messages: Iterable[Message]) -> Path:
    """Write `messages` to a new uncompressed MCAP bag at `path`."""
    with BagWriter(path) as writer:
        for message in messages:
            writer.write_serialized(*message)
    return path
