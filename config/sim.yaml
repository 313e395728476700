# Simulator settings. The speed is above the gate's default limit for a real robot.
/**/walkway_node:
  ros__parameters:
    speed: 0.5

/**/gate_node:
  ros__parameters:
    max_linear: 0.5

# The console's buttons enable these sensors through their plug services.
/**/taste_node:
  ros__parameters:
    plugged: false

/**/ultrasonic_node:
  ros__parameters:
    plugged: false

/**/console_node:
  ros__parameters:
    linear: 0.5
