"""The ROS nodes of DN, the stereo camera, teleop and the safety gate."""
