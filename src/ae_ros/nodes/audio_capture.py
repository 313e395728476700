"""Audio capture that recovers from overflows and device disconnection."""

from collections import deque
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from ae_ros.senses.downmix import Downmixer
from ontogeny_common.errors import OntogenyError

POLL_PERIOD_S = 0.05
"""How often to call `AudioCapture.read`."""

_BLOCK_DURATION_S = 0.02
# Older blocks are dropped, because a late word would be bound to the next object.
_MAX_QUEUED_BLOCKS = 50
# The device is reopened after this many consecutive polls without samples.
_MAX_EMPTY_POLLS = 30


class AudioCapture:
    """Mono audio at `rate`, in Hz, from the PortAudio input whose name contains `device`.

    With `resample`, the device runs at its default rate, which is the only one it must support.
    """

    def __init__(self, device: str, rate: int, *, resample: bool) -> None:
        try:
            import sounddevice
        except OSError as error:
            raise OntogenyError(
                "Recording needs PortAudio. Install it with: sudo apt install libportaudio2"
            ) from error
        self.error_message = ""
        """The reason why no samples arrive, or an empty string."""
        self.source = ""
        """The device and format in use."""
        self.overflow_count = 0
        self._portaudio = sounddevice
        self._device, self._rate, self._resample = device, rate, resample
        self._blocks: deque[NDArray[np.float32]] = deque(maxlen=_MAX_QUEUED_BLOCKS)
        self._has_overflowed = False
        self._empty_poll_count = 0
        self._stream: Any = None
        self._resampler: Any = None
        self._open_device()

    def read(self) -> NDArray[np.float32]:
        """Return the samples since the last call, and reopen a device that has timed out."""
        blocks = [self._blocks.popleft() for _ in range(len(self._blocks))]
        if self._has_overflowed:
            self._has_overflowed = False
            self.overflow_count += 1
        self._empty_poll_count = 0 if blocks else self._empty_poll_count + 1
        if blocks:
            self.error_message = ""
            return self._resampler.resample_chunk(self._downmixer.mix_block(np.concatenate(blocks)))
        if self._empty_poll_count >= _MAX_EMPTY_POLLS:
            self._empty_poll_count = 0
            self.error_message = f"{self.source} delivers no samples. Plug it in again."
            self._reopen_device()
        return np.empty(0, np.float32)

    def close(self) -> None:
        """Release the device."""
        if self._stream is not None:
            self._stream.close()
        self._stream = self._resampler = None
        self._blocks.clear()

    def _reopen_device(self) -> None:
        self.close()
        # PortAudio lists devices only as it starts, and sounddevice has no public way to rescan.
        self._portaudio._terminate()
        self._portaudio._initialize()
        self._open_device()

    def _open_device(self) -> None:
        try:
            device_info = self._portaudio.query_devices(self._device or None, "input")
        except (ValueError, self._portaudio.PortAudioError):
            inputs = [
                device["name"]
                for device in self._portaudio.query_devices()
                if device["max_input_channels"]
            ]
            self.error_message = (
                f"No single sound input matches {self._device or 'default'!r}. Plug it in"
                + (f", or set device to one of: {', '.join(inputs)}." if inputs else ".")
            )
            return
        rate = round(device_info["default_samplerate"]) if self._resample else self._rate
        channels = min(device_info["max_input_channels"], 2)
        self.source = f"{device_info['name']} ({rate} Hz, {'mono' if channels == 1 else 'stereo'})"
        self._downmixer = Downmixer()
        self._resampler = soxr.ResampleStream(rate, self._rate, 1)
        try:
            self._stream = self._portaudio.InputStream(
                rate,
                round(_BLOCK_DURATION_S * rate),
                device_info["index"],
                channels,
                callback=self._on_block,
            )
            self._stream.start()
        except self._portaudio.PortAudioError as error:
            remedy = "Close any other program that uses it" if self._resample else "Check its rate"
            self.error_message = f"Cannot record from {self.source}: {error}. {remedy}."

    def _on_block(self, block: NDArray[np.float32], _frames: int, _time: Any, status: Any) -> None:
        """Queue `block`. This runs on PortAudio's thread."""
        if status.input_overflow or len(self._blocks) == _MAX_QUEUED_BLOCKS:
            self._has_overflowed = True
        self._blocks.append(block.copy())  # PortAudio reuses the buffer
