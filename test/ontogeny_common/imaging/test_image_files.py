"""Valid image files are decoded, and damaged ones are rejected without output on stderr."""

import io
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from ontogeny_common.errors import InvalidInputError
from ontogeny_common.images import decode_image, decode_image_bytes

RGB = cv2.resize(np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype="u1"), (123, 91))
END_MARKER = b"\xff\xd9"


def encode_image(mode="RGB", file_format="JPEG", **options):
    Image.fromarray(RGB).convert(mode).save(file := io.BytesIO(), file_format, **options)
    return file.getvalue()


def remove_huffman_tables(data):
    while (index := data.find(b"\xff\xc4")) > 0:
        data = data[:index] + data[index + 2 + int.from_bytes(data[index + 2 : index + 4]) :]
    return data


BASELINE, PROGRESSIVE = encode_image(), encode_image(progressive=True)
WITH_RESTARTS = cv2.imencode(".jpg", RGB, [cv2.IMWRITE_JPEG_RST_INTERVAL, 4])[1].tobytes()
VALID_JPEGS = {
    "baseline": BASELINE,
    "progressive": PROGRESSIVE,
    "restart markers": WITH_RESTARTS,
    "4:2:2": encode_image(subsampling=1),
    "4:4:4": encode_image(subsampling=0),
    "gray": encode_image("L"),
    "CMYK": encode_image("CMYK"),
    "no Huffman tables": remove_huffman_tables(BASELINE),
    "padding": BASELINE + bytes(999),
    "bytes before the end marker": BASELINE[:-2] + b"\1\2\3" * 5 + END_MARKER,
    "bytes before a header marker": BASELINE.replace(b"\xff\xc0", b"\1\2\3\xff\xc0", 1),
    "damaged EXIF": encode_image(exif=b"Exif\0\0II*\0\xff\xff\xff\x7fgarbage"),
    "multi-picture": encode_image(
        file_format="MPO", save_all=True, append_images=[Image.new("RGB", (16, 16))]
    ),
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", VALID_JPEGS)
def test_valid_jpeg_matches_libjpeg(name, capfd):
    expected = np.asarray(Image.open(io.BytesIO(VALID_JPEGS[name])).convert("RGB"), int)[..., ::-1]
    pixels = decode_image_bytes(VALID_JPEGS[name])
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    assert np.abs(np.atleast_3d(pixels) - expected).mean() < 0.6
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_is_applied(orientation, file_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode_image(file_format=file_format, exif=exif.tobytes())
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))), int)[..., ::-1]
    assert np.abs(decode_image_bytes(data) - expected).mean() < 0.6


@pytest.mark.parametrize("name", ["baseline", "progressive", "restart markers", "gray", "CMYK"])
@pytest.mark.parametrize("fraction", [0.4, 0.5, 0.9])
@pytest.mark.parametrize("trailer", [END_MARKER, b""])
def test_truncated_jpeg_is_rejected(name, fraction, trailer, capfd):
    data = VALID_JPEGS[name][: int(len(VALID_JPEGS[name]) * fraction)] + trailer
    with pytest.raises(InvalidInputError, match="damaged"):
        decode_image(SimpleNamespace(format="jpeg", data=data))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "BMP", "WEBP"])
def test_file_with_a_missing_block_is_rejected(file_format, capfd):
    data = encode_image(file_format=file_format)
    with pytest.raises(InvalidInputError):
        decode_image_bytes(data[: len(data) // 2] + data[len(data) * 3 // 4 :])
    assert capfd.readouterr().err == ""
