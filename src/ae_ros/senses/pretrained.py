"""The senses ``dinov2_int8`` and ``whisper_int8``, on quantized encoders."""

from __future__ import annotations

import numpy as np

from ae_ros.senses.base import Feature, FeaturePairs
from ae_ros.senses.cepstra import compute_dct
from ae_ros.senses.clipping import restore_peaks
from ae_ros.senses.encoders.images import crop_with_margin, pool_center, prepare_image
from ae_ros.senses.encoders.mel import compute_log_mel
from ae_ros.senses.encoders.sense import EncoderSense
from ae_ros.senses.encoders.store import EncoderSpec
from ae_ros.senses.illumination import normalize_illumination
from ae_ros.senses.samples import Picture, Sound
from ae_ros.senses.segmentation import ByteImage, find_object_mask
from ae_ros.senses.spectra import resample_frames
from ae_ros.senses.speech import (
    HOP_SAMPLES,
    SpeechSense,
    compute_mfcc_frames,
    find_word,
    preprocess_speech,
)
from ae_ros.senses.vision import compute_object_colors
from ontogeny_common.stored_names import AeAreaName

_INPUT_SIDE_PX = 196
_BORDER_FRACTION = 0.1
"""Of each side, which is cropped from an image without a dominant object."""
_PATCH_WEIGHT, _COLOR_WEIGHT = 0.75, 0.55

_FRAME_COUNT, _PROJECTION_SIZE, _MFCC_WEIGHT = 12, 256, 0.3
# In frames of 10 ms: the word's offset in the encoder's input, the recorded context on each side
# of the word, and the limits of the input's length.
_OFFSET_FRAMES, _CONTEXT_FRAMES, _MIN_INPUT_FRAMES, _MAX_INPUT_FRAMES = 20, 15, 200, 3000


class QuantizedDinov2Sense(EncoderSense[Picture]):
    """DINOv2's class token and center-weighted patch tokens, with a Lab histogram."""

    takes = Picture
    metric = "whitened"
    same = 0.5
    other = 1.1
    limit = 0.85

    @property
    def encoder_spec(self) -> EncoderSpec:
        return EncoderSpec("dinov2", self.settings.senses.dinov2, True, _INPUT_SIDE_PX)

    def features(self, sample: Picture) -> FeaturePairs:
        """Extract one embedding vector."""
        object_mask = find_object_mask(sample)
        sample = normalize_illumination(sample, object_mask)
        crop = _crop_subject(sample, object_mask)
        [tokens] = self.encoder.encode(prepare_image(crop, _INPUT_SIDE_PX))
        embedding = _normalize_rows(tokens[0]) + _PATCH_WEIGHT * pool_center(tokens[1:])
        parts = _normalize_rows(embedding), _COLOR_WEIGHT * compute_object_colors(sample)
        return [(AeAreaName.APPEARANCE, np.concatenate(parts).astype(np.float32))]


class QuantizedWhisperSense(EncoderSense[Sound], SpeechSense):
    """The states of the last two blocks of Whisper's encoder over the word, with its MFCCs."""

    same = 0.55
    other = 0.85
    limit = 0.72

    @property
    def encoder_spec(self) -> EncoderSpec:
        return EncoderSpec("whisper", self.settings.senses.whisper, True)

    def features(self, sample: Sound) -> FeaturePairs:
        """Extract a fixed number of unit frames."""
        wave = preprocess_speech(restore_peaks(sample))
        word = find_word(wave)
        if word is None:
            return []
        states = self._encode_span(wave, word.span)
        # Power normalization keeps the few large activations from dominating the cosine.
        states -= states.mean(axis=2, keepdims=True)
        states = _normalize_rows(np.sign(states) * np.sqrt(np.abs(states))).sum(axis=0)
        # The DCT is a fixed projection that keeps the stored templates small.
        embeddings = resample_frames(
            compute_dct(states, _PROJECTION_SIZE), _FRAME_COUNT, word.weights[: len(states)]
        )
        frames = np.hstack([embeddings, _MFCC_WEIGHT * compute_mfcc_frames(word, _FRAME_COUNT)])
        return [(AeAreaName.WORD, _normalize_rows(frames).astype(np.float32))]

    def _encode_span(self, wave: Feature, span: slice) -> Feature:
        """Return the (blocks, frames, width) states for the frames `span` of `wave`."""
        start = max(span.start - _CONTEXT_FRAMES, 0)
        clip = wave[start * HOP_SAMPLES : (span.stop + 2 + _CONTEXT_FRAMES) * HOP_SAMPLES]
        padding = (_OFFSET_FRAMES - span.start + start) * HOP_SAMPLES
        clip = np.pad(clip / (2 * np.abs(clip).max()), (padding, 0))
        clip = clip[: (_MAX_INPUT_FRAMES - _OFFSET_FRAMES) * HOP_SAMPLES]
        frame_count = max(len(clip) // HOP_SAMPLES + _OFFSET_FRAMES, _MIN_INPUT_FRAMES)
        encoder = self.encoder
        states = encoder.encode(compute_log_mel(clip, frame_count, encoder.channel_count))
        # The encoder gives one state for every two frames.
        return states.repeat(2, axis=1)[:, _OFFSET_FRAMES:][:, : span.stop - span.start]


def _crop_subject(sample: Picture, object_mask: ByteImage | None) -> ByteImage:
    """Return the object with a margin, or the image's center if no object is dominant."""
    if object_mask is not None:
        return crop_with_margin(sample, object_mask)
    height, width = sample.pixels.shape[:2]
    top, left = int(_BORDER_FRACTION * height), int(_BORDER_FRACTION * width)
    return sample.pixels[top : height - top, left : width - left]


def _normalize_rows(values: Feature) -> Feature:
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-9)
