"""The obstacle stop through `Network`: after long training, beyond range, and when inverted."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks._drives import create_network, load_drive, predict_frames, teach_drives
from dn_ros.network.network import Network
from dn_ros.network.signals import Supervision
from ontogeny_common.migrations import migrate_dn_format_1
from ontogeny_common.models import load_model
from support.driving import render_wall

GO, STOP = Supervision(angular=0.0, linear=0.3), Supervision(angular=0.0, linear=0.0)
LAMPS = ("left", "right", None)


@pytest.fixture(scope="module")
def street_network(data):
    return teach_drives(create_network(), load_drive("nav-1")[::3])


def select_frames(name, low, high):
    return [frame for frame in load_drive(name) if low <= (frame.labels.disparity or -1) < high]


def compute_stop_rate(network, frames):
    return np.mean([prediction.stop for prediction in predict_frames(network, frames)])


@pytest.mark.parametrize("seed", range(2))
def test_no_mix_of_lessons_and_feedback_on_clear_road_removes_the_stop(seed):
    rng, network, frame = np.random.default_rng(seed), create_network(hidden__neurons=64), 0
    for frame in range(10):
        network.step(frame / 10, *render_wall(frame, 14 + frame % 3), "supervised", STOP)
    for _ in range(20):
        mode = ("supervised", "supervised", "reinforce", "practice")[rng.integers(4)]
        lamp, labels = LAMPS[rng.integers(3)], STOP if rng.random() < 0.3 else GO
        disparity = int(rng.integers(2, 11))
        for _ in range(rng.integers(5, 80)):
            frame += 1
            images = render_wall(frame % 20, disparity, lamp=lamp)
            network.step(frame / 10, *images, mode, replace(labels, disparity=disparity))
            if mode == "reinforce" and frame % 5 == 0:
                network.reinforce(frame / 10, {"stop": rng.choice([-1.0, 1.0])})
        for lamp in LAMPS:
            assert network.predict(0.0, *render_wall(frame % 20, 15, lamp=lamp)).stop, frame
        network.reset_context()


def test_five_minutes_of_clear_street_leave_the_stop(data):
    names = "nav-1", "nav-2"
    stops = [frame for name in names for frame in select_frames(name, 13, 24)]
    clear = [frame for name in names for frame in select_frames(name, 0, 12)]
    network = teach_drives(create_network(), stops[:: len(stops) // 150][:150], (clear * 3)[:4500])
    assert compute_stop_rate(network, select_frames("nav-1", 14, 24)[::5]) > 0.95
    assert compute_stop_rate(network, clear[::10]) < 0.1


def test_stops_on_clear_street_neither_weaken_nor_spread_the_stop(street_network):
    near, clear = select_frames("nav-2", 13, 24)[::5], select_frames("nav-2", 0, 12)[::5]
    pauses = [replace(frame, labels=STOP) for frame in select_frames("nav-1", 0, 12)]
    network = teach_drives(street_network.copy(), pauses)
    assert compute_stop_rate(network, near) >= compute_stop_rate(street_network, near)
    assert compute_stop_rate(network, clear) < 0.1


def create_texture(name):
    y, x = np.mgrid[:96, :432]
    if name == "stripes":
        return 128 + 60 * np.sin(x / 2.3)
    if name == "checks":
        return 60.0 + 120 * ((x // 9 + y // 9) % 2)
    sigma, contrast = {"fine": (0.7, 40), "coarse": (4, 40), "faint": (2, 8)}[name]
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=x.shape), (0, 0), sigma)
    return 128 + contrast * noise / noise.std()


def paste_object(images, texture, disparity, width, height):
    """Return the stereo pair with a textured rectangle straight ahead, on the bottom edge."""
    pasted = [image.copy() for image in images]
    for image, shift in zip(pasted, (-(disparity // 2), (disparity + 1) // 2), strict=True):
        columns = np.flatnonzero(np.abs(np.arange(144) + shift - 72) < width / 2)
        image[-height:, columns] = texture[-height:, 144 + columns + shift].clip(0, 255)
    return pasted


@pytest.mark.parametrize("texture", ["fine", "coarse", "faint", "stripes", "checks"])
@pytest.mark.parametrize("size", [(432, 96), (60, 96), (40, 50)])
def test_an_object_beyond_the_disparity_range_stops_a_network_taught_no_stop(texture, size):
    network, pattern = create_network(hidden__neurons=16), create_texture(texture)
    for frame in range(5):
        network.step(frame / 10, *render_wall(frame, 4), "supervised", GO)
    assert not network.predict(0.5, *render_wall(5, 4)).stop
    for disparity in (34, 41, 50, 67, 90):
        images = paste_object(render_wall(5, 4), pattern, disparity, *size)
        assert network.predict(0.6, *images).stop, disparity


def test_an_object_beyond_the_range_stops_despite_go_labels():
    network = create_network(hidden__neurons=16)
    images = paste_object(render_wall(0, 4), create_texture("fine"), 50, 60, 96)
    for frame in range(60):
        prediction = network.step(frame / 10, *images, "supervised", GO)
    assert prediction.stop


def test_ordinary_streets_are_neither_beyond_the_range_nor_upside_down(street_network):
    predictions = predict_frames(street_network, select_frames("nav-2", 0, 13)[::2])
    assert not any(prediction.notice or prediction.disparity >= 32 for prediction in predictions)


@pytest.mark.parametrize("order", [1, -1], ids=["same topics", "exchanged topics"])
def test_an_inverted_camera_has_no_confidence_until_it_is_upright(street_network, order):
    frames = load_drive("nav-1")[:200]
    inverted = [
        replace(frame, images=tuple(image[::-1, ::-1] for image in frame.images[::order]))
        for frame in frames[20:180]
    ]
    predictions = predict_frames(street_network, frames[:20] + inverted + frames[180:])
    assert all(
        item.confidence == 0 and "upside down" in item.notice for item in predictions[23:180]
    )
    assert all(item.confidence and not item.notice for item in predictions[:20] + predictions[185:])


def test_inversion_is_relative_to_the_trained_orientation(data):
    frames = load_drive("nav-1")[:300:3]
    inverted = [
        replace(frame, images=tuple(item[::-1, ::-1] for item in frame.images[::-1]))
        for frame in frames
    ]
    network = teach_drives(create_network(), inverted)
    assert not any(prediction.notice for prediction in predict_frames(network, inverted))
    assert "upside down" in predict_frames(network, frames)[-1].notice


@pytest.mark.parametrize("stop_scale", [1.0, 1e-3, 0.0])
def test_a_format_1_model_keeps_or_regains_its_stop(data, stop_scale):
    """`stop_scale` is the decay that hours of clear road applied to format 1's stop counts."""
    (path,) = (data / "models").glob("dn*")
    records = load_model(path, "dn", Network).copy().take_changes()
    records["pace/threshold"][:, 1] *= stop_scale
    records["pace/excused"] = records["pace/excused"][:, :2]
    records["context/retina"] = np.delete(records["context/retina"], -2)
    network = Network.from_records(migrate_dn_format_1(records))
    assert compute_stop_rate(network, select_frames("nav-1", 17, 24)[::3]) > 0.95
    assert compute_stop_rate(network, select_frames("nav-1", 0, 11)[::5]) < 0.1
    inverted = [
        frame.transform_images(lambda image: image[::-1, ::-1])
        for frame in load_drive("nav-1")[:10]
    ]
    assert "upside down" in predict_frames(network, inverted)[-1].notice
