"""The network's labels and predictions."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Final, Literal

from ontogeny_common.errors import InvalidInputError
from ontogeny_common.speed_limit import MAX_SPEED

Mode = Literal["supervised", "reinforce", "practice", "frozen"]
Heading = Literal["left", "straight", "right"]
Motor = Literal["disparity", "heading", "stop"]

MODES: Final[tuple[Mode, ...]] = ("supervised", "reinforce", "practice", "frozen")
HEADINGS: Final[tuple[Heading, ...]] = ("left", "straight", "right")
MOTORS: Final[tuple[Motor, ...]] = ("disparity", "heading", "stop")

_TURN_THRESHOLD_RAD_S: Final = 0.2


def classify_heading(
    angular: float,
    left_above: float = _TURN_THRESHOLD_RAD_S,
    right_below: float = -_TURN_THRESHOLD_RAD_S,
) -> Heading:
    """Return the heading of the turning rate `angular`. All arguments are in rad/s.

    >>> classify_heading(0.5), classify_heading(-0.1), classify_heading(-0.1, right_below=-0.05)
    ('left', 'straight', 'right')
    """
    if angular > left_above:
        return "left"
    return "right" if angular < right_below else "straight"


@dataclass(frozen=True)
class Supervision:
    """A teacher's labels for one frame. A motor whose label is None or NaN is not trained.

    Disparity is in pixels of the input image, `angular` in rad/s (positive is left) and `linear`
    in m/s. `angular` alone implies a heading (a turn above 0.2 rad/s), and `linear` a stop label.
    """

    disparity: float | None = None
    heading: Heading | None = None
    stop: bool | None = None
    angular: float | None = None
    linear: float | None = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("disparity", 0.0, 1e5),
            ("angular", -MAX_SPEED, MAX_SPEED),
            ("linear", 0.0, MAX_SPEED),
        ):
            value = getattr(self, name)
            if value is None or math.isnan(value):
                object.__setattr__(self, name, None)
            elif low <= value <= high:
                object.__setattr__(self, name, float(value))
            else:
                raise InvalidInputError(
                    f"A {name} label must lie in {low:g} to {high:g}, not {value:g}."
                )
        if self.heading is not None and self.heading not in HEADINGS:
            raise InvalidInputError(
                f"A heading is one of {', '.join(HEADINGS)}, not {self.heading!r}."
            )

    def fill_implied_labels(self) -> Supervision:
        """Return these labels, with a missing heading or stop derived from the velocities."""
        heading, stop = self.heading, self.stop
        if heading is None and self.angular is not None:
            heading = classify_heading(self.angular)
        if stop is None and self.linear is not None:
            stop = self.linear == 0
        if heading is self.heading and stop is self.stop:
            return self
        return replace(self, heading=heading, stop=stop)

    def __bool__(self) -> bool:
        """Test whether any motor is labeled."""
        return (self.disparity, self.heading, self.stop, self.angular, self.linear) != (None,) * 5


@dataclass(frozen=True)
class Prediction:
    """The network's output for one frame, computed before it learned from that frame."""

    disparity: float | None
    """Of the nearest subwindow, in input pixels. None with one camera, or until trained."""
    heading: Heading
    stop: bool
    """True until the stop motor is trained, so that an untrained network stands still."""
    angular: float
    linear: float
    """Zero whenever `stop` is set. Not scaled by confidence."""
    confidence: float
    """From 0 (the scene is novel, or the lens is covered) to 1."""
    subwindows: tuple[float, ...] = ()
    """The measured disparity of each of 3 x 3 subwindows, row by row; NaN if unmeasured."""
    notice: str = ""
    """A description of a camera fault and its correction, for the user; usually empty."""
