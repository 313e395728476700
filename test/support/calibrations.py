"""Calibration files of a synthetic stereo rig, and images of a point through its lenses."""

import cv2
import numpy as np

WIDTH_PX, HEIGHT_PX, FOCAL_LENGTH_PX, BASELINE_M = 160, 120, 140.0, 0.1
CAMERA_MATRIX = np.array([[150.0, 0, 82], [0, 151, 58], [0, 0, 1]])
DISTORTION = np.array([-0.25, 0.06, 1e-05, 0, 0])
ROTATION_VECTORS = {"left": (0.03, 0.0, 0.0), "right": (-0.02, 0.01, 0.03)}


def format_calibration(side):
    def format_matrix(name, rows, values):
        data = ", ".join(f"{value:g}" for value in np.ravel(values))
        return f"{name}:\n  rows: {rows}\n  cols: {np.size(values) // rows}\n  data: [{data}]\n"

    translation = -FOCAL_LENGTH_PX * BASELINE_M if side == "right" else 0
    return (
        f"image_width: {WIDTH_PX}\nimage_height: {HEIGHT_PX}\ncamera_name: narrow_stereo/{side}\n"
        + format_matrix("camera_matrix", 3, CAMERA_MATRIX)
        + "distortion_model: plumb_bob\n"
        + format_matrix("distortion_coefficients", 1, DISTORTION)
        + format_matrix("rectification_matrix", 3, cv2.Rodrigues(ROTATION_VECTORS[side])[0])
        + format_matrix(
            "projection_matrix",
            3,
            [FOCAL_LENGTH_PX, 0, 80, translation, 0, FOCAL_LENGTH_PX, 60, 0, 0, 0, 1, 0],
        )
    )


def write_calibrations(directory):
    """Write both files, and return the parameters that name them."""
    for side in ROTATION_VECTORS:
        (directory / f"{side}.yaml").write_text(format_calibration(side))
    return {f"{side}_calibration": str(directory / f"{side}.yaml") for side in ROTATION_VECTORS}


def render_dot(side, point):
    """Render a white dot at `point`, in metres in the rectified left camera's frame."""
    camera_point = np.array([point], float) - (BASELINE_M if side == "right" else 0, 0, 0)
    x, y = cv2.projectPoints(
        camera_point, -np.array(ROTATION_VECTORS[side]), np.zeros(3), CAMERA_MATRIX, DISTORTION
    )[0].ravel()
    rows, columns = np.mgrid[:HEIGHT_PX, :WIDTH_PX]
    dot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8)
    return np.dstack([dot.astype(np.uint8)] * 3)


def find_dot_centroid(image):
    moments = cv2.moments(np.maximum(image[..., 1].astype(np.float32) - 40, 0))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
