"""`overlay_node`, which visualizes the output of DN for RViz and Foxglove."""
