"""`console_node` and its panels, which map topics to page state and commands to ROS calls."""
