"""`ontogeny doctor`."""

import argparse
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ontogeny_common.errors import OntogenyError, escape_control_characters
from ontogeny_common.runtime.ros_install import explain_missing_ros
from ontogeny_tools.cli.parsing import CommandTree
from ontogeny_tools.doctor.findings import Finding


def register_commands(commands: CommandTree) -> None:
    parser = commands.add("doctor", "Diagnose a running robot. It publishes nothing.", run_doctor)
    parser.add_argument("--namespace", default="/", metavar="NS", help="The robot's. Default: /.")
    parser.add_argument(
        "--seconds",
        type=float,
        default=3.0,
        metavar="N",
        help="How long to sample topics. Default: 3.",
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="Time this DN model. The file is not changed."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object per finding.")


def run_doctor(options: argparse.Namespace) -> int:
    """Print each finding as it is made. Return exit status 1 if any is a problem."""
    if not 1 <= options.seconds <= 600:
        raise OntogenyError(f"--seconds must be 1 to 600, not {options.seconds:g}.")
    problem_count = 0
    for finding in _run_checks(options):
        problem_count += finding.level == "problem"
        print(
            json.dumps(finding._asdict()) if options.json else _format_finding(finding), flush=True
        )
    if not options.json:
        print(f"\n{problem_count or 'No'} problem{'' if problem_count == 1 else 's'} found.")
    return int(problem_count > 0)


def _run_checks(options: argparse.Namespace) -> Iterator[Finding]:
    from ontogeny_tools.doctor.camera import check_camera
    from ontogeny_tools.doctor.computer import check_computer
    from ontogeny_tools.doctor.graph import check_graph
    from ontogeny_tools.doctor.snapshot import GraphSnapshot

    yield from check_computer()
    snapshot = GraphSnapshot(options.namespace)
    if cause := explain_missing_ros():
        yield Finding("note", "ROS", f"Only the bag and sheet commands work here: {cause}")
    else:
        from ontogeny_tools.doctor.doctor_node import capture_graph_snapshot, check_ros

        yield from check_ros()
        snapshot = capture_graph_snapshot(options.namespace, options.seconds)
        yield from check_graph(snapshot)
    yield from check_camera(snapshot, options.model)


def _format_finding(finding: Finding) -> str:
    level = finding.level.upper() if finding.level == "problem" else finding.level
    line = escape_control_characters(f"{level:8}{finding.subject}: {finding.text}")
    return textwrap.fill(
        line, 100, subsequent_indent=" " * 10, break_long_words=False, break_on_hyphens=False
    )
