from ontogeny_common.errors import escape_control_characters


def test_control_characters_are_escaped():
    assert escape_control_characters("苹果\x1b[2J") == "苹果\\x1b[2J"
