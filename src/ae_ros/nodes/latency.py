"""Estimation of each message's transport and queueing delay."""

import math
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

_MAX_DELAY_S = 5.0
"""A larger apparent delay indicates a step in the sender's clock."""
_MAX_CLOCK_DRIFT = 1e-4
"""The maximum relative drift of two computers' clocks, in seconds per second."""


class LatencyEstimator:
    """Estimates delays with a minimum filter on transit times.

    AE pairs channels by time, and the messages of a backlog would otherwise appear simultaneous.
    """

    def __init__(self) -> None:
        self.delay_s = 0.0
        """The delay of the message that is being handled."""
        self._max_recent_delay_s = 0.0
        self._last_estimate_time = time.monotonic()

    def wrap_callback(self, callback: Callable[[Any], object]) -> Callable[..., object]:
        """Wrap `callback`, so that `delay_s` is the delay of its message while it runs."""
        min_transit_s, last_receive_time = math.inf, 0.0

        # rclpy passes the message info only if the signature has two parameters.
        @wraps(lambda message, info: None)
        def on_message(*arguments: Any) -> None:
            nonlocal min_transit_s, last_receive_time
            # EventsExecutor passes the two as one tuple.
            message, info = arguments if len(arguments) == 2 else arguments[0]
            now, send_time = time.time(), info["source_timestamp"] / 1e9
            # The minimum transit time estimates the offset of the sender's clock.
            transit_s = (info["received_timestamp"] / 1e9 or now) - send_time
            drift_s = _MAX_CLOCK_DRIFT * abs(now - last_receive_time)
            min_transit_s, last_receive_time = min(min_transit_s + drift_s, transit_s), now
            if transit_s - min_transit_s > _MAX_DELAY_S or not send_time:
                min_transit_s = transit_s
            self.delay_s = min(max(now - send_time - min_transit_s, 0.0), _MAX_DELAY_S)
            self._max_recent_delay_s = max(self._max_recent_delay_s, self.delay_s)
            try:
                callback(message)
            finally:
                self.delay_s = 0.0

        return on_message

    def estimate_pending_delay(self) -> float:
        """Return the age, in seconds, up to which messages may still be undelivered."""
        previous_time, self._last_estimate_time = self._last_estimate_time, time.monotonic()
        max_delay_s, self._max_recent_delay_s = self._max_recent_delay_s, 0.0
        return self._last_estimate_time - previous_time + max_delay_s
