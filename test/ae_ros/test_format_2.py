"""AE models saved in format 2 open whole, and recall all that they were taught."""

import json
import re
import shutil

import numpy as np
import pytest

from ae_ros.network.network import Network
from ae_ros.senses.samples import Text
from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import ModelFile, get_model_format, read_model
from ontogeny_common.models import load_model
from ontogeny_common.stored_names import AeRecordName
from support.ae_fixtures import FIXTURE_DIRECTORY, OBJECT_NAMES, create_samples, describe_network

NAMES = {"banana": ["banana"], "grapes": ["grapes", "葡萄"], "carrot": ["Möhre"]}


@pytest.fixture(params=["default", "paper"])
def path(request):
    return FIXTURE_DIRECTORY / f"{request.param}.model"


def test_fixtures_hold_every_type_of_record():
    names = read_model(FIXTURE_DIRECTORY / "default.model", "ae")
    transient = {AeRecordName.ERASURE, AeRecordName.UNGROUPED}
    for template in set(AeRecordName) - transient:
        assert any(re.fullmatch(template.replace("{}", "[^/]+"), name) for name in names), template


def test_model_has_its_recorded_settings_concepts_names_and_exemplars(path):
    assert get_model_format(path) == 2
    description = json.loads(json.dumps(describe_network(load_model(path, "ae", Network))))
    expected = json.loads(path.with_suffix(".json").read_text())
    settings = description["summary"].pop("settings")  # A later release may add some.
    assert settings.items() >= expected["summary"].pop("settings").items()
    assert description == expected


def test_each_taught_sample_recalls_its_object_in_every_other_channel(path):
    network = load_model(path, "ae", Network)
    channels = set(network.channels())
    for name in OBJECT_NAMES:
        cues = [*create_samples(name, 0, channels - {"name"}).items()]
        for channel, sample in cues + [("name", Text(text)) for text in NAMES[name]]:
            recall = network.recall({channel: sample})
            assert network.get_names(recall.association) == NAMES[name], (name, channel)
            assert recall.recalled.keys() == channels - {channel}
            for target in channels - {channel, "name"}:
                assert recall.recalled[target].exemplar.taught_by.startswith(name)
    assert not network.recall({"name": Text("cucumber")}).known


def test_current_senses_reproduce_the_stored_features(path):
    records = read_model(path, "ae")
    network = Network.from_records(records)
    for index, channel in enumerate(network.channels()):
        (sample,) = create_samples("grapes", 0, [channel]).values()
        for area, (feature, *_) in network.extract_features(channel, sample).items():
            prefix = AeRecordName.FEATURE_WEIGHTS.format(index, area, "")
            error = min(
                np.linalg.norm(feature - weights)
                for name, weights in records.items()
                if name.startswith(prefix) and weights.shape == feature.shape
            )
            # Quantized encoders differ between processors, and the paper's rule stores means.
            assert error <= 0.2 * np.linalg.norm(feature), (channel, area)


def test_undo_reverts_the_saved_lessons_back_to_the_last_edit(path):
    network = load_model(path, "ae", Network)
    latest = network.lesson_count
    assert [network.undo() for _ in range(3)] == [latest, latest - 1, latest - 2]
    with pytest.raises(OntogenyError, match="Undo stops at"):
        network.undo()


def test_model_keeps_learning(path, tmp_path):
    copy, network = shutil.copy(path, tmp_path), load_model(path, "ae", Network)
    lesson = create_samples("cucumber", 2, ("camera", "name", "taste"))
    network.learn(lesson)
    with ModelFile(copy, "ae") as file:
        file.write(network.take_changes())
    recall = load_model(copy, "ae", Network).recall({"camera": lesson["camera"]})
    assert recall.recalled["name"].exemplar.value == "cucumber"
