"""Confidence, and the stop that the session derives from it."""

import functools

import cv2
import numpy as np
import pytest

from benchmarks._drives import create_network
from benchmarks.confidence import (
    OCCLUSIONS,
    is_stopped_within_one_second,
    measure_help_request_rate,
    transform_frames,
)
from benchmarks.sequences import (
    drop_right_images,
    record_bag,
    record_route,
    run_session,
    teach_sequences,
)
from dn_ros.experiment.routes import SimulatedRoute


@functools.cache
def record_walkway(seed, winter=False):
    return record_route(SimulatedRoute(seed, 450 if seed == 1 else 45, winter))


@pytest.fixture(scope="module", params=["stereo", "monocular", "paper"])
def trained_setup(request):
    """A network trained on one walkway, and a function that selects its cameras in a sequence."""
    select_cameras = drop_right_images if request.param == "monocular" else list
    network = create_network("paper" if request.param == "paper" else "default")
    return teach_sequences(network, select_cameras(record_walkway(1)[::3])), select_cameras


@pytest.mark.parametrize("cover", OCCLUSIONS)
def test_covered_lens_stops_the_robot(trained_setup, cover):
    network, select_cameras = trained_setup
    frames = select_cameras(record_walkway(1))
    assert not is_stopped_within_one_second(network, frames[:5], frames[5:])
    assert is_stopped_within_one_second(
        network, frames[:5], transform_frames(frames[5:15], OCCLUSIONS[cover])
    )


def test_novel_scene_stops_the_robot(trained_setup):
    network, select_cameras = trained_setup
    frames = select_cameras(record_walkway(1))
    assert is_stopped_within_one_second(
        network, frames[:5], select_cameras(record_walkway(2, winter=True))
    )
    upside_down = transform_frames(frames[5:15], lambda image: cv2.flip(image, 0))
    assert is_stopped_within_one_second(network, frames[:5], upside_down)


def test_other_paving_and_dusk_are_not_novel(trained_setup):
    network, select_cameras = trained_setup
    for seed in (2, 3, 4):
        assert measure_help_request_rate(network, select_cameras(record_walkway(seed))) == 0
    dusk = transform_frames(
        select_cameras(record_walkway(2)), lambda image: (0.4 * image).astype(np.uint8)
    )
    assert measure_help_request_rate(network, dusk) == 0


def test_practice_and_occluded_training_frames_add_no_cluster():
    frames = drop_right_images(record_walkway(1))
    network, winter = (
        teach_sequences(create_network(), frames),
        drop_right_images(record_walkway(2, winter=True)),
    )
    dark = transform_frames(frames[:30], OCCLUSIONS["dark"])
    teach_sequences(network, [frame._replace(labels=frames[0].labels) for frame in dark])
    run_session(network, winter, "practice")
    assert (
        measure_help_request_rate(network, dark) == measure_help_request_rate(network, winter) == 1
    )


def test_street_training_accepts_other_streets_and_rejects_a_park(data):
    known, unseen = (drop_right_images(record_bag(name)[:400]) for name in ("nav-1", "nav-2"))
    network = teach_sequences(create_network(), known)
    assert measure_help_request_rate(network, unseen) < 0.05
    park = transform_frames(
        drop_right_images(record_walkway(2)), lambda image: cv2.resize(image, (144, 96))
    )
    for novel in (park, *(transform_frames(unseen[5:15], cover) for cover in OCCLUSIONS.values())):
        assert is_stopped_within_one_second(network, unseen[:5], novel)


def test_training_on_a_varied_route_still_rejects_a_novel_scene(data):
    track = record_bag("track-teach")
    network = teach_sequences(create_network(), track[:1750:2])
    assert measure_help_request_rate(network, track[1750:2250]) == 0
    for seed in (2, 3, 4):
        snow = drop_right_images(record_walkway(seed, winter=True))
        assert is_stopped_within_one_second(network, track[:5], snow)
