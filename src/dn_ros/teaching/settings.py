"""The settings of input topics, labels and speed limiting. None is stored in a model."""

from dataclasses import dataclass, field

from dn_ros.network.signals import MODES
from dn_ros.obstacles import DetectorSettings
from dn_ros.safety.deadband import DEFAULT_STOP_SPEED
from ontogeny_common.settings import setting


@dataclass(frozen=True)
class TopicSettings:
    """The input topics. An empty name selects the topic automatically."""

    left: str = setting("", "The left camera's image topic.")
    right: str = setting("", "The right camera's image topic.")
    camera: str = setting("", "The image topic, to use one camera.")
    teleop: str = setting("", "The teacher's Twist or TwistStamped topic.")
    disparity: str = setting("", "The teacher's disparity topic (Float32, in pixels).")
    range: str = setting("", "A forward-facing Range topic that teaches disparity.")
    odometry: str = setting("", "The base's Odometry topic. `none` uses the commands sent instead.")
    depth: str = setting("", "The depth image topic of the camera's device, or `none`.")
    prefer_compressed: bool = setting(
        False, "Use a camera's compressed topic even if it has a raw one, as over Wi-Fi."
    )
    max_skew: float = setting(
        0.016,
        "The maximum difference between the stamps of a stereo pair, in seconds.",
        low=0.001,
        high=1,
    )


@dataclass(frozen=True)
class LabelSettings:
    """How a teacher's messages are converted to labels."""

    left_above: float = setting(0.2, "A yaw rate above this is labelled left, in rad/s.", low=0)
    right_below: float = setting(-0.2, "A yaw rate below this is labelled right, in rad/s.", high=0)
    stop_speed: float = setting(
        DEFAULT_STOP_SPEED,
        "A speed up to this is labelled stop, in m/s. The threshold rises with the teacher's peak "
        "speed, to at most 5 times this.",
        low=0,
    )
    hold: float = setting(0.5, "How long a label remains valid, in seconds.", low=0.01, high=5)
    idle_after: float = setting(
        2.0, "How long a stop in a static scene yields labels, in seconds.", low=0
    )
    sgbm_period: float = setting(
        0.2,
        "Seconds between SGBM labels, if there is no other disparity source. 0 disables them. With "
        "the default preset, it is ten times as long after the first 50 labels of a run.",
        low=0,
    )


@dataclass(frozen=True)
class SpeedLimiterSettings:
    """The confidence thresholds of the speed limiter."""

    slow_below: float = setting(0.5, "Slow down below this confidence.", low=0, high=1)
    stop_below: float = setting(0.25, "Stop and ask for help below this confidence.", low=0, high=1)


@dataclass(frozen=True)
class SessionSettings:
    """The settings of a `DnSession`."""

    mode: str = setting("supervised", "The learning mode.", choices=MODES)
    labels: LabelSettings = field(default_factory=LabelSettings)
    caution: SpeedLimiterSettings = field(default_factory=SpeedLimiterSettings)
    obstacles: DetectorSettings = field(default_factory=DetectorSettings)
