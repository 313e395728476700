"""A node's status on /diagnostics (REP 107), and its log of rejected input."""

import time
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ontogeny_common.errors import OntogenyError, escape_control_characters

_LOG_PERIOD_S = 5.0
_MAX_SOURCE_COUNT = 256


class Diagnostics:
    """Persistent warnings and errors, and counts of rejected messages."""

    def __init__(self, node: Node) -> None:
        self.rejection_counts: Counter[str] = Counter()
        self._node = node
        self._problems: dict[str, tuple[bytes, str]] = {}
        self._log_times: dict[str, float] = {}
        self._last_rejection = ""
        self._last_rejection_time = -_LOG_PERIOD_S
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def set_warning(self, subject: str, text: str) -> None:
        """Report a persistent warning about `subject`. An empty `text` clears it."""
        self._set_problem(subject, DiagnosticStatus.WARN, text)

    def set_error(self, subject: str, text: str) -> None:
        """Report a persistent error about `subject`. An empty `text` clears it."""
        self._set_problem(subject, DiagnosticStatus.ERROR, text)

    def record_rejection(self, source: str, reason: object) -> None:
        """Count one rejected message from `source`, and log it at a limited rate."""
        if source not in self.rejection_counts and len(self.rejection_counts) >= _MAX_SOURCE_COUNT:
            source = "other topics"
        self.rejection_counts[source] += 1
        self._last_rejection = f"Refused a message on {source}: {reason}"
        self._last_rejection_time = time.monotonic()
        self._log_throttled(
            source, f"{self._last_rejection} ({self.rejection_counts[source]} so far)"
        )

    @contextmanager
    def catch_errors(self, source: str) -> Iterator[None]:
        """Record any exception of the block as a rejection from `source`, and suppress it."""
        try:
            yield
        except OntogenyError as error:
            self.record_rejection(source, error)
        except Exception:
            self.record_rejection(source, traceback.format_exc())

    def publish(self, values: Mapping[str, object]) -> None:
        """Publish the node's status, with `values` as its key-value pairs."""
        problems = sorted(self._problems.values(), reverse=True)
        if time.monotonic() - self._last_rejection_time < _LOG_PERIOD_S:
            problems.append((DiagnosticStatus.WARN, self._last_rejection))
        details = {**values, "refused": self.rejection_counts.total()}
        details |= {
            f"refused on {source}": count for source, count in self.rejection_counts.items()
        }
        status = DiagnosticStatus(
            level=problems[0][0] if problems else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message=" ".join(text for _, text in problems) or "OK",
            hardware_id=self._node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in details.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _set_problem(self, subject: str, level: bytes, text: str) -> None:
        if not text:
            self._problems.pop(subject, None)
        elif self._problems.get(subject) != (level, text):
            self._problems[subject] = (level, text)
            self._log_throttled(subject, text)

    def _log_throttled(self, subject: str, text: str) -> None:
        now = time.monotonic()
        self._log_times = {
            key: log_time
            for key, log_time in self._log_times.items()
            if now - log_time < _LOG_PERIOD_S
        }
        if subject not in self._log_times:
            self._log_times[subject] = now
            self._node.get_logger().warning(escape_control_characters(text))
