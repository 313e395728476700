"""DINOv2's input, and the pooling of its output."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.samples import Picture
from ae_ros.senses.segmentation import ByteImage, FloatImage

_RGB_MEAN, _RGB_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet


def crop_with_margin(sample: Picture, object_mask: ByteImage | None) -> ByteImage:
    """Return the object with a wide margin, or the entire image if `object_mask` is None."""
    if object_mask is None:
        return sample.pixels
    x, y, width, height = (
        np.array(cv2.boundingRect(object_mask)) * len(sample.pixels) / len(object_mask)
    )
    radius_px = 0.75 * max(width, height)
    top, left = (max(0, int(center - radius_px)) for center in (y + height / 2, x + width / 2))
    crop = sample.pixels[top : top + int(2 * radius_px) + 1, left : left + int(2 * radius_px) + 1]
    return crop if crop.size else sample.pixels


def prepare_image(pixels: ByteImage, side_px: int) -> FloatImage:
    """Return the standardized RGB planes (3, side_px, side_px) of a grey or BGR image."""
    image = cv2.resize(pixels, (side_px, side_px), interpolation=cv2.INTER_AREA)
    rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB)
    return ((rgb / 255 - _RGB_MEAN) / _RGB_STD).astype(np.float32).transpose(2, 0, 1)


def pool_center(patch_tokens: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the normalized sum of a square grid of tokens, under a centered Gaussian window."""
    gaussian = np.exp(-2 * np.linspace(-1, 1, math.isqrt(len(patch_tokens))) ** 2)
    total = np.outer(gaussian, gaussian).ravel() @ patch_tokens
    return total / np.linalg.norm(total)
