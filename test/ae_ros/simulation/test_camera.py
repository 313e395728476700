"""Rendering of the tabletop objects."""

import numpy as np
from numpy.random import default_rng

from ae_ros.simulation.camera import render_object
from ae_ros.simulation.objects import OBJECTS


def test_every_object_is_fully_inside_image():
    rng = default_rng(0)
    background = render_object(None, rng).astype(int)
    for name in OBJECTS:
        mask = np.abs(render_object(name, rng) - background).max(axis=2) > 30
        assert 0.02 < mask.mean() < 0.3, name
        assert mask[4:-4, 4:-4].sum() == mask.sum(), name
