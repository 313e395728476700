"""The light sense for speech: mel-frequency cepstral coefficients (MFCCs) of one word."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft

from ae_ros.senses.base import Feature, FeaturePairs, Sense
from ae_ros.senses.cepstra import compute_dct, compute_deltas, create_mel_filterbank
from ae_ros.senses.samples import Sound
from ae_ros.senses.spectra import find_active_runs, resample_frames, split_frames
from ontogeny_common.stored_names import AeAreaName

SPEECH_RATE_HZ = 16_000
HOP_SAMPLES = 160
_FRAME_COUNT = 24
_WINDOW_SAMPLES, _FFT_SIZE, _BAND_COUNT, _CEPSTRUM_COUNT = 400, 512, 32, 11
_DYNAMIC_RANGE_DB, _MIN_SNR_DB = 30, 6
_MAX_PAUSE_FRAMES, _MARGIN_FRAMES = 20, 4
_WINDOW = np.hamming(_WINDOW_SAMPLES).astype(np.float32)


@dataclass(frozen=True)
class WordSegment:
    """The loudest utterance of a clip, in frames 10 ms apart.

    Attributes:
        span: Its frame indices in the clip.
        energies: Per frame and mel band, the energy after spectral subtraction of stationary noise.
        weights: Per frame, from 1 for speech down to 0.1 for a pause.
    """

    span: slice
    energies: NDArray[np.float64]
    weights: NDArray[np.float64]


class SpeechSense(Sense[Sound]):
    """Invariant to gain and to the silence around the word, and robust to stationary noise."""

    takes = Sound
    metric = "warped"
    ordered = True
    carries_labels = True
    same = 0.5
    other = 0.95
    limit = 0.82
    untaught_count = 2.5

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract a fixed number of unit frames of MFCCs and their deltas."""
        word = find_word(preprocess_speech(sample))
        return [(AeAreaName.WORD, compute_mfcc_frames(word, _FRAME_COUNT))] if word else []


def preprocess_speech(sound: Sound) -> NDArray[np.float32]:
    """Return the wave at 16 kHz, with a peak of about 1 and no DC offset."""
    wave = sound.wave / np.float32(np.abs(sound.wave).max() or 1)
    wave = (wave - wave.mean(dtype=float)).astype(np.float32)
    return wave if sound.rate == SPEECH_RATE_HZ else soxr.resample(wave, sound.rate, SPEECH_RATE_HZ)


def find_word(wave: NDArray[np.float32]) -> WordSegment | None:
    """Find the word by energy-based endpoint detection. Return None for a silent clip.

    Clicks and breaths around the word are excluded.
    """
    spectrum = fft.rfft(split_frames(wave, _WINDOW_SAMPLES, HOP_SAMPLES) * _WINDOW, _FFT_SIZE)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    energies, voiced = np.hsplit((power @ _create_filterbanks()).astype(np.float64), 2)
    total = energies.sum(axis=1)
    if total.max() < 1e-9:
        return None
    has_signal = total > 1e-9 * total.max()  # A driver's leading zeros would bias the noise.
    noise = _compute_quantile(voiced[has_signal], 0.1)
    loudness = (voiced - 2 * noise).clip(1e-4 * voiced).sum(axis=1)
    loudness = np.convolve(loudness, np.ones(3))[1:-1]
    level_db = 10 * np.log10(loudness / loudness.max() + 1e-7)
    threshold_db = np.clip(
        _compute_quantile(level_db[has_signal], 0.2) + _MIN_SNR_DB, -_DYNAMIC_RANGE_DB, -10
    )
    run = max(
        find_active_runs(level_db > threshold_db, _MAX_PAUSE_FRAMES),
        key=lambda run: loudness[run].sum(),
    )
    span = slice(max(run.start - _MARGIN_FRAMES, 0), min(run.stop + _MARGIN_FRAMES, len(level_db)))
    noise = _compute_quantile(energies[has_signal], 0.1)
    denoised = (energies[span] - 1.5 * noise).clip(0.1 * energies[span])
    return WordSegment(span, denoised, ((level_db[span] - threshold_db) / 3).clip(0.1, 1))


def compute_mfcc_frames(word: WordSegment, frame_count: int) -> Feature:
    """Return ``frame_count`` unit frames of log energy, MFCCs and the deltas of both."""
    energies, frame_weights = word.energies, word.weights / word.weights.sum()
    log_energies = np.log(energies + 0.1 * np.sqrt(energies.mean() * energies.mean(axis=0)) + 1e-30)
    rows = np.column_stack([log_energies.mean(axis=1), compute_dct(log_energies, _CEPSTRUM_COUNT)])
    # Partial cepstral mean subtraction: a short clip's mean depends on the word too.
    rows -= frame_weights @ rows * np.array([1] + [0.7] * _CEPSTRUM_COUNT)
    frames = np.hstack(
        [
            _equalize_variances(rows, frame_weights),
            0.6 * _equalize_variances(compute_deltas(rows), frame_weights),
        ]
    )
    return resample_frames(frames, frame_count, word.weights)


def _equalize_variances(rows: Feature, frame_weights: Feature) -> Feature:
    """Partially whiten the cepstra, and scale the log energy to their mean deviation."""
    deviations = np.sqrt(frame_weights @ np.square(rows)) + 1e-6
    target_deviations = np.sqrt(deviations / deviations[1:].mean())
    target_deviations[0] = 1
    return rows * (target_deviations / deviations / np.linalg.norm(target_deviations))


def _compute_quantile(rows: Feature, fraction: float) -> Feature:
    return np.sort(rows, axis=0)[int(fraction * len(rows))]


@cache
def _create_filterbanks() -> NDArray[np.float32]:
    """Return two mel filterbanks: strong pre-emphasis for features, weak for endpointing.

    With strong pre-emphasis, high-frequency noise would be detected as speech.
    """
    unit_delay = np.exp(-1j * np.linspace(0, np.pi, _FFT_SIZE // 2 + 1))[:, None]
    mel = create_mel_filterbank(_BAND_COUNT, _FFT_SIZE, SPEECH_RATE_HZ, 60, 7000)
    return np.hstack(
        [mel * np.abs(1 - emphasis * unit_delay) ** 2 for emphasis in (0.97, 0.7)]
    ).astype(np.float32)
