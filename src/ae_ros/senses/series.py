"""The sense for readings over time: each field's level, vibration and shape."""

from __future__ import annotations

from functools import cache, lru_cache

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import gaussian_filter1d

from ae_ros.senses.base import Feature, FeaturePairs, Sense
from ae_ros.senses.numbers import MAX_READING
from ae_ros.senses.quaternions import align_quaternion_signs
from ae_ros.senses.samples import Series
from ontogeny_common.stored_names import AeAreaName

BAND_CENTERS_HZ = 2.0 ** np.arange(-8, 13, 0.5)
FRAME_COUNT = 32
UNRESOLVED = -1.0
"""The amplitude of a band that is too low for a take's duration, or too high for its rate."""

LEVEL_ROW, DEVIATION_ROW = 0, 1
AMPLITUDE_ROWS = slice(DEVIATION_ROW, DEVIATION_ROW + 1 + len(BAND_CENTERS_HZ))
SHAPE_ROWS = slice(AMPLITUDE_ROWS.stop, AMPLITUDE_ROWS.stop + FRAME_COUNT)
"""The rows of a feature, with one column per field. The deviation is the broadband amplitude."""

_BAND_SIGMA_OCTAVES = 0.4
_MIN_BAND_CYCLES = 3.9
"""The lowest resolved band center, in cycles per take."""
_MAX_BAND_FRACTION = 0.48
"""The highest resolved band center, as a fraction of the sample rate."""
_MIN_RELATIVE_DEVIATION = 1e-12
"""A field that varies less than this, relative to its level, is constant."""

_TREND_SIGMA_FRAMES, _SLOPE_SIGMA_FRAMES = 5.0, 0.5
_SQUARED_NORM_FLOORS = np.array([0.3, 0.1, 0.02])[:, None, None]
"""Below these, a frame's value, detrended value and slope have no reliable direction."""


class SeriesSense(Sense[Series]):
    """Describes each field by its mean, its half-octave band amplitudes, and its shape.

    Bands are in Hz and frames are fractions of the duration, so takes of any rate and length are
    comparable. The metric `series` learns which of the three parts tells the concepts apart.
    """

    takes = Series
    metric = "series"
    same = 1.0
    other = 2.0
    limit = 1.6
    min_spread = 0.5
    untaught_count = 1.0

    def features(self, sample: Series) -> FeaturePairs:
        """Return one finite feature, or nothing if no reading is finite."""
        values = sample.values
        if not (is_finite := np.isfinite(values)).all():
            if not is_finite.any():
                return []
            values = np.stack([_fill_invalid_readings(field) for field in values.T], axis=1)
        values = align_quaternion_signs(values.clip(-MAX_READING, MAX_READING), sample.names)
        level = values.mean(axis=0)
        centered = values - level
        centered[:, np.ptp(values, axis=0) <= _MIN_RELATIVE_DEVIATION * np.abs(level)] = 0
        variance = np.square(centered).mean(axis=0)
        amplitudes = _compute_band_amplitudes(centered, sample.rate)
        shape = _compute_shape(centered, variance)
        return [(AeAreaName.SERIES, np.vstack([level, np.sqrt(variance), amplitudes, shape]))]

    def layout(self, sample: Series) -> str:
        """Return only the field count, so that a sheet and a topic can share a channel."""
        return str(sample.values.shape[1])


def compute_direction_frames(feature: Feature) -> Feature:
    """Return a unit frame per time step: the directions of the value, detrended value and slope.

    Directions do not depend on a gesture's vigor. The last element completes the norm to 1.
    """
    parts = _create_frame_filters() @ feature[SHAPE_ROWS]
    parts /= np.sqrt(3 * (np.square(parts).sum(axis=2, keepdims=True) + _SQUARED_NORM_FLOORS))
    frames = np.concatenate(parts, axis=1)
    remainder = np.sqrt(1 - np.square(frames).sum(axis=1, keepdims=True))
    return np.hstack([frames, remainder]).astype(np.float32)


@cache
def _create_frame_filters() -> Feature:
    identity = np.eye(FRAME_COUNT)
    trend = gaussian_filter1d(identity, _TREND_SIGMA_FRAMES, axis=0, mode="nearest")
    smoothed = gaussian_filter1d(identity, _SLOPE_SIGMA_FRAMES, axis=0, mode="nearest")
    return np.stack([identity, identity - trend, np.gradient(smoothed, axis=0)])


def _fill_invalid_readings(field: Feature) -> Feature:
    """Clip infinities to the field's finite range, and interpolate NaNs."""
    finite = field[np.isfinite(field)]
    if not finite.size:
        return np.zeros(len(field))
    indices = np.flatnonzero(~np.isnan(field))
    clipped = field[indices].clip(finite.min(), finite.max())
    return np.interp(np.arange(len(field)), indices, clipped)


def _compute_band_amplitudes(centered: Feature, rate_hz: float) -> Feature:
    """Return the mean absolute output of log-Gabor filters, which one shock barely changes."""
    is_resolved, gains = _create_band_filters(len(centered), rate_hz)
    amplitudes = np.full((len(BAND_CENTERS_HZ), centered.shape[1]), UNRESOLVED)
    outputs = idct(gains * dct(centered.T), overwrite_x=True)
    amplitudes[is_resolved] = np.abs(outputs, out=outputs).mean(axis=2)
    return amplitudes


@lru_cache(maxsize=4)
def _create_band_filters(row_count: int, rate_hz: float) -> tuple[Feature, Feature]:
    """Return which bands are resolved, and their gains by (band, 1, DCT coefficient)."""
    centers = BAND_CENTERS_HZ / rate_hz
    is_resolved = (centers * row_count >= _MIN_BAND_CYCLES) & (centers <= _MAX_BAND_FRACTION)
    frequencies = np.arange(row_count).clip(1e-9) / (2 * row_count)
    octaves = np.log2(frequencies / centers[is_resolved, None, None])
    return is_resolved, np.exp(-0.5 * np.square(octaves / _BAND_SIGMA_OCTAVES))


def _compute_shape(centered: Feature, variance: Feature) -> Feature:
    """Average the standardized fields over equal intervals. White noise is attenuated to 0."""
    row_count = len(centered)
    variance = variance + 1e-300
    # The second difference of white noise has 6 times its variance.
    noise = np.square(np.diff(centered, 2, axis=0)).sum(axis=0) / (6 * row_count)
    gains = (1 - noise / variance).clip(0) / np.sqrt(variance)
    edges = np.arange(FRAME_COUNT + 1) * (row_count / FRAME_COUNT)
    indices = np.minimum(edges.astype(int), row_count - 1)
    integrals = (
        centered.cumsum(axis=0)[indices] - (indices + 1 - edges)[:, None] * centered[indices]
    )
    return np.diff(integrals, axis=0) * (gains * FRAME_COUNT / row_count)
