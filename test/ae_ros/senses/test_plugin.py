"""Validation of a plug-in sense's attributes and results."""

import numpy as np
import pytest

from ae_ros.senses.base import Sense
from ae_ros.senses.samples import Numbers
from ontogeny_common.errors import InvalidInputError, OntogenyError
from support.plugins import install_sense
from support.sample_factories import InMemoryStore, create_name, create_network, recall_label


@pytest.fixture
def create_plugin_network(tmp_path, monkeypatch):
    def create_with_members(preset="default", **members):
        defaults = {"takes": Numbers, "features": lambda self, sample: [("x", sample.values)]}
        install_sense(type("Custom", (Sense,), defaults | members), tmp_path, monkeypatch)
        return create_network(preset, **{"senses.channels": ("probe=custom",)})

    return create_with_members


def create_lesson(label, value):
    return {"name": create_name(label), "probe": Numbers(np.array([value, 0.0]))}


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    "distances",
    [
        {"same": 0.55},
        {"same": 0.6, "other": 2},
        {"same": 40.0},
        {"same": 1, "limit": 3},
        {"other": 0.01},
        {"limit": 0.02},
        {"limit": 9.0},
        {"same": np.float32(5), "limit": 8, "other": 20},
    ],
)
def test_omitted_distances_are_derived(create_plugin_network, preset, distances):
    network, scale = create_plugin_network(preset, **distances), float(max(distances.values()))
    for label in (0, 1, 2) * 3:
        network.learn(create_lesson(label, 10 * scale * label))
    loaded = InMemoryStore().save(network).load()
    for label in range(3):
        cue = {"probe": Numbers(np.array([10 * scale * label, 0.1 * scale]))}
        assert recall_label(loaded, cue, "name") == label


@pytest.mark.parametrize(
    "members",
    [
        {"takes": int},
        {"takes": "Numbers"},
        {"version": object()},
        {"metric": "cosine"},
        {"metric": ["dtw"]},
        {"has_fixed_size": "yes"},
        {"has_fixed_size": False},
        {"ordered": None},
        {"carries_labels": 2},
        {"exact": "no"},
        {"same": 0},
        {"same": "0.1"},
        {"same": property(lambda self: 1 / 0)},
        {"other": float("inf")},
        {"limit": float("nan")},
        {"same": 2, "other": 1},
        {"same": 2, "limit": 1},
        {"limit": 2, "other": 1},
    ],
)
def test_an_invalid_attribute_is_named(create_plugin_network, members):
    with pytest.raises(OntogenyError) as raised:
        create_plugin_network(**members)
    assert all(f"`{attribute}`" in str(raised.value) for attribute in members)
    assert "'custom'" in str(raised.value)


def test_class_that_is_not_a_sense_is_rejected(tmp_path, monkeypatch):
    install_sense(dict, tmp_path, monkeypatch)
    with pytest.raises(OntogenyError, match="not a subclass"):
        create_network(**{"senses.numbers": "custom"})


@pytest.mark.parametrize(
    ("metric", "result", "reason"),
    [
        ("euclidean", np.ones(2), "list of"),
        ("euclidean", ("x", np.ones(3)), "list of"),
        ("euclidean", [(1, np.ones(2))], "area names"),
        ("euclidean", [("x", ["a"])], "real numbers"),
        ("euclidean", [("x", np.ones(2, complex))], "real numbers"),
        ("euclidean", [("x", np.ones((2, 2)))], "1-D"),
        ("euclidean", [("x", np.ones(0))], "non-empty"),
        ("euclidean", [("x", np.array([np.inf]))], "infinite"),
        ("euclidean", [("x", np.array([1e30]))], "magnitude"),
        ("euclidean", [("x", np.ones(2)), ("y", np.ones(2))], "`has_fixed_size`"),
        ("dtw", [("x", np.ones(2))], "2-D"),
        ("warped", [("x", np.ones((3, 4)))], "norm 2"),
    ],
)
def test_invalid_features_are_rejected(create_plugin_network, metric, result, reason):
    network = create_plugin_network(metric=metric, features=lambda self, sample: result)
    with pytest.raises(InvalidInputError, match=f"`features`.*{reason}"):
        network.learn(create_lesson(0, 1))
    assert network.take_changes().keys() == {"settings"}


@pytest.mark.parametrize("method", ["layout", "fingerprint", "theta"])
def test_an_invalid_result_names_its_method(create_plugin_network, method):
    network = create_plugin_network("paper", **{method: lambda *_: None})
    with pytest.raises(InvalidInputError, match=f"`{method}` must return"):
        network.learn(create_lesson(0, 1))


def test_second_area_is_rejected_under_the_evidence_rule(create_plugin_network):
    network = create_plugin_network(features=lambda self, s: [(str(s.values[0]), s.values)])
    network.learn(create_lesson(0, 1))
    with pytest.raises(InvalidInputError, match=r"taught with the area '1\.0'"):
        network.learn(create_lesson(1, 2))


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float16, np.float32])
def test_features_in_a_reused_buffer_of_any_real_dtype_are_saved(create_plugin_network, dtype):
    buffer = np.zeros(2, dtype)

    def extract_features(self, sample):
        buffer[:] = sample.values
        return [("x", buffer)]

    network = create_plugin_network(features=extract_features)
    for label in range(3):
        network.learn(create_lesson(label, 5 * label))
    loaded = InMemoryStore().save(network).load()
    cues = [{"probe": create_lesson(label, 5 * label)["probe"]} for label in range(3)]
    assert [recall_label(loaded, cue, "name") for cue in cues] == [0, 1, 2]
