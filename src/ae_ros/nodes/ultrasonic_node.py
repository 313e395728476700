"""`ultrasonic_node`: a high-rate sound card, or an emulated ultrasonic receiver."""

from dataclasses import dataclass

import numpy as np
from ontogeny.msg import Audio

from ae_ros.nodes.audio_publisher import AudioPublisher, make_audio_message
from ae_ros.nodes.emulation import EmulationSettings, SensorEmulator, make_emulator_endpoints
from ae_ros.simulation.ultrasound import (
    PAPER_SAMPLE_RATE_HZ,
    TONE_FREQUENCIES_HZ,
    read_words,
    synthesize_tones,
)
from ontogeny_common.errors import OntogenyError
from ontogeny_common.nodes import Endpoint, NodeSpec, OntogenyNode, run_node
from ontogeny_common.settings import setting

_TOPIC = "sensors/ultrasound"


@dataclass(frozen=True)
class UltrasonicSettings(EmulationSettings):
    """The ultrasonic receiver's parameters."""

    device: str = setting("", "Substring of a high-rate sound card's name. Empty emulates one.")
    rate: int = setting(
        384_000,
        "Samples per second. The paper has 10,000,000.",
        low=176_400,
        high=PAPER_SAMPLE_RATE_HZ,
    )


SPEC = NodeSpec(
    "ultrasonic_node",
    "Receives ultrasound from a sound card, or emulates the paper's words of one to three tones.",
    UltrasonicSettings,
    (
        *make_emulator_endpoints("ultrasonic"),
        Endpoint("publishes", _TOPIC, "ontogeny/Audio", "A card's stream, or one clip per word."),
    ),
)


class UltrasonicNode(OntogenyNode[UltrasonicSettings]):
    """Captures from `device`, or emulates a receiver if `device` is empty."""

    def __init__(self) -> None:
        super().__init__(SPEC)
        device, rate = self.settings.device, self.settings.rate
        self._audio_publisher = (
            AudioPublisher(self, _TOPIC, device, rate, resample=False) if device else None
        )
        if not device:
            words = read_words(self.settings.table)
            max_frequency_hz = TONE_FREQUENCIES_HZ[max(map(max, words.values())) - 1]
            if rate <= 2 * max_frequency_hz:
                raise OntogenyError(
                    f"The table's {max_frequency_hz} Hz tone needs a rate above "
                    f"{2 * max_frequency_hz}, but `rate` is {rate}. Increase `rate`."
                )
            self._emulator = SensorEmulator(
                self, "ultrasonic", _TOPIC, Audio, words, self._make_word_message
            )

    def get_diagnostic_values(self) -> dict[str, object]:
        return (
            self._audio_publisher.get_diagnostic_values()
            if self._audio_publisher
            else {"device": "emulated"}
        )

    def close(self) -> None:
        if self._audio_publisher:
            self._audio_publisher.close()

    def _make_word_message(self, tones: tuple[int, ...], rng: np.random.Generator) -> Audio:
        rate = self.settings.rate
        return make_audio_message(
            self.get_clock().now(), synthesize_tones(tones, rng, rate), rate, clip=True
        )


def main() -> None:
    run_node(SPEC, UltrasonicNode)
