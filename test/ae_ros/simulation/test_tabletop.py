"""The tabletop scene, and properties that all of its sample generators share."""

import numpy as np
import pytest
from numpy.random import default_rng

from ae_ros.simulation.camera import render_object
from ae_ros.simulation.objects import OBJECTS
from ae_ros.simulation.speech import SAMPLE_RATE_HZ, synthesize_word
from ae_ros.simulation.tabletop import TabletopScene
from ae_ros.simulation.taste import read_tastes
from ae_ros.simulation.ultrasound import synthesize_tones
from ontogeny_common.errors import InvalidInputError


@pytest.mark.parametrize(
    "generate_sample",
    [
        lambda rng: render_object("pear", rng),
        lambda rng: synthesize_word("pear", rng),
        lambda rng: synthesize_tones([7], rng),
        lambda rng: read_tastes()["pear"].draw_sample(rng),
    ],
)
def test_samples_are_deterministic_per_seed_and_differ_between_seeds(generate_sample):
    assert np.array_equal(generate_sample(default_rng(1)), generate_sample(default_rng(1)))
    assert not np.array_equal(generate_sample(default_rng(1)), generate_sample(default_rng(2)))


def test_first_20_objects_have_22_names_as_in_paper():
    assert sum(len(model.names) for model in list(OBJECTS.values())[:20]) == 22


def test_invalid_request_raises_and_leaves_scene_unchanged():
    scene = TabletopScene(0, (96, 64))
    with pytest.raises(InvalidInputError, match="No object is shown"):
        scene.speak_name("")
    scene.show_object("eggplant")
    with pytest.raises(InvalidInputError, match="Did you mean 'apple'"):
        scene.show_object("aple")
    assert scene.shown_object == "aubergine"
    assert np.abs(scene.read_audio(SAMPLE_RATE_HZ)).max() < 0.01
    scene.speak_name("")
    assert np.abs(scene.read_audio(SAMPLE_RATE_HZ)).max() > 0.25
