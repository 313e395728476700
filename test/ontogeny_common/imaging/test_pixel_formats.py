"""16-bit samples and alpha channels give the pixels of the equivalent opaque 8-bit image."""

import io
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from ae_ros.segmentation.sample_channel import SampleChannel
from ontogeny_common.images import ImageDecoder, decode_image, decode_image_bytes

Y, X = np.mgrid[:48, :64]
SCENE = np.dstack([40 + 2 * X, 200 - 3 * Y, 60 + X + Y]).astype(np.uint8)
GRAY = SCENE[..., 1]
MASK = np.hypot(X - 32, Y - 24) < 15


def make_message(encoding, samples):
    return SimpleNamespace(
        encoding=encoding,
        height=48,
        width=64,
        step=samples[0].nbytes,
        is_bigendian=samples.dtype.byteorder == ">",
        data=samples.tobytes(),
    )


def widen_samples(pixels, bit_depth):
    low_bits = np.random.default_rng(0).integers(2 ** (bit_depth - 8), size=pixels.shape)
    return (pixels.astype(int) << bit_depth - 8 | low_bits).astype("<u2")


def make_mono16(pixels, bit_depth):
    return make_message("mono16", widen_samples(pixels, bit_depth))


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
@pytest.mark.parametrize(
    ("colors", "pixels"), [("mono", GRAY), ("rgb", SCENE), ("bayer_rggb", GRAY)]
)
@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_16_bit_message_equals_8_bit_message(bit_depth, colors, pixels, dtype):
    message = make_message(f"{colors}16", widen_samples(pixels, bit_depth).astype(dtype))
    assert np.array_equal(decode_image(message), decode_image(make_message(f"{colors}8", pixels)))


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("pixels", [GRAY, SCENE])
def test_16_bit_file_equals_8_bit_file(bit_depth, suffix, pixels):
    data = cv2.imencode(suffix, widen_samples(pixels, bit_depth))[1]
    assert np.array_equal(decode_image_bytes(data), pixels)


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
def test_dark_frame_keeps_the_scale_of_its_stream(bit_depth):
    decoder = ImageDecoder()
    for pixels in (GRAY, GRAY // 8, GRAY * 0, GRAY // 50, GRAY):
        assert np.array_equal(decoder.decode_images(make_mono16(pixels, bit_depth))[0], pixels)


def test_ae_channel_keeps_the_scale_of_its_stream():
    channel = SampleChannel("camera", "/sensors/camera", "sensor_msgs/msg/Image")
    channel.receive(lambda: make_mono16(GRAY, 12), 0.0, 0.0)
    (event,) = channel.receive(lambda: make_mono16(GRAY // 8, 12), 5.0, 5.0)
    assert np.array_equal(event.sample.pixels, GRAY // 8)


def test_stereo_pair_shares_one_scale():
    left, right = ImageDecoder().decode_images(make_mono16(GRAY // 8, 12), make_mono16(GRAY, 12))
    assert np.array_equal(left, GRAY // 8) and np.array_equal(right, GRAY)


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
def test_covered_lens_is_dark_and_does_not_set_the_scale(bit_depth):
    noise = np.random.default_rng(0).normal(3, 0.5, GRAY.shape) * 2 ** (bit_depth - 8)
    decoder = ImageDecoder()
    assert decoder.decode_images(make_message("mono16", noise.astype("<u2")))[0].max() < 16
    assert np.array_equal(decoder.decode_images(make_mono16(GRAY, bit_depth))[0], GRAY)


@pytest.mark.parametrize("factor", [256, 257])
def test_dark_8_bit_data_in_the_high_byte_stays_dark(factor):
    message = make_message("mono16", (GRAY // 5).astype("<u2") * factor)
    assert np.array_equal(decode_image(message), GRAY // 5)


@pytest.mark.parametrize(
    ("mode", "file_format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP"), ("RGBA", "TIFF")]
)
def test_transparent_pixels_of_a_file_are_white(mode, file_format):
    image = Image.fromarray(np.dstack([GRAY, GRAY, GRAY, MASK * np.uint8(255)])).convert(mode)
    image.save(file := io.BytesIO(), file_format, lossless=True, exact=True)
    pixels = np.atleast_3d(decode_image_bytes(file.getvalue()))
    assert (pixels == np.where(MASK, GRAY, 255)[..., None]).all()


def test_transparent_palette_entry_is_white():
    image = Image.fromarray(MASK.astype(np.uint8))
    image.putpalette([0, 90, 0, 200, 10, 20])
    image.save(file := io.BytesIO(), "PNG", transparency=0)
    expected = np.where(MASK[..., None], [20, 10, 200], 255)
    assert np.array_equal(decode_image_bytes(file.getvalue()), expected)


def test_alpha_of_a_message_or_16_bit_file_blends_over_white():
    alpha = (X * 4).astype(np.uint8)
    expected = 255 - (255 - SCENE) * (alpha[..., None] / 255)
    bgra = np.dstack([SCENE, alpha])
    for pixels in (
        decode_image(make_message("bgra8", bgra)),
        decode_image(make_message("rgba8", bgra[..., [2, 1, 0, 3]])),
        decode_image_bytes(cv2.imencode(".png", bgra.astype(np.uint16) * 257)[1]),
    ):
        assert np.abs(pixels - expected).max() <= 1


def test_alpha_that_is_zero_everywhere_is_padding():
    message = make_message("bgra8", np.dstack([SCENE, GRAY * 0]))
    assert np.array_equal(decode_image(message), SCENE)


def test_alpha_that_repeats_a_gray_image_is_padding():
    message = make_message("bgra8", np.dstack([GRAY] * 4))
    assert np.array_equal(decode_image(message), np.dstack([GRAY] * 3))
