"""Interpretation of keyboard and game pad input, without ROS or a clock."""
