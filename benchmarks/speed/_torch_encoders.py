"""The default senses with their encoders in PyTorch and Transformers.

Each runs the publisher's model in float32, with SDPA attention in inference mode, on the input
of Ontogeny's encoder: an image of 196 px (197 tokens), or the log-mel spectrogram of a word in 2 s
of silence (100 tokens). Whisper's input is not padded to the 30 s that Transformers expects, and
its decoder is not kept.
"""

from __future__ import annotations

import numpy as np
import torch
from transformers import AutoModel, logging

from ae_ros.senses.encoders.store import EncoderSpec

torch.set_num_threads(1)
logging.disable_progress_bar()


class TorchDinov2:
    """Has the interface of `Encoder`."""

    fingerprint = "torch"

    def __init__(self, source: str) -> None:
        self._model = AutoModel.from_pretrained(source).eval()

    @torch.inference_mode()
    def encode(self, image: np.ndarray) -> np.ndarray:
        return self._model(torch.from_numpy(image)[None]).last_hidden_state.numpy()


class TorchWhisper:
    """Has the interface of `Encoder`."""

    fingerprint = "torch"

    def __init__(self, source: str) -> None:
        self._model = AutoModel.from_pretrained(source).eval().encoder
        self._model.layer_norm = torch.nn.Identity()  # The sense uses the blocks' own outputs.
        self._positions = self._model.embed_positions.weight
        self.channel_count = self._model.config.num_mel_bins

    @torch.inference_mode()
    def encode(self, mel: np.ndarray) -> np.ndarray:
        model, token_count = self._model, (mel.shape[1] + 1) // 2
        if model.config.max_source_positions != token_count:
            model.config.max_source_positions = token_count
            model.embed_positions = torch.nn.Embedding.from_pretrained(
                self._positions[:token_count]
            )
        mel = np.pad(mel, ((0, 0), (0, 2 * token_count - mel.shape[1])), mode="edge")
        states = model(torch.from_numpy(mel)[None], output_hidden_states=True).hidden_states
        return torch.cat(states[-2:]).numpy()


def load_encoder(spec: EncoderSpec) -> TorchDinov2 | TorchWhisper:
    """Load the model that `spec` names."""
    return {"dinov2": TorchDinov2, "whisper": TorchWhisper}[spec.model_type](spec.source)
