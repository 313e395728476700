"""Closed-loop driving by the network, through the gate. The full-length runs are in benchmarks/."""

import pytest

from benchmarks._drives import create_network
from benchmarks.closed_loop import SCRIPTED_DRIVERS, create_network_driver, evaluate_driver
from benchmarks.habits import drive_with_left_bias, measure_error_rate, train_with_feedback
from benchmarks.robot import SimulatedRobot, teach_walkway
from dn_ros.simulation.teacher import TeacherCommand, compute_turn_rate
from dn_ros.simulation.walkway import FRAME_RATE_HZ, Walkway


@pytest.fixture(scope="module")
def network():
    return teach_walkway(create_network(), seed=1)


@pytest.mark.parametrize("seed", [2, 3])
def test_trained_network_completes_walkway_that_scripted_baselines_fail(network, seed):
    drive = evaluate_driver(create_network_driver(network), seed, length=15)
    assert (drive.outcome, drive.speed_ratio > 0.8) == ("passed", True)
    assert evaluate_driver(SCRIPTED_DRIVERS["straight"], seed, length=15).outcome != "passed"
    assert (
        evaluate_driver(SCRIPTED_DRIVERS["never-stopping"], seed, length=15).outcome == "collision"
    )


def test_untrained_network_does_not_move():
    robot = SimulatedRobot(create_network(), Walkway(2, length=10))
    for _ in range(15):
        robot.step()
    assert robot.world.arc_length == pytest.approx(0, abs=1e-3)


def test_novel_appearance_stops_robot_within_one_second_until_trained(network):
    robot = SimulatedRobot(network.copy(), Walkway(2, length=10))

    def run_frames(seconds):
        predictions = [robot.step() for _ in range(round(seconds * FRAME_RATE_HZ))]
        return robot.cmd_vel.linear, predictions[-1].needs_help

    assert run_frames(1) == (pytest.approx(0.2), False)
    winter = Walkway(2, length=10, winter=True)
    winter.time, robot.world = robot.world.time, winter
    assert run_frames(1) == (0, True)
    assert not robot.cmd_vel.angular
    for _ in range(30):
        robot.step(TeacherCommand(0.2, compute_turn_rate(winter)))
    robot.step(TeacherCommand(0.0, 0.0))
    assert run_frames(3) == (pytest.approx(0.2), False)


def test_feedback_every_two_seconds_corrects_left_bias():
    network = teach_walkway(create_network(), seed=2, policy=drive_with_left_bias)
    assert measure_error_rate(network, seed=3, seconds=20)[0] > 0.4
    train_with_feedback(network, seed=2, seconds=240)
    assert measure_error_rate(network, seed=3, seconds=20)[0] < 0.1
