"""The downmix of multichannel audio, for files, messages, microphones and arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.errors import InvalidInputError

MAX_CHANNELS = 64

_MIN_POWER_RATIO = 0.01
"""Power, relative to the loudest channel, below which a channel is excluded."""
_INVERTED_CORRELATION = -0.3
_HALF_LIFE_FRAMES = 48_000


class Downmixer:
    """Averages the channels that carry a signal, after it has aligned their polarity.

    The channel covariance decays across blocks, so that a stream's weights are stable in a word.
    """

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))

    def mix_block(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """Return the mono samples of the next `block`, whose shape is (frames, channels)."""
        frame_count, channel_count = block.shape
        if not 0 < channel_count <= MAX_CHANNELS:
            raise InvalidInputError(
                f"A sound must have the shape (frames, channels) with 1 to {MAX_CHANNELS} "
                f"channels, not {block.shape}."
            )
        block = block.astype(np.float32, copy=False)
        if channel_count == 1 or not frame_count:
            return np.ascontiguousarray(block[:, 0])
        if not np.isfinite(block).all():
            return np.full(frame_count, np.nan, np.float32)  # Sound rejects NaN samples.
        if len(self._covariance) != channel_count:
            self._covariance = np.zeros((channel_count, channel_count))
        centered = block - block.mean(axis=0, dtype=np.float64)
        self._covariance *= 0.5 ** (frame_count / _HALF_LIFE_FRAMES)
        self._covariance += centered.T @ centered
        return block @ self._compute_weights()

    def _compute_weights(self) -> NDArray[np.float32]:
        power = self._covariance.diagonal()
        is_active = power >= _MIN_POWER_RATIO * power.max()
        reference = int(is_active.argmax())
        threshold = _INVERTED_CORRELATION * np.sqrt(power * power[reference])
        signs = np.where(self._covariance[reference] < threshold, -1, 1)
        return np.asarray(signs * is_active / is_active.sum(), np.float32)
