"""The paper's fourteen sessions, and the errors that it reports for them."""

from typing import NamedTuple

from dn_ros.network.signals import Mode
from dn_ros.pipeline.message_adapter import FrameSelection


class SessionPlan(NamedTuple):
    """The parameters and published errors of one session."""

    number: int
    route_number: int
    """The route's 1-based index."""
    frames: FrameSelection
    mode: Mode
    published_errors: tuple[float, float, float]
    """The disparity error in pixels, and the heading and stop error rates from 0 to 1."""
    disparity_thresholds: tuple[int, int] = (2, 0)
    """In pixels. A disparity error above the first is punished, up to the second rewarded."""


INITIAL_SESSIONS = (
    SessionPlan(1, 1, "even", "supervised", (0.00, 0.00, 0.00)),
    SessionPlan(2, 1, "odd", "frozen", (1.27, 0.10, 0.02)),
    SessionPlan(3, 2, "even", "supervised", (0.00, 0.00, 0.00)),
    SessionPlan(4, 2, "odd", "frozen", (1.43, 0.15, 0.03)),
    SessionPlan(5, 1, "odd", "frozen", (2.19, 0.17, 0.02)),
    SessionPlan(6, 3, "odd", "frozen", (2.74, 0.20, 0.03)),
)
"""The start of Table II, which both branches share."""

PRACTICE_SESSIONS = (
    SessionPlan(7, 3, "even", "practice", (2.71, 0.21, 0.03)),
    SessionPlan(8, 3, "odd", "frozen", (2.70, 0.23, 0.04)),
    SessionPlan(9, 3, "even", "practice", (2.67, 0.24, 0.03)),
    SessionPlan(10, 3, "odd", "frozen", (2.70, 0.23, 0.04)),
    SessionPlan(11, 3, "even", "practice", (2.68, 0.26, 0.03)),
    SessionPlan(12, 2, "odd", "frozen", (1.65, 0.15, 0.02)),
    SessionPlan(13, 1, "odd", "frozen", (2.31, 0.21, 0.03)),
    SessionPlan(14, 3, "odd", "frozen", (2.67, 0.26, 0.03)),
)
"""The rest of Table II."""

REINFORCEMENT_SESSIONS = (
    SessionPlan(7, 3, "even", "reinforce", (2.79, 0.49, 0.39), disparity_thresholds=(4, 2)),
    SessionPlan(8, 3, "odd", "frozen", (3.06, 0.14, 0.04)),
    SessionPlan(9, 3, "even", "reinforce", (2.73, 0.65, 0.53), disparity_thresholds=(3, 1)),
    SessionPlan(10, 3, "odd", "frozen", (2.60, 0.15, 0.04)),
    SessionPlan(11, 3, "even", "reinforce", (2.43, 0.15, 0.03), disparity_thresholds=(2, 0)),
    SessionPlan(12, 2, "odd", "frozen", (2.74, 0.20, 0.03)),
    SessionPlan(13, 1, "odd", "frozen", (2.26, 0.13, 0.04)),
    SessionPlan(14, 3, "odd", "frozen", (1.27, 0.10, 0.02)),
)
"""Table III."""
