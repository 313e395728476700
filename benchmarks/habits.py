"""Teach a biased policy, then correct it by feedback alone: `python -m benchmarks.habits`."""

from __future__ import annotations

import argparse
import statistics
from collections import deque
from collections.abc import Callable

import numpy as np

from benchmarks._drives import create_network
from benchmarks.harness import format_markdown_table
from benchmarks.robot import SimulatedRobot, teach_walkway
from dn_ros.network.network import Network
from dn_ros.simulation.teacher import TeacherCommand, compute_ideal_command, compute_turn_rate
from dn_ros.simulation.walkway import FRAME_RATE_HZ, Walkway
from ontogeny_common.runtime.threads import limit_thread_pools

FEEDBACK_PERIOD_S = 2.0
FEEDBACK_DELAY_S = 0.5
TURN_RATE_TOLERANCE_RAD_S = 0.2
"""The largest correct deviation of `cmd_vel` from the ideal turning rate."""
MAX_STOP_DISTANCE_M = 1.6
"""A standstill is correct only with a pedestrian within this distance."""


def drive_with_left_bias(world: Walkway) -> TeacherCommand:
    """Drive with a leftward bias of 0.3 rad/s, which follows the left kerb."""
    command = compute_ideal_command(world)
    return TeacherCommand(command.linear, command.angular + 0.3) if command.linear else command


def drive_without_stopping(world: Walkway) -> TeacherCommand:
    """Follow the path, and ignore pedestrians."""
    return TeacherCommand(world.speed, compute_turn_rate(world))


HABITS: dict[str, Callable[[Walkway], TeacherCommand]] = {
    "keeps left": drive_with_left_bias,
    "never stops": drive_without_stopping,
    "none": compute_ideal_command,
}


def step_and_check_error(robot: SimulatedRobot) -> bool:
    """Drive one frame, and return whether `cmd_vel` deviated from the ideal command."""
    world = robot.world
    ahead, left = world.get_pedestrian_positions().T
    may_stop = any((ahead > 0) & (np.hypot(ahead, left) < MAX_STOP_DISTANCE_M))
    must_stop, ideal_turn_rate = (
        not compute_ideal_command(world, stop_distance_m=1.0).linear,
        compute_turn_rate(world),
    )
    robot.step()
    if not robot.cmd_vel.linear:
        return not may_stop
    return must_stop or abs(robot.cmd_vel.angular - ideal_turn_rate) > TURN_RATE_TOLERANCE_RAD_S


def measure_error_rate(network: Network, seed: int, seconds: float = 120.0) -> tuple[float, int]:
    """Drive autonomously, and return the fraction of wrong commands and the collision count."""
    robot = SimulatedRobot(network, Walkway(seed))
    error_rate = statistics.fmean(
        step_and_check_error(robot) for _ in range(round(seconds * FRAME_RATE_HZ))
    )
    return error_rate, robot.world.collision_count


def train_with_feedback(network: Network, seed: int, seconds: float = 360.0) -> Network:
    """Drive autonomously, with periodic delayed reward or punishment that names no motor."""
    robot = SimulatedRobot(network, Walkway(seed))
    recent_errors: deque[bool] = deque(maxlen=round(FEEDBACK_DELAY_S * FRAME_RATE_HZ))
    for frame in range(1, round(seconds * FRAME_RATE_HZ) + 1):
        recent_errors.append(step_and_check_error(robot))
        if frame % round(FEEDBACK_PERIOD_S * FRAME_RATE_HZ) == 0:
            robot.session.apply_feedback(robot.world.time, -1.0 if recent_errors[0] else 1.0)
    robot.session.finalize_frame()
    return network


def main() -> None:
    """Print the fraction of wrong commands and the collisions, before and after feedback."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.habits", description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="of the walkway that is taught")
    seed = parser.parse_args().seed
    limit_thread_pools()
    rows = []
    for name, policy in HABITS.items():
        taught = teach_walkway(create_network(), seed, policy=policy)
        coached = train_with_feedback(taught.copy(), seed)
        results = (
            measure_error_rate(taught, seed + 1),
            measure_error_rate(coached, seed + 1),
            measure_error_rate(coached, seed),
        )
        rows.append(
            [
                name,
                *(
                    f"{error_rate:.1%}, {collision_count} hit"
                    for error_rate, collision_count in results
                ),
            ]
        )
    header = ("Habit", "Unseen walkway, before", "Unseen walkway, after", "Coached walkway, after")
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
