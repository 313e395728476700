"""Stop-and-wait flow control for frames, which share a connection with the heartbeats."""

import math

_MIN_FRAME_INTERVAL_S = 0.07
"""Allows a frame on every second heartbeat, which limits CPU load and bandwidth."""
_FAST_ROUND_TRIP_S = 0.075
"""An acknowledgment by the next heartbeat restores full resolution."""
_SLOW_ROUND_TRIP_S = 0.175
"""An acknowledgment after the third heartbeat selects low resolution."""


class FrameThrottle:
    """Allows one frame in flight, and selects the resolution from the round-trip time."""

    def __init__(self) -> None:
        self.is_low_resolution = False
        self._sent_at = -math.inf
        self._is_in_flight = False

    def record_send(self, now: float) -> None:
        """Mark a frame as in flight."""
        self._sent_at, self._is_in_flight = now, True

    def record_echo(self, now: float, echoed_clock: float) -> None:
        """Acknowledge the frame in flight if `echoed_clock` was sent after it."""
        if self._is_in_flight and echoed_clock >= self._sent_at:
            self._is_in_flight = False
            threshold_s = _FAST_ROUND_TRIP_S if self.is_low_resolution else _SLOW_ROUND_TRIP_S
            self.is_low_resolution = now - self._sent_at > threshold_s

    def is_ready(self, now: float) -> bool:
        """Return whether another frame may be sent."""
        return not self._is_in_flight and now - self._sent_at > _MIN_FRAME_INTERVAL_S
