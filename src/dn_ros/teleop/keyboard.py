"""Keyboard teleop.

A terminal reports no key releases, so auto-repeat acts as the deadman switch: a driving key is
active only while it keeps repeating.
"""

import math
import re

from dn_ros.teleop.controls import StickPosition, TeleopAction

HELP_TEXT = """Hold a key to drive:          Press:
  u i o   ahead, and turning    space  stop and disarm    g  good (reward)
  j k l   on the spot, or wait  a      arm                b  bad (punish)
  m , .   in reverse            z      undo teaching      p  pause or resume teaching
The arrow keys work as i, u, o and k."""

FIRST_PRESS_TIMEOUT_S = 0.5  # approximately the initial delay of auto-repeat
REPEAT_TIMEOUT_S = 0.2
UNDO_DEBOUNCE_S = 0.8  # exceeds any auto-repeat delay, so a held key undoes only once

_POSITION_BY_KEY = {
    "u": StickPosition(1, 1), "i": StickPosition(1, 0), "o": StickPosition(1, -1),
    "j": StickPosition(0, 1), "k": StickPosition(0, 0), "l": StickPosition(0, -1),
    "m": StickPosition(-1, -1), ",": StickPosition(-1, 0), ".": StickPosition(-1, 1),
}  # fmt: skip
_KEY_BY_ARROW_CODE = {"A": "i", "B": "k", "C": "o", "D": "u"}
_ACTION_BY_KEY = {
    " ": TeleopAction.STOP,
    "\x1b": TeleopAction.STOP,
    "a": TeleopAction.ARM,
    "g": TeleopAction.REWARD,
    "b": TeleopAction.PUNISH,
    "z": TeleopAction.UNDO,
    "p": TeleopAction.PAUSE,
}
_KEY_PATTERN = re.compile(r"\x1b[\[O][0-?]*([@-~])|(.)", re.DOTALL)


class KeyboardInput:
    """Converts terminal input to a stick position and actions."""

    def __init__(self) -> None:
        self._position: StickPosition | None = None
        self._expires_at = -math.inf
        self._last_keystroke = ("", -math.inf)

    def process_text(self, now: float, text: str) -> list[TeleopAction]:
        """Process the `text` read since the last call, and return its actions."""
        keys = [
            key.lower() or _KEY_BY_ARROW_CODE.get(final_byte, "")
            for final_byte, key in _KEY_PATTERN.findall(text)
        ]
        # Three distinct keys in one read indicate pasted text, which only stops the robot.
        if len(set(keys)) > 2 or any(_ACTION_BY_KEY.get(key) is TeleopAction.STOP for key in keys):
            self._position = None
            return [TeleopAction.STOP]
        actions = []
        for key in keys:
            last_key, last_time = self._last_keystroke
            interval = now - last_time if key == last_key else math.inf
            self._last_keystroke = key, now
            debounce_s = UNDO_DEBOUNCE_S if key == "z" else REPEAT_TIMEOUT_S
            if key in _POSITION_BY_KEY:
                self._position = _POSITION_BY_KEY[key]
                is_repeat = interval < REPEAT_TIMEOUT_S
                self._expires_at = now + (REPEAT_TIMEOUT_S if is_repeat else FIRST_PRESS_TIMEOUT_S)
            elif key in _ACTION_BY_KEY and interval > debounce_s:
                actions.append(_ACTION_BY_KEY[key])
        return actions

    def get_stick_position(self, now: float) -> StickPosition | None:
        """Return the position of the held driving key, or None after its timeout."""
        return self._position if now < self._expires_at else None
