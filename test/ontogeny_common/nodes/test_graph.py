"""Listing the topics of a live graph."""

import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import String

from ontogeny_common.nodes import graph
from support.ros import wait_until

IMAGE_TYPE = "sensor_msgs/msg/Image"
IMAGE_TOPICS = ("camera/image", "sensors/camera", "replay/camera/image")


@pytest.fixture
def node(ros):
    """A probe that publishes the robot's, AE's and a replay's images, and subscribes to another."""
    images = ros.collect_messages(IMAGE_TOPICS[0], Image)
    ros.collect_messages("unpublished/image", Image)
    for topic in IMAGE_TOPICS:
        ros.create_publisher(topic, Image, subscriber_count=0)
    ros.create_publisher("replay/dn/status", String, subscriber_count=0)
    images.wait_for_publisher()
    wait_until(lambda: "replay/dn/status" in graph.list_topics(ros.node))
    return ros.node


def test_topics_are_listed_by_absolute_and_relative_name(node):
    assert graph.list_graph_topics(node)[f"{node.get_namespace()}/camera/image"] == [IMAGE_TYPE]
    assert graph.list_topics(node).keys() == {
        *IMAGE_TOPICS,
        "unpublished/image",
        "replay/dn/status",
    }


def test_published_topics_exclude_other_types_and_topics_without_publishers(node):
    expected = dict.fromkeys(IMAGE_TOPICS, IMAGE_TYPE)
    assert graph.list_published_topics(node, [IMAGE_TYPE]) == expected


def test_robot_topics_exclude_sensors_and_nested_namespaces(node):
    assert graph.list_robot_topics(node, [IMAGE_TYPE]) == {"camera/image": IMAGE_TYPE}


def test_published_types_are_filtered_by_publisher_namespace(node):
    topic = node.resolve_topic_name("camera/image")
    assert graph.list_published_types(node, topic) == [IMAGE_TYPE]
    assert graph.list_published_types(node, topic, node.get_namespace()) == [IMAGE_TYPE]
    assert graph.list_published_types(node, topic, "/other") == []
