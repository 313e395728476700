"""From messages on topics to queries and lessons, without ROS and without a clock."""
