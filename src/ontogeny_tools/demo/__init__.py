"""`ontogeny demo`: scripted scenarios that use the simulator through its public ROS interface."""
