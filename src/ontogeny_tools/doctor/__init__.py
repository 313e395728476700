"""The checks behind `ontogeny doctor`. They evaluate a `GraphSnapshot`, and need no ROS."""
