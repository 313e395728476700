"""Waiting inside a coroutine callback without blocking the executor."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.task import Future

from ontogeny_common.nodes import OntogenyNode

_POLL_PERIOD_S = 0.01


class ConditionWaiter:
    """Polls conditions on the executor's thread, with a timer that runs only while one is false."""

    def __init__(self, node: OntogenyNode[Any]) -> None:
        self._node = node
        self._pending: dict[Any, tuple[Callable[[], object], float]] = {}
        self._timer = node.create_steady_timer(_POLL_PERIOD_S, self._poll_conditions)

    async def wait_until(self, condition: Callable[[], object], timeout: float = math.inf) -> None:
        """Suspend the caller until `condition()` is true or `timeout` seconds have passed."""
        future = Future(executor=self._node.executor)
        self._pending[future] = condition, time.monotonic() + timeout
        if self._timer.is_canceled():
            self._timer.reset()
        await future

    def _poll_conditions(self) -> None:
        for future, (condition, deadline) in list(self._pending.items()):
            if condition() or time.monotonic() > deadline:
                del self._pending[future]
                future.set_result(None)
        if not self._pending:
            self._timer.cancel()
