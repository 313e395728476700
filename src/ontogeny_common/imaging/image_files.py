"""Decoding of JPEG, PNG and other image files. A partly decodable file is rejected."""

import io
import warnings
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from ontogeny_common.errors import InvalidInputError

MAX_PIXELS = 8192 * 8192

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF", "JPEG2000")
_YCBCR_FORMATS = ("yuvj420p", "yuvj422p", "yuvj440p", "yuvj444p")
_EXIF_ORIENTATION_TAG = 0x0112
_DAMAGED_MESSAGE = "The image is damaged or truncated. Save or send it again."


class Raster(NamedTuple):
    """Decoded samples of 8 or 16 bits: H x W gray or H x W x 3 BGR, and H x W alpha if any."""

    colors: NDArray[Any]
    alpha: NDArray[Any] | None = None


def check_image_size(width: int, height: int) -> None:
    """Raise InvalidInputError for an image that is empty or has more than MAX_PIXELS."""
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise InvalidInputError(
            f"An image must have 1 to {MAX_PIXELS:,} pixels, not {width} x {height}."
        )


def decode_image_file(data: bytes) -> Raster:
    """Decode an image file's bytes and apply its EXIF orientation."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)  # reads only the header
            check_image_size(*image.size)
            is_jpeg = image.format in ("JPEG", "MPO")
            colors, alpha = (
                _decode_jpeg(image, data) if is_jpeg else _decode_with_pillow(image, data)
            )
            orientation = _read_orientation(image)
    except Image.DecompressionBombError:
        raise InvalidInputError(
            f"The image has over {MAX_PIXELS:,} pixels. Scale it down."
        ) from None
    except UnidentifiedImageError:
        raise InvalidInputError("The data is not an image. Use JPEG or PNG.") from None
    except InvalidInputError:
        raise
    except Exception as error:  # Pillow's plugins raise many exception types on damaged data
        raise InvalidInputError(_DAMAGED_MESSAGE) from error
    return Raster(
        _apply_orientation(colors, orientation),
        None if alpha is None else _apply_orientation(alpha, orientation),
    )


def _decode_jpeg(image: Image.Image, data: bytes) -> Raster:
    """Decode with FFmpeg, which raises on damaged scan data where libjpeg fills in gray."""
    import av  # FFmpeg is slow to load, and raw images do not need it

    codec: Any = av.CodecContext.create("mjpeg", "r")
    codec.options = {"err_detect": "explode"}
    codec.thread_count = 1
    frame = codec.decode(av.Packet(data))[0]
    if frame.format.name not in ("gray", *_YCBCR_FORMATS):  # such as CMYK
        return _convert_to_raster(image)
    luma, *chroma = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    )
    if not chroma:
        return Raster(luma.copy())
    # Bilinear chroma upsampling reproduces libjpeg's pixels. FFmpeg's default repeats samples.
    height, width = luma.shape
    y_factor, x_factor = np.ceil(np.divide(luma.shape, chroma[0].shape))
    cb, cr = (
        cv2.resize(plane, None, fx=x_factor, fy=y_factor)[:height, :width] for plane in chroma
    )
    return Raster(cv2.cvtColor(cv2.merge([luma, cr, cb]), cv2.COLOR_YCrCb2BGR))


def _decode_with_pillow(image: Any, data: bytes) -> Raster:
    is_16_bit = image.format in ("PNG", "TIFF") and ";16" in str(image.tile)
    Image.open(io.BytesIO(data), formats=_FORMATS).verify()  # checks PNG's CRCs
    image.load()
    if not is_16_bit or image.mode not in ("RGB", "RGBA"):
        return _convert_to_raster(image)
    # Pillow keeps only the high byte of 16-bit color.
    samples = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
    return Raster(samples[..., :3], samples[..., 3] if samples.shape[2] == 4 else None)


def _convert_to_raster(image: Image.Image) -> Raster:
    if image.mode[0] in "IF":
        samples = np.asarray(image)
        if image.mode == "F" or samples.min() < 0 or samples.max() >= 2**16:
            raise InvalidInputError(
                "The image's samples are not unsigned 8 or 16 bits. Save it as PNG."
            )
        return Raster(samples.astype(np.uint16))
    alpha = None
    is_gray = image.mode in ("1", "L", "LA")
    if image.mode in ("LA", "PA", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if is_gray:
        return Raster(np.array(image.convert("L")), alpha)
    return Raster(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR), alpha)


def _read_orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(_EXIF_ORIENTATION_TAG)
    except (SyntaxError, ValueError, OSError):  # damaged metadata leaves the pixels valid
        return None


def _apply_orientation(samples: NDArray[Any], orientation: object) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    row_step = -1 if orientation in (3, 4, 7, 8) else 1
    column_step = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(samples[::row_step, ::column_step])
