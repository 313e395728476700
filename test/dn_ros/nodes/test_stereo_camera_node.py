"""The camera node, reading video files and a stream that can be unplugged."""

import contextlib
import os
import threading
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ontogeny_common.images import decode_image, encode_jpeg
from support.calibrations import (
    BASELINE_M,
    FOCAL_LENGTH_PX,
    find_dot_centroid,
    render_dot,
    write_calibrations,
)
from support.ros import wait_until

SIDES = ("left", "right")


def write_video(path, image):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, image.shape[1::-1])
    for _ in range(5):
        writer.write(image)
    writer.release()
    return str(path)


@pytest.mark.parametrize("side_by_side", [False, True])
def test_stereo_images_are_rectified_and_share_a_stamp(ros, tmp_path, side_by_side):
    x, y, z = 0.35, -0.25, 1.0
    images = {side: render_dot(side, (x, y, z)) for side in SIDES}
    if side_by_side:
        images = {"left": np.hstack(list(images.values()))}
    sources = {side: write_video(tmp_path / f"{side}.avi", image) for side, image in images.items()}
    options = {"side_by_side": side_by_side, "loop": True}
    ros.start("stereo_camera_node", sources | write_calibrations(tmp_path) | options)
    left = ros.collect_messages("stereo/left/image_rect", Image)
    right = ros.collect_messages("stereo/right/image_rect/compressed", CompressedImage)
    infos = ros.collect_messages("stereo/right/camera_info", CameraInfo)
    wait_until(lambda: min(len(left), len(right), len(infos)) > 8)  # the files hold five frames

    header = left[-2].header
    right_image, info = (
        wait_until(
            lambda messages=messages: [message for message in messages if message.header == header]
        )[0]
        for messages in (right, infos)
    )
    for image, offset in ((left[-2], x), (right_image, x - BASELINE_M)):
        expected = (80 + FOCAL_LENGTH_PX * offset / z, 60 + FOCAL_LENGTH_PX * y / z)
        assert find_dot_centroid(decode_image(image)) == pytest.approx(expected, abs=0.3)
    assert (info.width, info.height, -info.p[3] / info.p[0]) == (
        160,
        120,
        pytest.approx(BASELINE_M),
    )


@contextlib.contextmanager
def connect_camera(path, brightness):
    """Serve a 60 Hz MJPEG stream on a FIFO at `path`, which exists only within the block."""
    jpeg, disconnected = encode_jpeg(np.full((48, 64, 3), brightness, np.uint8)), threading.Event()
    part_template = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"

    def stream_frames():
        with path.open("wb", buffering=0) as pipe:
            while not disconnected.wait(1 / 60):
                pipe.write(part_template % (len(jpeg), jpeg))

    os.mkfifo(path)
    thread = threading.Thread(target=stream_frames, daemon=True)
    thread.start()
    try:
        yield
    finally:
        path.unlink()
        disconnected.set()
        thread.join(5)


def test_node_reconnects_to_a_single_camera(ros, tmp_path):
    device = tmp_path / "camera"
    ros.start("stereo_camera_node", {"left": str(device)})
    images = ros.collect_messages("stereo/left/image_rect", Image)
    diagnostics = ros.collect_messages("/diagnostics", DiagnosticArray)
    for brightness in (60, 200):
        diagnostics.wait_for_next(
            lambda message: f"Cannot open {device}" in message.status[0].message
        )
        with connect_camera(device, brightness):
            assert decode_image(images.wait_for_next()).mean() == pytest.approx(brightness, abs=3)
            start = time.monotonic()
            wait_until(lambda start=start: len(images.get_messages_since(start)) >= 8)
            assert time.monotonic() - start > 0.35  # limited to 15 Hz
    assert not ros.node.count_publishers(f"{ros.namespace}/stereo/right/image_rect")


def test_device_may_be_specified_by_index(ros):
    process = ros.start("stereo_camera_node", {"left": 62, "right": 63})
    wait_until(lambda: "Cannot open 62" in process.log.read_text())
