"""Short versions of benchmarks/dn_accuracy.py, and regression tests, on the teaching recordings."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks._drives import (
    compute_mean_errors,
    create_network,
    evaluate_constant_baseline,
    evaluate_network,
    load_drive,
    predict_frames,
    teach_drives,
)
from benchmarks.dn_accuracy import (
    apply_low_sun,
    estimate_stop_threshold,
    relabel_stops,
    relight_frames,
    shuffle_labels,
)
from benchmarks.soak_dn import measure_gigabytes_per_hour
from ontogeny_common.modelfile import ModelFile

pytestmark = pytest.mark.usefixtures("data")


@pytest.fixture(scope="module")
def street_network(data):
    """A network trained on the even frames of nav-1. Copy it before further learning."""
    return teach_drives(create_network(), load_drive("nav-1")[::2])


@pytest.fixture(scope="module")
def track_network(data):
    """A network trained on the even frames of the first two thirds of track-teach."""
    return teach_drives(create_network(), load_drive("track-teach")[:2340:2])


def test_errors_are_bounded_on_an_unseen_street():
    errors = evaluate_network(
        teach_drives(create_network(), load_drive("nav-2")), load_drive("nav-1")
    )
    assert errors["disparity"] < 0.6
    assert errors["stop"] < 0.06
    assert errors["heading"] < 0.27


def test_errors_are_bounded_on_later_laps_of_the_track(track_network):
    laps = load_drive("track-teach")[2340:]
    errors, baseline = evaluate_network(track_network, laps), evaluate_constant_baseline(laps)
    assert errors["heading"] < 0.8 * baseline["heading"]
    assert errors["angular"] < 0.2


def test_relabelling_stop_moves_the_learned_threshold(street_network):
    other = load_drive("nav-2")[:600]
    assert estimate_stop_threshold(street_network.copy(), other) == pytest.approx(13, abs=0.7)
    relabelled = teach_drives(create_network(), relabel_stops(load_drive("nav-2")[1200:], 8))
    assert estimate_stop_threshold(relabelled, other) == pytest.approx(8, abs=0.7)


def test_shuffled_labels_are_no_better_than_a_constant_guess():
    other = load_drive("nav-2")[:800]
    errors = evaluate_network(
        teach_drives(create_network(), shuffle_labels(load_drive("nav-1")[::2])), other
    )
    baseline = evaluate_constant_baseline(other)
    assert all(errors[motor] > 0.97 * baseline[motor] for motor in ("disparity", "heading", "stop"))


@pytest.mark.parametrize("neurons", [1536, 256])
def test_training_another_route_causes_no_forgetting(neurons):
    first, second = load_drive("nav-1"), load_drive("nav-2")
    network = teach_drives(create_network(hidden__neurons=neurons), first[::2], second[::2])
    assert (network.get_neuron_counts()[0] == neurons) == (neurons == 256)
    before = evaluate_network(network, first[1::2])
    third = [frame.transform_images(lambda image: image[::-1]) for frame in second[:700]]
    after = evaluate_network(teach_drives(network, third), first[1::2])
    assert after["disparity"] <= before["disparity"] + 0.1
    assert all(after[motor] <= before[motor] + 0.02 for motor in ("heading", "stop"))


def test_practice_adapts_to_new_illumination_without_loss_in_the_original(track_network):
    odd = load_drive("track-teach")[1:2340:2]
    evening, adapted_network = relight_frames(odd, apply_low_sun), track_network.copy()
    frozen = compute_mean_errors(predict_frames(track_network, evening)[-400:], evening[-400:])
    adapted = compute_mean_errors(
        predict_frames(adapted_network, evening, "practice")[-400:], evening[-400:]
    )
    assert adapted["heading"] < frozen["heading"]
    assert adapted["angular"] < frozen["angular"]
    assert (
        evaluate_network(adapted_network, odd)["heading"]
        <= evaluate_network(track_network, odd)["heading"] + 0.01
    )


def test_practice_on_an_unseen_route_does_not_raise_errors(street_network):
    other, adapted_network = load_drive("nav-2")[:800], street_network.copy()
    predict_frames(adapted_network, other[::2], "practice")
    before, after = (
        evaluate_network(street_network, other[1::2]),
        evaluate_network(adapted_network, other[1::2]),
    )
    assert after["disparity"] <= before["disparity"] + 0.05
    assert all(after[motor] <= before[motor] + 0.01 for motor in ("heading", "stop"))


def test_the_paper_preset_beats_a_constant_guess_on_odd_frames():
    frames = load_drive("nav-1")[:750]
    errors = evaluate_network(
        teach_drives(create_network("paper", hidden__growth_rate=1.0), frames[::2]), frames[1::2]
    )
    baseline = evaluate_constant_baseline(frames[1::2])
    assert all(errors[motor] < baseline[motor] for motor in ("disparity", "heading", "stop"))


def test_teaching_writes_under_a_gigabyte_an_hour(street_network, tmp_path):
    with ModelFile(tmp_path / "model", "dn") as file:
        assert (
            measure_gigabytes_per_hour(street_network.copy(), load_drive("nav-2")[:720], file) < 1
        )


def test_turns_are_learned_when_95_percent_of_labels_are_straight():
    frames = load_drive("nav-2")
    straight = [frame for frame in frames if frame.labels.heading == "straight"]
    turning = [frame for frame in frames if frame.labels.heading != "straight"]
    labeled_ids = set(map(id, straight + turning[:: 19 * len(turning) // len(straight) + 1]))
    training_frames = [
        f if id(f) in labeled_ids else replace(f, labels=type(f.labels)()) for f in frames
    ]
    other = load_drive("nav-1")[:900]
    pairs = list(
        zip(
            other,
            predict_frames(teach_drives(create_network(), training_frames), other),
            strict=True,
        )
    )
    for heading in ("left", "straight", "right"):
        predictions = [prediction for frame, prediction in pairs if frame.labels.heading == heading]
        assert np.mean([prediction.heading == heading for prediction in predictions]) > 0.5, heading


def shift_down(image, rows):
    return image[np.clip(np.arange(len(image)) - rows, 0, len(image) - 1)]


@pytest.mark.parametrize(
    ("fault", "expected_notice"),
    [
        (lambda left, right: (right, left), "swapped"),
        (lambda left, right: (left, shift_down(right, 4)), "about 4 rows out of line"),
        (lambda left, right: (shift_down(right, -4), left), "swapped and about 4 rows"),
    ],
)
def test_misalignment_is_corrected_and_reported_from_the_first_frame(
    street_network, fault, expected_notice
):
    frames = load_drive("nav-2")[:150]
    faulty = frames[:20] + [replace(frame, images=fault(*frame.images)) for frame in frames[20:]]
    predictions = predict_frames(street_network, faulty + frames[:5])
    assert not any(prediction.notice for prediction in predictions[:20] + predictions[150:])
    assert all(expected_notice in prediction.notice for prediction in predictions[20:150])
    errors = compute_mean_errors(predictions[:150], frames)
    assert errors["disparity"] < evaluate_network(street_network, frames)["disparity"] + 0.25


def test_four_row_offset_in_a_large_image_is_tolerated(street_network):
    frames = load_drive("nav-2")[:100]
    large = [
        frame.transform_images(lambda image: cv2.resize(image, (720, 480))).images
        for frame in frames
    ]
    faulty = [
        replace(f, images=(a, shift_down(b, 4))) for f, (a, b) in zip(frames, large, strict=True)
    ]
    predictions = [
        replace(item, disparity=item.disparity / 5)
        for item in predict_frames(street_network, faulty)
    ]
    assert (
        compute_mean_errors(predictions, frames)["disparity"]
        < evaluate_network(street_network, frames)["disparity"] + 0.15
    )


@pytest.mark.parametrize("right", ["far out of line", "another street", "covered"])
def test_unrelated_images_give_zero_confidence_and_train_no_disparity(street_network, right):
    frames, network = load_drive("nav-1")[:400:8], street_network.copy()
    image = {
        "far out of line": lambda n: shift_down(frames[n].images[1], 20),
        "another street": lambda n: load_drive("nav-2")[8 * n].images[1],
        "covered": lambda n: np.zeros((96, 144), np.uint8),
    }[right]
    faulty = [replace(frame, images=(frame.images[0], image(n))) for n, frame in enumerate(frames)]
    predictions = predict_frames(network, faulty, "supervised")
    assert all(item.confidence == 0 and "same scene" in item.notice for item in predictions)
    assert (
        evaluate_network(network, frames)["disparity"]
        == evaluate_network(street_network, frames)["disparity"]
    )
