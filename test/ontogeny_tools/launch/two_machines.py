"""Local sensors and gate, with the learners on a remote machine whose clock is 5 s ahead.

That machine is a network namespace with its own shared memory, at the other end of a veth pair.
"""

import subprocess
import time

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Twist
from ontogeny.msg import DnStatus, Recall
from std_msgs.msg import String

from ontogeny_common.stamps import convert_stamp_to_seconds
from ontogeny_tools.launch.systems import SYSTEMS
from support.base import ZERO_VELOCITY, BaseMonitor, MessageRepeater, make_twist
from support.driving import render_wall
from support.ros import RosHarness, wait_until

NAMESPACE_SETUP = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm"
SETTINGS = """
stereo_camera_node: {ros__parameters: {left: %s, side_by_side: true, loop: true}}
"""


def run_shell(script, prefix=()):
    return subprocess.check_output([*prefix, "sh", "-ec", script], text=True).strip()


@pytest.fixture
def remote_prefix(monkeypatch):
    """The command prefix that runs a program on the remote machine."""
    assert not run_shell("ip route"), "This needs an empty network. Run test_two_machines.py."
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.delenv("ROS_LOCALHOST_ONLY", raising=False)
    run_shell(NAMESPACE_SETUP)
    namespace_command = [
        "unshare",
        "--net",
        "--mount",
        "sh",
        "-c",
        f"{NAMESPACE_SETUP} && echo && exec cat",
    ]
    with subprocess.Popen(
        namespace_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as namespace_process:
        assert namespace_process.stdout.readline()
        enter_namespace = ["nsenter", "--target", str(namespace_process.pid), "--net", "--mount"]
        run_shell(f"ip link add name wifi type veth peer name wifi netns {namespace_process.pid}")
        for host, prefix in ((1, ()), (2, enter_namespace)):
            run_shell(f"ip address add 192.0.2.{host}/24 dev wifi; ip link set wifi up", prefix)
        # The kernel marks a link as running up to a second late. Fast DDS scans interfaces once.
        wait_until(
            lambda: all(
                "state UP" in run_shell("ip link show wifi", prefix)
                for prefix in ((), enter_namespace)
            )
        )
        faketime_library = run_shell("faketime -m -f +5s printenv LD_PRELOAD")
        yield [
            *enter_namespace,
            "env",
            f"LD_PRELOAD={faketime_library}",
            "FAKETIME=+5s",
            "DONT_FAKE_MONOTONIC=1",
        ]


def write_video(path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (288, 96))
    for frame in range(30):
        writer.write(cv2.cvtColor(np.hstack(render_wall(frame)), cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def is_driving(velocity):
    return velocity[0] > 0.1 and velocity[1] > 0.3


def test_learners_on_remote_machine(remote_prefix, tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text(SETTINGS % write_video(tmp_path / "stereo.avi"))
    learners = {"model": str(tmp_path), "config": str(config), "console": False, "overlay": False}
    with RosHarness(tmp_path, namespace="") as ros:
        remote = [
            ros.spawn([*remote_prefix, *node.get_argv()])
            for node in SYSTEMS["learners"].create_nodes(**learners)
        ]
        for node in SYSTEMS["gate"].create_nodes(camera=True, config=str(config)):
            ros.spawn(node.get_argv())
        base, statuses = BaseMonitor(ros), ros.collect_messages("dn/status", DnStatus)
        recalls = ros.collect_messages("ae/recall", Recall)

        teleop = MessageRepeater(ros, "teleop/cmd_vel", Twist)
        teleop.start_repeating(make_twist(0.2, 0.5))
        status = statuses.wait_for_next(lambda status: status.frames_learned > 35, timeout=120)
        assert convert_stamp_to_seconds(status.header.stamp) - time.time() == pytest.approx(
            5, abs=1
        )
        assert [name.endswith("/compressed") for name in status.camera_topics] == [True, True]
        base.measure_stop_delay(teleop.stop_repeating())
        name, color = (ros.create_publisher(f"sensors/{key}", String) for key in ("name", "color"))
        name.publish(String(data="wall"))
        color.publish(String(data="grey"))
        wait_until(lambda: len(recalls) >= 2)

        base.arm()
        base.wait_for_velocity(is_driving)
        run_shell("ip link set wifi down", remote_prefix)
        assert base.measure_stop_delay(link_down_time := time.time()) < 0.3
        base.wait_for_disarm("no command is coming from the network")

        run_shell("ip link set wifi up", remote_prefix)
        statuses.wait_for_next(
            lambda status: status.frame_rate > 10 and not status.fault, timeout=60
        )
        name.publish(String(data="wall"))
        recalls.wait_for_next(lambda recall: recall.known)
        assert {velocity for _, velocity in base.get_velocities_since(link_down_time + 0.3)} == {
            ZERO_VELOCITY
        }
        base.arm()
        base.wait_for_velocity(is_driving)

        for process in remote:  # the other machine loses power
            process.kill()
        assert base.measure_stop_delay(time.time()) < 0.3
