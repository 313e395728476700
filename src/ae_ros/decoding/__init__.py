"""Conversion of ROS messages to samples."""
