# The most commonly changed settings of gate_node. docs/reference.md lists every setting.
# To override settings, copy them to another file and launch with config:=FILE.
/**/gate_node:
  ros__parameters:
    max_linear: 0.2  # m/s
    max_angular: 1.0  # rad/s
    obstacles:
      clearance: 0.4  # m, from the sensor
      half_width: 0.25  # m
