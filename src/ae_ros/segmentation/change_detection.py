"""Change detection with thresholds that adapt to each stream's noise."""

from collections import deque
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.samples import Numbers, Picture, Sample, Text

Signature = NDArray[np.float64]

_THUMBNAIL_SIDE_PX = 16
_MIN_IMAGE_THRESHOLD, _MAX_IMAGE_THRESHOLD = 4.0, 36.0
"""In gray levels, as the L4 norm over a thumbnail, which is sensitive to a small object."""
_MIN_MOVING_STEP = 2.0
"""Between consecutive images, in the same unit."""
_NOISE_MULTIPLE = 6.0
"""A field's threshold, in median steps between readings: about 5.7 standard deviations."""
_STEP_THRESHOLD_MULTIPLE, _RECENT_STEP_READINGS = 1.5, 25
_RESCALE_RATIO = 8.0
_MIN_CHANGED_FRACTION = 0.02
_SIGNIFICANT_FRACTION, _SIGNIFICANT_QUANTA = 0.02, 10


class ChangeDetector(Protocol):
    """Compares the signatures of one stream's readings."""

    has_recent_step: bool
    """Whether the stream recently changed by a step, as opposed to a random walk or a drift."""
    is_moving: bool
    """Whether the last two images differ by more than sensor noise. False for a vector."""

    def observe_sample(self, sample: Picture | Numbers, is_noise_step: bool) -> Signature:
        """Return the signature of `sample`. If `is_noise_step`, update the noise estimate."""

    def is_different(self, first: Signature, second: Signature) -> bool:
        """Return whether the signatures differ by more than noise."""

    def is_significant_change(self, first: Signature, second: Signature) -> bool:
        """Return whether the difference exceeds slow drift, such as a battery's discharge."""

    def is_blank(self, signature: Signature) -> bool:
        """Return whether `signature` is a uniform image or a zero vector."""


class ImageChangeDetector:
    """Compares thumbnails after exposure compensation, with a threshold above camera jitter."""

    def __init__(self) -> None:
        self.has_recent_step, self.is_moving = True, False
        self._previous: Signature | None = None
        self._steps: deque[float] = deque(maxlen=9)
        self._threshold = _MIN_IMAGE_THRESHOLD

    def observe_sample(self, sample: Picture | Numbers, is_noise_step: bool) -> Signature:
        assert isinstance(sample, Picture)
        signature = _compute_thumbnail(sample)
        self.is_moving = False
        if is_noise_step and self._previous is not None:
            self._steps.append(_compute_distance(self._previous, signature))
            self.is_moving = self._steps[-1] > _MIN_MOVING_STEP
            if len(self._steps) >= 5:
                jitter = sorted(self._steps)[len(self._steps) // 3]
                self._threshold = min(max(3 * jitter, _MIN_IMAGE_THRESHOLD), _MAX_IMAGE_THRESHOLD)
        self._previous = signature
        return signature

    def is_different(self, first: Signature, second: Signature) -> bool:
        return _compute_distance(first, second) > self._threshold

    def is_significant_change(self, first: Signature, second: Signature) -> bool:
        return self.is_different(first, second)

    def is_blank(self, signature: Signature) -> bool:
        return bool(np.ptp(signature) < 3 * _MIN_IMAGE_THRESHOLD)


def compute_unchanged_fraction(first: Signature, second: Signature) -> float:
    """Compute the fraction of thumbnail pixels that match after exposure compensation."""
    return float(
        (
            np.abs(_match_exposure(first, second) - second).max(axis=1) < 3 * _MIN_IMAGE_THRESHOLD
        ).mean()
    )


def _compute_thumbnail(image: Picture) -> Signature:
    stride = max(1, min(image.pixels.shape[:2]) // (4 * _THUMBNAIL_SIDE_PX))
    subsampled = np.ascontiguousarray(image.pixels[::stride, ::stride])
    thumbnail = cv2.resize(
        subsampled, (_THUMBNAIL_SIDE_PX, _THUMBNAIL_SIDE_PX), interpolation=cv2.INTER_AREA
    )
    return np.broadcast_to(
        thumbnail.reshape(_THUMBNAIL_SIDE_PX**2, -1), (_THUMBNAIL_SIDE_PX**2, 3)
    ).astype(np.float64)


def _compute_distance(first: Signature, second: Signature) -> float:
    raw_distance = _compute_l4_norm(first - second)
    return (
        raw_distance
        if raw_distance < _MIN_IMAGE_THRESHOLD
        else min(raw_distance, _compute_l4_norm(_match_exposure(first, second) - second))
    )


def _compute_l4_norm(difference: Signature) -> float:
    squares = np.square(difference).ravel()
    return float((squares @ squares / squares.size) ** 0.25)


def _match_exposure(first: Signature, second: Signature) -> Signature:
    gains = np.sort((second.sum(axis=1) + 1) / (first.sum(axis=1) + 1))
    return first * min(max(gains[gains.size // 2], 0.6), 1 / 0.6)


class VectorChangeDetector:
    """Compares vectors field by field, each in units of its own noise."""

    def __init__(self) -> None:
        self.has_recent_step = self.is_moving = False
        self._readings_since_step = _RECENT_STEP_READINGS
        self._previous: Signature | None = None
        self._steps: deque[Signature] = deque(maxlen=31)
        """Each field's recent absolute steps, and its magnitude after each."""
        self._threshold: Signature | float = np.inf
        self._resolution: Signature | float = np.inf

    def observe_sample(self, sample: Picture | Numbers, is_noise_step: bool) -> Signature:
        assert isinstance(sample, Numbers)
        # NaN keeps the previous value, and infinity is clipped to a large finite one.
        previous = 0.0 if self._previous is None else self._previous
        signature = np.where(np.isnan(sample.values), previous, sample.values).clip(-1e30, 1e30)
        step = np.abs(signature - previous)
        self._readings_since_step = (
            0
            if _has_changed_fields(step > _STEP_THRESHOLD_MULTIPLE * self._threshold)
            else self._readings_since_step + 1
        )
        self.has_recent_step = self._readings_since_step < _RECENT_STEP_READINGS
        if is_noise_step and self._previous is not None:
            self._steps.append(np.stack([step, np.abs(signature)]))
            self._resolution = np.minimum(self._resolution, np.where(step > 0, step, np.inf))
            if (count := len(self._steps)) >= 3:
                self._threshold = _NOISE_MULTIPLE * (1 + 4 / count) * self._estimate_noise()
        self._previous = signature
        return signature

    def is_different(self, first: Signature, second: Signature) -> bool:
        return _has_changed_fields(np.abs(first - second) > self._threshold + 1e-9 * np.abs(first))

    def is_significant_change(self, first: Signature, second: Signature) -> bool:
        min_change = np.minimum(
            _SIGNIFICANT_FRACTION * np.abs(first), _SIGNIFICANT_QUANTA * self._resolution
        )
        return _has_changed_fields(np.abs(first - second) > np.maximum(self._threshold, min_change))

    def is_blank(self, signature: Signature) -> bool:
        return not signature.any()

    def _estimate_noise(self) -> Signature:
        """Estimate each field's noise as its median step.

        If noise and magnitude have rescaled together, only the last five steps are used.
        """
        history = np.array(self._steps)
        step, magnitude = _compute_median(history)
        if self._readings_since_step >= len(history):
            return step
        recent_step, recent_magnitude = _compute_median(history[-5:])
        has_grown = (recent_step > _RESCALE_RATIO * step) & (
            recent_magnitude > _RESCALE_RATIO * magnitude
        )
        has_shrunk = (recent_step * _RESCALE_RATIO < step) & (
            recent_magnitude * _RESCALE_RATIO < magnitude
        )
        return np.where(
            (has_grown | has_shrunk) & (_RESCALE_RATIO * recent_step < recent_magnitude),
            recent_step,
            step,
        )


def _compute_median(rows: Signature) -> Signature:
    return np.partition(rows, len(rows) // 2, axis=0)[len(rows) // 2]


def is_repeat(first: Sample | None, second: Sample) -> bool:
    """Return whether `second` repeats `first`, by fixed thresholds that need no noise estimate."""
    if isinstance(first, Picture) and isinstance(second, Picture):
        return (
            _compute_distance(_compute_thumbnail(first), _compute_thumbnail(second))
            < _MIN_IMAGE_THRESHOLD
        )
    if (
        isinstance(first, Numbers)
        and isinstance(second, Numbers)
        and first.values.size == second.values.size
    ):
        return np.allclose(
            first.values, second.values, rtol=_SIGNIFICANT_FRACTION, atol=0, equal_nan=True
        )
    return isinstance(first, Text) and isinstance(second, Text) and first.text == second.text


def _has_changed_fields(is_changed: NDArray[np.bool_]) -> bool:
    return bool(np.count_nonzero(is_changed) > _MIN_CHANGED_FRACTION * is_changed.size)
