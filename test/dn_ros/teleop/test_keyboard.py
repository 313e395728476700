"""Parsing of terminal input, including escape sequences and pasted text."""

import pytest

from dn_ros.teleop.controls import StickPosition, TeleopAction
from dn_ros.teleop.keyboard import KeyboardInput


@pytest.mark.parametrize(
    ("text", "expected_actions", "expected_position"),
    [
        ("\x1b[A", [], StickPosition(1, 0)),  # the up arrow ends in the letter that arms
        ("\x1bOB", [], StickPosition(0, 0)),
        ("\x1b[15~", [], None),
        ("I", [], StickPosition(1, 0)),
        ("\x1b", [TeleopAction.STOP], None),
        ("i ", [TeleopAction.STOP], None),
        ("zzzz", [TeleopAction.UNDO], None),
        ("mail", [TeleopAction.STOP], None),  # pasted
        ("é", [], None),
    ],
)
def test_text_maps_to_actions_and_stick_position(text, expected_actions, expected_position):
    keyboard = KeyboardInput()
    assert keyboard.process_text(0.0, text) == expected_actions
    assert keyboard.get_stick_position(0.1) == expected_position
    assert keyboard.get_stick_position(0.5) is None


def test_a_held_undo_key_undoes_once():
    keyboard = KeyboardInput()
    # One key press, then the auto-repeat events.
    timestamps = [0.0] + [0.6 + index / 30 for index in range(60)]
    assert [action for now in timestamps for action in keyboard.process_text(now, "z")] == [
        TeleopAction.UNDO
    ]
