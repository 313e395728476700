"""Publishing sound, from a sound card or from an emulation."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ontogeny.msg import Audio
from rclpy.time import Time

from ae_ros.nodes.audio_capture import POLL_PERIOD_S, AudioCapture
from ontogeny_common.nodes import OntogenyNode

AUDIO_QUEUE_DEPTH = 50


def make_audio_message(now: Time, samples: NDArray[np.float32], rate: int, *, clip: bool) -> Audio:
    """Make an Audio message whose last sample is at `now`. `rate` is in Hz."""
    message = Audio(sample_rate=rate, clip=clip, samples=array("f", samples.tobytes()))
    start = now.nanoseconds - len(samples) * 10**9 // rate
    message.header.stamp = Time(nanoseconds=max(start, 0)).to_msg()
    return message


class AudioPublisher:
    """Streams a sound card to a topic, and reports its errors in the node's diagnostics."""

    def __init__(
        self, node: OntogenyNode[Any], topic: str, device: str, rate: int, *, resample: bool
    ) -> None:
        self._node, self._topic, self._rate = node, topic, rate
        self._capture = AudioCapture(device, rate, resample=resample)
        self._publisher = node.create_publisher(Audio, topic, AUDIO_QUEUE_DEPTH)
        self._peak = 0.0
        node.create_steady_timer(POLL_PERIOD_S, self._publish_samples)

    def get_diagnostic_values(self) -> dict[str, object]:
        """Return the device, its overflow count, and the peak amplitude since the last call."""
        peak, self._peak = self._peak, 0.0
        capture = self._capture
        return {
            "device": capture.source,
            "overflows": capture.overflow_count,
            "peak": f"{peak:.3f}",
        }

    def close(self) -> None:
        """Release the device."""
        self._capture.close()

    def _publish_samples(self) -> None:
        previous_overflow_count = self._capture.overflow_count
        samples = self._capture.read()
        self._node.diagnostics.set_error("device", self._capture.error_message)
        if self._capture.overflow_count > previous_overflow_count:
            self._node.diagnostics.record_rejection(
                self._topic, "an input overflow dropped samples. Reduce the CPU load."
            )
        if samples.size:
            self._peak = max(self._peak, float(np.abs(samples).max()))
            now = self._node.get_clock().now()
            self._publisher.publish(make_audio_message(now, samples, self._rate, clip=False))
