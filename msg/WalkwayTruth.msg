# Ground truth of the simulated walkway for each stereo pair. Totals are since the node started.

std_msgs/Header header   # The header of the stereo pair.

uint32 seed              # The seed of the current walkway.
bool teaching            # Whether the scripted teacher sends teleop commands.

float64 seconds          # Total simulated time.
float64 distance         # Total arc length along the centerline, in meters.
uint32 departures        # Total path departures. Each resets the robot to the centerline.
uint32 collisions        # Total collisions with pedestrians.

float32 offset           # Meters to the left of the centerline.
float32 speed            # Forward, in m/s.
float32 disparity        # Of the nearest subwindow, in pixels.
float32 ideal_linear     # The ideal policy's speed, in m/s.
float32 ideal_angular    # The ideal policy's turning rate, in rad/s.
