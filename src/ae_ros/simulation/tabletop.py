"""The state of the simulated table, and its camera and microphone streams."""

import numpy as np
from numpy.typing import NDArray

from ae_ros.simulation.camera import add_sensor_noise, render_object
from ae_ros.simulation.objects import OBJECT_BY_NAME
from ae_ros.simulation.speech import BACKGROUND_NOISE_STD, SAMPLE_RATE_HZ, synthesize_word
from ontogeny_common.errors import InvalidInputError, format_suggestion

_PAUSE_SAMPLE_COUNT = SAMPLE_RATE_HZ // 2  # Silence that separates consecutive words.
_MAX_QUEUED_SAMPLE_COUNT = 10 * SAMPLE_RATE_HZ


class TabletopScene:
    """Renders one object at a time and plays synthesized names from a queue."""

    def __init__(self, seed: int, size: tuple[int, int]) -> None:
        # Noise has its own generator, so that poses and utterances do not depend on timing.
        self._rng, self._noise_rng = (
            np.random.default_rng([seed, 0]),
            np.random.default_rng([seed, 1]),
        )
        self._size = size
        self._audio_queue = np.empty(0, np.float32)
        self.shown_object = ""
        # Compile both kernels here, so that compilation does not delay a lesson.
        render_object("apple", self._noise_rng, size)
        synthesize_word("apple", self._noise_rng)
        self.show_object("")

    def show_object(self, name: str) -> None:
        """Render the object called `name` in a new pose. An empty `name` clears the table."""
        self.shown_object = name and _resolve_object(name)
        self._image = render_object(self.shown_object or None, self._rng, self._size)

    def speak_name(self, name: str) -> None:
        """Queue an utterance of `name`, or of the shown object's name if `name` is empty."""
        if not (name := name or self.shown_object):
            raise InvalidInputError(
                "No object is shown and the name is empty. Show an object or pass a name."
            )
        _resolve_object(name)
        if len(self._audio_queue) > _MAX_QUEUED_SAMPLE_COUNT:
            raise InvalidInputError("More than 10 s of speech is queued. Wait until it has played.")
        pause = self._generate_noise(_PAUSE_SAMPLE_COUNT)
        self._audio_queue = np.concatenate(
            [self._audio_queue, synthesize_word(name, self._rng), pause]
        )

    def render_frame(self) -> NDArray[np.uint8]:
        """Return the next BGR frame."""
        return add_sensor_noise(self._image, self._noise_rng)

    def read_audio(self, sample_count: int) -> NDArray[np.float32]:
        """Return the next `sample_count` audio samples, at `SAMPLE_RATE_HZ`."""
        speech, self._audio_queue = np.split(self._audio_queue, [sample_count])
        return np.concatenate([speech, self._generate_noise(sample_count - len(speech))])

    def _generate_noise(self, sample_count: int) -> NDArray[np.float32]:
        return self._noise_rng.normal(0, BACKGROUND_NOISE_STD, sample_count).astype(np.float32)


def _resolve_object(name: str) -> str:
    if name not in OBJECT_BY_NAME:
        raise InvalidInputError(
            f"The table has no {name[:80]!r}. {format_suggestion(name[:80], OBJECT_BY_NAME)}"
        )
    return OBJECT_BY_NAME[name]
