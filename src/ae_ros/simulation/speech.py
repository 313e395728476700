"""A cascade formant synthesizer for the object names, with random variation between utterances.

A sawtooth source passes through four resonators, three of which interpolate between the phonemes'
formants. Band-pass noise is added for fricatives and bursts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.runtime.jit import njit

SAMPLE_RATE_HZ = 16_000
BACKGROUND_NOISE_STD = 0.001
"""The standard deviation of the background noise, relative to full scale."""

_PADDING_S = 0.15  # Background noise before and after each word.
_TRANSITION_S = 0.018  # Formant transition time at each end of a segment.
_BANDWIDTHS_HZ = (80.0, 110.0, 170.0, 250.0)
_FOURTH_FORMANT_HZ = 3500.0

Signal = NDArray[np.float64]


class _PhoneSegment(NamedTuple):
    """A steady part of a phoneme. `f1` to `f3` are its formants in Hz."""

    duration_s: float
    f1: float
    f2: float
    f3: float
    voicing: float = 1.0
    frication: float = 0.0
    frication_hz: float = 3000.0


def _make_plosive(
    f2: float, burst_hz: float, *, voiced: bool
) -> tuple[_PhoneSegment, _PhoneSegment]:
    """Return the closure and release segments of a stop consonant."""
    closure = _PhoneSegment(0.045, 220, f2, 2500, 0.15 if voiced else 0.0, 0.0, burst_hz)
    if voiced:
        return closure, _PhoneSegment(0.015, 300, f2, 2500, 0.5, 0.25, burst_hz)
    return closure, _PhoneSegment(0.045, 350, f2, 2500, 0.0, 0.3, burst_hz)


# ARPAbet phonemes, with typical formants of an adult male voice.
_PHONEMES: dict[str, tuple[_PhoneSegment, ...]] = {
    "IY": (_PhoneSegment(0.14, 280, 2250, 2950),),
    "IH": (_PhoneSegment(0.10, 400, 1950, 2550),),
    "EH": (_PhoneSegment(0.13, 540, 1820, 2480),),
    "AE": (_PhoneSegment(0.16, 680, 1700, 2400),),
    "AA": (_PhoneSegment(0.17, 730, 1100, 2450),),
    "AO": (_PhoneSegment(0.18, 560, 850, 2400),),
    "AH": (_PhoneSegment(0.12, 640, 1200, 2400),),
    "AX": (_PhoneSegment(0.08, 500, 1450, 2450, 0.8),),
    "UW": (_PhoneSegment(0.16, 310, 900, 2250),),
    "ER": (_PhoneSegment(0.13, 480, 1350, 1700),),
    "EY": (_PhoneSegment(0.11, 500, 1850, 2500), _PhoneSegment(0.08, 330, 2200, 2800)),
    "AY": (_PhoneSegment(0.15, 720, 1200, 2500), _PhoneSegment(0.09, 380, 2000, 2600)),
    "OW": (_PhoneSegment(0.11, 540, 1000, 2350), _PhoneSegment(0.08, 380, 800, 2300)),
    "L": (_PhoneSegment(0.08, 350, 1000, 2850, 0.6),),
    "R": (_PhoneSegment(0.07, 330, 1080, 1400, 0.7),),
    "Y": (_PhoneSegment(0.06, 260, 2150, 3000, 0.7),),
    "M": (_PhoneSegment(0.09, 260, 950, 2200, 0.4),),
    "N": (_PhoneSegment(0.08, 260, 1600, 2650, 0.4),),
    "S": (_PhoneSegment(0.12, 320, 1450, 2600, 0.0, 0.25, 6000),),
    "SH": (_PhoneSegment(0.11, 320, 1850, 2700, 0.0, 0.35, 2900),),
    "ZH": (_PhoneSegment(0.08, 280, 1850, 2700, 0.35, 0.25, 2900),),
    "P": _make_plosive(900, 900, voiced=False),
    "T": _make_plosive(1700, 4300, voiced=False),
    "K": _make_plosive(2000, 2100, voiced=False),
    "B": _make_plosive(900, 900, voiced=True),
    "D": _make_plosive(1700, 4000, voiced=True),
    "G": _make_plosive(2000, 2100, voiced=True),
}

_PRONUNCIATIONS = {
    "apple": "AE P AX L",
    "banana": "B AX N AA N AX",
    "orange": "AO R IH N D ZH",
    "lemon": "L EH M AX N",
    "pear": "P EH ER",
    "strawberry": "S T R AO B EH R IY",
    "grapes": "G R EY P S",
    "carrot": "K AE R AX T",
    "pineapple": "P AY N AE P AX L",
    "ananas": "AE N AX N AE S",
    "aubergine": "OW B ER ZH IY N",
    "eggplant": "EH G P L AE N T",
    "tomato": "T AX M AA T OW",
    "cucumber": "K Y UW K AH M B ER",
    "chilli": "T SH IH L IY",
    "pepper": "P EH P ER",
    "pumpkin": "P AH M P K IH N",
    "potato": "P AX T EY T OW",
    "mushroom": "M AH SH R UW M",
    "turnip": "T ER N IH P",
    "cherry": "T SH EH R IY",
    "melon": "M EH L AX N",
    "lime": "L AY M",
    "plum": "P L AH M",
    "corn": "K AO R N",
    "broccoli": "B R AA K AX L IY",
}


def synthesize_word(name: str, rng: np.random.Generator) -> NDArray[np.float32]:
    """Synthesize `name` at `SAMPLE_RATE_HZ`, with random tempo, pitch, formants and gain."""
    phonemes = _PRONUNCIATIONS[name].split()
    segments = np.array([segment for phoneme in phonemes for segment in _PHONEMES[phoneme]])
    segments[:, 0] *= rng.uniform(0.9, 1.2) * rng.uniform(0.85, 1.15, len(segments))
    segments[:, 1:4] *= rng.uniform(0.98, 1.02) * rng.normal(1, 0.02, (len(segments), 3))
    f1, f2, f3, voicing, frication, frication_hz = _interpolate_parameters(segments)

    voice = np.convolve(_generate_glottal_source(len(f1), rng), [1, -0.8], "same")  # Lip radiation.
    formants = (f1, f2, f3, np.full_like(f1, _FOURTH_FORMANT_HZ))
    for formant, bandwidth in zip(formants, _BANDWIDTHS_HZ, strict=True):
        voice = _apply_resonator(voice, formant, bandwidth)
    noise = _apply_resonator(np.diff(rng.standard_normal(len(f1) + 1)), frication_hz, 900.0)
    word = voicing * _normalize_power(voice) + frication * _normalize_power(noise)

    waveform = np.pad(
        word * rng.uniform(0.3, 0.6) / np.abs(word).max(), round(_PADDING_S * SAMPLE_RATE_HZ)
    )
    return (waveform + rng.normal(0, BACKGROUND_NOISE_STD, len(waveform))).astype(np.float32)


def _interpolate_parameters(segments: Signal) -> list[Signal]:
    """Return each segment parameter per sample, with linear transitions between segments."""
    end_times = np.cumsum(segments[:, 0])
    transition_s = np.minimum(_TRANSITION_S, segments[:, 0] / 3)
    knots = np.c_[end_times - segments[:, 0] + transition_s, end_times - transition_s].ravel()
    time = np.arange(0, end_times[-1], 1 / SAMPLE_RATE_HZ)
    tracks = [np.interp(time, knots, np.repeat(values, 2)) for values in segments.T[1:]]
    envelope = np.interp(time, [0, 0.015, end_times[-1] - 0.05, end_times[-1]], [0, 1, 1, 0])
    tracks[3:5] = envelope * tracks[3], envelope * tracks[4]
    return tracks


def _generate_glottal_source(sample_count: int, rng: np.random.Generator) -> Signal:
    """Return a sawtooth with aspiration noise and the rise-fall pitch of an isolated word."""
    contour = np.array([1.0, 1.12, 1.0, 0.82]) * rng.normal(1, 0.03, 4) * rng.uniform(110, 135)
    pitch = np.interp(np.linspace(0, 3, sample_count), range(4), contour)
    source: Signal = 0.5 - np.cumsum(pitch / SAMPLE_RATE_HZ) % 1 + rng.normal(0, 0.01, sample_count)
    return source


def _normalize_power(signal: Signal) -> Signal:
    """Scale `signal` to unit short-time power, so that only `_PHONEMES` sets the amplitude."""
    window = np.hanning(SAMPLE_RATE_HZ // 40)
    normalized: Signal = signal / np.sqrt(np.convolve(signal**2, window / window.sum(), "same"))
    return normalized


@njit(cache=True)
def _apply_resonator(signal: Signal, frequency: Signal, bandwidth: float) -> Signal:
    """Filter with a two-pole resonator of unit DC gain. `frequency` is in Hz, per sample."""
    radius = np.exp(-np.pi * bandwidth / SAMPLE_RATE_HZ)
    output = np.zeros(len(signal) + 2)
    for n in range(len(signal)):
        b, c = 2 * radius * np.cos(2 * np.pi * frequency[n] / SAMPLE_RATE_HZ), -radius * radius
        output[n + 2] = (1 - b - c) * signal[n] + b * output[n + 1] + c * output[n]
    return output[2:]
