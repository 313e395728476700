"""A bag from the record_node of model format 2 must replay and teach. Never regenerate it.

It holds 12 frames of route "shed" (8 as WebP and 4 raw), 13 lessons and an answered question.
"""

from pathlib import Path

import cv2
from rosbags.highlevel import AnyReader

from ontogeny_common.bags import Bag
from ontogeny_common.nodes.subscription import import_message_class
from ontogeny_common.runtime.processes import stop_processes
from ontogeny_tools.recording.replay_node import map_topics
from support.commands import run_command, run_ontogeny
from support.ros import wait_until

BAG = Path(__file__).parents[2] / "fixtures" / "format-2-bag"


def test_bag_teaches_dn(tmp_path):
    result = run_command("dn", "teach", BAG, "--model", tmp_path / "model")
    assert (result.returncode, result.stderr) == (0, "")
    assert "1 press and 12 of 12 frames" in result.stdout and 'route "shed"' in result.stdout


def test_bag_teaches_ae(tmp_path):
    assert "13 lessons" in run_ontogeny("ae", "teach", BAG, "--model", tmp_path / "model")
    concepts = run_ontogeny("ae", "concepts", "--model", tmp_path / "model").splitlines()
    assert len(concepts) == 3 and '"lemon" / "lime"' in concepts[0]


def test_bag_replays_every_topic_with_raw_images(ros):
    with AnyReader([BAG]) as reader:
        stored_images = [
            reader.deserialize(data, connection.msgtype)
            for connection, _, data in reader.messages()
            if connection.topic.startswith("/rover/stereo/left/image_rect")
        ]
    expected_images = {
        bytes(
            cv2.imdecode(image.data, cv2.IMREAD_COLOR) if hasattr(image, "format") else image.data
        )
        for image in stored_images
    }
    with Bag(BAG) as bag:
        buffers = {
            name: ros.collect_messages(name, import_message_class(topic.type))
            for topic, name in map_topics(bag).items()
        }
    assert len(expected_images) == 12 and len(buffers) == 24

    process = ros.start_command("replay", BAG, "--namespace", ros.namespace, "--rate", 20, "--loop")
    images = buffers["stereo/left/image_rect"]
    wait_until(lambda: {bytes(image.data) for image in images[:]} == expected_images, 60)
    wait_until(lambda: all(buffers.values()), 60)
    stop_processes([process])
    assert process.returncode == 0 and "cannot be decoded" not in process.log.read_text()
    rear_image = buffers["rear/image"][0]
    assert (rear_image.encoding, bytes(rear_image.data)) == ("mono8", bytes(range(48)))
