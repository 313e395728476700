"""The ROS nodes of AE and its sensors."""
