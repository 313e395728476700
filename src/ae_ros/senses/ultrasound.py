"""The default sense for ultrasound: a sequence of band-power spectra."""

from __future__ import annotations

import numpy as np
import soxr

from ae_ros.senses.base import FeaturePairs, Sense
from ae_ros.senses.samples import Sound
from ae_ros.senses.spectra import MAX_AUDIBLE_HZ, resample_frames, split_frames
from ontogeny_common.stored_names import AeAreaName

_RATE_HZ = 384_000
_FRAME_SAMPLES = 512
_FRAME_COUNT = 20


class UltrasoundSense(Sense[Sound]):
    """Spectra from 17 to 190 kHz, invariant to sample rate and gain."""

    takes = Sound
    metric = "warped"
    ordered = True
    carries_labels = True
    same = 0.12
    other = 0.5
    limit = 0.35

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract unit frames of 1.5 kHz bands. The last column flags the gaps between tones."""
        peak = np.abs(sample.wave).max()
        if not peak:
            return []
        wave = soxr.resample((sample.wave / peak).astype(np.float32), sample.rate, _RATE_HZ)
        frames = split_frames(wave, _FRAME_SAMPLES, max(_FRAME_SAMPLES // 2, wave.size // 2000))
        power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME_SAMPLES))[:, 1:]) ** 2
        bands = (power[:, ::2] + power[:, 1::2])[
            :, MAX_AUDIBLE_HZ * _FRAME_SAMPLES // _RATE_HZ // 2 :
        ]
        bands = (bands - 8 * np.median(bands, axis=1, keepdims=True)).clip(0)
        frame_power = bands.sum(axis=1)
        is_active = frame_power > 0.03 * frame_power.max()
        if not is_active.any():
            return []
        band_fractions = bands / (frame_power[:, None] + 1e-30) * is_active[:, None]
        first, last = np.flatnonzero(is_active)[[0, -1]]
        rows = np.c_[np.sqrt(band_fractions), ~is_active][first : last + 1]
        return [(AeAreaName.WORD, resample_frames(rows, _FRAME_COUNT))]
