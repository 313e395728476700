"""`ontogeny ae teach`, `recall`, `forget` and `export`, run as a user runs them.

They use the light senses. test_main_job.py covers the default ones, which take far longer.
"""

import json
import shutil

import cv2
import numpy as np
import pytest
import soundfile

from ae_ros.network.network import Network
from ae_ros.senses.settings import ThetaSettings
from ae_ros.simulation import camera, speech
from ae_ros.simulation.taste import read_tastes
from ontogeny_common.models import load_model
from support.commands import LIGHT_SENSE_OPTIONS, run_failing_ontogeny, run_ontogeny

OBJECTS = ("banana", "grapes", "pepper", "carrot")


@pytest.fixture(scope="module")
def lesson_directory(tmp_path_factory):
    """Four objects with four lessons each, a sheet of new views and a lemon, and the model."""
    directory, rng = tmp_path_factory.mktemp("lessons"), np.random.default_rng(0)
    rows = ["camera,voice,taste,name"]
    for object_name in (*OBJECTS, "lemon"):
        for take in range(5):
            cv2.imwrite(
                str(directory / f"{object_name}{take}.png"), camera.render_object(object_name, rng)
            )
            soundfile.write(
                directory / f"{object_name}{take}.wav",
                speech.synthesize_word(object_name, rng),
                speech.SAMPLE_RATE_HZ,
            )
    for take in range(4):
        for object_name in OBJECTS:
            taste = " ".join(
                f"{value:.3f}" for value in read_tastes()[object_name].draw_sample(rng)
            )
            rows.append(f"{object_name}{take}.png,{object_name}{take}.wav,{taste},{object_name}")
    (directory / "teach.csv").write_text("\n".join(rows))
    (directory / "ask.csv").write_text(
        "camera\n" + "".join(f"{name}4.png\n" for name in (*OBJECTS, "lemon"))
    )
    arguments = "teach.csv", "--model", "model", *LIGHT_SENSE_OPTIONS
    output = run_ontogeny("ae", "teach", *arguments, cwd=directory)
    assert "16 lessons. New senses: camera, name, taste, voice." in output
    return directory


@pytest.fixture
def directory(lesson_directory, tmp_path, monkeypatch):
    """A copy of `lesson_directory` as the working directory."""
    monkeypatch.chdir(shutil.copytree(lesson_directory, tmp_path / "copy"))
    return tmp_path / "copy"


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def recall_names(run_ae):
    lines = parse_json_lines(run_ae("recall", "ask.csv", "--model", "model", "--json"))
    return [line["recalled"]["name"]["value"] if line["known"] else None for line in lines]


def test_recall_prints_one_json_line_per_row_and_leaves_model_unchanged(run_ae, directory):
    before = (directory / "model").read_bytes()
    *known_lines, lemon = parse_json_lines(
        run_ae("recall", "ask.csv", "--model", "model", "--json")
    )
    assert lemon == {"row": 5, "known": False, "recalled": {}}
    for row_number, (object_name, line) in enumerate(
        zip(OBJECTS, known_lines, strict=True), start=1
    ):
        assert (line["row"], line["known"]) == (row_number, True)
        voice, taste, name = (line["recalled"].pop(key) for key in ("voice", "taste", "name"))
        assert not line["recalled"]
        assert voice.keys() == {"confidence", "taught_by"}
        assert voice["taught_by"] in [f"teach.csv:{row_number + 4 * take}" for take in range(4)]
        assert 0 < voice["confidence"] <= 1
        assert np.abs(taste["value"] - np.array(read_tastes()[object_name].low)).max() < 0.11
        assert name["value"] == object_name
    assert (directory / "model").read_bytes() == before


def test_control_characters_in_taught_text_are_escaped(run_ae, directory):
    (directory / "more.csv").write_text("name,note\n" + "banana,\x1b[2Jripe\ngrapes,sour\n" * 3)
    run_ae("teach", "more.csv", "--model", "model")
    (directory / "ask.csv").write_text("name\nbanana\nfig\n")
    output = run_ae("recall", "ask.csv", "--model", "model")
    assert r"note '\x1b[2Jripe' from more.csv:" in output
    assert output.endswith("Row 2: unknown\n")


def test_misspelled_column_gets_a_suggestion(run_ae, directory):
    (directory / "ask.csv").write_text("camra\nbanana4.png\n")
    assert "Did you mean 'camera'?" in run_ae("recall", "ask.csv", "--model", "model")


@pytest.mark.parametrize("cell", ["lemon9.wav", "lemon1.wva", "silence.wav", "truncated.wav"])
def test_invalid_row_is_reported_and_model_is_unchanged(run_ae, directory, cell):
    soundfile.write(directory / "silence.wav", np.zeros(8000), 16000)
    (directory / "truncated.wav").write_bytes(b"RIFF")
    (directory / "bad.csv").write_text(
        f"camera,voice\nlemon0.png,lemon0.wav\n\nlemon1.png,{cell}\n"
    )
    before = (directory / "model").read_bytes()
    error = run_ae("teach", "teach.csv", "bad.csv", "--model", "model")
    assert "bad.csv, row 2 (line 4), column 'voice'" in error
    assert "Nothing was saved" in error
    assert (directory / "model").read_bytes() == before


def test_error_is_short_and_creates_no_model(directory):
    assert "two channels" in run_failing_ontogeny("ae", "teach", "ask.csv", "--model", "new")
    assert not (directory / "new").exists()


def test_row_with_one_cell_is_reported(run_ae, directory):
    (directory / "more.csv").write_text("camera,name\nlemon0.png,lemon\nlemon1.png,\n")
    output = run_ae("teach", "more.csv", "--model", "model")
    assert "Skipped 1: 2." in output


def test_existing_model_rejects_another_preset(run_ae, directory):
    assert "preset 'default'" in run_ae(
        "teach", "teach.csv", "--model", "model", "--preset", "paper"
    )


def test_teaching_in_two_commands_equals_teaching_in_one(run_ae, directory):
    run_ae("teach", "teach.csv", "--model", "model")
    run_ae("teach", "teach.csv", "teach.csv", "--model", "once", *LIGHT_SENSE_OPTIONS)
    twice_taught, once_taught = (
        run_ae("recall", "ask.csv", "--model", model_name, "--json")
        for model_name in ("model", "once")
    )
    assert parse_json_lines(twice_taught) == parse_json_lines(once_taught)


def test_export_writes_what_forget_then_erases(run_ae, directory):
    run_ae("export", "out", "--model", "model")
    concepts = json.loads((directory / "out/concepts.json").read_text())
    by_name = {concept["channels"]["name"][0]["value"]: concept for concept in concepts}
    assert by_name.keys() == set(OBJECTS)
    image, sound = (
        directory / "out" / by_name["grapes"]["channels"][channel][0]["file"]
        for channel in ("camera", "voice")
    )
    assert cv2.imread(str(image)) is not None
    assert soundfile.info(sound).duration > 0.3
    assert "not empty" in run_ae("export", "out", "--model", "model")

    fragments = [data[len(data) // 2 :][:32] for data in (image.read_bytes(), sound.read_bytes())]
    assert all(fragment in (directory / "model").read_bytes() for fragment in fragments)
    run_ae("forget", "camera=grapes4.png", by_name["carrot"]["concept"], "--model", "model")
    assert recall_names(run_ae) == ["banana", None, "pepper", None, None]
    assert not any(fragment in (directory / "model").read_bytes() for fragment in fragments)


@pytest.mark.parametrize("selector", ["999", "name=fig", "nose=1", "fig", "camera=none.png"])
def test_unknown_forget_selector_fails_and_erases_nothing(run_ae, directory, selector):
    assert run_ae("forget", "name=banana", selector, "--model", "model").startswith("ontogeny: ")
    assert recall_names(run_ae) == [*OBJECTS, None]


def test_recorded_word_recalls_image_and_taste(run_ae, data, tmp_path):
    lessons, model = data / "lessons/fruits-1", tmp_path / "model"
    truth = json.loads((lessons / "truth.json").read_text())
    for stage in ("stage-1.csv", "stage-2.csv"):
        run_ae("teach", lessons / stage, "--model", model, *LIGHT_SENSE_OPTIONS)
    lines = parse_json_lines(
        run_ae("recall", lessons / "ask-voice.csv", "--model", model, "--json")
    )

    def get_recalled_object(line, channel):
        sheet, row = line["recalled"][channel]["taught_by"].split(".csv:")
        return truth[sheet][int(row) - 1]

    is_correct = [
        all(
            channel in line["recalled"] and get_recalled_object(line, channel) == object_name
            for channel in ("camera", "taste")
        )
        for line, object_name in zip(lines, truth["ask-voice"], strict=True)
    ]
    assert np.mean(is_correct) >= 0.85


def test_theta_sample_sets_the_thetas_of_a_new_model_and_is_not_taught(run_ae, directory):
    (directory / "sample.csv").write_text(
        "name,weight,camera\nfig,40,lemon0.png\nFig.,42,lemon1.png\n"
        "melon,900,grapes0.png\nmelon,920,\n"
    )
    (directory / "weights.csv").write_text("name,weight\nplum,60\nplum,75\npumpkin,2000\n")
    command = "teach", "weights.csv", "--model", "paper", "--theta-sample", "sample.csv"
    output = run_ae(*command, "--preset", "paper", "--theta.vision", 0.25)
    assert "theta.speech not estimated, theta.ultrasound not estimated, theta.taste 430." in output
    network = load_model("paper", "ae", Network)
    assert network.settings.theta == ThetaSettings(vision=0.25, taste=(2 + 858) / 2)
    assert (network.lesson_count, network.channels()["weight"].concepts) == (3, 2)

    before = (directory / "paper").read_bytes()
    assert "was taught with theta.vision 0.25" in run_ae(*command)
    assert (directory / "paper").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "preset", "expected"),
    [
        ("weight,size\n1,2\n3,4\n", "paper", "has no text column"),
        ("name,weight\nfig,1\n,2\n", "paper", "row 2 (line 3), column 'name': The cell is empty"),
        ("name,weight\nfig,1\nplum,2\n", "paper", "determines no theta"),
        ("name,weight\nfig,1\nfig,2\nplum,9\n", "default", "the senses of the preset 'paper'"),
    ],
)
def test_unusable_theta_sample_is_rejected(run_ae, directory, text, preset, expected):
    (directory / "sample.csv").write_text(text)
    options = "--model", "new", "--preset", preset, "--theta-sample", "sample.csv"
    assert expected in run_ae("teach", "teach.csv", *options)
    assert not (directory / "new").exists()
