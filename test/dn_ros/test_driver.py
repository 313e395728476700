"""The states that `Driver` reports, and its input checks."""

import os
import subprocess
import sys

import numpy as np
import pytest

from dn_ros import Driver
from ontogeny_common.errors import InvalidInputError, OntogenyError
from support.arena import FOCAL_PX, ArenaRobot, create_polyline, render_view
from support.driving import render_wall

PATH = create_polyline(-2.5, 2.0)
IMAGE, DEPTH = render_view(0j, 0.0)


@pytest.fixture(scope="module")
def network():
    robot = ArenaRobot()
    robot.carry_to_path(PATH)
    robot.teach_path(PATH)
    robot.driver.close()
    return robot.driver.session.network


@pytest.fixture
def robot(network):
    robot = ArenaRobot(Driver(network.copy()))
    robot.carry_to_path(PATH)
    robot.driver.set_calibration(FOCAL_PX)
    robot.driver.arm()
    return robot


def test_states_name_who_moves_the_robot():
    robot = ArenaRobot()
    assert robot.step().state == "disarmed"
    robot.driver.arm()
    command = robot.step()
    assert (command.linear, command.state) == (0, "untrained")
    assert command.reason.startswith("Untrained: ")
    robot.run_for(3, (0.3, 0))
    assert (robot.command.linear, robot.command.state) == (0.3, "teleop")
    robot.run_for(2)
    assert robot.command.state == "driving" and robot.command.linear == 0.2
    robot.driver.disarm()
    assert (robot.step().state, robot.command.linear) == ("disarmed", 0)


def test_obstacle_blocks_then_asks_for_help_then_clears(robot):
    def add_box(image, depth):
        depth[25:, 35:61] = np.minimum(depth[25:, 35:61], -1.0 - robot.position.real)
        return {"left": image, "depth": depth}

    robot.create_inputs = add_box
    robot.run_for(10)
    assert (robot.command.linear, robot.command.state) == (0, "blocked")
    assert robot.command.reason.startswith("Blocked: ") and not robot.command.frame.needs_help
    assert -2.0 < robot.position.real < -1.3
    robot.run_for(8)
    assert robot.command.frame.needs_help
    robot.create_inputs = lambda image, depth: {"left": image, "depth": np.uint16(1000 * depth)}
    robot.run_for(2)
    assert robot.command.state == "driving" and not robot.command.frame.needs_help


def test_depth_that_ceases_stops_the_robot(robot):
    robot.create_inputs = lambda image, depth: {"left": image, "depth": depth}
    robot.run_for(1)
    robot.create_inputs = lambda image, _: {"left": image}
    robot.run_for(0.7)
    assert (robot.command.linear, robot.command.state) == (0, "lost")
    assert "depth image" in robot.command.reason


def test_covered_lens_stops_the_robot_on_a_route(robot):
    robot.run_for(2)
    rng = np.random.default_rng(0)
    robot.create_inputs = lambda image, _: {"left": rng.integers(2, 8, image.shape, np.uint8)}
    robot.run_for(0.5)
    assert (robot.command.linear, robot.command.state) == (0, "lost")


def test_noiseless_camera_is_frozen_only_if_the_robot_moves(robot):
    robot.driver.disarm()
    robot.run_for(5)
    assert not robot.command.frame.frozen
    robot.driver.arm()
    robot.run_for(2)
    assert robot.command.state == "driving"
    still_image, _ = render_view(robot.position, robot.yaw)
    robot.create_inputs = lambda *_: {"left": still_image}
    robot.run_for(0.4)
    assert robot.command.linear == 0 and "frozen" in robot.command.reason
    assert np.ptp(robot.run_for(5).real) < 0.02
    assert robot.command.state == "disarmed"


def test_base_that_does_not_move_is_reported(robot):
    rng = np.random.default_rng(0)
    robot.has_odometry, robot.base_gain = True, 0.0
    robot.create_inputs = lambda image, _: {"left": image + rng.integers(0, 2, image.shape, "u1")}
    robot.run_for(5)
    assert (robot.command.linear, robot.command.state) == (0, "lost")
    assert "no progress" in robot.command.reason


@pytest.mark.parametrize("gap_s", [5.0, -5.0])
def test_gap_in_the_stamps_disarms_and_relocalizes(robot, gap_s):
    robot.run_for(6)
    robot.time += gap_s
    robot.position = 1 + 0j
    command = robot.step()
    assert (command.linear, command.state) == (0, "disarmed")
    assert command.frame.route.position_m == pytest.approx(3.5, abs=0.4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stamp": float("nan")}, "stamp must be a number"),
        ({"left": IMAGE.astype(float)}, "8-bit"),
        ({"teleop": (float("nan"), 0)}, "teleop must be"),
        ({"odometry": (0, 0)}, r"odometry must be \(x, y, yaw\)"),
        ({"depth": DEPTH.astype(np.int32)}, "depth must be"),
    ],
)
def test_invalid_input_is_refused(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        Driver().step(**{"stamp": 0.0, "left": IMAGE} | arguments)


def test_baseline_in_millimetres_is_refused():
    with pytest.raises(InvalidInputError, match=r"not 100\.0 and 60"):
        Driver().set_calibration(fx=100.0, baseline=60)


def test_save_without_a_file_is_an_error():
    with pytest.raises(OntogenyError, match=r"Driver\(path\)"):
        Driver().save()


def test_warm_up_compiles_every_kernel_that_teaching_and_driving_call():
    code = """if True:
        import sys
        from dn_ros import Driver
        from support.arena import ArenaRobot, create_circle
        def list_signatures():
            modules = [module for name, module in sys.modules.items() if name.startswith("dn_ros")]
            kernels = [item for module in modules for item in vars(module).values()]
            return {(item, *item.signatures) for item in kernels if hasattr(item, "signatures")}
        robot, path = ArenaRobot(), create_circle(0.8, laps=1.2)
        robot.create_inputs = lambda image, depth: {"left": image, "right": image, "depth": depth}
        robot.driver.session.network.warm_up()
        expected = list_signatures()
        robot.carry_to_path(path)
        robot.teach_path(path)
        robot.drive_until_disarmed(timeout_s=3)
        robot.driver.punish()
        robot.driver.undo(1)
        assert list_signatures() == expected, list_signatures() - expected"""
    search_path = os.pathsep.join(sys.path)
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": search_path}
    )


def test_caller_may_reuse_its_image_buffer():
    driver, buffer, results = Driver(), np.empty_like(render_wall(0)[0]), []
    for frame in range(12):
        buffer[:] = render_wall(frame)[0]
        results.append(driver.step(frame / 10, buffer, teleop=(0.3, 0.0)).frame)
    assert not any(result.repeated for result in results)
