"""The paper's ultrasonic words (section IV): one to three of 35 tones, joined by noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.name_tables import read_name_table

TONE_FREQUENCIES_HZ = tuple(range(20_000, 122_001, 3_000))
"""The frequency in Hz of tones 1 to 35."""

PAPER_SAMPLE_RATE_HZ = 10_000_000

_AMPLITUDE = 0.5
_NOISE_RANGE = 0.001
_SEGMENT_DURATION_S = 0.01  # Each tone (the paper's 100,000 samples) and each gap.


def synthesize_tones(
    tones: Sequence[int], rng: np.random.Generator, rate: int = PAPER_SAMPLE_RATE_HZ
) -> NDArray[np.float32]:
    """Synthesize 1-based `tones` at `rate` Hz, with noise before, between and after them."""
    time = np.arange(round(_SEGMENT_DURATION_S * rate)) / rate
    signal = _NOISE_RANGE * (rng.random((2 * len(tones) + 1, len(time)), dtype=np.float32) - 0.5)
    for syllable, tone in zip(signal[1::2], tones, strict=True):
        syllable += (
            _AMPLITUDE * np.sin(2 * np.pi * TONE_FREQUENCIES_HZ[tone - 1] * time) + _NOISE_RANGE / 2
        )
    return signal.ravel()


def read_words(path: str = "") -> dict[str, tuple[int, ...]]:
    """Read each name's tone numbers from YAML. An empty `path` reads config/ultrasound.yaml."""
    return read_name_table(path, "ultrasound.yaml", _parse_tones)


def _parse_tones(entry: Any) -> tuple[int, ...]:
    valid_tones = [str(number) for number in range(1, len(TONE_FREQUENCIES_HZ) + 1)]
    tones = entry if isinstance(entry, list) else [entry]
    if not 1 <= len(tones) <= 3 or any(tone not in valid_tones for tone in tones):
        raise ValueError(
            f"expected one to three tone numbers from 1 to {len(valid_tones)}, such as [1, 2], "
            f"but got {entry!r}"
        )
    return tuple(map(int, tones))
