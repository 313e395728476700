"""Playback of bags with irregular cameras, calibrations, clocks and teachers."""

import math
import tracemalloc
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from dn_ros.pipeline.bag_runner import BagRunner
from dn_ros.pipeline.session import DnSession
from dn_ros.teaching.settings import SessionSettings, TopicSettings
from ontogeny_common.errors import OntogenyError
from support.driving import (
    EPOCH,
    LEFT_TOPIC,
    RIGHT_TOPIC,
    WIDTH,
    DriveBagWriter,
    create_network,
    list_image_encoders,
    make_header_fields,
    render_lesson_frame,
    render_wall,
)


class PlaybackOutcome(NamedTuple):
    session: DnSession
    results: list
    labels: list
    notes: str

    @property
    def network(self):
        return self.session.network

    @property
    def disparities(self):
        return [result.prediction.disparity for result in self.results]


def play_bag(bag, network=None, mode="supervised", frames="all"):
    """Play `bag` into a copy of `network`, or into a new network."""
    session = DnSession(network.copy() if network else create_network(), SessionSettings(mode))
    scored_labels = []
    session.on_scored = lambda _, labels: scored_labels.append(labels)
    with BagRunner(bag, TopicSettings()) as runner:
        results = list(runner.play(session, frames))
    return PlaybackOutcome(session, results, scored_labels, " ".join(runner.notes))


def write_camera_info(writer, focal_px=100.0, baseline=0.12):
    projection = [focal_px, 0, 72, -focal_px * baseline, 0, focal_px, 48, 0, 0, 0, 1, 0]
    fields = {"width": WIDTH, "height": 96, "p": projection}
    writer.write("/stereo/right/camera_info", "sensor_msgs/msg/CameraInfo", EPOCH - 1, fields)


@pytest.fixture(scope="module")
def trained_network(tmp_path_factory):
    bag = tmp_path_factory.mktemp("lesson") / "bag"
    with DriveBagWriter(bag) as writer:
        writer.write_lesson(range(150))
    return play_bag(bag).network


@pytest.fixture
def bag(tmp_path):
    return tmp_path / "bag"


EXPECTED_DISPARITIES = [render_lesson_frame(frame)[1] for frame in range(20)]


def test_late_right_images_are_paired_and_missing_ones_counted(bag, trained_network):
    with DriveBagWriter(bag) as writer:
        for frame in range(20):
            left, right = render_lesson_frame(frame)[0]
            writer.write_image(LEFT_TOPIC, frame / 60, left)
            if frame != 7:
                writer.write_image(RIGHT_TOPIC, frame / 60 + 0.007, right)
    outcome = play_bag(bag, trained_network)
    assert outcome.disparities == pytest.approx(
        EXPECTED_DISPARITIES[:7] + EXPECTED_DISPARITIES[8:], abs=1.5
    )
    assert "1 of the images had no match" in outcome.notes


@pytest.mark.parametrize("get_stamp", [lambda frame: 0, lambda frame: EPOCH + frame % 8 / 10])
def test_every_frame_is_learned_with_zero_or_rewound_stamps(bag, trained_network, get_stamp):
    with DriveBagWriter(bag) as writer:
        for frame in range(20):
            writer.write_disparity(frame / 10, EXPECTED_DISPARITIES[frame])
            writer.write_pair(frame / 10, render_lesson_frame(frame)[0], get_stamp(frame))
    outcome = play_bag(bag, trained_network)
    assert [labels.disparity for labels in outcome.labels] == EXPECTED_DISPARITIES
    assert outcome.disparities == pytest.approx(EXPECTED_DISPARITIES, abs=1.5)
    assert outcome.network.learned_frame_count == trained_network.learned_frame_count + 20


@pytest.mark.parametrize(
    ("render_pair", "expected_note"),
    [(lambda i: render_wall(i, 9)[::-1], "swapped"), (lambda i: render_wall(i, 9, rows=4), "rows")],
)
def test_misaligned_rig_is_reported_and_never_confidently_wrong(
    bag, trained_network, render_pair, expected_note
):
    with DriveBagWriter(bag) as writer:
        for frame in range(20):
            writer.write_pair(frame / 10, render_pair(frame))
    outcome = play_bag(bag, trained_network)
    assert expected_note in outcome.notes
    for result in outcome.results:
        assert abs(result.prediction.disparity - 9) < 1.5 or result.prediction.confidence < 0.25


def test_image_size_mismatch_is_reported(bag):
    with DriveBagWriter(bag) as writer:
        for frame in range(3):
            left, right = render_wall(frame)
            writer.write_pair(frame / 10, (left, right[::2, ::2]))
    with pytest.raises(OntogenyError, match=r"no usable frame.*72"):
        play_bag(bag)


def test_all_encodings_with_row_padding_yield_same_prediction(bag, trained_network):
    with DriveBagWriter(bag) as writer:
        for frame, encode_image in enumerate(list_image_encoders()):
            for topic, image in zip(
                (LEFT_TOPIC, RIGHT_TOPIC), render_wall(frame, 9, lamp="left"), strict=True
            ):
                fields = encode_image(image) | {"header": make_header_fields(EPOCH + frame / 10)}
                fields["data"] = np.array(fields["data"])
                writer.write(topic, "sensor_msgs/msg/Image", EPOCH + frame / 10, fields)
    outcome = play_bag(bag, trained_network)
    assert outcome.disparities == pytest.approx([9] * len(list_image_encoders()), abs=1)
    assert {result.prediction.heading for result in outcome.results} == {"left"}


@pytest.mark.parametrize("format_field", ["", "bgr8; jpeg compressed bgr8"])
def test_compressed_images_are_decoded_regardless_of_format_field(
    bag, trained_network, format_field
):
    with DriveBagWriter(bag) as writer:
        for frame in range(5):
            for topic, image in zip(
                (LEFT_TOPIC, RIGHT_TOPIC), render_lesson_frame(frame)[0], strict=True
            ):
                time, data = EPOCH + frame / 10, cv2.imencode(".png", image)[1].ravel()
                fields = {"header": make_header_fields(time), "format": format_field, "data": data}
                writer.write(f"{topic}/compressed", "sensor_msgs/msg/CompressedImage", time, fields)
    assert play_bag(bag, trained_network).disparities == pytest.approx(
        EXPECTED_DISPARITIES[:5], abs=1.5
    )


def test_turns_are_learned_from_imbalanced_labels(bag):
    with DriveBagWriter(bag) as writer:
        for frame in range(400):
            lamp, angular = {19: ("left", 0.6), 39: ("right", -0.6)}.get(frame // 5 % 40, (None, 0))
            writer.write_twist(frame / 10, 0.3, angular)
            writer.write_pair(frame / 10, render_wall(frame, lamp=lamp))
    network = play_bag(bag).network
    for start, lamp in ((500, "left"), (600, None), (700, "right")):
        predictions = [
            network.predict(i / 10, *render_wall(i, lamp=lamp)) for i in range(start, start + 5)
        ]
        assert predictions[-1].heading == (lamp or "straight")


@pytest.mark.parametrize(("repeated", "expected_count"), [(True, 10), (False, 25)])
def test_overruled_teleop_is_not_learned_until_gate_state_times_out(bag, repeated, expected_count):
    with DriveBagWriter(bag) as writer:
        for frame in range(50):
            if frame == 10 or (repeated and frame in (20, 30, 40)):
                state = {"teleop_overruled": True}
                writer.write(
                    "/gate/state", "ontogeny/msg/GateState", EPOCH + frame / 10 - 0.01, state
                )
            writer.write_twist(frame / 10, 0.3, 0)
            writer.write_pair(frame / 10, render_wall(frame))
    assert play_bag(bag).network.learned_frame_count == expected_count


def test_frozen_camera_stops_robot(bag, trained_network):
    with DriveBagWriter(bag) as writer:
        for frame in range(10):
            writer.write_pair(frame / 10, render_wall(min(frame, 4)))
    outcome = play_bag(bag, trained_network)
    assert [result.linear > 0 for result in outcome.results] == [True] * 6 + [False] * 4
    assert "frozen for 4" in outcome.notes


def test_frames_after_deadman_release_are_not_learned(bag):
    with DriveBagWriter(bag) as writer:
        for frame in range(30):
            if frame < 10:
                writer.write_twist(frame / 10 - 0.001, 0.3, 0)
            writer.write_pair(frame / 10, render_wall(frame))
    outcome = play_bag(bag)
    assert outcome.network.learned_frame_count == 14
    assert not outcome.results[-1].prediction.stop


def test_recorded_undo_and_pause_exclude_wrong_labels(bag, trained_network):
    with DriveBagWriter(bag) as writer:
        for frame in range(40):
            if frame == 20:
                writer.write_teacher(frame / 10, undo=5.0, teaching=1)
            writer.write_twist(frame / 10, 0.3, -0.9)
            writer.write_pair(frame / 10, render_wall(frame, lamp="left"))
    before, after = (
        play_bag(bag, network, "frozen")
        for network in (trained_network, play_bag(bag, trained_network).network)
    )
    assert [result.angular for result in after.results] == [
        result.angular for result in before.results
    ]


def test_range_is_converted_to_disparity_by_rep_117(bag):
    readings = [2.0, 1.0, math.nan, math.inf, -math.inf, 9.0]
    with DriveBagWriter(bag) as writer:
        write_camera_info(writer)
        writer.write_pair(-0.1, render_wall(99))
        for frame, distance in enumerate(readings):
            fields = {"min_range": 0.5, "max_range": 4.0, "range": distance}
            writer.write("/sonar", "sensor_msgs/msg/Range", EPOCH + frame / 10, fields)
            writer.write_twist(frame / 10, 0.3, 0)
            writer.write_pair(frame / 10, render_wall(frame))
    outcome = play_bag(bag)
    assert [labels.disparity for labels in outcome.labels[1:]] == [6, 12, None, None, 24, None]
    assert outcome.session.disparity_teacher == "range"
    assert np.isfinite(outcome.disparities[-1])


def test_invalid_messages_are_counted_and_valid_ones_learned(bag):
    with DriveBagWriter(bag) as writer:
        writer.write_lesson(range(5))
        writer.write_twist(0.45, math.nan, 0)
        writer.write_disparity(0.45, -3)
        writer.write_teacher(0.45, supervise=2, heading="up")
        writer.write_pair(0.46, (np.zeros((0, 0), np.uint8),) * 2)
        writer.write_lesson(range(5, 10))
    outcome = play_bag(bag)
    assert outcome.network.learned_frame_count == 10
    assert outcome.notes.count("Refused 1 of") == 4


@pytest.mark.parametrize(("frames", "first_index"), [("even", 0), ("odd", 1)])
def test_frame_selection_keeps_labels_with_their_frames(bag, frames, first_index):
    with DriveBagWriter(bag) as writer:
        writer.write_lesson(range(20))
    assert [
        labels.disparity for labels in play_bag(bag, frames=frames).labels
    ] == EXPECTED_DISPARITIES[first_index::2]


def test_memory_is_independent_of_bag_length(bag, trained_network):
    with DriveBagWriter(bag) as writer:
        writer.write_lesson(range(900))
    session = DnSession(trained_network.copy(), SessionSettings("frozen"))
    tracemalloc.start()
    with BagRunner(bag, TopicSettings()) as runner:
        memory_bytes = [tracemalloc.get_traced_memory()[0] for _ in runner.play(session)]
    tracemalloc.stop()
    assert max(memory_bytes[600:]) - max(memory_bytes[:300]) < 1e6  # the last 600 frames are 16 MB
