"""Decoding of ontogeny/Audio and the messages of both packages named audio_common_msgs."""

from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ae_ros.senses.downmix import Downmixer
from ae_ros.senses.samples import Sound
from ontogeny_common.errors import InvalidInputError

UNKNOWN_FORMAT_MESSAGE = "The format of this audio is unknown. Publish its AudioInfo beside it."

_AUDIO_COMMON = "audio_common_msgs/msg/Audio"
_FULL_SCALE_BY_DTYPE = {"float32": 1, "uint8": 2**7} | {
    f"int{bits}": 2 ** (bits - 1) for bits in (32, 24, 16, 8)
}
"""The array fields of a self-describing message, and their full-scale values."""
_MAX_BYTES = 80_000_000
_FORMAT_BUFFER_S = 12.0
"""How long bytes are buffered until their format, which audio_capture repeats every 5 s."""
_MIN_MP3_FRAME_RUN = 4
"""Raw samples do not contain this many contiguous MP3 frames by chance."""


@dataclass(frozen=True)
class AudioChunk:
    """Mono samples, with their arrival time and the stamp of the first one, in seconds."""

    wave: NDArray[np.float32]
    rate: int
    arrival_time: float
    stamp: float


@dataclass(frozen=True)
class AudioFormat:
    """The encoding of another topic's bytes, from an AudioInfo message."""

    coding: str
    sample_format: str
    channels: int
    rate: int

    @classmethod
    def from_info(cls, info: Any) -> Self:
        """Read an AudioInfo message."""
        return cls(
            info.coding_format.lower(),
            info.sample_format.upper() or "S16LE",
            max(info.channels, 1),
            info.sample_rate,
        )


def is_audio(message_type: str) -> bool:
    """Return whether messages of `message_type` contain audio."""
    return message_type == "ontogeny/msg/Audio" or message_type.startswith(_AUDIO_COMMON)


class AudioReader:
    """Decodes one topic's messages to chunks, and buffers bytes until their format is known."""

    def __init__(self) -> None:
        self._format: AudioFormat | None = None
        self._buffered: deque[tuple[bytes, float, float]] = deque()
        self._mp3_decoder: _Mp3Decoder | None = None
        self._remainder = b""
        self._downmixer = Downmixer()

    @property
    def is_waiting(self) -> bool:
        """Whether it has buffered bytes of an unknown format."""
        return bool(self._buffered)

    def read(self, message: Any, arrival_time: float, stamp: float) -> list[AudioChunk]:
        """Return the chunks that are decodable after `message`. Times are in seconds."""
        if hasattr(message, "samples"):
            return self._make_chunks(
                np.asarray(message.samples), message.sample_rate, arrival_time, stamp
            )
        audio = message if hasattr(message, "info") else getattr(message, "audio", message)
        if hasattr(audio, "info"):
            return self._make_chunks(
                _decode_self_describing(audio), audio.info.rate, arrival_time, stamp
            )
        if not hasattr(audio, "data"):
            raise InvalidInputError(
                "The audio message has no sample rate. Publish AudioStamped instead."
            )
        if not 0 < len(audio.data) <= _MAX_BYTES:
            raise InvalidInputError(
                f"Audio must have 1 to {_MAX_BYTES:,} bytes, not {len(audio.data):,}."
            )
        self._buffered.append((np.asarray(audio.data, np.uint8).tobytes(), arrival_time, stamp))
        if self._format is None:
            self._detect_format(arrival_time)
        return self._decode_buffered()

    def set_format(self, audio_format: AudioFormat) -> list[AudioChunk]:
        """Set the format of the bytes, and return the chunks that were buffered."""
        if audio_format == self._format:
            return []
        if audio_format.coding != "mp3":
            self._mp3_decoder = None
        self._format, self._remainder = audio_format, b""
        return self._decode_buffered()

    def _make_chunks(
        self, wave: NDArray[Any], rate: int, arrival_time: float, stamp: float
    ) -> list[AudioChunk]:
        mono = self._downmixer.mix_block(wave if wave.ndim == 2 else wave[:, None])
        # Sound validates the length, the rate and the values.
        sound = Sound(mono, rate)
        return [AudioChunk(sound.wave, rate, arrival_time, stamp)]

    def _detect_format(self, now: float) -> None:
        """Detect MP3 by its frame headers.

        Other bytes are buffered up to a limit, then rejected.
        """
        newest = b"".join(data for data, _, _ in list(self._buffered)[-32:])[-16_384:]
        if _Mp3Decoder().count_consecutive_frames(newest) >= _MIN_MP3_FRAME_RUN:
            self._format = AudioFormat("mp3", "", 0, 0)
        elif now - self._buffered[0][1] > _FORMAT_BUFFER_S or (
            sum(len(data) for data, _, _ in self._buffered) > _MAX_BYTES
        ):
            self._buffered.popleft()
            raise InvalidInputError(UNKNOWN_FORMAT_MESSAGE)

    def _decode_buffered(self) -> list[AudioChunk]:
        chunks = []
        while self._format and self._buffered:
            data, arrival_time, stamp = self._buffered.popleft()
            if self._format.coding == "mp3":
                self._mp3_decoder = self._mp3_decoder or _Mp3Decoder()
                wave, rate = self._mp3_decoder.decode(data)
            else:
                wave, rate = self._decode_pcm(data, self._format), self._format.rate
            if wave.size:
                chunks += self._make_chunks(wave, rate, arrival_time, stamp)
        return chunks

    def _decode_pcm(self, data: bytes, audio_format: AudioFormat) -> NDArray[Any]:
        """Decode PCM in a GStreamer sample format, such as S16LE, U8 or F32BE."""
        name = audio_format.sample_format
        type_code, bits = name[0], name[1:].removesuffix("LE").removesuffix("BE")
        if audio_format.coding not in ("wave", "wav", "pcm", "raw", "") or type_code + bits not in (
            *("S8", "U8", "S16", "U16", "S24", "S32", "U32", "F32", "F64"),
        ):
            self._buffered.clear()
            raise InvalidInputError(
                f"Cannot decode {audio_format.coding} {name}. Send wave S16LE or mp3."
            )
        width = int(bits) // 8
        data = self._remainder + data
        usable_size = len(data) - len(data) % (width * audio_format.channels)
        self._remainder = data[usable_size:]
        octets = np.frombuffer(data, np.uint8, usable_size).reshape(-1, width)
        if name.endswith("BE"):
            octets = octets[:, ::-1]
        if width == 3:
            octets, width = np.pad(octets, ((0, 0), (1, 0))), 4
        values = np.ascontiguousarray(octets).view(f"<{'ifu'['SFU'.index(type_code)]}{width}")
        scale = 1 if type_code == "F" else 2 ** (8 * width - 1)
        return _deinterleave_channels(values / scale - (type_code == "U"), audio_format.channels)


class _Mp3Decoder:
    """Decodes an MP3 stream whose message boundaries need not align with frames."""

    def __init__(self) -> None:
        # Imported lazily, because FFmpeg is large and few robots send MP3.
        import av

        self._codec: Any = av.CodecContext.create("mp3float", "r")
        self._decode_error = av.FFmpegError

    def decode(self, data: bytes) -> tuple[NDArray[Any], int]:
        frames = [
            frame for packet in self._codec.parse(data) for frame in self._decode_packet(packet)
        ]
        if not frames:
            return np.empty(0), 0
        # A false frame header at the start of a stream may give another channel count.
        waves = [
            frame.to_ndarray().T for frame in frames if frame.layout.name == frames[-1].layout.name
        ]
        return np.concatenate(waves), frames[-1].sample_rate

    def count_consecutive_frames(self, data: bytes) -> int:
        """Count the longest run of complete frames of one version, layer and rate in `data`."""
        max_run = run = 0
        previous = None
        for packet in self._codec.parse(data):
            header = bytes(packet)[:3]
            is_layer_three = len(header) == 3 and header[0] == 0xFF and header[1] & 0xE6 == 0xE2
            frame_format = (header[1], header[2] & 0x0C) if is_layer_three else None
            run = run + 1 if frame_format and frame_format == previous else int(is_layer_three)
            max_run, previous = max(max_run, run), frame_format
        return max_run

    def _decode_packet(self, packet: Any) -> list[Any]:
        try:
            return self._codec.decode(packet)
        # The packet is a tag, or the partial frame at the start of the subscription.
        except self._decode_error:
            return []


def _decode_self_describing(audio: Any) -> NDArray[Any]:
    container = audio.audio_data if hasattr(audio, "audio_data") else audio.audio
    for name, scale in _FULL_SCALE_BY_DTYPE.items():
        if len(values := getattr(container, f"{name}_data", ())):
            return _deinterleave_channels(
                np.asarray(values) / scale - (name == "uint8"), audio.info.channels
            )
    return np.empty(0)


def _deinterleave_channels(values: NDArray[Any], channels: int) -> NDArray[Any]:
    if channels < 1 or values.size % channels:
        raise InvalidInputError(
            f"{values.size} samples are not divisible into {channels} channels."
        )
    return values.reshape(-1, channels)
