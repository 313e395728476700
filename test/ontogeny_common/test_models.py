"""The contract of PersistentNetwork, for both networks and both presets."""

import inspect
import json

import pytest

from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import CorruptModelError, ModelFile
from ontogeny_common.models import PersistentNetwork, load_model, open_model
from ontogeny_common.settings import flatten_settings, resolve_settings
from support.lessons import LEARNERS, pack_records, read_packed

LESSON_COUNT = 4
OTHER_PRESET = {"default": "paper", "paper": "default"}


@pytest.fixture(params=LEARNERS)
def kind(request):
    return request.param


@pytest.fixture(params=OTHER_PRESET)
def preset(request):
    return request.param


@pytest.fixture
def learner(kind):
    return LEARNERS[kind]


@pytest.fixture
def network(learner, preset):
    """A network that has learned `LESSON_COUNT` lessons, none of them saved."""
    return create_taught_network(learner, preset)


@pytest.fixture
def model_path(network, kind, tmp_path):
    with ModelFile(tmp_path / "robot.model", kind) as file:
        file.write(network.take_changes())
    return file.path


def open_network(learner, file, **overrides):
    return open_model(
        file, learner.network_class, learner.settings_class, learner.presets, overrides
    )


def create_taught_network(learner, preset):
    network = open_network(learner, None, preset=preset)
    for index in range(LESSON_COUNT):
        learner.teach(network, index)
    return network


@pytest.mark.parametrize("name", ["from_records", "take_changes", "warm_up", "get_summary"])
def test_method_has_the_parameter_count_of_the_protocol(learner, name):
    actual, expected = (
        len(inspect.signature(getattr(owner, name)).parameters)
        for owner in (learner.network_class, PersistentNetwork)
    )
    assert actual == expected


def test_new_network_has_the_settings_of_its_preset(learner, preset):
    network = open_network(learner, None, preset=preset)
    assert network.settings == learner.settings_class(preset=preset)
    assert learner.count_lessons(network) == 0


def test_unknown_preset_is_rejected(learner):
    with pytest.raises(OntogenyError, match="Did you mean 'paper'"):
        open_network(learner, None, preset="papr")


def test_summary_is_json_and_counts_the_lessons(learner, network):
    summary = json.loads(json.dumps(network.get_summary(), allow_nan=False))
    assert summary[learner.count_key] == LESSON_COUNT


def test_changes_are_returned_once(network):
    assert network.take_changes()
    assert not network.take_changes()


def test_taken_changes_are_not_modified_by_later_learning(learner, network):
    changes = network.take_changes()
    expected = pack_records(changes)
    learner.teach(network, LESSON_COUNT)
    assert pack_records(changes) == expected


def test_learning_is_deterministic_and_independent_of_warm_up(learner, preset, network):
    warmed_up = create_taught_network(learner, preset)
    warmed_up.warm_up()
    for each in (network, warmed_up):
        learner.teach(each, LESSON_COUNT)
    assert pack_records(warmed_up.take_changes()) == pack_records(network.take_changes())


def test_loaded_network_equals_the_saved_one(learner, kind, network, model_path):
    loaded = load_model(model_path, kind, learner.network_class)
    assert type(loaded) is learner.network_class
    assert loaded.settings == network.settings
    assert loaded.get_summary() == network.get_summary()
    assert not loaded.take_changes()


def test_incremental_saves_equal_one_save(learner, kind, preset, model_path, tmp_path):
    with ModelFile(tmp_path / "incremental.model", kind) as file:
        network = open_network(learner, file, preset=preset)
        for index in range(LESSON_COUNT):
            learner.teach(network, index)
            file.write(network.take_changes())
    assert read_packed(file.path, kind) == read_packed(model_path, kind)


def test_reopened_model_keeps_its_preset_and_continues_learning(learner, kind, preset, model_path):
    with ModelFile(model_path, kind) as file:
        reopened = open_network(learner, file)
        learner.teach(reopened, LESSON_COUNT)
        file.write(reopened.take_changes())
    loaded = load_model(model_path, kind, learner.network_class)
    assert loaded.settings.preset == preset
    assert learner.count_lessons(loaded) == LESSON_COUNT + 1


def test_override_that_differs_from_the_saved_setting_is_rejected(
    learner, kind, preset, model_path
):
    with ModelFile(model_path, kind) as file:
        assert open_network(learner, file, preset=preset).settings.preset == preset
        with pytest.raises(OntogenyError, match=f"was taught with preset {preset!r}"):
            open_network(learner, file, preset=OTHER_PRESET[preset])


def test_model_without_settings_is_corrupt(learner, kind, model_path):
    with ModelFile(model_path, kind) as file:
        file.write({"settings": None})
    with pytest.raises(CorruptModelError, match=model_path.name):
        load_model(model_path, kind, learner.network_class)


@pytest.mark.parametrize(("kind", "name"), [("dn", "checkpoint_seconds"), ("ae", "rule")])
def test_preset_fills_the_omitted_fields(learner, name):
    settings_class = learner.settings_class
    defaults = flatten_settings(settings_class())
    expected = defaults | learner.presets["paper"]
    assert flatten_settings(settings_class(preset="paper")) == expected
    assert flatten_settings(settings_class("paper")) == expected
    assert flatten_settings(resolve_settings(settings_class, {"preset": "paper"})) == expected

    overrides = {name: defaults[name]}
    overridden = flatten_settings(settings_class(preset="paper", **overrides))
    assert overridden == expected | overrides != expected
    saved = defaults | {"preset": "paper"}
    assert flatten_settings(resolve_settings(settings_class, saved)) == saved
    with pytest.raises(OntogenyError, match="Did you mean 'paper'"):
        settings_class(preset="papr")
