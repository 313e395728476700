"""The contract of both presets: saving, undo, any camera, and bounded outputs for any input."""

import math
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

from benchmarks._drives import create_network
from dn_ros.network.network import Network
from dn_ros.network.signals import HEADINGS, MODES, MOTORS, Supervision
from ontogeny_common.errors import InvalidInputError
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.models import load_model
from support.driving import render_lesson_frame

for_each_preset = pytest.mark.parametrize("preset", ["default", "paper"])
for_each_camera_count = pytest.mark.parametrize("camera_count", [2, 1])


def create_small_network(preset):
    """Return a network with so few neurons that the tests fill its columns."""
    return create_network(
        preset, hidden__neurons=16, hidden__novelty=0.999, hidden__growth_rate=1.0
    )


def run_frames(network, frames, camera_count=2):
    """Run every learning mode and feedback under varying illumination. Return each repr."""
    predictions = []
    for frame in frames:
        pair, disparity, angular = render_lesson_frame(frame)
        gain = np.linspace(1, 1 - frame % 60 / 100, pair[0].shape[1])
        pair = [(image * gain).astype(np.uint8) for image in pair[:camera_count]]
        labels = Supervision(disparity, angular=angular, linear=frame % 7 / 10)
        mode = "supervised" if frame % 60 < 40 else ("practice", "reinforce")[frame % 2]
        predictions.append(repr(network.step(frame / 10, *pair, mode=mode, labels=labels)))
        if frame % 13 == 12:
            network.reinforce(frame / 10, dict.fromkeys(MOTORS, frame % 2 * 2 - 1))
    return predictions


def has_equal_records(one, other):
    first_records, second_records = (network.copy().take_changes() for network in (one, other))
    assert first_records.keys() == second_records.keys()
    return [
        name
        for name in first_records
        if not np.array_equal(first_records[name], second_records[name])
    ] == []


@for_each_preset
@for_each_camera_count
def test_save_and_reload_equals_an_uninterrupted_run(preset, camera_count, tmp_path):
    reference, reloaded, predictions = (
        create_small_network(preset),
        create_small_network(preset),
        [],
    )
    with ModelFile(tmp_path / "model", "dn") as file:
        for frames in (range(7), range(7, 38), range(38, 50), range(50, 90)):
            predictions += run_frames(reloaded, frames, camera_count)
            file.write(reloaded.take_changes())
            reloaded = load_model(file.path, "dn", Network)
    assert predictions == run_frames(reference, range(90), camera_count)
    assert has_equal_records(reference, reloaded)


@for_each_preset
@pytest.mark.parametrize("bad_frames", [3, 37, 150])
def test_undo_equals_a_network_that_never_received_the_frames(preset, bad_frames, tmp_path):
    reference, undone = create_small_network(preset), create_small_network(preset)
    run_frames(reference, range(55))
    run_frames(undone, range(55))
    for frame in range(55, 55 + bad_frames):
        images, _, angular = render_lesson_frame(frame)
        undone.step(frame / 10, *images, "supervised", Supervision(2, angular=-angular, linear=0))
    with ModelFile(tmp_path / "model", "dn") as file:
        file.write(undone.take_changes())
        assert undone.undo(bad_frames / 10) == pytest.approx(bad_frames / 10)
        file.write(undone.take_changes())
    reference.reset_context()
    assert has_equal_records(reference, load_model(file.path, "dn", Network))
    assert run_frames(undone, range(300, 330)) == run_frames(reference, range(300, 330))


def test_undo_is_limited_to_thirty_seconds():
    network = create_small_network("default")
    for frame in range(100):
        network.step(
            frame / 2, *render_lesson_frame(frame)[0], "supervised", Supervision(stop=False)
        )
    assert network.undo(1000) == pytest.approx(30)
    assert network.learned_frame_count == 40


@for_each_preset
def test_a_frozen_network_changes_and_writes_nothing(preset):
    network = create_small_network(preset)
    run_frames(network, range(30))
    duplicate = network.copy()
    network.take_changes()
    for frame in range(5):
        network.step(9.0 + frame, *render_lesson_frame(frame)[0], "frozen", Supervision(stop=True))
    assert network.take_changes() == {}
    network.reset_context()
    duplicate.reset_context()
    assert has_equal_records(network, duplicate)


@for_each_preset
def test_untrained_network_predicts_a_stop(preset):
    prediction = create_small_network(preset).step(0.0, *render_lesson_frame(0)[0], "practice")
    assert (prediction.stop, prediction.linear, prediction.angular, prediction.confidence) == (
        True,
        0,
        0,
        0,
    )


@for_each_preset
@pytest.mark.parametrize("size", [(96, 64), (640, 480), (1281, 721)])
@for_each_camera_count
def test_network_learns_with_one_or_two_cameras_at_any_resolution(preset, size, camera_count):
    network = create_network(preset, hidden__neurons=64, hidden__growth_rate=1.0, hidden__winners=1)
    scale, is_correct, errors = size[0] / 144, [], []
    for frame in [*range(45), *range(30, 45)]:
        pair, disparity, angular = render_lesson_frame(frame)
        pair = [
            cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_GRAY2BGR)
            for image in pair[:camera_count]
        ]
        labels = Supervision(disparity * scale, angular=angular, linear=0.3).fill_implied_labels()
        prediction = network.step(2.0 * len(is_correct), *pair, mode="supervised", labels=labels)
        is_correct.append(prediction.heading == labels.heading)
        errors.append(prediction.disparity and abs(prediction.disparity / scale - disparity))
    assert np.mean(is_correct[45:]) > 0.9
    assert errors[-1] is None if camera_count == 1 else np.median(errors[45:]) < 0.3


@for_each_preset
def test_other_camera_formats_are_rejected_and_other_resolutions_accepted(preset):
    network = create_small_network(preset)
    run_frames(network, range(20))
    left, right = render_lesson_frame(3)[0]
    for images, message in (
        ((left,), "one camera"),
        ((left[:, :96], right[:, :96]), "96 x 96"),
        ((left, right[:-4]), "different sizes"),
        ((left.astype(np.float32), right), "8-bit"),
        ((left[:0], right[:0]), "empty"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            network.predict(5.0, *images)
    original = network.predict(7.0, left, right)
    doubled = network.predict(9.0, *(image.repeat(2, 0).repeat(2, 1) for image in (left, right)))
    assert doubled.disparity == pytest.approx(2 * original.disparity, rel=0.05)


def count_compiled_signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("dn_ros.")]
    kernels = {k for m in modules for k in vars(m).values() if isinstance(k, Dispatcher)}
    return {kernel: len(kernel.signatures) for kernel in kernels}


@for_each_preset
def test_nothing_is_compiled_after_warming_up(preset):
    for kernel in count_compiled_signatures():  # Other tests have loaded them.
        kernel.overloads.clear()
        kernel._clear()
    create_small_network(preset).warm_up()
    expected_counts = count_compiled_signatures()
    for camera_count in (1, 2):
        network = create_small_network(preset)
        run_frames(network, range(80), camera_count)
        large = np.random.default_rng(0).integers(0, 256, (480, 720, 4), np.uint8)
        frozen = np.frombuffer(large.tobytes(), np.uint8)[: 480 * 720].reshape(480, 720)
        for image in (large[..., :3], large[..., 0], frozen, frozen[:96, :144], frozen[:8, :12]):
            network.step(
                8.0, *[image] * camera_count, mode="supervised", labels=Supervision(1, "left")
            )
        network.undo(3)
    assert count_compiled_signatures() == expected_counts


def create_image(image_type, shape, seed):
    rng = np.random.default_rng(seed)
    if image_type == "noise":
        return rng.integers(0, 256, shape, np.uint8)
    if image_type == "wall":
        return np.resize(render_lesson_frame(seed)[0][seed % 2], shape)
    return np.full(shape, {"black": 0, "white": 255}[image_type], np.uint8)


image_types = st.sampled_from(["noise", "wall", "black", "white"])
labels = st.builds(
    Supervision,
    st.none() | st.floats(0, 1e5) | st.just(math.nan),
    st.none() | st.sampled_from(HEADINGS),
    st.none() | st.booleans(),
    st.none() | st.floats(-100, 100),
    st.none() | st.floats(0, 100),
)
frames = st.tuples(st.just("frame"), image_types, image_types, st.sampled_from(MODES), labels)
feedback_events = st.tuples(
    st.just("feedback"), st.dictionaries(st.sampled_from(MOTORS), st.floats(-2, 2))
)
undos = st.tuples(st.just("undo"), st.floats(0, 1))
time_jumps = st.tuples(st.just("time_jump"), st.floats(-5, 5))


@for_each_preset
@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 200), st.integers(1, 200), st.sampled_from([(), (3,)])),
    camera_count=st.sampled_from([1, 2]),
    events=st.lists(
        st.one_of(frames, frames, frames, feedback_events, undos, time_jumps),
        min_size=8,
        max_size=30,
    ),
)
def test_any_event_sequence_gives_bounded_outputs_and_an_exact_copy(
    preset, shape, camera_count, events
):
    network, shape, now = create_small_network(preset), (*shape[:2], *shape[2]), 0.0
    for seed, (event, *values) in enumerate(events):
        now += values[0] if event == "time_jump" else 0.2
        if event == "feedback":
            network.reinforce(now, values[0])
        elif event == "undo":
            assert 0 <= network.undo(values[0]) <= values[0] + 1.2
        elif event == "frame":
            images = [create_image(image_type, shape, seed) for image_type in values[:camera_count]]
            originals = [one.copy() for one in images]
            prediction = network.step(now, *images, mode=values[2], labels=values[3])
            assert all(map(np.array_equal, images, originals))
            assert prediction.disparity is None or (
                camera_count == 2 and 0 <= prediction.disparity < math.inf
            )
            assert 0 <= prediction.confidence <= 1
            assert abs(prediction.angular) <= 100
            assert 0 <= prediction.linear <= 100 * (not prediction.stop)
    used, capacity = network.get_neuron_counts()
    assert used <= capacity
    duplicate, probe = network.copy(), [create_image("wall", shape, 1)] * camera_count
    if network.learned_frame_count:
        assert repr(duplicate.predict(now + 0.1, *probe)) == repr(
            network.predict(now + 0.1, *probe)
        )
