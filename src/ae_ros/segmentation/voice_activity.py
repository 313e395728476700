"""Energy-based voice activity detection for spoken and ultrasonic words.

An utterance is a peak of the band's level above the recent noise floor, which is followed by a
pause and has a pitch. Every threshold is a ratio, so none depends on gain or sample rate.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft

from ae_ros.decoding.audio import AudioChunk
from ae_ros.senses.samples import MAX_CLIP_SAMPLES, Sound
from ae_ros.senses.spectra import MAX_AUDIBLE_HZ, is_ultrasonic, split_frames

_CONTRAST_DB = 8.0
"""The minimum height of an utterance's peak above the noise floor."""
_DEPTH_DB = 28.0
"""The maximum range of an utterance below its peak. Lower levels are reverberation."""
_FAINT_DB, _FAINT_WINDOW_S = 20.0, 10.0
"""A sound this far below either of the last two in this window may be a breath or an impact."""
_FLOOR_WINDOW_S = 3.0
_FLOOR_QUANTILE = 0.15
_POWER_EPSILON = 1e-18
_MIN_AUTOCORRELATION = 0.45
_STALL_TIMEOUT_S = 0.25


@dataclass(frozen=True)
class FrequencyBand:
    """The frequency range and timing parameters of one type of utterance."""

    low_hz: float
    high_hz: float
    frame_s: float
    pause_s: float
    margin_s: float
    max_duration_s: float
    pitch_window_s: float
    min_pitched_s: float
    """The minimum duration with a pitch. Clicks, impacts and hiss have none."""


SPEECH = FrequencyBand(
    200,
    3_800,
    frame_s=0.01,
    pause_s=0.3,
    margin_s=0.25,
    max_duration_s=5,
    pitch_window_s=0.04,
    min_pitched_s=0.06,
)
ULTRASOUND = FrequencyBand(
    MAX_AUDIBLE_HZ,
    130_000,
    frame_s=0.002,
    pause_s=0.1,
    margin_s=0.01,
    max_duration_s=1.5,
    pitch_window_s=0.002,
    min_pitched_s=0.003,
)


@dataclass(frozen=True)
class Utterance:
    """One detected word. `start`, `peak_time` and `end` are arrival times, in seconds."""

    wave: NDArray[np.float32]
    rate: int
    stamp: float
    level_db: float
    start: float
    peak_time: float
    end: float
    is_faint: bool = False


class VoiceActivityDetector:
    """Detects utterances in one topic's chunks, sent continuously or as one burst per word."""

    def __init__(self) -> None:
        self._segmenters: list[_BandSegmenter] = []
        self._last_chunk: AudioChunk | None = None
        self._real_time_chunk_count = 0
        self._recent_utterances: list[Utterance] = []

    @property
    def busy_since(self) -> float:
        """The start time of a sound that may become an utterance, or infinity."""
        return min((segmenter.busy_since for segmenter in self._segmenters), default=np.inf)

    def process_chunk(self, chunk: AudioChunk) -> list[Utterance]:
        """Process the next chunk, and return the utterances that it completes."""
        utterances = []
        if self._last_chunk:
            interval_ratio = (
                (chunk.arrival_time - self._last_chunk.arrival_time)
                * self._last_chunk.rate
                / self._last_chunk.wave.size
            )
            self._real_time_chunk_count = (
                self._real_time_chunk_count + 1 if 0.7 < interval_ratio < 1.3 else 0
            )
            if chunk.rate != self._last_chunk.rate:
                utterances = self.flush()
        if not self._segmenters:
            self._segmenters = [
                _BandSegmenter(band, chunk.rate) for band in _select_bands(chunk.rate)
            ]
        self._last_chunk = chunk
        return utterances + self._mark_faint(
            [
                utterance
                for segmenter in self._segmenters
                for utterance in segmenter.process_chunk(chunk)
            ]
        )

    def poll_utterances(self, now: float) -> list[Utterance]:
        """Return the last utterance if the chunks have timed out by `now`."""
        if not self._segmenters or self._last_chunk is None:
            return []
        timeout_s = _STALL_TIMEOUT_S
        if self._real_time_chunk_count:
            timeout_s += _STALL_TIMEOUT_S + 1.3 * self._last_chunk.wave.size / self._last_chunk.rate
        return self.flush() if now - self._last_chunk.arrival_time > timeout_s else []

    def flush(self) -> list[Utterance]:
        """End the stream, and return its last utterance."""
        segmenters, self._segmenters = self._segmenters, []
        return self._mark_faint(
            [
                utterance
                for segmenter in segmenters
                for utterance in segmenter.extract_utterances(at_end=True)
            ]
        )

    def _mark_faint(self, utterances: list[Utterance]) -> list[Utterance]:
        """Mark the utterances that are `_FAINT_DB` below the loudest recent one."""
        if not utterances:
            return utterances
        neighbors = [
            utterance
            for utterance in self._recent_utterances
            if utterances[0].start - utterance.end < _FAINT_WINDOW_S
        ] + utterances
        self._recent_utterances = neighbors[-2:]
        max_level_db = max(utterance.level_db for utterance in neighbors)
        return [
            replace(utterance, is_faint=utterance.level_db < max_level_db - _FAINT_DB)
            for utterance in utterances
        ]


def _select_bands(rate: int) -> list[FrequencyBand]:
    return [SPEECH] * (rate < 1_000_000) + [ULTRASOUND] * (rate > 48_000)


class _BandSegmenter:
    """Segments one band. It buffers only the frames that may belong to an utterance."""

    def __init__(self, band: FrequencyBand, rate: int) -> None:
        self.busy_since = np.inf
        self._band, self._rate = band, rate
        self._frame_size = round(band.frame_s * rate)
        self._pause_frames, self._margin_frames, self._max_frames = (
            round(seconds / band.frame_s)
            for seconds in (band.pause_s, band.margin_s, band.max_duration_s)
        )
        self._window = np.hanning(self._frame_size).astype(np.float32)
        self._bins = slice(
            round(band.low_hz * band.frame_s), round(band.high_hz * band.frame_s) + 1
        )
        self._remainder = np.empty(0, np.float32)
        self._frames: list[tuple[NDArray[np.float32], float, float]] = []
        """The samples, arrival time and stamp of each buffered frame."""
        self._levels_db = np.empty(0)
        """The recent frame levels, ending with those of the buffered frames."""
        self._powers: deque[float] = deque(maxlen=3)
        self._total_frame_count = 0
        self._is_too_long = False

    def process_chunk(self, chunk: AudioChunk) -> Iterator[Utterance]:
        wave = np.concatenate([self._remainder, chunk.wave])
        stamp = chunk.stamp - self._remainder.size / self._rate
        usable_size = wave.size - wave.size % self._frame_size
        self._remainder = wave[usable_size:]
        blocks = wave[:usable_size].reshape(-1, self._frame_size)
        step = self._pause_frames // 3
        for first in range(0, len(blocks), step):
            batch = blocks[first : first + step]
            self._append_levels(batch)
            self._frames += [
                (block, chunk.arrival_time, stamp + index * self._band.frame_s)
                for index, block in enumerate(batch, first)
            ]
            yield from self.extract_utterances(at_end=False)

    def extract_utterances(self, at_end: bool) -> Iterator[Utterance]:
        """Yield the loudest buffered utterance if it has ended, and discard processed frames."""
        if not self._frames:
            return
        levels = self._levels_db[-len(self._frames) :]
        peak = int(levels.argmax())
        recent = self._levels_db[-round(_FLOOR_WINDOW_S / self._band.frame_s) :]
        rank = int(_FLOOR_QUANTILE * recent.size)
        contrast = levels[peak] - np.partition(recent, rank)[rank]
        # A burst that was trimmed to its utterance contains no noise floor.
        is_entire_burst = self._total_frame_count == len(self._frames) <= self._max_frames
        if contrast < _CONTRAST_DB and not (at_end and is_entire_burst):
            if not is_entire_burst:
                self._discard_frames(len(levels) - self._margin_frames)
            self.busy_since = self._frames[0][1] if is_entire_burst and self._is_burst() else np.inf
            self._is_too_long = False
            return

        depth = min(_DEPTH_DB, max(0.65 * contrast, _CONTRAST_DB / 2))
        active_indices = np.flatnonzero(levels > levels[peak] - depth)
        runs = np.split(
            active_indices, 1 + np.flatnonzero(np.diff(active_indices) > self._pause_frames)
        )
        first, last = next((int(run[0]), int(run[-1])) for run in runs if run[-1] >= peak)
        self.busy_since = self._frames[first][1]
        if len(levels) - last <= self._pause_frames and not at_end:
            if len(levels) - first > self._max_frames:
                self._is_too_long = True
                self._discard_frames(len(levels) - self._margin_frames)
            return

        if not self._is_too_long and (
            utterance := self._make_utterance(first, peak, last, levels[peak])
        ):
            yield utterance
        self._discard_frames(last + 1)
        self.busy_since, self._is_too_long = np.inf, False

    def _is_burst(self) -> bool:
        return self._frames[-1][1] - self._frames[0][1] < len(self._frames) * self._band.frame_s / 2

    def _append_levels(self, blocks: NDArray[np.float32]) -> None:
        centered = blocks - blocks.mean(axis=1, keepdims=True)
        spectra = np.abs(fft.rfft(centered * self._window)[:, self._bins]).astype(np.float64)
        levels = []
        for power in (spectra**2).sum(axis=1):
            self._powers.append(power)
            levels.append(sum(self._powers) / len(self._powers) + _POWER_EPSILON)
        history_length = max(len(self._frames), round(_FLOOR_WINDOW_S / self._band.frame_s))
        self._levels_db = np.concatenate([self._levels_db[-history_length:], 10 * np.log10(levels)])
        self._total_frame_count += len(blocks)

    def _discard_frames(self, count: int) -> None:
        del self._frames[: max(count, 0)]

    def _make_utterance(
        self, first: int, peak: int, last: int, level_db: float
    ) -> Utterance | None:
        frames = self._frames[max(first - self._margin_frames, 0) : last + 1 + self._margin_frames]
        wave = np.concatenate([block for block, _, _ in frames])[:MAX_CLIP_SAMPLES]
        if is_ultrasonic(Sound(wave, self._rate)) != (self._band is ULTRASOUND):
            return None
        margin_size = min(first, self._margin_frames) * self._frame_size
        core = wave[margin_size : margin_size + (last + 1 - first) * self._frame_size]
        if _compute_pitched_duration(core, self._rate, self._band) < self._band.min_pitched_s:
            return None
        start, peak_time, end = (self._frames[index][1] for index in (first, peak, last))
        return Utterance(wave, self._rate, self._frames[first][2], level_db, start, peak_time, end)


def _compute_pitched_duration(wave: NDArray[np.float32], rate: int, band: FrequencyBand) -> float:
    """Compute the longest periodic interval within `band`, in seconds, by autocorrelation."""
    analysis_rate = min(rate, round(2.1 * band.high_hz))
    size = round(band.pitch_window_s * analysis_rate)
    hop_size = size // 2
    blocks = split_frames(soxr.resample(wave, rate, analysis_rate, "LQ"), size, hop_size).astype(
        np.float64
    )
    window = np.hanning(size)
    power = np.abs(fft.rfft(blocks * window, 2 * size)) ** 2
    # Low-frequency noise is periodic too, so the lowest octaves are attenuated.
    power *= np.minimum(fft.rfftfreq(2 * size, 1 / analysis_rate) / (2 * band.low_hz), 1) ** 6
    lags = slice(size // 16, size // 3)
    correlation = fft.irfft(power)
    window_correlation = fft.irfft(np.abs(fft.rfft(window, 2 * size)) ** 2)
    peak_correlation = (correlation[:, lags] / window_correlation[lags]).max(
        axis=1
    ) * window_correlation[0]
    breaks = np.flatnonzero(
        np.r_[True, peak_correlation <= _MIN_AUTOCORRELATION * correlation[:, 0], True]
    )
    return (np.diff(breaks).max() - 1) * hop_size / analysis_rate
