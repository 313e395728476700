"""Teaching from bags."""

import json
import math

import numpy as np
import pytest
from ontogeny.msg import Answer, Channels, Commands, Question
from sensor_msgs.msg import Image
from std_msgs.msg import Int32

from ae_ros.pipeline.bag_runner import teach_from_bag
from ae_ros.senses.samples import Numbers, Series, Text
from ontogeny_common.errors import OntogenyError
from support.commands import LIGHT_SENSE_OPTIONS, run_ontogeny
from support.fruits import add_stage, create_background_script, read_first_rows
from support.imu_streams import Playback, create_imu_script, get_recalled_name
from support.sample_factories import create_network
from support.scenes import (
    MessageScript,
    SessionDriver,
    make_numbers_message,
    make_raw_image_message,
    make_text_message,
    read_file,
    render_ball,
)
from support.series_factories import create_gesture


def teach_script(script, directory, *topics):
    network = create_network()
    return network, teach_from_bag(network, script.write_bag(directory / "bag"), topics)


def is_name_known(network, name):
    return network.recall({"name": Text(name)}).known


def test_teach_command_learns_real_lessons_from_a_bag(tmp_path, data):
    sheets, model = data / "lessons" / "fruits-1", tmp_path / "ae.model"
    script, time_s = create_background_script()
    time_s = add_stage(script, time_s, read_first_rows(sheets, "stage-1", 8), "voice")
    tastes = read_first_rows(sheets, "stage-2", 8)
    add_stage(script, time_s, tastes, "taste")
    bag = script.write_bag(tmp_path / "bag")
    output = run_ontogeny("ae", "teach", bag, "--model", model, *LIGHT_SENSE_OPTIONS)
    assert "320 lessons" in output
    lines = run_ontogeny("ae", "recall", sheets / "ask-voice.csv", "--model", model, "--json")
    truth = json.loads((sheets / "truth.json").read_text())["ask-voice"]
    is_correct = [
        [script.get_label(answer["taught_by"]) for answer in json.loads(line)["recalled"].values()]
        == [label, label]
        for line, label in zip(lines.splitlines(), truth, strict=True)
    ]
    print(f"{sum(is_correct)} of {len(is_correct)} words")
    assert np.mean(is_correct) >= 0.85


def test_ten_minutes_of_speech_with_a_static_scene_bind_nothing(data):
    rng, script = np.random.default_rng(0), MessageScript()
    files = sorted(data.glob("words/s*/w*-01.flac"))
    speech = np.concatenate([read_file(file) for file in rng.choice(files, 293)])
    script.stream_audio(speech + rng.normal(0, 3e-4, speech.size))
    pixels = read_file(data / "fruits/kiwi/teach-01.jpg")
    noisy_images = [(pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255) for _ in range(7)]

    # Simulate a fluctuating auto-exposure.
    def make_frame():
        return make_raw_image_message(
            (noisy_images[rng.integers(7)] * rng.uniform(0.93, 1)).astype(np.uint8)
        )

    script.add_stream("camera", 0, 600, 5, make_frame)
    driver = SessionDriver(answer=True).run_script(script)
    assert len(driver.get_recalls("voice")) > 250
    assert driver.network.graph() == []


def make_conflict_script():
    """Make a script that names a red ball, and gives it a second name 6 s later."""
    script = MessageScript()
    for time_s, index, name in ((0, 0, "red"), (3, 1, "green"), (6, 0, "crimson")):
        script.add_message(time_s, "camera", make_raw_image_message(render_ball(index, time_s)))
        script.add_message(time_s + 0.1, "name", make_text_message(name))
    return script


@pytest.mark.parametrize(
    ("has_question", "answer"), [(0, None), (1, None), (0, False), (1, False), (1, True)]
)
def test_question_uses_recorded_answer_and_else_binds_its_lesson(tmp_path, has_question, answer):
    script = make_conflict_script()
    if has_question:
        script.add_message(7.1, "ae/question", Question(id=41))
    if answer is not None:
        script.add_message(12, "ae/answer", Answer(id=41, yes=answer))
    network, report = teach_script(script, tmp_path)
    assert report.question_count == 1
    assert is_name_known(network, "crimson") == (answer is not False)


def test_recorded_mode_and_command_words_apply(tmp_path):
    script = make_conflict_script()
    script.add_message(2, "ae/commands", Commands(words=["green"]))
    script.add_message(5, "ae/channels", Channels(mode="frozen"))
    network, _ = teach_script(script, tmp_path)
    assert [is_name_known(network, name) for name in ("red", "green", "crimson")] == [
        True,
        False,
        False,
    ]


def test_bag_and_direct_messages_produce_the_same_model(tmp_path):
    recorded = make_conflict_script()
    recorded.add_message(12, "ae/answer", Answer(id=1, yes=True))
    network, _ = teach_script(recorded, tmp_path)
    direct = SessionDriver(answer=True).run_script(make_conflict_script()).network
    assert network.get_summary() == direct.get_summary()


def test_the_camera_is_found_or_the_candidates_are_listed(tmp_path):
    def make_camera_script(*topics):
        script = MessageScript()
        for topic in topics:
            script.add_message(0, topic, make_raw_image_message(render_ball(0)))
        script.add_message(0.1, "name", make_text_message("red"))
        return script

    stereo_script = make_camera_script("/stereo/left/image_rect", "/stereo/right/image_rect")
    [concept] = teach_script(stereo_script, tmp_path / "a")[0].graph()
    assert concept.concepts[0].exemplar.taught_by.startswith("/stereo/left/image_rect@")
    nested = MessageScript()
    for side in ("left", "right"):
        nested.add_message(
            0, f"/bright/stereo/{side}/image_rect", make_raw_image_message(render_ball(0))
        )
    nested.add_message(0.1, "/bright/sensors/name", make_text_message("red"))
    assert teach_script(nested, tmp_path / "nested")[1].lesson_count == 1
    with pytest.raises(OntogenyError, match=r"/back, /front .* --topic camera=TOPIC"):
        teach_script(make_camera_script("/back", "/front"), tmp_path / "b")
    assert (
        teach_script(make_camera_script("/back", "/front"), tmp_path / "c", "wrist=front")[
            1
        ].lesson_count
        == 1
    )
    with pytest.raises(OntogenyError, match="needs two channels"):
        teach_script(make_camera_script(), tmp_path / "d")


def test_invalid_messages_are_reported_and_a_sensor_may_change_type(tmp_path):
    script = make_conflict_script()
    script.add_message(9, "camera", Image(width=9, height=9, encoding="bgr8"))
    for time_s, message, name in [
        (11, make_numbers_message(1, 2), "pair"),
        (14, make_numbers_message(math.nan, math.nan), "invalid"),
        (16, make_numbers_message(1, 2, 3), "mismatched"),
        (20, Int32(data=3), "integer"),
    ]:
        script.add_message(time_s, "probe", message)
        script.add_message(time_s, "name", make_text_message(name))
    network, report = teach_script(script, tmp_path)
    assert report.rejected_count == 3
    assert [is_name_known(network, name) for name in ("invalid", "mismatched")] == [False, False]
    for values, name in (([1.0, 2.0], "pair"), ([3.0], "integer")):
        recall = network.recall({"probe": Numbers(np.array(values))})
        assert recall.recalled["name"].exemplar.value == name


def test_events_above_the_rate_limit_are_rejected(tmp_path):
    script = make_conflict_script()
    for index in range(1500):
        script.add_message(20 + index / 2000, "name", make_text_message(f"spam {index}"))
    _, report = teach_script(script, tmp_path)
    assert report.rejected_count == 500
    assert "Over 1000 events" in report.notes[0]


def test_gestures_of_an_imu_are_learned_from_a_bag(tmp_path):
    rng = np.random.default_rng(0)
    takes = [(f"wave {index % 3}", create_gesture(index % 3, rng)) for index in range(6)]
    script, _ = create_imu_script(takes, [], Playback(rest_s=0.6))
    network, _ = teach_script(script, tmp_path)
    for label in range(3):
        # The orientation and the angular velocity precede the acceleration.
        rows = np.c_[np.zeros((100, 7)), create_gesture(label, rng)]
        assert get_recalled_name(network.recall({"imu": Series(rows, 100)})) == f"wave {label}"
