"""The simulated walkway and its teacher, checked against geometry and semi-global matching."""

import cv2
import numpy as np
import pytest

from dn_ros.simulation.teacher import ScriptedTeacher, compute_ideal_command, compute_turn_rate
from dn_ros.simulation.walkway import SimulatedCamera, Walkway


def drive_until(world, predicate):
    while not predicate():
        assert not world.is_finished
        world.step(*compute_ideal_command(world)[:2])
    return world


def drive_to_first_stop(seed, **options):
    world = Walkway(seed, length=30, **options)
    return drive_until(world, lambda: compute_ideal_command(world).linear == 0)


def test_rendering_is_deterministic_per_seed():
    first, repeated, different = (
        drive_to_first_stop(seed).render_view().left for seed in (3, 3, 4)
    )
    assert np.array_equal(first, repeated)
    assert np.abs(first.astype(int) - different).mean() > 10


def test_sensor_noise_differs_between_frames_of_static_scene():
    world = Walkway(0, length=10)
    first, second = world.render_view(), world.render_view()
    assert not np.array_equal(first.left, second.left)
    assert not np.array_equal(first.right, second.right)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_ground_truth_disparity_agrees_with_sgbm(seed):
    view = drive_to_first_stop(seed, camera=SimulatedCamera(320)).render_view()
    sgbm_disparity = cv2.StereoSGBM.create(0, 32, 5, 600, 2400).compute(view.left, view.right) / 16
    is_valid = (sgbm_disparity >= 0) & (view.disparity > 2)
    error = np.abs(sgbm_disparity - view.disparity)[is_valid]
    assert is_valid.mean() > 0.4
    assert np.median(error) < 0.3
    assert (error < 1).mean() > 0.9


def test_ground_disparity_matches_pinhole_model():
    world = Walkway(0, length=10)
    camera, disparity = world.camera, world.render_view().disparity
    rows_below_horizon = camera.height - 1 - camera.principal_point[1]
    expected = camera.baseline * rows_below_horizon / camera.mount_height
    assert disparity[-1, camera.width // 2] == pytest.approx(expected)
    assert disparity.min() == 0  # The sky is at infinite depth.


def test_positive_angular_velocity_turns_left():
    world = Walkway(0, length=10)
    for _ in range(15):
        world.step(0.5, 1.0)
    assert world.offset > 0.1
    assert compute_turn_rate(world) < 0


def test_path_departure_is_counted_and_resets_pose():
    world = Walkway(0, length=10)
    world.set_pose(1.0, 0.5, yaw_offset=1.5)
    for _ in range(45):
        world.step(0.2, 0.0)
    assert world.departure_count == 1
    assert abs(world.offset) < 0.2


def test_pedestrian_trajectories_are_independent_of_robot_motion():
    driving_world, stationary_world = drive_to_first_stop(5), drive_to_first_stop(5)
    for _ in range(60):
        driving_world.step(0.3, compute_turn_rate(driving_world))
        stationary_world.step(0.0, 0.0)
    assert np.array_equal(
        driving_world.pedestrians.positions, stationary_world.pedestrians.positions
    )
    assert (driving_world.collision_count, stationary_world.collision_count) == (1, 0)


def test_teacher_recovers_from_perturbations_to_both_sides():
    world, teacher, offsets = Walkway(1, length=40), ScriptedTeacher(1), []
    while not world.is_finished:
        world.step(*teacher.compute_command(world)[:2])
        offsets.append(world.offset)
    assert min(offsets) < -0.3 < 0.3 < max(offsets)
    assert (world.departure_count, world.collision_count) == (0, 0)


def test_teacher_stops_only_for_visible_pedestrians():
    world, stop_count = Walkway(2, length=60), 0
    while not world.is_finished:
        drive_until(
            world, lambda: compute_ideal_command(world).linear == 0 or world.arc_length > 55
        )
        if world.arc_length > 55:
            break
        upper_disparity = world.render_view().disparity[:50]
        assert (upper_disparity > 7).sum() > 200
        drive_until(world, lambda: compute_ideal_command(world).linear > 0)
        stop_count += 1
    assert stop_count >= 5
