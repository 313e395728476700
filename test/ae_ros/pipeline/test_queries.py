"""When the views of a camera stream are queried."""

import cv2
import numpy as np
import pytest

from ae_ros.pipeline.results import RecallResult
from ae_ros.senses.samples import Picture, Text
from support.scenes import EPOCH, MessageScript, SessionDriver, make_raw_image_message, render_ball

FRAME_RATE_HZ = 10


@pytest.fixture
def driver():
    """A session that knows three balls."""
    driver = SessionDriver(mode="frozen")
    for color_index in range(3):
        for pose in range(3):
            image = Picture(render_ball(color_index, pose))
            driver.network.learn({"camera": image, "name": Text(f"ball {color_index}")})
    return driver


def pan_camera(script, duration_s):
    """Move across a smooth random scene at 2 px a frame."""
    frame_count = duration_s * FRAME_RATE_HZ
    noise = np.random.default_rng(0).integers(0, 255, (3, frame_count // 16 + 4, 3), np.uint8)
    scene = cv2.resize(noise, None, fx=32, fy=32)
    for index in range(frame_count):
        view = scene[:, 2 * index :][:, :128].copy()
        script.add_message(index / FRAME_RATE_HZ, "camera", make_raw_image_message(view))


def list_queries(driver):
    """Return the time and the recalled name of each query of the stream."""
    return [
        (result.stamp / 1e9 - EPOCH, name and name.exemplar.value)
        for result in driver.results
        if isinstance(result, RecallResult) and not result.is_event
        for name in [result.recall.recalled.get("name")]
    ]


def test_moving_camera_is_queried_every_five_seconds_and_at_once_when_it_stops(driver):
    script = MessageScript()
    pan_camera(script, duration_s=18)
    script.stream_images(18, 20, render_ball(1))
    *moving_queries, (stop_time, name) = list_queries(driver.run_script(script))
    assert 3 <= len(moving_queries) <= 5
    assert (stop_time, name) == (pytest.approx(18.2, abs=0.15), "ball 1")


def test_still_views_are_queried_at_any_rate(driver):
    script = MessageScript()
    for index in range(9):
        script.stream_images(index / 2, (index + 1) / 2, render_ball(index % 3, index // 3))
    names = [name for _, name in list_queries(driver.run_script(script))]
    assert names[-6:] == ["ball 0", "ball 1", "ball 2"] * 2
