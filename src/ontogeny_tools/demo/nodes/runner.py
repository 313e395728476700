"""The demo's node, which runs both scenarios concurrently and prints their results."""

import math
import os
import threading
import time
import webbrowser
from dataclasses import dataclass

from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from ontogeny_common.errors import OntogenyError
from ontogeny_common.nodes import NodeSpec, OntogenyNode
from ontogeny_common.nodes.running import open_ros_context
from ontogeny_tools.demo.nodes.driving_scenario import DrivingScenario
from ontogeny_tools.demo.nodes.naming_scenario import NamingScenario
from ontogeny_tools.demo.nodes.scenario import Script, wait_seconds, wait_until
from ontogeny_tools.demo.process_group import ProcessGroup

_SPIN_TIMEOUT_S = 0.05
_STARTUP_TIMEOUT_S = 600.0
_PROGRESS_PERIOD_S = 15.0
_IDLE_TIMEOUT_S = 120.0
"""The console counts as in use for this long after a user command."""
_CAPTION_DELIVERY_S = 0.3


@dataclass(frozen=True)
class _DemoSettings:
    """The demo's node has no parameters."""


class DemoRunner(OntogenyNode[_DemoSettings]):
    """Steps the scenarios, and forwards the console's user commands to them."""

    def __init__(self) -> None:
        super().__init__(NodeSpec("demo", "Runs the demo.", _DemoSettings, ()))
        self._scenarios = DrivingScenario(self), NamingScenario(self)
        self._last_command_at = -math.inf
        self._has_started = False
        self.create_subscription(String, "console/command", self._on_command, 10)

    def run_script(
        self,
        process_group: ProcessGroup,
        duration_s: float,
        extend_while_in_use: bool,
        headless: bool,
    ) -> Script:
        """Wait for the nodes, then step the scenarios for `duration_s`."""
        self._publish_captions("The nodes are starting.")
        yield from wait_until(process_group.read_console_url, _STARTUP_TIMEOUT_S)
        print(f"The console is at {process_group.read_console_url()}", flush=True)
        yield from self._wait_for_nodes()
        if not headless:
            _open_browser(process_group.read_console_url())
        self._has_started, deadline = True, time.monotonic() + duration_s
        for scenario in self._scenarios:
            if not scenario.is_taken_over:
                scenario.start_script(duration_s)
        while time.monotonic() < deadline:
            for scenario in self._scenarios:
                scenario.step()
            yield
        if extend_while_in_use and self._is_console_in_use():
            print("The demo stays on while the console is in use. Ctrl-C ends it.", flush=True)
            yield from wait_until(lambda: not self._is_console_in_use())
        self._publish_captions("The demo is over. Its summary is in the terminal.")
        yield from wait_seconds(_CAPTION_DELIVERY_S)

    def format_summary(self) -> str:
        """Format the results, or return "" if the scenarios have not started."""
        if not self._has_started:
            return ""
        lines = ["", "Measured in this run:"]
        for scenario in self._scenarios:
            results = scenario.format_results() + ["A person took over"] * scenario.is_taken_over
            lines += [f"  {scenario.network_name}  {result}" for result in results]
        return "\n".join(lines)

    def _wait_for_nodes(self) -> Script:
        deadline = time.monotonic() + _STARTUP_TIMEOUT_S
        while not (
            yield from wait_until(lambda: not self._list_pending_nodes(), _PROGRESS_PERIOD_S)
        ):
            names = ", ".join(self._list_pending_nodes())
            if time.monotonic() > deadline:
                raise OntogenyError(
                    f"No message was received from {names} within {_STARTUP_TIMEOUT_S:g} s. "
                    "Check that no firewall blocks UDP on the loopback interface."
                )
            print(f"Waiting for {names}.", flush=True)

    def _list_pending_nodes(self) -> list[str]:
        return [name for scenario in self._scenarios for name in scenario.list_pending_nodes()]

    def _is_console_in_use(self) -> bool:
        return time.monotonic() - self._last_command_at < _IDLE_TIMEOUT_S

    def _publish_captions(self, text: str) -> None:
        for scenario in self._scenarios:
            scenario.publish_caption(text)

    def _on_command(self, message: String) -> None:
        self._last_command_at = time.monotonic()
        for scenario in self._scenarios:
            scenario.on_user_command(message.data)


def run_scenarios(
    process_group: ProcessGroup,
    namespace: str,
    interrupt_event: threading.Event,
    duration_s: float,
    extend_while_in_use: bool,
    headless: bool,
) -> None:
    """Spin a `DemoRunner` until its script ends or `interrupt_event` is set. Print the summary.

    Raises `OntogenyError` if a node of `process_group` exits.
    """
    with open_ros_context(["demo", "--ros-args", "-r", f"__ns:=/{namespace}"]):
        runner, executor = DemoRunner(), SingleThreadedExecutor()
        executor.add_node(runner)
        try:
            for _ in runner.run_script(process_group, duration_s, extend_while_in_use, headless):
                executor.spin_once(timeout_sec=_SPIN_TIMEOUT_S)
                # Poll before reading the event, because Ctrl-C terminates the nodes too.
                exited_node = process_group.find_exited_node()
                if interrupt_event.is_set():
                    break
                if exited_node:
                    raise process_group.create_exit_error(exited_node)
            print(runner.format_summary(), flush=True)
        finally:
            executor.shutdown()
            runner.destroy_node()


def _open_browser(url: str) -> None:
    """Open `url` only on a desktop, because a text-mode browser would occupy the terminal."""
    if any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
