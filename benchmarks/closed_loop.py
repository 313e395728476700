"""Teach for three minutes, then drive unseen walkways: `python -m benchmarks.closed_loop`."""

from __future__ import annotations

import argparse
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from benchmarks._drives import create_network
from benchmarks.harness import format_markdown_table
from benchmarks.robot import SimulatedRobot, teach_walkway
from dn_ros.network.network import Network
from dn_ros.simulation.teacher import compute_ideal_command, compute_turn_rate
from dn_ros.simulation.walkway import Walkway
from ontogeny_common.runtime.progress import show_progress
from ontogeny_common.runtime.threads import limit_thread_pools

MIN_SPEED_RATIO = 0.8
"""The minimum passing mean speed, as a fraction of the teacher's."""
OUTCOMES = ("passed", "path departure", "collision", "too slow")

DriverFactory = Callable[[Walkway], Callable[[], object]]
"""Takes a walkway, and returns a function that drives it for one frame."""

SCRIPTED_DRIVERS: dict[str, DriverFactory] = {
    "teacher": lambda world: lambda: world.step(*compute_ideal_command(world)[:2]),
    "straight": lambda world: lambda: world.step(world.speed, 0.0),
    "never-stopping": lambda world: lambda: world.step(world.speed, compute_turn_rate(world)),
}


def create_network_driver(network: Network) -> DriverFactory:
    """Create a driver that runs `network` behind the gate, without teleop."""
    return lambda world: SimulatedRobot(network, world).step


@dataclass(frozen=True)
class DriveResult:
    """The result on one walkway. `speed_ratio` is the mean speed relative to the teacher's."""

    distance_m: float
    speed_ratio: float
    outcome: str
    max_offset_m: float
    """The maximum lateral offset from the path's center line."""


def _detect_failure(world: Walkway, time_limit_s: float) -> str | None:
    if world.departure_count:
        return "path departure"
    if world.collision_count:
        return "collision"
    return (
        "too slow"
        if world.time + (world.length - world.arc_length) / world.speed > time_limit_s
        else None
    )


def _drive_walkway(driver: DriverFactory, world: Walkway, time_limit_s: float) -> DriveResult:
    step_frame, max_offset_m = driver(world), 0.0
    while not (failure := _detect_failure(world, time_limit_s)) and not world.is_finished:
        step_frame()
        max_offset_m = max(max_offset_m, abs(world.offset))
    return DriveResult(
        world.arc_length, world.arc_length / world.time, failure or "passed", max_offset_m
    )


def evaluate_driver(driver: DriverFactory, seed: int, length: float) -> DriveResult:
    """Drive `length` metres of the walkway of `seed`, or until a failure or the time limit."""
    reference = _drive_walkway(SCRIPTED_DRIVERS["teacher"], Walkway(seed, length=length), math.inf)
    result = _drive_walkway(
        driver, Walkway(seed, length=length), length / (MIN_SPEED_RATIO * reference.speed_ratio)
    )
    return replace(result, speed_ratio=result.speed_ratio / reference.speed_ratio)


def _format_summary(name: str, results: Sequence[DriveResult]) -> list[str]:
    outcome_counts = Counter(result.outcome for result in results)
    speed_ratios = [result.speed_ratio for result in results]
    return [
        name,
        *(str(outcome_counts[outcome]) for outcome in OUTCOMES),
        f"{sum(result.distance_m for result in results):,.0f} m",
        f"{min(speed_ratios):.0%} to {max(speed_ratios):.0%}",
        f"{max(result.max_offset_m for result in results):.2f} m",
    ]


def main() -> None:
    """Print a row for each driver."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.closed_loop", description=__doc__)
    parser.add_argument("--drivers", nargs="+", default=["default", "paper", *SCRIPTED_DRIVERS])
    parser.add_argument("--seed", type=int, default=1000, help="seed of the teaching walkway")
    parser.add_argument("--walkways", type=int, default=10)
    parser.add_argument("--length", type=float, default=200.0, help="walkway length, in m")
    options = parser.parse_args()
    limit_thread_pools()
    seeds = range(options.seed + 1, options.seed + 1 + options.walkways)
    rows = []
    for name in options.drivers:
        driver = SCRIPTED_DRIVERS.get(name) or create_network_driver(
            teach_walkway(create_network(name), options.seed)
        )
        results = [
            evaluate_driver(driver, seed, options.length)
            for seed in show_progress(seeds, name, "drives")
        ]
        rows.append(_format_summary(name, results))
    header = (
        "Driver",
        *map(str.capitalize, OUTCOMES),
        "Driven",
        "Of the teacher's speed",
        "Widest",
    )
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
