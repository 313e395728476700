"""Reading calibration files, and rectifying with them."""

import dataclasses

import cv2
import numpy as np
import pytest

from dn_ros.camera.calibration import read_calibration
from dn_ros.camera.rig import CameraRig
from dn_ros.camera.settings import CameraSettings
from ontogeny_common.errors import OntogenyError
from support.calibrations import (
    DISTORTION,
    find_dot_centroid,
    format_calibration,
    write_calibrations,
)


@pytest.fixture
def left_calibration(tmp_path):
    write_calibrations(tmp_path)
    return read_calibration(tmp_path / "left.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_endings_are_read(tmp_path, encoding):
    path = tmp_path / "left.yaml"
    path.write_bytes(format_calibration("left").replace("\n", "\r\n").encode(encoding))
    assert list(read_calibration(path).d) == list(DISTORTION)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("camera_matrix", "camera_matirx", "no camera_matrix, only .*camera_matirx"),
        ("plumb_bob", "plumbbob", "Did you mean 'plumb_bob'"),
        ("-0.25", "-0,25", "distortion_coefficients must hold 4 or 5"),
        ("-0.25", "nan", "finite"),
        ("[150", "[0", "positive focal lengths"),
        ("[1, 0, 0", "[2, 0, 0", "not a rotation"),
        ("width: 160", "width: 1000000", "1 to 8192"),
        ("width: 160", "width: [160", "not a usable calibration"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, old, new, message):
    path = tmp_path / "left.yaml"
    path.write_text(format_calibration("left").replace(old, new))
    with pytest.raises(OntogenyError, match=message):
        read_calibration(path)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ("right.yaml", "left.yaml", "are swapped"),
        ("left.yaml", "left.yaml", "not a stereo pair"),
        ("left.yaml", "", "one calibration per camera"),
        ("left.yaml", "missing.yaml", "Cannot read .*missing.yaml"),
    ],
)
def test_invalid_stereo_pair_is_rejected(tmp_path, monkeypatch, left, right, message):
    write_calibrations(tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OntogenyError, match=message):
        CameraRig(CameraSettings(side_by_side=True, left_calibration=left, right_calibration=right))


def test_image_size_mismatch_is_rejected(left_calibration):
    with pytest.raises(OntogenyError, match=r"gives 320 x 120 .* calibrated at 160 x 120"):
        left_calibration.rectify_image(np.zeros((120, 320, 3), np.uint8))


def test_equidistant_distortion_is_removed(left_calibration):
    calibration = dataclasses.replace(
        left_calibration, distortion_model="equidistant", d=np.zeros(4), r=np.eye(3)
    )
    image = np.zeros((120, 160, 3), np.uint8)
    cv2.circle(image, (82 + 60, 58), 2, (255, 255, 255), -1)  # a 60 px radius is 0.4 rad
    assert find_dot_centroid(calibration.rectify_image(image)) == pytest.approx(
        (80 + 140 * np.tan(0.4), 60), abs=0.3
    )
