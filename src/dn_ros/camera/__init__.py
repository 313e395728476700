"""Capture from one or two cameras with OpenCV, and rectification of their images."""
