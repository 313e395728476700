"""The demo's ROS node and its scenarios."""
