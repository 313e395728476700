"""The camera topic on which the overlay and the console draw DN's output."""

from collections.abc import Sequence

from dn_ros.pipeline.topics import DEFAULT_CAMERA_TOPICS
from ontogeny_common.nodes import Endpoint

CAMERA_ENDPOINT = Endpoint(
    "subscribes",
    f"{DEFAULT_CAMERA_TOPICS[0]}*",
    "sensor_msgs/Image or CompressedImage",
    "Or the camera that DN uses. Subscribed only while it is displayed.",
)


def get_left_camera_topic(camera_topics: Sequence[str]) -> str:
    """Return the first of `DnStatus.camera_topics`, or the default if there is none."""
    return next(iter(camera_topics), DEFAULT_CAMERA_TOPICS[0])
