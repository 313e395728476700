"""The definition of a stick at rest, shared by the gate and the teaching labels."""

from dn_ros.safety.velocity import ZERO_VELOCITY, Velocity

DEFAULT_STOP_SPEED = 0.009  # m/s
PEAK_SPEED_FRACTION = 0.05
MAX_THRESHOLD_RATIO = 5.0  # of the speed threshold to stop_speed
TURN_THRESHOLD_RATIO = 5.0  # rad/s of the turn threshold per m/s of the speed threshold
MAX_TURN_THRESHOLD_RAD_S = 0.1


class Deadband:
    """Removes the noise and bias of a resting stick from a stream of teleop commands.

    That error is proportional to the stick's full scale, which the peak speed so far estimates:

        threshold = clip(PEAK_SPEED_FRACTION * peak, stop_speed, MAX_THRESHOLD_RATIO * stop_speed)

    The default upper bound is 0.045 m/s, so no outlier makes 0.05 m/s count as rest.
    """

    def __init__(self, stop_speed: float) -> None:
        self._stop_speed = stop_speed
        self._peak_speed = 0.0

    def filter_command(self, command: Velocity) -> Velocity:
        """Zero the components at rest. A command that translates, or is invalid, is unchanged."""
        if not command.is_valid:
            return command
        speed = max(abs(command.linear), abs(command.lateral))
        self._peak_speed = max(self._peak_speed, speed)
        scaled_threshold = min(
            PEAK_SPEED_FRACTION * self._peak_speed, MAX_THRESHOLD_RATIO * self._stop_speed
        )
        threshold = max(self._stop_speed, scaled_threshold)
        if speed > threshold:
            return command
        if abs(command.angular) > min(TURN_THRESHOLD_RATIO * threshold, MAX_TURN_THRESHOLD_RAD_S):
            return Velocity(angular=command.angular)
        return ZERO_VELOCITY
