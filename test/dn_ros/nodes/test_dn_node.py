"""`dn_node` in its own process. Most tests share one, which starts with a taught model."""

import math
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from ontogeny.msg import DnTeacher, GateState
from ontogeny.srv import DnDeleteRoute, DnGallery, DnListRoutes, DnSetMode, DnSetRoute, DnUndo
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, Range
from std_srvs.srv import Trigger
from stereo_msgs.msg import DisparityImage

from dn_ros.network.network import Network
from dn_ros.teaching.model import SAVE_PERIOD_S
from ontogeny_common.images import decode_image_bytes
from ontogeny_common.models import load_model
from ontogeny_common.nodes.images import make_image_message
from ontogeny_common.nodes.subscription import LATCHED_QOS
from support.base import make_teleop_twist
from support.driver import FRAME_PERIOD_S, STEREO_TOPICS, DnNodeHarness
from support.driving import (
    EPOCH,
    create_taught_model,
    list_image_encoders,
    render_lesson_frame,
    render_wall,
)
from support.ros import RosHarness, wait_until


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dn_node")
    with RosHarness(directory) as ros:
        yield DnNodeHarness(ros, create_taught_model(directory / "model"))


@pytest.fixture
def node_with_camera(harness):
    with harness.connect_camera():
        yield harness


def test_missing_camera_is_reported(ros, tmp_path):
    harness = DnNodeHarness(ros, create_taught_model(tmp_path / "model"))
    assert (
        harness.wait_for_diagnostic("No camera publishes stereo/left/image_rect")["state"]
        == "active"
    )
    assert not harness.commands


@pytest.mark.parametrize(
    ("suffix", "qos", "scale"),
    [("", qos_profile_sensor_data, 1), ("", 10, 8), ("", LATCHED_QOS, 1), ("/compressed", 10, 1)],
    ids=["best-effort", "large", "latched", "compressed"],
)
def test_camera_is_processed_without_configuration(harness, suffix, qos, scale):
    with harness.connect_camera([name + suffix for name in STEREO_TOPICS], qos):
        for frame in range(5):
            images = render_wall(frame + 50, 9, lamp="left")
            motor = harness.request_prediction(
                [np.kron(image, np.ones((scale, scale), np.uint8)) for image in images]
            )
    assert (motor.heading, motor.stop) == ("left", False)
    assert motor.disparity == pytest.approx(9 * scale, abs=1.5 * scale)
    stamp = motor.header.stamp
    [command] = wait_until(
        lambda: [sent for sent in harness.commands if sent.header.stamp == stamp]
    )
    assert command.twist.angular.z > 0.2


def test_compressed_fallback_is_used_while_raw_topics_time_out(node_with_camera):
    raw = node_with_camera.image_publishers
    with node_with_camera.connect_camera([f"{name}/compressed" for name in STEREO_TOPICS]):
        assert node_with_camera.request_prediction(render_wall(7, 9)).disparity == pytest.approx(
            9, abs=1.5
        )
        compressed, node_with_camera.image_publishers, node_with_camera.encode_image = (
            node_with_camera.image_publishers,
            raw,
            make_image_message,
        )
        with node_with_camera.stream_frames():
            wait_until(
                lambda: not any(publisher.get_subscription_count() for publisher in compressed)
            )


def test_all_encodings_with_row_padding_yield_same_prediction(node_with_camera):
    for frame, encode_image in enumerate(list_image_encoders()):
        node_with_camera.encode_image = lambda pixels, header, encode_image=encode_image: Image(
            header=header, **encode_image(pixels)
        )
        motor = node_with_camera.request_prediction(render_wall(frame, 9, lamp="left"))
        assert (motor.heading, motor.disparity) == ("left", pytest.approx(9, abs=1))


def test_late_missing_unstamped_and_rewound_images_are_paired(node_with_camera):
    unpaired_count = node_with_camera.statuses.wait_for_next().frames_unpaired
    late = [(EPOCH + 9000 + i / 60, EPOCH + 9000.007 + i / 60) for i in range(6)]
    rewound = [(EPOCH + i / 60,) * 2 for i in range(3)]
    for frame, stamps in enumerate([*late, *rewound, *[(0, 0)] * 3]):
        images, disparity, _ = render_lesson_frame(frame)
        if frame == 3:
            node_with_camera.publish_frame((images[0], None), stamps)
        else:
            assert node_with_camera.request_prediction(images, stamps).disparity == pytest.approx(
                disparity, abs=1.5
            )
        time.sleep(FRAME_PERIOD_S)
    assert node_with_camera.statuses.wait_for_next().frames_unpaired == unpaired_count + 1


def test_misaligned_rig_is_corrected_or_reported(node_with_camera):
    with node_with_camera.stream_frames(lambda frame: render_wall(frame, 9, rows=4)[::-1]):
        node_with_camera.wait_for_diagnostic("swapped and about 4 rows out of line")
        assert node_with_camera.motors.wait_for_next().disparity == pytest.approx(9, abs=1.5)
    with node_with_camera.stream_frames(
        lambda frame: (render_wall(frame)[0], render_wall(frame)[1][::2, ::2])
    ):
        node_with_camera.statuses.wait_for_next(lambda status: "different sizes" in status.fault)
    assert node_with_camera.commands[-1].twist == Twist()


def test_stalled_node_skips_to_newest_frame(node_with_camera):
    before = len(node_with_camera.motors)
    node_with_camera.process.send_signal(signal.SIGSTOP)
    for frame in range(100):
        node_with_camera.publish_frame(
            render_wall(frame, 14 if frame == 99 else 4), [EPOCH + frame] * 2
        )
    node_with_camera.process.send_signal(signal.SIGCONT)
    wait_until(lambda: node_with_camera.motors[-1].header.stamp.sec == EPOCH + 99)
    assert node_with_camera.motors[-1].disparity == pytest.approx(14, abs=1.5)
    assert len(node_with_camera.motors) - before < 20
    wait_until(lambda: "frames were not learned" in node_with_camera.process.log.read_text())


def test_invalid_messages_are_counted_and_processing_continues(node_with_camera):
    rejected_count = int(node_with_camera.wait_for_diagnostic("")["refused"])
    with node_with_camera.open_publisher("dn/teacher", DnTeacher) as teacher:
        wait_until(teacher.get_subscription_count)
        for publisher in node_with_camera.image_publishers:
            publisher.publish(Image(height=96, width=144, step=144, encoding="mono8", data=[1, 2]))
        teacher.publish(DnTeacher(supervise=DnTeacher.HEADING, heading="up"))
        teacher.publish(DnTeacher(supervise=DnTeacher.DISPARITY, disparity=math.inf))
        teacher.publish(DnTeacher(undo=math.nan))
        teacher.publish(b"\0\1\0\0" + b"\xff" * 13)  # which DDS cannot decode
        wait_until(
            lambda: (
                int(node_with_camera.wait_for_diagnostic("Refused")["refused"])
                >= rejected_count + 4
            )
        )
    assert node_with_camera.request_prediction(render_wall(7, 9)).disparity == pytest.approx(
        9, abs=1.5
    )


def test_camera_info_enables_range_of_nearest_obstacle(node_with_camera):
    ranges = node_with_camera.ros.collect_messages("dn/range", Range)
    scans = node_with_camera.ros.collect_messages("dn/obstacles", LaserScan)
    disparities = node_with_camera.ros.collect_messages("dn/disparity", DisparityImage)
    info = CameraInfo(width=288, height=192)  # calibrated at twice the published size
    info.p[0], info.p[3] = 200.0, -200.0 * 0.12
    with node_with_camera.open_publisher(
        "stereo/right/camera_info", CameraInfo, LATCHED_QOS
    ) as publisher:
        publisher.publish(info)
        with node_with_camera.stream_frames(lambda frame: render_wall(frame, 12)):
            ranges.wait_for_next()
            reading = ranges.wait_for_next()
            scan, disparity = scans.wait_for_next(), disparities.wait_for_next()
    assert np.nanmin(scan.ranges) == pytest.approx(reading.range, rel=0.1)
    assert np.median(np.frombuffer(disparity.image.data, np.float32)) == pytest.approx(12, abs=1)
    assert reading.range == pytest.approx(1.0, rel=0.12)
    assert reading.min_range < reading.range < reading.max_range
    assert reading.header.frame_id == "camera"


def test_learning_ends_on_deadman_release_and_undo_reverts_it(node_with_camera):
    def render_scene(frame):
        return render_wall(frame, lamp="left")

    def predict_angular():
        return node_with_camera.request_prediction(render_scene(400), [EPOCH + 5000] * 2).angular

    undo_records = node_with_camera.ros.collect_messages("dn/teacher", DnTeacher)
    learned_count, before = (
        node_with_camera.statuses.wait_for_next().frames_learned,
        predict_angular(),
    )
    with node_with_camera.stream_teaching(render_scene, angular=-0.9):
        status = node_with_camera.statuses.wait_for_next(
            lambda status: status.frames_learned > learned_count + 20
        )
    assert (status.learning, status.disparity_teacher) == (True, "sgbm")
    assert status.recent_error.heading > 0
    time.sleep(0.5)
    with node_with_camera.stream_frames(render_scene):
        assert not node_with_camera.is_learning()
    assert predict_angular() < before
    assert node_with_camera.ros.call_service("dn/undo", DnUndo, seconds=30.0).success
    assert predict_angular() == before
    assert [record.undo for record in wait_until(lambda: undo_records)] == [30]
    assert not node_with_camera.ros.call_service("dn/undo", DnUndo).success


def test_mode_changes_by_service_and_by_parameter(node_with_camera):
    ros = node_with_camera.ros
    with node_with_camera.stream_teaching():
        assert ros.call_service("dn/set_mode", DnSetMode, mode="frozen").success
        assert not node_with_camera.is_learning()
        [value] = ros.call_service("dn_node/get_parameters", GetParameters, names=["mode"]).values
        assert value.string_value == node_with_camera.statuses[-1].mode == "frozen"
        assert "'practice'?" in ros.call_service("dn/set_mode", DnSetMode, mode="practise").message
        mode = Parameter("mode", value="supervised").to_parameter_msg()
        ros.call_service("dn_node/set_parameters", SetParameters, parameters=[mode])
        # A mode change publishes an extra status, which is_learning must not take as a period.
        wait_until(lambda: node_with_camera.statuses[-1].mode == "supervised")
        assert node_with_camera.is_learning()


def test_teacher_topic_pauses_learning_and_delivers_feedback(node_with_camera):
    with node_with_camera.open_publisher("dn/teacher", DnTeacher) as teacher:
        with node_with_camera.stream_teaching():
            node_with_camera.statuses.wait_for_next(lambda status: status.learning)
            teacher.publish(DnTeacher(teaching=DnTeacher.PAUSE))
            wait_until(lambda: node_with_camera.statuses[-1].paused)
            assert not node_with_camera.is_learning()
        time.sleep(0.5)
        teacher.publish(DnTeacher(teaching=DnTeacher.RESUME))
        with node_with_camera.stream_frames():
            assert not node_with_camera.is_learning()
            teacher.publish(DnTeacher(reward=True))
            node_with_camera.statuses.wait_for_next(lambda status: status.learning)


def test_steering_only_mode_does_not_train_heading(node_with_camera):
    with node_with_camera.open_publisher("gate/state", GateState) as gate:
        state_timer = node_with_camera.ros.create_timer(
            0.1, lambda: gate.publish(GateState(armed=True, steering_only=True))
        )
        before = (
            node_with_camera.statuses.wait_for_next() and node_with_camera.statuses.wait_for_next()
        )
        with node_with_camera.stream_teaching(lambda frame: render_wall(frame, lamp="left")):
            after = node_with_camera.statuses.wait_for_next(
                lambda status: status.frames_learned > before.frames_learned + 10
            )
        node_with_camera.ros.run_on_probe(
            lambda: node_with_camera.ros.node.destroy_timer(state_timer)
        )
        gate.publish(GateState())
        node_with_camera.statuses.wait_for_next()
    assert repr(after.recent_error.angular) == repr(before.recent_error.angular)
    assert node_with_camera.motors[-1].heading == "left"


def test_route_is_recorded_listed_selected_and_deleted(node_with_camera):
    node, call_service = node_with_camera, node_with_camera.ros.call_service

    def list_saved_names():
        return [route.name for route in load_model(node.model, "dn", Network).list_routes()]

    assert "hall" in call_service("dn/select_route", DnSetRoute, name="hall").message
    assert call_service("dn/record_route", DnSetRoute, name="hall").success
    with node.stream_teaching(lambda frame: render_wall(300 + 4 * frame)):
        start = node.statuses.wait_for_next(lambda status: status.recording_route == "hall")
        node.statuses.wait_for_next(lambda status: status.frames > start.frames + 60)
        assert call_service("dn/record_route", DnSetRoute).success
        wait_until(lambda: "hall" in list_saved_names(), timeout=SAVE_PERIOD_S / 2)
    listed = call_service("dn/list_routes", DnListRoutes)
    [route] = (route for route in listed.routes if route.name == "hall")
    assert route.length > 0.7 and f'"hall": {round(route.length, 2):.1f} m' in listed.message
    assert call_service("dn/select_route", DnSetRoute, name="HALL!").success
    node.statuses.wait_for_next(lambda status: status.selected_route == "hall")
    for fields in ({}, {"name": " "}, {"name": "hall", "unnamed": True}, {"name": "attic"}):
        assert not call_service("dn/delete_route", DnDeleteRoute, **fields).success
    assert call_service("dn/delete_route", DnDeleteRoute, name="hall").success
    assert call_service("dn/delete_route", DnDeleteRoute, unnamed=True).success
    wait_until(lambda: not list_saved_names(), timeout=SAVE_PERIOD_S / 2)
    assert call_service("dn/select_route", DnSetRoute).success


def test_save_and_gallery_services_respond(harness):
    assert harness.ros.call_service("dn/save", Trigger).success
    assert harness.load_saved_frame_count() == harness.statuses.wait_for_next().frames_learned
    neurons = harness.ros.call_service("dn/gallery", DnGallery, count=3).neurons
    assert [decode_image_bytes(neuron.picture.data).std() > 0 for neuron in neurons] == [True] * 3


def test_publisher_reconnections_leak_no_memory(harness):
    def cycle_publishers(cycle_count, node=harness.ros.node):
        """Create and destroy publishers, and return the resident pages of the node."""
        for i in range(cycle_count):
            type_by_topic = dict.fromkeys(STEREO_TOPICS, (Image, CompressedImage)[i // 7 % 2])
            type_by_topic["teleop/cmd_vel"] = (Twist, TwistStamped)[i % 2]
            publishers = [
                node.create_publisher(message_type, name, 10)
                for name, message_type in type_by_topic.items()
            ]
            time.sleep(0.04)
            for publisher in publishers:
                node.destroy_publisher(publisher)
            publisher = publishers = None  # DDS holds a topic's type while one is alive
        return Path(f"/proc/{harness.process.pid}/statm").read_text().split()[1]

    learned_count = harness.statuses.wait_for_next().frames_learned
    before, after = (int(harness.ros.run_on_probe(lambda: cycle_publishers(50))) for _ in range(2))
    assert (after - before) * 4096 < 10e6
    with harness.connect_camera():
        assert harness.request_prediction(render_wall(7, 9)).disparity == pytest.approx(9, abs=1.5)
        assert harness.statuses.wait_for_next().frames_learned == learned_count
        with harness.stream_teaching():
            harness.statuses.wait_for_next(lambda status: status.learning)


def test_own_teleop_teaches_nothing_without_a_gate(node_with_camera):
    twist = make_teleop_twist(0.3)
    with (
        node_with_camera.open_publisher("teleop/cmd_vel", TwistStamped) as teleop,
        node_with_camera.stream_frames(publish_teleop=lambda: teleop.publish(twist)),
    ):
        node_with_camera.statuses.wait_for_next(lambda status: "gate" in status.learning_inhibitor)
        assert not node_with_camera.is_learning()
