"""`DnFlowControl` on real topics, with the probe node in the role of `dn_node`."""

import pytest
import rclpy
from ontogeny.msg import DnEvent
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from ontogeny_tools.recording import flow_control
from ontogeny_tools.recording.flow_control import DnFlowControl
from support.ros import wait_until


@pytest.fixture
def node(ros):
    node = rclpy.create_node("replay", namespace=ros.namespace, context=ros.context)
    yield node
    node.destroy_node()


def test_images_wait_for_their_events_and_missed_ones_are_reported(ros, node, monkeypatch):
    control = DnFlowControl(node, node.create_subscription(DnEvent, "dn/events", print, 100))
    publisher, unused = (node.create_publisher(Image, name, 100) for name in ("image", "unused"))
    topic, applied_indices = publisher.topic_name, []
    assert not control.is_dn_running()
    control.publish_image(publisher, serialize_message(Image(width=0)))
    events = ros.create_publisher("dn/events", DnEvent)

    def apply_image(image):
        if image.width != 4:
            applied_indices.append(image.width)
            events.publish(DnEvent(image_topic=topic))

    ros.run_on_probe(lambda: ros.node.create_subscription(Image, "image", apply_image, 1))
    wait_until(lambda: control.is_subscribed(topic) and publisher.get_subscription_count())
    for index in (1, 2, 3):
        control.publish_image(publisher, serialize_message(Image(width=index)))
        control.publish_image(unused, serialize_message(Image()))
        assert applied_indices[-1] == index
    [warning] = control.format_warnings()
    assert f"missed 1 of the 4 images on {topic}" in warning

    monkeypatch.setattr(flow_control, "ACK_TIMEOUT_S", 0.05)
    control.publish_image(publisher, serialize_message(Image(width=4)))
    assert "missed 2 of the 5 images" in control.format_warnings()[0]
