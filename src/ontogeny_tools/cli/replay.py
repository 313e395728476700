"""`ontogeny replay`."""

import argparse
from contextlib import suppress
from pathlib import Path

from ontogeny_common.runtime.ros_install import require_ros
from ontogeny_tools.cli.parsing import CommandTree


def register_commands(commands: CommandTree) -> None:
    parser = commands.add(
        "replay",
        "Publish a bag and its clock in a separate namespace, without cmd_vel.",
        run_replay,
    )
    parser.add_argument("bag", type=Path, metavar="BAG")
    parser.add_argument("--loop", action="store_true", help="Start again at the end.")
    parser.add_argument(
        "--rate",
        type=float,
        default=1.0,
        metavar="R",
        help="Speed, at most that at which a dn_node processes every frame. Default: 1.",
    )
    parser.add_argument("--namespace", default="/replay", metavar="NS", help="Default: /replay.")
    parser.add_argument(
        "--wait", action="store_true", help="Start only once a camera or sensor has a subscriber."
    )


def run_replay(options: argparse.Namespace) -> None:
    require_ros()
    from ontogeny_tools.recording.replay_node import replay_bag

    with suppress(KeyboardInterrupt):  # the normal way to end a replay
        replay_bag(options.bag, options.namespace, options.rate, options.loop, options.wait)
