"""The states and transitions of a stream."""

import math
from itertools import count

import pytest

from ae_ros.segmentation.stream import StreamState, StreamStateMachine
from ae_ros.senses.samples import Picture
from support.scenes import render_ball

RED, GREEN, BLUE = (Picture(render_ball(color_index)) for color_index in range(3))
FRAME_PERIOD_S = 0.1


class CameraDriver:
    """Sends images to a state machine at a fixed rate."""

    def __init__(self):
        self.stream = StreamStateMachine(is_camera=True)
        self._times = count(0.0, FRAME_PERIOD_S)

    def send_images(self, *images, is_slow=False):
        """Process `images`, and return the name of the state after each."""
        states = []
        for image in images:
            self.stream.process_reading(image, next(self._times), is_slow=is_slow)
            states.append(self.stream.state.name)
        return states


@pytest.fixture
def camera():
    """A camera that has been STABLE on RED from 0 s to 0.9 s."""
    driver = CameraDriver()
    driver.send_images(*[RED] * 10)
    return driver


def test_first_value_is_confirmed_after_the_settling_time():
    camera = CameraDriver()
    assert camera.stream.state is StreamState.IDLE
    assert camera.send_images(RED, RED, RED) == ["ACQUIRING", "ACQUIRING", "STABLE"]
    assert camera.stream.current_segment.is_first


def test_new_value_closes_the_segment_and_starts_another(camera):
    assert camera.send_images(GREEN, GREEN, GREEN) == ["CHANGING", "CHANGING", "STABLE"]
    first, second = camera.stream.segments
    assert first.end == second.start == pytest.approx(1.0)
    assert camera.stream.current_segment is second


def test_segment_resumes_after_transient_values(camera):
    segment = camera.stream.current_segment
    assert camera.send_images(GREEN, BLUE, RED) == ["CHANGING", "CHANGING", "STABLE"]
    assert camera.stream.segments == (segment,)
    assert segment.end == math.inf


def test_segment_does_not_resume_after_a_timeout(camera):
    camera.stream.apply_timeout(0.95)
    assert (camera.stream.state, camera.stream.current_segment) == (StreamState.IDLE, None)
    assert camera.send_images(RED, RED, RED) == ["ACQUIRING", "ACQUIRING", "STABLE"]
    first, _ = camera.stream.segments
    assert (first.end, first.has_timed_out) == (0.95, True)


def test_one_reading_confirms_a_change_in_a_slow_stream(camera):
    assert camera.send_images(GREEN, is_slow=True) == ["STABLE"]
    assert len(camera.stream.segments) == 2
