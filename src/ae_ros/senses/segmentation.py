"""Foreground segmentation: separates the presented object from its background."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.samples import Picture

ByteImage = NDArray[np.uint8]
FloatImage = NDArray[np.float32]

_MASK_SIDE_PX = 96  # the longer side of the image on which the object is segmented
_MIN_LAB_DISTANCE = 9.0  # from the background, for a foreground pixel
_BORDER_SAMPLE_COUNT = 48
_MIN_AREA_FRACTION, _MAX_AREA_FRACTION = 0.004, 0.93  # of the image, covered by an object


def resize_image(pixels: ByteImage, side_px: int) -> ByteImage:
    """Return a BGR copy of ``pixels`` whose longer side is ``side_px``."""
    height, width = pixels.shape[:2]
    longer_side_px = max(height, width)
    step = max(1, longer_side_px // (3 * side_px))
    size = (
        max(8, round(width * side_px / longer_side_px)),
        max(8, round(height * side_px / longer_side_px)),
    )
    resized = cv2.resize(pixels[::step, ::step], size, interpolation=cv2.INTER_AREA)
    return resized if resized.ndim == 3 else cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR)


def to_lab(bgr: ByteImage) -> FloatImage:
    """Convert to CIE Lab, with L from 0 to 100."""
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).astype(np.float32)
    return (lab - np.array([0, 128, 128], np.float32)) * np.array([100 / 255, 1, 1], np.float32)


def find_object_mask(sample: Picture) -> ByteImage | None:
    """Return a low-resolution mask of the object, or None if no object is dominant."""
    image = resize_image(sample.pixels, _MASK_SIDE_PX)
    if sample.background is not None:
        object_mask = _select_dominant_blob(
            _subtract_background(image, resize_image(sample.background, _MASK_SIDE_PX))
        )
        if object_mask is not None:
            return object_mask
    return _segment_by_border_color(image)


def contains_object(sample: Picture) -> bool:
    """Return whether a region differs from ``sample.background``, or else from the border."""
    image = resize_image(sample.pixels, _MASK_SIDE_PX)
    if sample.background is None:
        return _segment_by_border_color(image) is not None
    mask = _subtract_background(image, resize_image(sample.background, _MASK_SIDE_PX))
    return bool(mask.mean() > _MIN_AREA_FRACTION)


def _subtract_background(image: ByteImage, background: ByteImage) -> ByteImage:
    """Return the mask of pixels that differ from ``background``, after gain compensation."""
    if image.shape != background.shape:
        return np.ones(image.shape[:2], np.uint8)
    ratios = (_get_border_pixels(image) + 4.0) / (_get_border_pixels(background) + 4.0)
    gain = np.median(ratios, axis=0).clip(0.7, 1.4)
    expected = to_lab((background * gain).clip(0, 255).astype(np.uint8))
    return _remove_speckles(_compute_lab_distance(to_lab(image), expected) > _MIN_LAB_DISTANCE)


def _segment_by_border_color(image: ByteImage) -> ByteImage | None:
    """Segment the object, with the frequent colors of the image border as the background."""
    lab = to_lab(image)
    border = _get_border_pixels(lab)
    palette = border[np.linspace(0, len(border) - 1, _BORDER_SAMPLE_COUNT).astype(int)]
    rank = _BORDER_SAMPLE_COUNT // 6
    distances = np.linalg.norm((palette[:, None] - palette) * (0.5, 1, 1), axis=2)
    spread = np.partition(distances, rank, axis=1)[:, rank]
    border_spread = float(np.median(spread))
    if border_spread > 5:
        return None
    background_colors = palette[spread <= max(2 * border_spread, 3)]
    background_colors = np.unique(np.round(background_colors / 2) * 2, axis=0)
    difference = np.min([_compute_lab_distance(lab, color) for color in background_colors], axis=0)
    return _select_dominant_blob(
        _remove_speckles(difference > max(_MIN_LAB_DISTANCE, 3 * border_spread))
    )


def _compute_lab_distance(lab: FloatImage, background: FloatImage) -> FloatImage:
    """Return the Lab distance per pixel, ignoring up to 15% of darkening by shadows."""
    delta = lab - background
    shadow = np.clip(delta[..., 0], -0.15 * background[..., 0], 0)
    return np.sqrt((0.7 * (delta[..., 0] - shadow)) ** 2 + delta[..., 1] ** 2 + delta[..., 2] ** 2)


def _get_border_pixels(image: ByteImage | FloatImage) -> FloatImage:
    sides = image[0], image[:, -1], image[-1, ::-1], image[::-1, 0]
    return np.concatenate(sides).astype(np.float32)


def _remove_speckles(mask: NDArray[np.bool_]) -> ByteImage:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


def _select_dominant_blob(mask: ByteImage) -> ByteImage | None:
    """Return the filled blob with the largest center-weighted area, or None if ambiguous."""
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    contours = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours:
        return None
    offsets = [contour[:, 0].mean(axis=0) / mask.shape[::-1] - 0.5 for contour in contours]
    weights = np.array([cv2.contourArea(contour) for contour in contours])
    weights *= np.exp(-8 * np.square(offsets).sum(axis=1))
    object_mask = np.zeros_like(mask)
    cv2.drawContours(object_mask, contours, int(weights.argmax()), 1, cv2.FILLED)
    is_dominant = (
        weights.max() >= 0.7 * weights.sum()
        and _MIN_AREA_FRACTION < object_mask.mean() < _MAX_AREA_FRACTION
    )
    return object_mask if is_dominant else None


def crop_object(sample: Picture, side_px: int) -> tuple[ByteImage, ByteImage]:
    """Return the object's bounding box, resized to a longer side of ``side_px``, and its mask.

    Without a dominant object, the box is the entire image.
    """
    object_mask = find_object_mask(sample)
    if object_mask is None:
        image = resize_image(sample.pixels, side_px)
        return image, np.ones(image.shape[:2], np.uint8)
    x, y, width, height = cv2.boundingRect(object_mask)
    scale_y, scale_x = np.divide(sample.pixels.shape[:2], object_mask.shape)
    rows = slice(int(y * scale_y), int(np.ceil((y + height) * scale_y)))
    columns = slice(int(x * scale_x), int(np.ceil((x + width) * scale_x)))
    image = resize_image(sample.pixels[rows, columns], side_px)
    mask = cv2.resize(object_mask[y : y + height, x : x + width] * 255, image.shape[1::-1])
    return image, (mask > 127).astype(np.uint8)
