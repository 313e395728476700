"""Conversion between world and Frenet coordinates."""

import numpy as np
import pytest

from dn_ros.simulation.centerline import Centerline


def test_to_frenet_inverts_to_world():
    rng = np.random.default_rng(0)
    centerline = Centerline(rng, 100)
    for frenet_point in rng.uniform([0, -1.1], [100, 1.1], (500, 2)):
        x, y, _ = centerline.to_world(*frenet_point)
        assert centerline.to_frenet(x, y) == pytest.approx(frenet_point, abs=0.05)
