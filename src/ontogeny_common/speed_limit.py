"""The bound on a valid velocity component, shared by the teaching labels and the gate."""

from typing import Final

MAX_SPEED: Final = 100.0
"""The maximum magnitude of a velocity component, in m/s (linear) or rad/s (angular)."""
