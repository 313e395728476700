"""`ontogeny policy`."""

import argparse
import re

from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.ros_install import require_ros
from ontogeny_tools.cli.parsing import CommandTree


def register_commands(commands: CommandTree) -> None:
    parser = commands.add("policy", "Print the SROS2 policy for a robot's nodes.", print_policy)
    parser.add_argument("--namespace", default="/", metavar="NS", help="The robot's. Default: /.")


def print_policy(options: argparse.Namespace) -> None:
    require_ros()
    from ontogeny_tools.launch.policy import build_security_policy

    namespace = "/" + options.namespace.strip("/")
    # A wildcard here would grant one robot's nodes the topics of others.
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise OntogenyError(f"{namespace!r} is not a valid ROS namespace. Check --namespace.")
    print(build_security_policy(namespace), end="")
