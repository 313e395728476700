"""The senses ``dinov2`` and ``whisper``, on float32 encoders. Saved models fix their features."""

from __future__ import annotations

import numpy as np

from ae_ros.senses.base import Feature, FeaturePairs
from ae_ros.senses.cepstra import compute_dct
from ae_ros.senses.encoders.images import crop_with_margin, pool_center, prepare_image
from ae_ros.senses.encoders.mel import compute_log_mel
from ae_ros.senses.encoders.sense import EncoderSense
from ae_ros.senses.encoders.store import EncoderSpec
from ae_ros.senses.samples import Picture, Sound
from ae_ros.senses.segmentation import find_object_mask
from ae_ros.senses.spectra import resample_frames
from ae_ros.senses.speech import (
    HOP_SAMPLES,
    SPEECH_RATE_HZ,
    SpeechSense,
    compute_mfcc_frames,
    find_word,
    preprocess_speech,
)
from ae_ros.senses.vision import compute_appearance_features
from ontogeny_common.stored_names import AeAreaName

_INPUT_SIDE_PX = 224
_FRAME_COUNT, _PROJECTION_SIZE = 16, 104
_PADDING_FRAMES, _CONTEXT_FRAMES = 20, 300  # frames of 10 ms


class Dinov2Sense(EncoderSense[Picture]):
    """DINOv2's class token and center-weighted patch tokens, with the features of ``vision``."""

    takes = Picture
    same = 0.5
    other = 1.1
    limit = 0.85

    @property
    def encoder_spec(self) -> EncoderSpec:
        return EncoderSpec("dinov2", self.settings.senses.dinov2, False, _INPUT_SIDE_PX)

    def features(self, sample: Picture) -> FeaturePairs:
        """Extract one embedding vector."""
        crop = crop_with_margin(sample, find_object_mask(sample))
        [tokens] = self.encoder.encode(prepare_image(crop, _INPUT_SIDE_PX))
        parts = (
            0.8 * tokens[0] / np.linalg.norm(tokens[0]),
            0.6 * pool_center(tokens[1:]),
            0.55 * compute_appearance_features(sample),
        )
        return [(AeAreaName.APPEARANCE, np.concatenate(parts).astype(np.float32))]


class WhisperSense(EncoderSense[Sound], SpeechSense):
    """The hidden states of Whisper's encoder over the word, with the MFCCs of ``speech``."""

    same = 0.42
    other = 0.82
    limit = 0.7

    @property
    def encoder_spec(self) -> EncoderSpec:
        return EncoderSpec("whisper", self.settings.senses.whisper, False)

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract a fixed number of unit frames."""
        wave = preprocess_speech(sample)
        word = find_word(wave)
        if word is None:
            return []
        states = self._encode_wave(
            wave[word.span.start * HOP_SAMPLES : (word.span.stop + 2) * HOP_SAMPLES]
        )
        # The encoder gives a frame every 20 ms. A fixed projection keeps the templates small.
        states = states.repeat(2, axis=0)[_PADDING_FRAMES:][: len(word.weights)]
        embeddings = resample_frames(
            compute_dct(states, _PROJECTION_SIZE), _FRAME_COUNT, word.weights
        )
        combined = np.hstack([embeddings, 0.45 * compute_mfcc_frames(word, _FRAME_COUNT)])
        return [(AeAreaName.WORD, (combined / np.hypot(1, 0.45)).astype(np.float32))]

    def _encode_wave(self, wave: Feature) -> Feature:
        """Run the encoder on a multiple of 3 s: as accurate as 30 s, and ten times as fast."""
        wave = np.pad(
            wave[: 29 * SPEECH_RATE_HZ] / (2 * np.abs(wave).max() or 1),
            (_PADDING_FRAMES * HOP_SAMPLES, 0),
        )
        frame_count = _CONTEXT_FRAMES * (1 + len(wave) // (_CONTEXT_FRAMES * HOP_SAMPLES))
        encoder = self.encoder
        return encoder.encode(compute_log_mel(wave, frame_count, encoder.channel_count))[-1]
