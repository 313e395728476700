"""The obstacle detector, on rendered floors and boxes."""

import math
import sys
from dataclasses import replace

import numpy as np
import pytest

from dn_ros import obstacles
from dn_ros.features.overrange import detect_overrange
from dn_ros.obstacles import DetectorSettings, ObstacleDetector
from dn_ros.simulation.walkway import Walkway
from ontogeny_common.errors import InvalidInputError
from support.box_scenes import IMAGE_SIZE, Box, Rig
from support.driving import render_wall

STRAIGHT_PATH = [(0.0, 0.0), (1.5, 0.0)]
LEFT_TURN = [(0.0, 0.0), (0.15, 0.04), (0.22, 0.15), (0.25, 0.3), (0.25, 1.2)]
RIGS = {
    "level": Rig(),
    "high": Rig(0.6, 0, 0.08),
    "low": Rig(0.15, 5, 0.12),
    "pitched": Rig(0.25, 30, 0.08, 0.8, roll=3),
}
OBSTACLES = {
    "low box": Box(1.7, 0.4, 0.1),
    "pole": Box(1.7, 0.025, 1.5, y=0.1, length=0.025, gray=30, contrast=0),
    "blank wall": Box(1.7, 8.0, 2.5, contrast=0),
}


class Robot:
    """Drives along x in steps of 0.05 m at 0.2 m/s, unless the detector blocks it."""

    def __init__(self, rig=RIGS["level"], source="stereo", x=0.0, **settings):
        self.rig, self.source, self.x = rig, source, x
        self.detector = ObstacleDetector(DetectorSettings(**settings))
        self.time, self.step_m, self.rng = 0.0, 0.0, np.random.default_rng(0)

    def process_inputs(self, path=STRAIGHT_PATH, **inputs):
        self.time += 0.25
        geometry = None if self.source == "uncalibrated" else self.rig.geometry
        self.frame = self.detector.process_frame(
            self.time, IMAGE_SIZE, geometry, motion=(self.step_m, 0, 0), **inputs
        )
        self.step_m = 0.0
        self.reason = self.detector.check_path(path, 0.2)
        return self.reason

    def observe_scene(self, *boxes, path=STRAIGHT_PATH):
        if self.source == "depth":
            return self.process_inputs(path, depth=self.rig.render_depth(self.x, boxes))
        return self.process_inputs(path, stereo_pair=self.rig.render_pair(self.x, boxes, self.rng))

    def move_forward(self):
        self.step_m = 0.05
        self.x += self.step_m

    def drive_steps(self, step_count, *boxes):
        for _ in range(step_count):
            if not self.observe_scene(*boxes):
                self.move_forward()


@pytest.mark.parametrize("source", ["stereo", "depth"])
@pytest.mark.parametrize("obstacle", OBSTACLES)
@pytest.mark.parametrize("rig", RIGS)
def test_robot_stops_before_an_obstacle_and_stays_stopped(rig, obstacle, source):
    robot, box = Robot(RIGS[rig], source, x=0.2 if rig == "high" else 0.7), OBSTACLES[obstacle]
    robot.observe_scene()
    robot.drive_steps(21 if rig == "high" else 12, box)
    assert robot.reason
    assert 0.4 < box.x - robot.x < (1.3 if rig == "high" else 0.7)


@pytest.mark.parametrize("source", ["stereo", "depth"])
@pytest.mark.parametrize("rig", RIGS)
def test_marked_floor_is_no_obstacle_while_the_camera_pitches(rig, source):
    rig = replace(RIGS[rig], has_marks=True)
    robot = Robot(rig, source)
    for step in range(24):
        robot.rig = replace(rig, pitch=rig.pitch + 2 * math.sin(step))
        assert not robot.observe_scene()
        assert robot.frame.compute_nearest_range() > 1.5
        robot.move_forward()
    assert robot.frame.camera_height == pytest.approx(rig.height, rel=0.06)


@pytest.mark.parametrize(("height", "is_blocked"), [(0.015, False), (0.055, True)])
def test_min_height_separates_a_mat_from_an_obstacle(height, is_blocked):
    robot = Robot(Rig(pitch=15))
    robot.drive_steps(14, Box(1.0, 0.3, height))
    assert bool(robot.reason) == is_blocked


@pytest.mark.parametrize("rig", ["level", "pitched"])
def test_wide_box_without_texture_blocks_between_its_edges(rig):
    robot, box = Robot(RIGS[rig]), Box(1.0, 0.55, 0.12, contrast=0)
    robot.drive_steps(14, box)
    assert robot.reason
    assert box.x - robot.x > 0.4


def test_doorway_with_a_threshold_to_a_plain_floor_is_clear():
    robot = Robot(Rig(pitch=10))
    frame_posts = [Box(1.0, 0.1, 2.0, y=y, gray=40) for y in (-0.35, 0.35)]
    robot.drive_steps(14, *frame_posts, Box(1.0, 4.0, 0.002, length=9.0, gray=70, contrast=0))
    assert robot.x == pytest.approx(0.7)


def test_only_obstacles_on_the_path_block():
    robot, wall = Robot(Rig(pitch=15)), Box(0.53, 8.0, 2.5, contrast=0)
    assert not robot.observe_scene(Box(0.5, 0.2, 0.5, y=0.38))
    assert not robot.observe_scene(wall, path=LEFT_TURN)
    assert robot.observe_scene(wall)


def test_wall_beyond_the_end_of_the_path_does_not_block():
    wall = Box(0.5, 8.0, 2.5, contrast=0)
    assert not Robot(Rig(pitch=15)).observe_scene(wall, path=[(0, 0), (0.3, 0), (0.4, 0), (0.4, 0)])
    assert Robot(Rig(pitch=15)).observe_scene(wall, path=[(0, 0), (0.3, 0), (0.6, 0)])


@pytest.mark.parametrize("baseline", [0.05, 0.07, 0.12])
def test_uncalibrated_rig_has_room_to_stop_before_its_baseline_is_measured(baseline):
    robot = Robot(Rig(baseline=baseline, focal_length=0.7), "uncalibrated", x=0.3)
    robot.drive_steps(28, OBSTACLES["low box"])
    assert robot.reason
    assert not robot.frame.is_metric
    assert 0.3 < OBSTACLES["low box"].x - robot.x < 1.1


def test_unknown_scale_doubles_the_stopping_distance():
    box = OBSTACLES["low box"]  # 1.05 m ahead. At 0.5 m/s, the robot needs 0.4 m to stop.
    robots = [Robot(Rig(baseline=0.1), source, x=0.65) for source in ("stereo", "uncalibrated")]
    for robot in robots:
        assert not robot.observe_scene(box)
    assert [bool(robot.detector.check_path(STRAIGHT_PATH, 0.5)) for robot in robots] == [
        False,
        True,
    ]


def test_path_clears_within_a_second_of_removal():
    robot = Robot(RIGS["high"], x=0.4)
    robot.drive_steps(10, OBSTACLES["low box"])
    assert robot.reason
    assert [bool(robot.observe_scene()) for _ in range(4)][::3] == [True, False]


def test_low_obstacle_below_the_image_is_remembered_until_a_gap():
    robot, box = Robot(RIGS["high"], "depth"), OBSTACLES["low box"]
    while box.x - robot.x > 0.5:
        robot.observe_scene(box)
        robot.move_forward()
    assert all(robot.observe_scene(box) for _ in range(12))
    assert robot.frame.compute_nearest_range() == pytest.approx(box.x - robot.x, abs=0.06)
    robot.time += 5
    assert not robot.observe_scene(box)


@pytest.mark.parametrize("contrast", [0, 8])
def test_start_in_front_of_a_wall_blocks_until_the_floor_shows(contrast):
    robot = Robot()
    assert all(robot.observe_scene(Box(0.35, 8.0, 2.5, contrast=contrast)) for _ in range(3))
    assert robot.frame.camera_height is None
    assert not robot.observe_scene()
    assert robot.frame.camera_height == pytest.approx(0.3, rel=0.05)


def test_platform_does_not_become_the_floor_of_a_standing_robot():
    robot, platform = Robot(Rig(pitch=25)), Box(0.25, 8.0, 0.1, length=5.0)
    robot.observe_scene()
    robot.observe_scene(platform)
    assert all(robot.observe_scene(platform) for _ in range(25))


def test_floor_replaces_a_platform_that_was_seen_first():
    robot = Robot(Rig(pitch=25))
    robot.observe_scene(Box(0.1, 8.0, 0.1, length=5.0))
    assert robot.frame.camera_height == pytest.approx(0.2, rel=0.05)
    robot.observe_scene()
    assert robot.frame.camera_height == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("rig", ["level", "pitched"])
@pytest.mark.parametrize("fault", ["left covered", "right covered", "too near", "blank board"])
def test_view_without_geometry_blocks(rig, fault):
    robot = Robot(RIGS[rig])
    assert not robot.observe_scene()
    boxes = {"too near": [Box(0.08, 8.0, 2.5)], "blank board": [Box(0.12, 8.0, 2.5, contrast=0)]}
    pair = list(robot.rig.render_pair(0.0, boxes.get(fault, []), robot.rng))
    if fault.endswith("covered"):
        pair[fault.startswith("right")][:] = 5
    assert "hides the floor" in robot.process_inputs(stereo_pair=tuple(pair))
    assert robot.frame.compute_nearest_range() == -math.inf


def test_depth_image_without_measurements_blocks():
    assert Robot().process_inputs(depth=np.full((48, 64), np.nan, np.float32))


def test_invalid_depth_shape_is_rejected():
    with pytest.raises(InvalidInputError, match=r"\(4, 4, 3\)"):
        Robot().process_inputs(depth=np.ones((4, 4, 3), np.float32))


def test_one_camera_or_a_disabled_detector_gives_no_frame():
    for robot, inputs in (
        (Robot(), {}),
        (Robot(enabled=False), {"stereo_pair": render_wall(0, 30)}),
    ):
        assert not robot.process_inputs(**inputs)
        assert robot.frame is None


def test_walkway_ground_is_no_obstacle():
    walkway, detector = Walkway(1), ObstacleDetector(DetectorSettings())
    for step in range(20):
        walkway.set_pose(0.05 * step)
        view = walkway.render_view()
        pair = view.left[..., 1], view.right[..., 1]
        frame = detector.process_frame(step / 4, (160, 120), None, pair, motion=(0.05, 0, 0))
        assert not detector.check_path(STRAIGHT_PATH, 0.2)
    assert frame.camera_height == pytest.approx(walkway.camera.mount_height, rel=0.05)


def test_near_floor_is_not_overrange_but_a_near_box_is():
    rig, rng = Rig(0.2, 25, has_marks=True), np.random.default_rng(0)
    assert sum(detect_overrange(*rig.render_pair(x / 10, [], rng)) for x in range(10)) <= 1
    assert detect_overrange(*rig.render_pair(0.0, [Box(0.18, 0.2, 0.5, contrast=15)], rng))


def test_warm_up_calls_every_kernel_with_the_types_of_real_frames(monkeypatch):
    calls = set()

    def record_calls(name, kernel):
        def call_kernel(*arguments):
            calls.add((name, *map(kernel.typeof_pyval, arguments)))
            return kernel(*arguments)

        return call_kernel

    def run_frames():
        for source in ("stereo", "depth"):
            robot = Robot(source=source, x=1.0)
            robot.observe_scene(Box(1.2, 8.0, 2.5))
            robot.drive_steps(3, *OBSTACLES.values())
            robot.frame.compute_ranges()

    obstacles.warm_up()
    run_frames()  # A kernel must be compiled before those that it calls are replaced.
    for module_name in [name for name in sys.modules if name.startswith("dn_ros.obstacles.")]:
        for name, value in list(vars(sys.modules[module_name]).items()):
            if hasattr(value, "signatures"):
                monkeypatch.setattr(f"{module_name}.{name}", record_calls(name, value))
    obstacles.warm_up()
    warm_calls = calls.copy()
    run_frames()
    assert warm_calls
    assert calls == warm_calls
