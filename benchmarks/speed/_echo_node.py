"""The live benchmark's baseline: an rclpy node that publishes a command for each stereo pair."""

import signal

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Once it has freed a large block, glibc stops mapping fresh pages for every image.
    bytearray(16 << 20)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("echo")
    command_publisher = node.create_publisher(TwistStamped, "dn/cmd_vel", 10)
    last_stamp = None

    def on_image(image: Image) -> None:
        nonlocal last_stamp
        if image.header.stamp == last_stamp:
            command_publisher.publish(TwistStamped(header=image.header))
        last_stamp = image.header.stamp

    for side in ("left", "right"):
        node.create_subscription(Image, f"stereo/{side}/image_rect", on_image, 1)
    executor = EventsExecutor()
    executor.add_node(node)
    while True:  # with no timeout, this executor busy-waits
        executor.spin_once(timeout_sec=1.0)


if __name__ == "__main__":
    main()
