"""The main job of an installed package, on generated data. Every install route runs this."""

import array
import csv
import json
import sys

import cv2
import numpy as np
import pytest
import soundfile

from ae_ros.simulation import camera, speech
from support.commands import LIGHT_SENSE_OPTIONS, run_failing_ontogeny, run_ontogeny
from support.driving import DriveBagWriter, render_lesson_frame

OBJECTS = ("banana", "grapes", "pepper")
UNSEEN_FRAMES = range(300, 330)


@pytest.fixture(scope="module")
def dn_directory(tmp_path_factory):
    """A directory with a taught DN model, and the bag `unseen`."""
    directory = tmp_path_factory.mktemp("dn")
    for name, frames in (("lesson", range(150)), ("unseen", UNSEEN_FRAMES)):
        with DriveBagWriter(directory / name) as drive:
            drive.write_lesson(frames)
    run_ontogeny("dn", "teach", "lesson", "--model", "dn.model", cwd=directory)
    return directory


@pytest.fixture(scope="module")
def ae_directory(tmp_path_factory):
    """A directory with a taught AE model, and the sheet `ask.csv` of new takes."""
    directory, rng = tmp_path_factory.mktemp("ae"), np.random.default_rng(0)
    rows = ["camera,voice,name"]
    for take in range(5):
        for object_name in OBJECTS:
            cv2.imwrite(
                str(directory / f"{object_name}{take}.png"), camera.render_object(object_name, rng)
            )
            soundfile.write(
                directory / f"{object_name}{take}.wav",
                speech.synthesize_word(object_name, rng),
                speech.SAMPLE_RATE_HZ,
            )
            rows.append(f"{object_name}{take}.png,{object_name}{take}.wav,{object_name}")
    (directory / "teach.csv").write_text("\n".join(rows[: -len(OBJECTS)]))
    (directory / "ask.csv").write_text(
        "voice\n" + "".join(f"{object_name}4.wav\n" for object_name in OBJECTS)
    )
    arguments = ["ae", "teach", "teach.csv", "--model", "ae.model"]
    if sys.version_info >= (3, 15):  # ONNX Runtime has no build for it.
        assert "light senses" in run_failing_ontogeny(*arguments, cwd=directory)
        arguments += LIGHT_SENSE_OPTIONS
    run_ontogeny(*arguments, cwd=directory)
    return directory


def assert_learned(predictions):
    """`predictions` has the disparity and the turning rate at each unseen frame."""
    errors = np.abs(
        np.array(predictions, float) - [render_lesson_frame(frame)[1:] for frame in UNSEEN_FRAMES]
    )
    disparity, angular = np.median(errors, axis=0)
    assert disparity < 0.5 and angular < 0.3


def test_dn_learns_from_bag(dn_directory):
    run_ontogeny("dn", "run", "unseen", "--model", "dn.model", "--out", "run.csv", cwd=dn_directory)
    rows = csv.DictReader((dn_directory / "run.csv").read_text().splitlines())
    assert_learned([(row["disparity"], row["angular"]) for row in rows])
    assert json.loads(run_ontogeny("inspect", dn_directory / "dn.model", "--json"))["frames"] > 100


def test_ae_learns_from_sheet(ae_directory):
    lines = run_ontogeny(
        "ae", "recall", "ask.csv", "--model", "ae.model", "--json", cwd=ae_directory
    )
    recalled = [json.loads(line)["recalled"] for line in lines.splitlines()]
    assert tuple(entry["name"]["value"] for entry in recalled) == OBJECTS
    assert all("camera" in entry for entry in recalled)


def test_wrong_model_kind_gives_short_error(dn_directory, ae_directory):
    assert "not of 'dn'" in run_failing_ontogeny(
        "dn", "run", dn_directory / "unseen", "--model", ae_directory / "ae.model"
    )


@pytest.fixture
def robot(ros, dn_directory, ae_directory, tmp_path):
    """The nodes of the robot launch file, with both taught models."""
    from ontogeny_tools.launch.systems import SYSTEMS

    for model in (dn_directory / "dn.model", ae_directory / "ae.model"):
        (tmp_path / model.name).write_bytes(model.read_bytes())
    for node in SYSTEMS["robot"].create_nodes(namespace=ros.namespace, model=str(tmp_path)):
        ros.spawn(node.get_argv())
    return ros


def test_live_robot_drives_and_recalls(robot, ae_directory):
    from geometry_msgs.msg import Twist
    from ontogeny.msg import Audio, DnMotor, Recall
    from sensor_msgs.msg import Image
    from std_msgs.msg import Header

    from ontogeny_common.nodes.images import make_image_message

    motors, recalls = (
        robot.collect_messages("dn/motor", DnMotor),
        robot.collect_messages("ae/recall", Recall),
    )
    commands = robot.collect_messages("cmd_vel", Twist)
    image_publishers = [
        robot.create_publisher(f"stereo/{side}/image_rect", Image) for side in ("left", "right")
    ]

    def publish_frame(frame):
        header = Header(stamp=robot.node.get_clock().now().to_msg())
        for publisher, image in zip(image_publishers, render_lesson_frame(frame)[0], strict=True):
            publisher.publish(make_image_message(image, header))
        return lambda motor: motor.header.stamp == header.stamp

    def publish_word(object_name):
        samples, rate = soundfile.read(ae_directory / f"{object_name}4.wav", dtype="float32")
        header = Header(stamp=robot.node.get_clock().now().to_msg())
        clip = Audio(header=header, sample_rate=rate, clip=True, samples=array.array("f", samples))
        microphone.publish(clip)
        return lambda recall: recall.event and recall.header.stamp == header.stamp

    microphone = robot.create_publisher("sensors/voice", Audio)
    for node in ("dn_node", "ae_node"):
        robot.wait_for_diagnostics(node, state="active")
    for buffer in (motors, recalls, commands):
        buffer.wait_for_publisher()

    for object_name in OBJECTS:
        recall = recalls.wait_for_message(publish_word(object_name))
        assert {entry.channel: entry.text for entry in recall.recalled}["name"] == object_name

    predictions = [motors.wait_for_message(publish_frame(frame)) for frame in UNSEEN_FRAMES]
    assert_learned([(motor.disparity, motor.angular) for motor in predictions])

    teleop, forward = robot.create_publisher("teleop/cmd_vel", Twist), Twist()
    forward.linear.x = 0.1
    robot.create_timer(0.05, lambda: teleop.publish(forward))
    commands.wait_for_message(forward.__eq__)
    assert all(process.poll() is None for process in robot.processes)
