"""The paper's senses (section IV)."""

from __future__ import annotations

import cv2
import numpy as np
import soxr
from numpy.typing import NDArray

from ae_ros.senses.base import Feature, FeaturePairs, Sense
from ae_ros.senses.cepstra import compute_dct, compute_deltas, create_mel_filterbank
from ae_ros.senses.numbers import NumbersSense
from ae_ros.senses.samples import Numbers, Picture, Sound
from ae_ros.senses.segmentation import resize_image
from ae_ros.senses.spectra import find_active_runs, split_frames
from ae_ros.senses.vision import compute_fourier_descriptors
from ontogeny_common.stored_names import AeAreaName

_FRAME_SAMPLES, _HOP_SAMPLES = 256, 128


class PaperVisionSense(Sense[Picture]):
    """The contour and color of a dark object on a light background (Otsu thresholding)."""

    takes = Picture
    has_fixed_size = False

    def features(self, sample: Picture) -> FeaturePairs:
        """Extract normalized Fourier descriptors 2 to 25, and 21-bin histograms of R, G and B."""
        image = resize_image(sample.pixels, 256)
        gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        background_mask = cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)[1]
        object_mask = (
            cv2.GaussianBlur(background_mask.astype(np.float32), (15, 15), 9) < 0.7
        ).astype(np.uint8)
        contours = cv2.findContours(object_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not contours:
            return []
        mask = np.zeros_like(object_mask)
        cv2.drawContours(mask, [max(contours, key=cv2.contourArea)], 0, 1, cv2.FILLED)
        bins = np.round(image[mask > 0, ::-1] / 255 / 0.05).astype(int)
        color = np.concatenate([np.bincount(column, minlength=21) for column in bins.T])
        return [
            (AeAreaName.SHAPE, compute_fourier_descriptors(mask, 24)[:24]),
            (AeAreaName.COLOR, color / len(bins)),
        ]

    def theta(self, weights: Feature) -> float:
        """Return a fraction of the norm of ``weights``."""
        return self.settings.theta.vision * float(np.linalg.norm(weights))


class _SyllableSense(Sense[Sound]):
    takes = Sound
    metric = "dtw"
    has_fixed_size = False
    ordered = True
    carries_labels = True


class PaperSpeechSense(_SyllableSense):
    """Each syllable as mel-frequency cepstral coefficients at 8 kHz."""

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract coefficients 1 to 12 of 24 mel filters, with their deltas."""
        wave = soxr.resample(sample.wave, sample.rate, 8000).astype(np.float64)
        wave = np.append(wave[:1], wave[1:] - 0.9375 * wave[:-1])
        wave /= np.abs(wave).max(initial=0) or 1
        frames = split_frames(wave.astype(np.float32), _FRAME_SAMPLES, _HOP_SAMPLES)
        # Noise has a high zero-crossing rate too, so that criterion needs a minimum energy.
        energy = np.square(frames).sum(axis=1)
        is_active = (energy > 0.5) | ((_count_zero_crossings(frames) > 100) & (energy > 0.25))
        power = np.abs(np.fft.rfft(frames * np.hamming(_FRAME_SAMPLES))) ** 2
        log_energies = np.log(
            power @ create_mel_filterbank(24, _FRAME_SAMPLES, 8000, 0, 4000) + 1e-10
        )
        cepstra = compute_dct(log_energies, 12) / np.sqrt(12)
        return [
            (AeAreaName.SYLLABLE, np.hstack([cepstra[run], compute_deltas(cepstra[run]) / 3]))
            for run in _find_syllables(is_active)
        ]

    def theta(self, weights: Feature) -> float:
        """Return a fixed dynamic time warping distance."""
        return self.settings.theta.speech


class PaperUltrasoundSense(_SyllableSense):
    """Each tone as real cepstra at 10 MHz."""

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract the first 512 real cepstral coefficients of each frame of 4096 samples."""
        rate_hz = 10_000_000
        wave = soxr.resample(sample.wave[: int(sample.rate)], sample.rate, rate_hz)
        frames = split_frames(wave, _FRAME_SAMPLES, _HOP_SAMPLES)
        is_active = np.einsum("ij,ij->i", frames, frames) > 0.001
        if sample.rate == rate_hz:  # Upsampled noise has as few zero crossings as a tone.
            is_active |= _count_zero_crossings(frames) < 100
        pairs: FeaturePairs = []
        for run in _find_syllables(is_active, min_frame_count=4096 // _HOP_SAMPLES):
            tone = split_frames(
                wave[run.start * _HOP_SAMPLES : run.stop * _HOP_SAMPLES], 4096, 4096
            )
            cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(tone)) + 1e-10))
            pairs.append((AeAreaName.SYLLABLE, cepstra[:, :512].astype(np.float32)))
        return pairs

    def theta(self, weights: Feature) -> float:
        """Return a fixed dynamic time warping distance."""
        return self.settings.theta.ultrasound


class PaperTasteSense(NumbersSense):
    """A feature area of one dimension for each field."""

    metric = "euclidean"  # type: ignore[assignment]
    has_fixed_size = False

    def features(self, sample: Numbers) -> FeaturePairs:
        """Return one feature per field, for an area named by the field's index."""
        fields = [field for _, values in super().features(sample) for field in values[:, None]]
        return [(str(index), field) for index, field in enumerate(fields)]

    def theta(self, weights: Feature) -> float:
        """Return a fixed difference, in the field's own unit."""
        return self.settings.theta.taste


def _count_zero_crossings(frames: NDArray[np.float32]) -> NDArray[np.int64]:
    return np.count_nonzero(np.diff(frames < 0, axis=1), axis=1)


def _find_syllables(is_active: NDArray[np.bool_], min_frame_count: int = 3) -> list[slice]:
    """Join runs up to one frame length apart, and drop those under ``min_frame_count``."""
    return [
        run
        for run in find_active_runs(is_active, _FRAME_SAMPLES // _HOP_SAMPLES)
        if run.stop - run.start >= min_frame_count
    ]
