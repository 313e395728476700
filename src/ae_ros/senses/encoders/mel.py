"""Whisper's input: a log-mel spectrogram of 25 ms windows, 10 ms apart, at 16 kHz."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.spectra import split_frames
from ae_ros.senses.speech import HOP_SAMPLES, SPEECH_RATE_HZ

_WINDOW_SAMPLES = 400
_WINDOW = np.hanning(_WINDOW_SAMPLES + 1)[:-1]
_DYNAMIC_RANGE_BELS = 8.0


def compute_log_mel(wave: NDArray[Any], frame_count: int, bin_count: int) -> NDArray[np.float32]:
    """Return the (bin_count, frame_count) spectrogram of ``wave``, zero-padded at its end."""
    wave = np.pad(wave, (0, frame_count * HOP_SAMPLES - len(wave)))
    centered = np.pad(wave, _WINDOW_SAMPLES // 2, mode="reflect")
    spectrum = np.fft.rfft(split_frames(centered, _WINDOW_SAMPLES, HOP_SAMPLES)[:-1] * _WINDOW)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    bels = np.log10((_create_slaney_filterbank(bin_count) @ power.T).clip(1e-10))
    return (bels.clip(bels.max() - _DYNAMIC_RANGE_BELS) / 4 + 1).astype(np.float32)


@cache
def _create_slaney_filterbank(bin_count: int) -> NDArray[np.float64]:
    """Return triangular filters of equal area on Slaney's scale, which is linear below 1 kHz."""
    mels_per_neper = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_neper * np.log(SPEECH_RATE_HZ / 2000), bin_count + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) / mels_per_neper))
    bins_hz = np.fft.rfftfreq(_WINDOW_SAMPLES, 1 / SPEECH_RATE_HZ)
    filters = [np.interp(bins_hz, edges_hz[i : i + 3], (0, 1, 0)) for i in range(bin_count)]
    return np.array(filters) * (2 / (edges_hz[2:] - edges_hz[:-2]))[:, None]
