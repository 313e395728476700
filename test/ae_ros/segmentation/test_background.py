"""Classification of a stream's values as background."""

from support.scenes import (
    MessageScript,
    SessionDriver,
    make_numbers_message,
    make_text_message,
)

NAMES = ("red", "green", "blue", "yellow")


def test_frequent_known_value_is_not_background():
    script, order = MessageScript(), [3, 0, 1, 0, 2, 1, 2, 0, 1, 0, 2, 0, 1, 0, 2, 0]
    for time_s, color_index in enumerate(order):
        script.add_stream(
            "new",
            time_s,
            time_s + 1,
            10,
            lambda color_index=color_index: make_numbers_message(color_index + 1),
            color_index,
        )
        if time_s < 6:
            script.add_message(time_s + 0.5, "name", make_text_message(NAMES[color_index]))
    recalls = SessionDriver().run_script(script).get_recalls("new", 6)
    assert [result.recall.recalled["name"].exemplar.value for result in recalls] == [
        NAMES[color_index] for color_index in order[6:]
    ]
