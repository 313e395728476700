"""Resizing against OpenCV."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dn_ros.features.resizing import ResizedImage


@given(width=st.integers(144, 900), height=st.integers(96, 479), is_color=st.booleans())
def test_downscaling_equals_opencv_area_averaging(width, height, is_color):
    shape = (height, width, 3)[: 2 + is_color]
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if is_color else image
    expected = cv2.resize(gray, (144, 96), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(ResizedImage(image, 144, 96).gray, expected).max() <= 3


@given(height=st.integers(480, 2200))
def test_subsampling_a_tall_image_keeps_its_geometry_and_reduces_noise(height):
    rows = (np.arange(height) + 0.5) / height
    scene = np.tile(128 + 60 * np.sin(20 * rows)[:, None], 640)
    image = scene + np.random.default_rng(0).normal(0, 10, scene.shape)
    expected = cv2.resize(scene, (144, 96), interpolation=cv2.INTER_AREA)
    errors = ResizedImage(image.round().clip(0, 255).astype(np.uint8), 144, 96).gray - expected
    assert np.abs(errors.mean(axis=1)).max() < 3.5
    assert errors.std() < 10 / 3
