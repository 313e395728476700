"""A ground robot's velocity, in the units of REP 103."""

import math
from typing import NamedTuple

from ontogeny_common.speed_limit import MAX_SPEED


class Velocity(NamedTuple):
    """Forward speed (m/s), turning rate (rad/s, positive left) and sideways speed (m/s)."""

    linear: float = 0.0
    angular: float = 0.0
    lateral: float = 0.0

    @property
    def is_finite(self) -> bool:
        """Whether no component is NaN or infinite."""
        return all(map(math.isfinite, self))

    @property
    def is_valid(self) -> bool:
        """Whether every component is within `MAX_SPEED`, the only bound on teleop commands."""
        return all(abs(component) <= MAX_SPEED for component in self)


ZERO_VELOCITY = Velocity()


def clamp_magnitude(value: float, limit: float) -> float:
    """Clamp `value` to the interval from `-limit` to `limit`.

    >>> clamp_magnitude(-1.5, 1.0)
    -1.0
    """
    return max(-limit, min(limit, value))
