# Mean errors of the network's outputs. NaN where an output has had no label.

float32 disparity  # Pixels.
float32 heading    # Error rate per frame, 0 to 1.
float32 stop       # Error rate per frame, 0 to 1.
float32 angular    # rad/s.
float32 linear     # m/s.
