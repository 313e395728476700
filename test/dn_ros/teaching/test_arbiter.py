import math

import numpy as np
import pytest

from dn_ros.network.signals import Supervision
from dn_ros.teaching.arbiter import LabelArbiter
from dn_ros.teaching.settings import LabelSettings
from dn_ros.teaching.timing import MessageTime
from support.driving import EPOCH, render_wall


@pytest.fixture
def arbiter():
    return LabelArbiter(LabelSettings())


def resolve_frames(
    arbiter, twists, frame_count, render_scene=lambda frame: render_wall(frame)[0], rate=1
):
    """Return the labels of frames at 10 Hz. `twists` maps a frame to the Twist just before it."""
    results = []
    for frame in range(frame_count + 1):
        if frame in twists:
            arbiter.add_twist(MessageTime((frame / 10 - 0.001) / rate), *twists[frame])
        if frame:
            frame_time = MessageTime((frame - 1) / 10 / rate, EPOCH + (frame - 1) / 10)
            deadline = frame_time.arrival + 0.05 / rate
            results.append(arbiter.resolve_labels(frame_time, deadline, render_scene(frame - 1)))
    return results


def get_stop_labels(results):
    return [resolved.labels.stop for resolved in results]


@pytest.mark.parametrize("rate", [1, 10])
def test_label_expires_after_hold_at_any_replay_rate(arbiter, rate):
    results = resolve_frames(arbiter, {1: (0.3, 0)}, 9, rate=rate)
    assert get_stop_labels(results) == [None] + [False] * 5 + [None] * 3


def test_label_expires_while_camera_is_paused(arbiter):
    arbiter.add_twist(MessageTime(0), 0.3, 0)
    assert not arbiter.resolve_labels(MessageTime(10, EPOCH), 10.05, None).labels


def test_reverse_twist_yields_no_label_and_ends_hold(arbiter):
    assert get_stop_labels(resolve_frames(arbiter, {0: (0.3, 0), 1: (-0.2, 0.5)}, 3)) == [
        False,
        None,
        None,
    ]


def test_isolated_zero_yields_no_label(arbiter):
    assert get_stop_labels(resolve_frames(arbiter, {0: (0.3, 0), 1: (0, 0)}, 4)) == [
        False,
        None,
        None,
        None,
    ]


def test_consecutive_zeros_label_stop_from_first_frame(arbiter):
    twists = {0: (0.3, 0), 1: (0, 0), 2: (0, 0), 3: (0.3, 0)}
    assert get_stop_labels(resolve_frames(arbiter, twists, 4)) == [False, True, True, False]


def test_stop_labels_end_after_two_seconds_of_static_scene(arbiter):
    rng = np.random.default_rng(1)

    def render_scene(frame):
        image = render_wall(0, lamp="left" if frame >= 40 else None)[0]
        return image + rng.integers(0, 4, image.shape, np.uint8)

    results = get_stop_labels(
        resolve_frames(arbiter, dict.fromkeys(range(50), (0, 0)), 50, render_scene)
    )
    assert results[:20] == [True] * 20
    assert results[22:40] == [None] * 18
    assert results[40:] == [True] * 10


def test_stop_labels_continue_in_changing_scene(arbiter):
    assert all(get_stop_labels(resolve_frames(arbiter, dict.fromkeys(range(50), (0, 0)), 50)))


def test_label_with_frame_stamp_is_matched_regardless_of_arrival(arbiter):
    for frame in range(3):
        arbiter.add_twist(MessageTime(1.0, EPOCH + frame / 10), 0.1 + frame, 0)
    results = [
        arbiter.resolve_labels(MessageTime(1.1, EPOCH + frame / 10), 1.15, None)
        for frame in range(3)
    ]
    assert [resolved.labels.linear for resolved in results] == [0.1, 1.1, 2.1]


def test_steering_only_mode_labels_speed_only(arbiter):
    arbiter.steering_only = True
    assert resolve_frames(arbiter, {0: (0.3, 0)}, 1)[0].labels == Supervision(
        stop=False, linear=0.3
    )


def test_motor_labels_are_independent_and_override_teleop(arbiter):
    arbiter.add_motor_labels(MessageTime(0), Supervision(heading="left"))
    arbiter.add_motor_labels(MessageTime(0), Supervision(disparity=7))
    labels = resolve_frames(arbiter, {0: (0.3, 0)}, 1)[0].labels
    assert labels == Supervision(disparity=7, heading="left", stop=False, linear=0.3)


@pytest.mark.parametrize(
    ("topic_px", "range_px", "teacher", "disparity"),
    [
        (5, 9, "topic", 5),
        (math.nan, 9, "topic", None),
        (None, 9, "range", 9),
        (None, None, "sgbm", None),
    ],
)
def test_disparity_source_is_selected_by_priority(arbiter, topic_px, range_px, teacher, disparity):
    if topic_px:
        arbiter.add_disparity(MessageTime(0), topic_px)
    if range_px:
        arbiter.add_range_disparity(MessageTime(0), range_px)
    [resolved] = resolve_frames(arbiter, {0: (0.3, 0)}, 1)
    assert (resolved.disparity_teacher, resolved.labels.disparity) == (teacher, disparity)


def test_range_without_operator_label_yields_no_label(arbiter):
    arbiter.add_range_disparity(MessageTime(0), 9)
    [resolved] = resolve_frames(arbiter, {}, 1)
    assert not resolved.labels
    assert not resolved.disparity_teacher


@pytest.mark.parametrize(("peak_speed", "error"), [(0.05, 0.004), (0.2, 0.004), (1.5, 0.03)])
@pytest.mark.parametrize("signs", [(1, -1, 1), (1, 1, 1), (-1, -1, -1)])
def test_noisy_or_biased_centered_stick_is_labelled_stop(arbiter, peak_speed, error, signs):
    resting = [(sign * error, 2 * sign * error) for sign in signs]
    twists = dict(enumerate([(peak_speed, 0), *resting, (0.05, 0), resting[0]]))
    results = resolve_frames(arbiter, twists, 6)
    assert get_stop_labels(results) == [
        False,
        True,
        True,
        True,
        False,
        None,  # an isolated zero
    ]
    assert results[1].labels == Supervision(None, "straight", True, 0.0, 0.0)
