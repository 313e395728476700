"""`ontogeny demo`."""

import argparse
import math

from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.ros_install import require_ros
from ontogeny_tools.cli.parsing import CommandTree

_DEFAULT_DURATION_S = 150.0


def register_commands(commands: CommandTree) -> None:
    parser = commands.add(
        "demo", "Teach both networks in the simulator, with the console.", run_demo_command
    )
    parser.add_argument(
        "--headless", action="store_true", help="Print the console's address, and open no browser."
    )
    parser.add_argument(
        "--seconds",
        type=float,
        metavar="N",
        help=f"How long to run once the nodes are up. Default: {_DEFAULT_DURATION_S:g}, "
        "or longer while the console is in use.",
    )


def run_demo_command(options: argparse.Namespace) -> None:
    duration = _DEFAULT_DURATION_S if options.seconds is None else options.seconds
    if not 0 < duration < math.inf:
        raise OntogenyError(f"--seconds must be a positive number, not {duration:g}.")
    require_ros()
    from ontogeny_tools.demo.main import run_demo

    run_demo(duration, extend_while_in_use=options.seconds is None, headless=options.headless)
