"""Calibration files in the YAML format of ROS's camera_calibration."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ontogeny_common.errors import InvalidInputError, OntogenyError, format_suggestion
from ontogeny_common.yaml_loader import load_yaml

MAX_SIDE_PX = 8192
_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class CameraCalibration:
    """One camera's image size and matrices, named as in sensor_msgs/CameraInfo."""

    width: int
    height: int
    distortion_model: str
    d: NDArray[np.float64]
    k: NDArray[np.float64]
    r: NDArray[np.float64]
    p: NDArray[np.float64]

    def rectify_image(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Undistort and rectify `image`. Raises `OntogenyError` if its size is not calibrated."""
        height, width = image.shape[:2]
        if (width, height) != (self.width, self.height):
            raise OntogenyError(
                f"The camera gives {width} x {height} images, but was calibrated at "
                f"{self.width} x {self.height}. Check side_by_side, or calibrate at this size."
            )
        return cv2.remap(image, *self._rectification_maps, cv2.INTER_LINEAR)

    @cached_property
    def _rectification_maps(self) -> tuple[NDArray[Any], NDArray[Any]]:
        lens_model = cv2.fisheye if self.distortion_model == "equidistant" else cv2
        size = (self.width, self.height)
        return lens_model.initUndistortRectifyMap(
            self.k, self.d, self.r, self.p, size, cv2.CV_16SC2
        )


def read_calibration(path: Path) -> CameraCalibration:
    """Read one camera's file. Raises `OntogenyError` if it is unreadable or invalid."""
    try:
        # Numbers stay strings, because PyYAML's implicit typing would misread 1e-05.
        return _parse_calibration(load_yaml(path.read_bytes(), typed=False))
    except OSError as error:
        raise OntogenyError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (InvalidInputError, ValueError) as error:
        raise OntogenyError(
            f"{path} is not a usable calibration: {str(error).rstrip('.')}. "
            "Use a file as ROS's camera_calibration writes it."
        ) from None


def validate_stereo_pair(left: CameraCalibration, right: CameraCalibration) -> None:
    """Raise `OntogenyError` unless `left` and `right` form one stereo calibration, in order."""
    if left.p[0, 3] < 0 and right.p[0, 3] == 0:
        raise OntogenyError("left_calibration and right_calibration are swapped. Exchange them.")
    if right.p[0, 3] > 0:
        raise OntogenyError(
            "The cameras were swapped when they were calibrated. Exchange them and calibrate again."
        )
    are_rows_aligned = np.allclose(left.p[1, 1:3], right.p[1, 1:3], atol=0.5)
    if right.p[0, 3] == 0 or not are_rows_aligned or left.p[0, 3] != 0:
        raise OntogenyError(
            "The two calibration files are not a stereo pair, so their rows would not be aligned. "
            "Calibrate both cameras together."
        )


def _parse_calibration(fields: Any) -> CameraCalibration:
    width, height = (
        int(_parse_numbers(fields, key, (1,))[0]) for key in ("image_width", "image_height")
    )
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise ValueError(
            f"its size is {width} x {height}, and each side must be 1 to {MAX_SIDE_PX}."
        )
    model = str(_get_field(fields, "distortion_model"))
    if model not in _COEFFICIENT_COUNTS:
        raise ValueError(
            f"distortion_model is {model!r}. {format_suggestion(model, _COEFFICIENT_COUNTS)}"
        )
    d = _parse_numbers(fields, "distortion_coefficients", _COEFFICIENT_COUNTS[model])
    k = _parse_numbers(fields, "camera_matrix", (9,)).reshape(3, 3)
    r = _parse_numbers(fields, "rectification_matrix", (9,)).reshape(3, 3)
    p = _parse_numbers(fields, "projection_matrix", (12,)).reshape(3, 4)
    for name, matrix in (("camera_matrix", k), ("projection_matrix", p)):
        if min(matrix[0, 0], matrix[1, 1]) <= 0 or list(matrix[2, :3]) != [0, 0, 1]:
            raise ValueError(f"{name} needs positive focal lengths, and 0, 0, 1 in its last row.")
    if not np.allclose(r @ r.T, np.eye(3), atol=0.01):
        raise ValueError("rectification_matrix is not a rotation.")
    return CameraCalibration(width, height, model, d, k, r, p)


def _get_field(fields: Any, key: str) -> Any:
    if not isinstance(fields, dict) or not fields:
        raise ValueError("it has no named fields.")
    if key not in fields:
        raise ValueError(f"it has no {key}, only {', '.join(fields)}.")
    return fields[key]


def _parse_numbers(fields: Any, key: str, allowed_counts: tuple[int, ...]) -> NDArray[np.float64]:
    value = _get_field(fields, key)
    if isinstance(value, dict):
        value = value.get("data", [])
    items = value if isinstance(value, list) else [value]
    requirement = f"{key} must hold {' or '.join(map(str, allowed_counts))} finite number(s)"
    if len(items) not in allowed_counts or not all(isinstance(item, str) for item in items):
        raise ValueError(f"{requirement}, not {len(items)} item(s).")
    try:
        return np.asarray_chkfinite([float(item) for item in items])
    except ValueError:
        raise ValueError(f"{requirement}, not {', '.join(items)}.") from None
