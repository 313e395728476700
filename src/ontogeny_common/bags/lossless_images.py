"""Raw images stored as WebP or PNG on their `compressed` topic, and restored when they are read.

zstd alone has no model of neighboring pixels or of color, so its output is about twice as large.
The messages follow compressed_image_transport, which lets other ROS tools display them.
"""

import io
import zlib
from typing import Any

from ontogeny_common.bags.definitions import get_installed_typestore
from ontogeny_common.bags.serialization import IMAGE_TYPE, deserialize_message, serialize_fields
from ontogeny_common.topic_discovery import COMPRESSED_SUFFIX

COMPRESSED_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"

_FORMATS = {
    "bgr8": "bgr8; lossless webp compressed bgr8",
    "rgb8": "rgb8; lossless webp compressed bgr8",
    "mono8": "mono8; lossless png compressed mono8",
}
"""By encoding, the `format` that distinguishes these messages from a camera's compressed ones."""
_MAX_WEBP_SIDE_PX = 16383
_MAX_PREDICTOR_SEARCH_PIXELS = 160 * 120
"""WebP's method 1 selects a predictor per tile. It saves 5% of the bytes, in 3 times the time."""


class LosslessImageEncoder:
    """Converts the raw images of one bag that have at most `max_pixel_count` pixels."""

    def __init__(self, max_pixel_count: int) -> None:
        self._max_pixel_count = max_pixel_count
        self._is_lossless_by_topic: dict[str, bool] = {}
        """The first message on a topic decides whether a reader restores all of them."""
        # The first call loads Pillow's plugins and the serializers, which would cause a backlog.
        fields = {"height": 1, "width": 1, "step": 3, "encoding": "bgr8", "data": bytes(3)}
        _encode_image(_deserialize_image(serialize_fields(IMAGE_TYPE, fields)))

    def encode_message(self, topic: str, type_name: str, data: bytes) -> tuple[str, str, bytes]:
        """Return the topic, type and CDR data to store. Any other message is returned unchanged."""
        compressed_topic = topic + COMPRESSED_SUFFIX
        if type_name == IMAGE_TYPE and self._is_lossless_by_topic.get(compressed_topic, True):
            image = _deserialize_image(data)
            if self._is_encodable(image):
                self._is_lossless_by_topic[compressed_topic] = True
                return compressed_topic, COMPRESSED_IMAGE_TYPE, _encode_image(image)
        return topic, type_name, data

    def reserve_topic(self, topic: str) -> None:
        """Note that `topic` is recorded, so that no converted image is its first message."""
        self._is_lossless_by_topic.setdefault(topic, False)

    def _is_encodable(self, image: Any) -> bool:
        """Whether `restore_image` would reproduce every field of `image`."""
        return (
            image.encoding in _FORMATS
            and 0 < image.width * image.height <= self._max_pixel_count
            and max(image.width, image.height) <= _MAX_WEBP_SIDE_PX
            and image.step == image.width * (1 if image.encoding == "mono8" else 3)
            and len(image.data) == image.height * image.step
            and not image.is_bigendian
        )


def is_lossless_image(message: Any) -> bool:
    """Whether the CompressedImage `message` is from a `LosslessImageEncoder`."""
    return message.format in _FORMATS.values()


def restore_image(message: Any) -> bytes:
    """Return the CDR data of the Image that the CompressedImage `message` stores."""
    from ontogeny_common.images import decode_image  # the recorder must not load OpenCV and FFmpeg

    pixels = decode_image(message)
    encoding = "mono8" if pixels.ndim == 2 else "bgr8"
    if message.format == _FORMATS["rgb8"]:
        pixels, encoding = pixels[..., ::-1], "rgb8"
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].size}
    fields |= {"header": _get_header_fields(message), "encoding": encoding, "data": pixels}
    return serialize_fields(IMAGE_TYPE, fields)


def _deserialize_image(data: bytes) -> Any:
    return deserialize_message(get_installed_typestore(IMAGE_TYPE), IMAGE_TYPE, data)


def _encode_image(image: Any) -> bytes:
    """Return the CDR data of the CompressedImage that stores `image`."""
    from PIL import Image

    size, file = (image.width, image.height), io.BytesIO()
    if image.encoding == "mono8":
        Image.frombytes("L", size, image.data).save(file, "PNG", compress_type=zlib.Z_RLE)
    else:
        method = int(image.width * image.height <= _MAX_PREDICTOR_SEARCH_PIXELS)
        pixels = Image.frombytes("RGB", size, image.data, "raw", image.encoding[:3].upper())
        pixels.save(file, "WEBP", lossless=True, method=method, quality=0)
    fields = {"format": _FORMATS[image.encoding], "data": file.getvalue()}
    return serialize_fields(COMPRESSED_IMAGE_TYPE, fields | {"header": _get_header_fields(image)})


def _get_header_fields(message: Any) -> Any:
    stamp, frame_id = message.header.stamp, message.header.frame_id
    return {"stamp": {"sec": stamp.sec, "nanosec": stamp.nanosec}, "frame_id": frame_id}
