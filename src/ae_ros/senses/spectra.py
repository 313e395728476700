"""Short-time spectral analysis, shared by the audio senses."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.samples import Sound

MAX_AUDIBLE_HZ = 17_000


def split_frames(wave: NDArray[np.float32], size: int, shift: int) -> NDArray[np.float32]:
    """Return frames of ``size`` samples, ``shift`` apart, as rows. A short wave is zero-padded."""
    if wave.size < size:
        wave = np.pad(wave, (0, size - wave.size))
    return np.lib.stride_tricks.sliding_window_view(wave, size)[::shift]


def is_ultrasonic(sound: Sound) -> bool:
    """Return whether the spectral peak, excluding low-frequency hum, lies above 17 kHz."""
    if sound.rate <= 2 * MAX_AUDIBLE_HZ:
        return False
    size = 1 << int(np.log2(sound.rate / 200))
    frames = split_frames(sound.wave, size, max(size, sound.wave.size // 48))
    power = (np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2).sum(axis=0)
    return bool((2 + power[2:].argmax()) * sound.rate / size > MAX_AUDIBLE_HZ)


def find_active_runs(is_active: NDArray[np.bool_], max_gap: int) -> list[slice]:
    """Return the runs of active frames, joined across gaps of up to ``max_gap`` frames.

    >>> runs = find_active_runs(np.array([1, 0, 1, 0, 0, 1], bool), max_gap=1)
    >>> [(int(run.start), int(run.stop)) for run in runs]
    [(0, 3), (5, 6)]
    """
    indices = np.flatnonzero(is_active)
    groups = np.split(indices, np.flatnonzero(np.diff(indices) > max_gap + 1) + 1)
    return [slice(group[0], group[-1] + 1) for group in groups if group.size]


def resample_frames(
    rows: NDArray[Any], frame_count: int, durations: NDArray[np.float64] | None = None
) -> NDArray[np.float32]:
    """Resample ``rows`` with a triangular kernel to ``frame_count`` frames of norm 1.

    ``durations`` gives each row's relative length, and is uniform by default.
    """
    durations = np.ones(len(rows)) if durations is None else durations
    step = frame_count / durations.sum()
    centers = (np.cumsum(durations) - durations / 2) * step
    kernel = 1 - np.abs(np.arange(frame_count)[:, None] + 0.5 - centers) / max(1.2, step)
    frames = (kernel.clip(0) * durations) @ rows
    return (frames / (np.linalg.norm(frames, axis=1, keepdims=True) + 1e-9)).astype(np.float32)
