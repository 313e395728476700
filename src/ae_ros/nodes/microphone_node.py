"""The node that publishes a microphone's audio."""

from dataclasses import dataclass

from ae_ros.nodes.audio_publisher import AudioPublisher
from ontogeny_common.nodes import Endpoint, NodeSpec, OntogenyNode, run_node
from ontogeny_common.settings import setting


@dataclass(frozen=True)
class MicrophoneSettings:
    """The microphone's parameters."""

    device: str = setting("", "Part of the input device's name. Empty is the system's default.")
    rate: int = setting(16_000, "Published samples per second.", low=8_000, high=48_000)


SPEC = NodeSpec(
    "microphone_node",
    "Streams a microphone, at any device rate and channel count, and reconnects to it.",
    MicrophoneSettings,
    (Endpoint("publishes", "sensors/voice", "ontogeny/Audio", "A continuous mono stream."),),
)


class MicrophoneNode(OntogenyNode[MicrophoneSettings]):
    """Publishes continuous audio. `ae_node` performs the voice activity detection."""

    def __init__(self) -> None:
        super().__init__(SPEC)
        device, rate = self.settings.device, self.settings.rate
        self._audio_publisher = AudioPublisher(self, "sensors/voice", device, rate, resample=True)

    def get_diagnostic_values(self) -> dict[str, object]:
        return self._audio_publisher.get_diagnostic_values()

    def close(self) -> None:
        self._audio_publisher.close()


def main() -> None:
    run_node(SPEC, MicrophoneNode)
