"""Periodic and drifting sensors form no lessons by themselves."""

import numpy as np
import pytest

from support.scenes import (
    MessageScript,
    SessionDriver,
    make_numbers_message,
    make_text_message,
    render_ball,
    render_table,
)


@pytest.mark.parametrize("scene", [render_table(), render_ball(0)], ids=["table", "ball"])
def test_words_do_not_bind_to_periodic_or_drifting_sensors(scene):
    script, rng = MessageScript(), np.random.default_rng(0)
    random_walk, voltages = iter(rng.normal(size=2000).cumsum()), iter(np.linspace(12.6, 11, 200))
    script.stream_images(0, 90, scene, hz=5)
    script.add_stream("imu", 0, 90, 10, lambda: make_numbers_message(*rng.normal(size=6)))
    script.add_stream("drift", 0, 90, 10, lambda: make_numbers_message(next(random_walk)))
    script.add_stream("battery", 0, 90, 1, lambda: make_numbers_message(next(voltages)))
    for time_s in np.cumsum(rng.uniform(1, 4, 25)):
        script.add_message(time_s, "name", make_text_message(f"word {rng.integers(9)}"))
    assert SessionDriver(answer=True).run_script(script).lessons == []


@pytest.mark.parametrize(
    ("hz", "level", "max_lessons"), [(2, 0, 0), (1, 1000, 0), (0.5, 1000, 3), (0.5, 0, 60)]
)
def test_lesson_count_between_two_periodic_sensors_is_bounded(hz, level, max_lessons):
    script, rng = MessageScript(), np.random.default_rng(0)
    for name in ("left", "right"):
        script.add_stream(
            name, 0, 100 / hz, hz, lambda: make_numbers_message(*rng.normal(level, size=3))
        )
    assert len(SessionDriver().run_script(script).lessons) <= max_lessons


@pytest.mark.parametrize("name_delay_s", [-0.01, 0.01, 0.2])
def test_lesson_after_regular_queries_is_learned_in_either_arrival_order(name_delay_s):
    script = MessageScript()
    readings = [(1, 5, 0), (9, 2, 4), (1, 5, 0), (1, 5, 0), (-20, 30, 50)]
    for time_s, reading, name in zip(
        (1, 2, 3, 9, 10), readings, ("one", "two", "", "", "three"), strict=True
    ):
        script.add_message(time_s, "probe", make_numbers_message(*reading))
        if name:
            script.add_message(time_s + name_delay_s, "name", make_text_message(name))
    assert len(SessionDriver().run_script(script).lessons) == 3


def test_repeated_status_text_forms_no_lesson():
    script = MessageScript()
    script.add_stream("status", 0, 30, 1, lambda: make_text_message("ready"))
    script.add_message(20.5, "name", make_text_message("hello"))
    assert SessionDriver().run_script(script).lessons == []
