"""Foreground segmentation, and the invariances of the image features."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ae_ros.senses.samples import Picture, Text
from ae_ros.senses.segmentation import contains_object, find_object_mask
from ae_ros.simulation import camera
from support.sample_factories import create_image, create_name, create_network, recall_label

OBJECT_NAMES = ("apple", "banana", "grapes", "carrot", "pear")


@pytest.mark.parametrize("background_level", [250, 130, 10])
def test_object_taught_on_white_is_recalled_on_other_backgrounds(background_level):
    network, rng = create_network(), np.random.default_rng(0)
    for label in list(range(5)) * 2:
        network.learn({"camera": create_image(label, rng), "name": create_name(label)})
    for label in range(5):
        assert (
            recall_label(network, {"camera": create_image(label, rng, background_level)}, "name")
            == label
        )
    assert not network.recall(
        {"camera": Picture(np.full((60, 80, 3), background_level, np.uint8))}
    ).known


def test_one_image_generalizes_across_pose_illumination_size_and_surface():
    network, rng = create_network(), np.random.default_rng(0)
    for label, object_name in enumerate(OBJECT_NAMES):
        image = camera.render_object(object_name, rng, surface="white")
        network.learn({"camera": Picture(image), "name": create_name(label)})
    for label, object_name in enumerate(OBJECT_NAMES):
        image = camera.add_sensor_noise(camera.render_object(object_name, rng, (640, 480)), rng)
        assert recall_label(network, {"camera": Picture(image)}, "name") == label


def create_clutter(seed, shift=0):
    hue = np.random.default_rng(seed).integers(40, 220, 3)
    blobs = np.random.default_rng(seed).normal(hue, 45, (14, 20, 3)).clip(0, 255).astype(np.uint8)
    return cv2.resize(blobs, (200, 140), interpolation=cv2.INTER_CUBIC)[:, shift : shift + 170]


def test_entire_image_is_used_without_a_dominant_object():
    network = create_network()
    for scene in range(3):
        assert find_object_mask(Picture(create_clutter(scene))) is None
        network.learn({"camera": Picture(create_clutter(scene)), "name": create_name(scene)})
    for scene in range(3):
        assert (
            recall_label(network, {"camera": Picture(create_clutter(scene, shift=25))}, "name")
            == scene
        )


def test_background_subtraction_separates_an_object_from_clutter():
    background, image = create_clutter(0), create_clutter(0).copy()
    cv2.circle(image, (90, 70), 25, (10, 10, 240), cv2.FILLED)
    mask = find_object_mask(Picture(image, background=background))
    assert mask.mean() == pytest.approx(np.pi * 25**2 / (170 * 140), rel=0.2)
    dimmed = (background * 0.85).astype(np.uint8)
    assert not contains_object(Picture(dimmed, background=background))


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))), st.booleans()
)
def test_any_image_can_be_taught_and_recalled(pixels, is_gray):
    network, image = create_network(), Picture(pixels[..., 0] if is_gray else pixels)
    network.learn({"camera": image, "name": Text("it")})
    assert network.recall({"camera": image}).known
    assert (
        network.recall({"name": Text("IT")}).recalled["camera"].exemplar.decode_sample().pixels.size
    )
