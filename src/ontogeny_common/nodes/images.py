"""Conversion of pixel arrays to image messages."""

from array import array

from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from ontogeny_common.images import encode_jpeg
from ontogeny_common.imaging.image_bridges import Pixels


def make_image_message(pixels: Pixels, header: Header) -> Image:
    """Wrap a grayscale or BGR array in an Image."""
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="mono8" if pixels.ndim == 2 else "bgr8",
        step=pixels[0].size,
        data=array("B", pixels.tobytes()),  # rclpy checks any other type byte by byte
    )


def make_compressed_message(pixels: Pixels, header: Header, quality: int = 90) -> CompressedImage:
    """Encode a grayscale or BGR array as a JPEG CompressedImage, with `quality` from 0 to 100."""
    data = array("B", encode_jpeg(pixels, quality))
    return CompressedImage(header=header, format="jpeg", data=data)
