"""The tabletop with the emulated taste and ultrasonic sensors, as real processes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from ontogeny.msg import Audio, Tabletop
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Float32MultiArray, String
from std_srvs.srv import SetBool

from ae_ros.simulation.taste import read_tastes
from ontogeny_common.images import decode_image
from ontogeny_common.nodes.subscription import LATCHED_QOS
from support.ros import RosHarness, wait_until


@dataclass
class TabletopSystem:
    """The running nodes, the received `tabletop/state` messages and the show publisher."""

    ros: RosHarness
    taste_log: Path
    states: list[Tabletop]
    show_publisher: Publisher

    def show_object(self, name):
        """Show `name`, wait for the state message that reports it, and return that message."""
        state_count = len(self.states)
        self.show_publisher.publish(String(data=name))
        wait_until(lambda: self.states[state_count:] and self.states[-1].shown == name)
        return self.states[-1]


@pytest.fixture(scope="module")
def tabletop(tmp_path_factory):
    with RosHarness(tmp_path_factory.mktemp("table")) as ros:
        ros.start("tabletop_node")
        taste_node = ros.start("taste_node", {"plugged": False})
        ros.start("ultrasonic_node", {"rate": 10_000_000})
        states = ros.collect_messages("tabletop/state", Tabletop, LATCHED_QOS)
        show_publisher = ros.create_publisher("tabletop/show", String)
        wait_until(lambda: states, 60)
        yield TabletopSystem(ros, taste_node.log, states, show_publisher)


def test_frames_show_object_starting_at_state_timestamp(tabletop):
    tabletop.show_object("")
    frames = tabletop.ros.collect_messages("sensors/camera", Image)
    wait_until(lambda: frames)
    since = tabletop.show_object("aubergine").since
    wait_until(lambda: decode_image(frames[-1]).min() < 60)
    for frame in list(frames):
        is_after_show = (frame.header.stamp.sec, frame.header.stamp.nanosec) >= (
            since.sec,
            since.nanosec,
        )
        assert (decode_image(frame).min() < 60) == is_after_show


def test_spoken_name_is_mixed_into_background_noise(tabletop):
    audio_chunks = tabletop.ros.collect_messages("sensors/voice", Audio)
    assert 0 < max(audio_chunks.wait_for_next().samples) < 0.01
    tabletop.ros.create_publisher("tabletop/say", String).publish(String(data="ananas"))
    wait_until(lambda: any(max(chunk.samples) > 0.1 for chunk in audio_chunks))


def test_taste_topic_exists_only_while_plugged(tabletop):
    def has_taste_publisher():
        return tabletop.ros.node.count_publishers(f"{tabletop.ros.namespace}/sensors/taste") > 0

    sense_publisher = tabletop.ros.create_publisher("taste/sense", String)
    tabletop.show_object("lemon")
    assert not has_taste_publisher()
    assert tabletop.ros.call_service("taste/plug", SetBool, data=True).success
    tastes = tabletop.ros.collect_messages("sensors/taste", Float32MultiArray)
    wait_until(lambda: tastes)
    tabletop.show_object("chilli")
    wait_until(lambda: len(tastes) == 2)
    sense_publisher.publish(String(data="pearr"))
    sense_publisher.publish(String(data="pear"))
    wait_until(lambda: len(tastes) == 3)
    for name, taste in zip(("lemon", "chilli", "pear"), tastes, strict=True):
        assert read_tastes()[name].contains(taste.data)
    assert "Did you mean 'pear'?" in tabletop.taste_log.read_text()
    tabletop.ros.call_service("taste/plug", SetBool, data=False)
    wait_until(lambda: not has_taste_publisher())


def test_ultrasonic_word_is_published_at_paper_sample_rate(tabletop):
    tabletop.show_object("")
    words = tabletop.ros.collect_messages("sensors/ultrasound", Audio)
    tabletop.show_object("turnip")
    word = wait_until(lambda: words)[-1]
    assert word.clip
    assert word.sample_rate == 10_000_000
    tones = np.array(word.samples).reshape(5, -1)[1::2]
    assert (100 * np.abs(np.fft.rfft(tones)).argmax(axis=1)).tolist() == [56_000, 53_000]


def test_sample_rate_below_nyquist_rate_is_rejected(ros):
    node = ros.start("ultrasonic_node", {"rate": 192_000})
    assert node.wait(60) == 1
    assert "needs a rate above 244000" in node.log.read_text()
