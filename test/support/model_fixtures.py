"""Checks on the DN models of released formats, in test/fixtures."""

import json
from pathlib import Path

import numpy as np
import pytest

from dn_ros.network.signals import Supervision

FIXTURE_ROOT = Path(__file__).parents[1] / "fixtures"
TOLERANCES = {"disparity": 0.15, "angular": 0.02, "linear": 0.02, "confidence": 0.05}
"""Libraries and processors round differently, and may resize one grey level apart."""


def assert_recorded_predictions(network, steps_path):
    """Teach the steps of the JSON file `steps_path`, and compare each prediction with its own."""
    frames = np.load(FIXTURE_ROOT / "format-1" / "dn-frames.npz")["eyes"]
    for step, images in zip(json.loads(steps_path.read_text()), frames, strict=True):
        prediction = network.step(
            step["stamp"], *images, "supervised", Supervision(**step["labels"])
        )
        for name, expected in step["answer"].items():
            if name in TOLERANCES:
                expected = pytest.approx(expected, abs=TOLERANCES[name])
            assert getattr(prediction, name) == expected, (step["stamp"], name)
