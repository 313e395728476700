"""The settings of lesson assembly."""

from dataclasses import dataclass

from ontogeny_common.settings import setting

MODES = ("auto", "teach", "frozen")
MAX_OPEN_QUESTIONS = 16


@dataclass(frozen=True)
class LessonSettings:
    """The rules of live learning. They are not part of the model."""

    mode: str = setting(
        "auto",
        "When events teach: while something is being shown, always, or never.",
        choices=MODES,
    )
    topics: tuple[str, ...] = setting(
        (), "Sensor topics in addition to those under sensors/, each as TOPIC or NAME=TOPIC."
    )
    together: float = setting(
        1.0,
        "Events of different channels within this many seconds form a lesson.",
        low=0.1,
        high=10,
    )
    showing: float = setting(
        10.0, "Seconds for which a stream's new value counts as being shown.", low=0.5, high=600
    )
    question_timeout: float = setting(
        30.0, "Seconds after which an unanswered question expires.", low=1, high=3600
    )
