"""The camera node's settings."""

from dataclasses import dataclass

from ontogeny_common.settings import setting


@dataclass(frozen=True)
class CameraSettings:
    """The capture devices, their calibrations and the output format."""

    left: str = setting(
        "/dev/video0", "The left, only or side-by-side camera: a device, video file or URL."
    )
    right: str = setting("", "The right camera, if it is a device or file of its own.")
    side_by_side: bool = setting(
        False, "Whether `left` holds both images, as its left and right halves."
    )
    left_calibration: str = setting("", "The left or only camera's camera_calibration YAML file.")
    right_calibration: str = setting("", "The right camera's camera_calibration YAML file.")
    width: int = setting(
        640,
        "Image width to request per camera, in px. A calibration overrides it.",
        low=16,
        high=4096,
    )
    height: int = setting(480, "Image height to request, in px.", low=16, high=4096)
    rate: float = setting(
        15.0,
        "Maximum frame rate of a device, in Hz. Files play at their own rate.",
        low=1,
        high=240,
    )
    loop: bool = setting(False, "Restart video files when they end.")
    jpeg_quality: int = setting(90, "Quality of the compressed topics.", low=10, high=100)
    frame_id: str = setting("stereo_optical", "The left camera's optical frame, for both headers.")
