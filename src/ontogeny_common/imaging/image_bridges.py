"""The libraries that convert image messages: cv_bridge where ROS has it, else rosbags-image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.errors import OntogenyError

Pixels = NDArray[np.uint8]


class PackedImage(NamedTuple):
    """An image in the form that both libraries convert correctly: 8 bits, and no row padding."""

    height: int
    width: int
    encoding: str
    rows: NDArray[np.uint8]


@dataclass(frozen=True)
class ImageBridge:
    """An adapter for one library. Construction tests it on a known image, and raises on failure."""

    name: str
    function: Callable[[Any, str], Pixels]

    def __post_init__(self) -> None:
        rgb = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
        bgr = self.convert_image(PackedImage(2, 3, "rgb8", rgb.reshape(2, 9)))
        if not np.array_equal(bgr, rgb[..., ::-1]):
            raise OntogenyError(
                f"{self.name} converts a known image incorrectly. Reinstall it, with the NumPy "
                "version that it was built for."
            )

    def convert_image(self, image: PackedImage) -> Pixels:
        """Convert `image` to grayscale or BGR pixels."""
        message = SimpleNamespace(
            height=image.height,
            width=image.width,
            encoding=image.encoding,
            is_bigendian=False,
            step=image.rows.shape[1],
            data=image.rows.reshape(-1),
        )
        return self.function(message, "mono8" if image.encoding == "mono8" else "bgr8")


@cache
def get_bag_bridge() -> ImageBridge:
    """Return the adapter for rosbags-image, which needs no ROS."""
    from rosbags.image import image_to_cvimage

    return ImageBridge("rosbags-image", image_to_cvimage)


@cache
def get_live_bridge() -> ImageBridge:
    """Return the adapter for cv_bridge if it is installed, else that for rosbags-image."""
    try:
        from cv_bridge import CvBridge
    except ImportError:
        return get_bag_bridge()
    return ImageBridge("cv_bridge", CvBridge().imgmsg_to_cv2)
