"""AE models saved in format 1 keep their meaning, under every version of the libraries."""

import json
from pathlib import Path

import numpy as np
import pytest

from ae_ros.network.network import Network
from ae_ros.network.settings import AESettings
from ae_ros.senses.samples import Text
from ae_ros.sheets.sheet import Sheet
from ae_ros.sheets.teaching import get_channel_kinds, recall_sheet, teach_sheet
from ontogeny_common.migrations import migrate_ae_format_1
from ontogeny_common.modelfile import read_model
from ontogeny_common.models import load_model
from support.sample_factories import InMemoryStore, create_network

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/format-1/ae"
OBJECT_COUNT = 3  # The rows of the teaching sheet cycle through the objects.


def parse_object_label(taught_by):
    return int(taught_by.rpartition(":")[2]) % OBJECT_COUNT


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("is_taught_again", [False, True])
def test_format_1_model_reproduces_its_recalls_and_keeps_learning(preset, is_taught_again):
    network = load_model(FIXTURE_DIRECTORY / f"{preset}.model", "ae", Network)
    if is_taught_again:
        teach_sheet(
            network, Sheet(FIXTURE_DIRECTORY / f"{preset}-teach.csv", get_channel_kinds(network))
        )
    recalls = recall_sheet(
        network, Sheet(FIXTURE_DIRECTORY / f"{preset}-ask.csv", get_channel_kinds(network))
    )
    lines = (FIXTURE_DIRECTORY / f"{preset}.jsonl").read_text().splitlines()
    for (row, recall), expected in zip(recalls, map(json.loads, lines), strict=True):
        if row.cells.get("name") == "cucumber":  # The released paper preset guessed at this one.
            assert not recall.known
            continue
        assert recall.known == expected["known"], expected
        labels = {c: parse_object_label(a.exemplar.taught_by) for c, a in recall.recalled.items()}
        expected_labels = {
            c: parse_object_label(answer["taught_by"]) for c, answer in expected["recalled"].items()
        }
        if preset == "paper":  # Lateral links may add channels, but only of the cue's object.
            own_label = next(iter(expected_labels.values()), None)
            expected_labels = dict.fromkeys(labels, own_label) | expected_labels
        assert labels == expected_labels


def test_current_senses_reproduce_the_stored_features():
    records = read_model(FIXTURE_DIRECTORY / "default.model", "ae")
    network = Network.from_records(records)
    sheet = Sheet(FIXTURE_DIRECTORY / "default-teach.csv", {})
    for index, channel in enumerate(network.channels()):
        sample = sheet.read_samples(sheet.rows[0])[channel]
        ((area, (feature,)),) = network.extract_features(channel, sample).items()
        saved = records[f"channel/{index}/area/{area}/weights/0"]
        assert np.linalg.norm(feature - saved) <= 0.06 * np.linalg.norm(saved), channel


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_migration_raises_the_format_1_default_of_max_concepts(preset):
    network = load_model(FIXTURE_DIRECTORY / f"{preset}.model", "ae", Network)
    assert network.settings.max_concepts == AESettings().max_concepts


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_text_features_are_migrated_to_the_current_normal_form(preset, monkeypatch):
    texts = ["苹果。", "¿pera?", "苹果", "lemon"]
    with monkeypatch.context() as patch:
        patch.setattr("ae_ros.senses.text.normalize_text", lambda text: text.rstrip(".!? "))
        format_1_network = create_network(preset, max_concepts=60)
        for label, text in [*enumerate(texts)] * 2:
            format_1_network.learn({"name": Text(text), "code": Text(str(label))})
    format_1_records = {
        name: record[0] if name.startswith("association/") else record
        for name, record in InMemoryStore().save(format_1_network).get_records().items()
    }
    network = Network.from_records(migrate_ae_format_1(format_1_records))
    assert network.settings.max_concepts == 60
    for _ in range(4):
        network.undo()
    for text, expected in {"苹果": "02", "苹果。": "02", "pera": "1", "lemon": "3"}.items():
        answer = network.recall({"name": Text(text)}).recalled["code"]
        assert {candidate.exemplar.value for candidate in (answer, *answer.others)} == set(expected)
