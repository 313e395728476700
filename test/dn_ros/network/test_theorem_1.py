"""Theorem 1: disparity is learned independently of appearance, and heading of disparity."""

import cv2
import numpy as np
import pytest

from benchmarks._drives import create_network
from dn_ros.network.signals import HEADINGS, Supervision

DISPARITIES = 3, 8, 13
IMAGE_SIZE_PX = 135


def render_scene(slant, disparity, rng):
    """Render stripes whose slant is the monocular cue, at a random phase and contrast."""
    y, x = np.mgrid[:IMAGE_SIZE_PX, : IMAGE_SIZE_PX + disparity]
    phase = 2 * np.pi * (x + (slant - 1) * y) / 30 + rng.uniform(0, 2 * np.pi)
    grain = cv2.GaussianBlur(rng.normal(0, 40, x.shape), (0, 0), 1.2)
    wall = (128 + rng.uniform(40, 70) * np.sin(phase) + grain).clip(0, 255).astype(np.uint8)
    return wall[:, :IMAGE_SIZE_PX], wall[:, disparity:]


@pytest.fixture(scope="module", params=["paper", "default"])
def predictions_by_scene(request):
    """Frozen predictions for new scenes, by slant and disparity, which varied independently."""
    rng = np.random.default_rng(0)
    proof_settings = {"hidden__winners": 1, "hidden__growth_rate": 1.0}  # The proof assumes k = 1.
    network = create_network(
        request.param, hidden__neurons=150, **(proof_settings if request.param == "paper" else {})
    )
    for frame in range(450):
        slant, disparity = rng.integers(3), rng.choice(DISPARITIES)
        labels = Supervision(disparity, HEADINGS[slant])
        network.step(2.0 * frame, *render_scene(slant, disparity, rng), "supervised", labels)
    return {
        (slant, disparity): [
            network.step(-2.0 * n, *render_scene(slant, disparity, rng)) for n in range(8)
        ]
        for slant in range(3)
        for disparity in DISPARITIES
    }


def test_disparity_is_invariant_to_monocular_cues(predictions_by_scene):
    for (_, disparity), predictions in predictions_by_scene.items():
        assert (
            np.mean([abs(prediction.disparity - disparity) < 0.25 for prediction in predictions])
            > 0.8
        )


def test_heading_is_invariant_to_disparity(predictions_by_scene):
    for (slant, _), predictions in predictions_by_scene.items():
        assert {prediction.heading for prediction in predictions} == {HEADINGS[slant]}
