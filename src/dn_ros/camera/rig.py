"""One camera, two cameras or a side-by-side one, read as a single source of rectified frames."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dn_ros.camera.calibration import CameraCalibration, read_calibration, validate_stereo_pair
from dn_ros.camera.settings import CameraSettings
from ontogeny_common.errors import OntogenyError


class CameraRig:
    """The configured devices or video files. It can be reopened after a failure."""

    def __init__(self, settings: CameraSettings) -> None:
        if settings.right and settings.side_by_side:
            raise OntogenyError(
                "A side-by-side camera has no `right` device. Set only one of them."
            )
        if settings.right == settings.left:
            raise OntogenyError("`left` and `right` are one device. Set side_by_side instead.")
        self._settings = settings
        self.sources = [settings.left, settings.right] if settings.right else [settings.left]
        self.sides = ("left", "right") if settings.right or settings.side_by_side else ("left",)
        self.calibrations = _read_calibrations(settings, len(self.sides))
        self._captures: list[Any] = []

    def open(self) -> float | None:
        """Open every source. Return the frame rate of video files in Hz, or None for devices."""
        self.close()
        for source in self.sources:
            self._captures.append(self._open_capture(source))
        if not all(Path(source).expanduser().is_file() for source in self.sources):
            return None
        rate = self._captures[0].get(cv2.CAP_PROP_FPS)
        return rate if 0 < rate <= 1000 else self._settings.rate

    def grab_frame(self) -> bool:
        """Grab the next frame of all sources without decoding. Return False if one has ended."""
        return all(capture.grab() for capture in self._captures)

    def retrieve_images(self) -> list[NDArray[np.uint8]]:
        """Decode and rectify the grabbed frame, and return one BGR image per side."""
        images = [capture.retrieve()[1] for capture in self._captures]
        if any(image is None for image in images):
            raise OntogenyError("A camera sent a frame that cannot be decoded. Check its cable.")
        if self._settings.side_by_side:
            half_width = images[0].shape[1] // 2
            images = [images[0][:, :half_width], images[0][:, -half_width:]]
        if images[0].shape != images[-1].shape:
            sizes = " and ".join(f"{image.shape[1]} x {image.shape[0]}" for image in images)
            raise OntogenyError(
                f"Image sizes differ: {sizes}. Set a width and height that both cameras support."
            )
        if not self.calibrations:
            return images
        return [
            calibration.rectify_image(image)
            for calibration, image in zip(self.calibrations, images, strict=True)
        ]

    def close(self) -> None:
        """Release the devices, so that a reconnected device gets its previous path."""
        while self._captures:
            self._captures.pop().release()

    def _open_capture(self, source: str) -> Any:
        is_device = source.isdecimal() or source.startswith("/dev/")
        if source.isdecimal():
            capture = cv2.VideoCapture(int(source))
        elif is_device:
            capture = cv2.VideoCapture(source, cv2.CAP_V4L2)
        else:
            capture = cv2.VideoCapture(
                str(Path(source).expanduser()) if source[:1] == "~" else source
            )
        if not capture.isOpened():
            raise OntogenyError(
                f"Cannot open {source}. Check that it is plugged in, that no other program uses "
                "it, and that you may read it (for a device, join the group `video`)."
            )
        if is_device:
            settings = self._settings
            size = self.calibrations[0] if self.calibrations else settings
            # Two uncompressed cameras exceed the bandwidth of one USB 2 port.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size.width * (2 if settings.side_by_side else 1))
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size.height)
            capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)  # a longer queue only holds older frames
        return capture


def _read_calibrations(settings: CameraSettings, camera_count: int) -> list[CameraCalibration]:
    paths = [settings.left_calibration, settings.right_calibration]
    if not any(paths):
        return []
    if not all(paths[:camera_count]) or any(paths[camera_count:]):
        raise OntogenyError(
            "Set one calibration per camera: left_calibration for a single camera, and "
            "right_calibration too with `right` or side_by_side."
        )
    calibrations = [read_calibration(Path(path).expanduser()) for path in paths[:camera_count]]
    if camera_count == 2:
        validate_stereo_pair(*calibrations)
    return calibrations
