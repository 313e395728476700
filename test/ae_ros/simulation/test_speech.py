"""The formant synthesizer."""

import numpy as np
from numpy.random import default_rng
from scipy.signal import welch

from ae_ros.simulation.objects import OBJECT_BY_NAME
from ae_ros.simulation.speech import SAMPLE_RATE_HZ, synthesize_word


def test_every_name_has_duration_and_amplitude_in_range():
    for name in OBJECT_BY_NAME:
        waveform = synthesize_word(name, default_rng(0))
        assert 0.5 < len(waveform) / SAMPLE_RATE_HZ < 1.5
        assert 0.25 < np.abs(waveform).max() < 1


def test_vowel_spectrum_peaks_near_its_formants():
    waveform = synthesize_word("corn", default_rng(0))
    vowel = waveform[len(waveform) // 2 - 800 : len(waveform) // 2]
    frequencies_hz, power = welch(vowel, SAMPLE_RATE_HZ, nperseg=256)
    assert 450 < frequencies_hz[power.argmax()] < 950  # "AO" has formants at 560 and 850 Hz.
