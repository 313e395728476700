"""Topic selection of `record_node`."""

from ontogeny.msg import LearnerInputs
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32

from ontogeny_common.bags import Bag
from ontogeny_common.bags.inputs import read_inputs
from ontogeny_common.nodes.subscription import LATCHED_QOS
from ontogeny_common.runtime.processes import stop_processes
from support.ros import wait_until


def test_inputs_announced_before_start_are_recorded(ros, tmp_path):
    label, camera = f"/elsewhere{ros.namespace}/label", f"{ros.namespace}/head/image"
    inputs = LearnerInputs(learner="dn", roles=["disparity", "camera"], topics=[label, camera])
    ros.create_publisher("renamed/inputs", LearnerInputs, LATCHED_QOS, subscriber_count=0).publish(
        inputs
    )
    labels = ros.create_publisher(label, Float32, LATCHED_QOS, subscriber_count=0)
    labels.publish(Float32(data=7.0))
    recorder = ros.start("record_node", {"folder": tmp_path / "bag"})

    raw = ros.create_publisher(camera, Image)
    compressed = ros.create_publisher(f"{camera}/compressed", CompressedImage)
    assert raw.get_subscription_count() == 1  # until a compressed image arrives
    ros.create_timer(0.05, lambda: compressed.publish(CompressedImage()))
    wait_until(lambda: labels.get_subscription_count() and not raw.get_subscription_count())
    stop_processes([recorder])

    with Bag(tmp_path / "bag") as bag:
        [recorded] = read_inputs(bag, "dn")
        assert recorded.topics == {"disparity": label, "camera": f"{camera}/compressed"}
        assert [entry.message.data for entry in bag.read_messages([label])] == [7.0]
