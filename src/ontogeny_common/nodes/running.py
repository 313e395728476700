"""Running one node as a process."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions

from ontogeny_common.errors import OntogenyError, escape_control_characters
from ontogeny_common.nodes.base import OntogenyNode
from ontogeny_common.runtime.dds import (
    SUPER_CLIENT_ENVIRONMENT,
    Transport,
    get_transport_environment,
)
from ontogeny_common.runtime.processes import set_interrupt_handler
from ontogeny_common.runtime.read_only import get_logging_arguments
from ontogeny_common.runtime.spec import NodeSpec
from ontogeny_common.runtime.threads import limit_thread_pools

_SPIN_TIMEOUT_S = 0.25
"""The longest time for which a node without any event leaves a signal unhandled."""
_SHUTDOWN_FLUSH_S = 0.1
"""The time for DDS to deliver the messages that a node published in `close`."""


def run_node(spec: NodeSpec[Any], create_node: Callable[[], OntogenyNode[Any]]) -> None:
    """Spin a node until it is interrupted, then close it before ROS shuts down."""
    interrupted = threading.Event()
    limit_thread_pools()
    try:
        with open_ros_context(sys.argv, transport=spec.transport):
            node = create_node()
            # The handler only sets a flag, so that a second SIGINT cannot abort a save.
            set_interrupt_handler(interrupted.set)
            try:
                _spin_until_interrupted(node, interrupted)
            finally:
                node.close()
                node.saved_state.flush()
                time.sleep(_SHUTDOWN_FLUSH_S)
                node.destroy_node()
    except OntogenyError as error:
        sys.exit(f"{spec.name}: {escape_control_characters(str(error))}")
    finally:
        # The interpreter restores the default handlers as it exits, unless signals are ignored.
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def open_ros_context(arguments: list[str], *, transport: Transport = "default") -> Iterator[None]:
    """Initialize ROS for the block, without installing signal handlers."""
    os.environ.update(SUPER_CLIENT_ENVIRONMENT)
    if rclpy.get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        os.environ.update(get_transport_environment(transport))
    arguments = [*arguments, *get_logging_arguments()]
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise OntogenyError(f"Cannot start ROS. Check the --ros-args: {error}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def _spin_until_interrupted(node: OntogenyNode[Any], interrupted: threading.Event) -> None:
    executor = EventsExecutor()  # half the CPU per message of SingleThreadedExecutor
    executor.add_node(node)
    gc.freeze()  # otherwise a full collection walks every imported module, and delays a frame
    try:
        while not (interrupted.is_set() or node.finished):
            executor.spin_once(timeout_sec=_SPIN_TIMEOUT_S)
        deadline = time.monotonic() + node.shutdown_delay
        while (remaining_s := deadline - time.monotonic()) > 0:
            executor.spin_once(timeout_sec=remaining_s)
    finally:
        executor.shutdown()
