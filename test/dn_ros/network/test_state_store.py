"""Stored names come from one table, and corrupt records are rejected before allocation."""

import re
import tracemalloc

import numpy as np
import pytest

from benchmarks._drives import create_network
from dn_ros.network.network import Network
from dn_ros.network.signals import Supervision
from ontogeny_common import stored_names as stored
from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import translate_record_errors
from support.driving import render_lesson_frame


def train_frames(network, frames):
    for frame in frames:
        images, disparity, angular = render_lesson_frame(frame)
        prediction = network.step(
            frame / 10, *images, "supervised", Supervision(disparity, angular=angular)
        )
    return prediction


@pytest.fixture(scope="module", params=["default", "paper"])
def records(request):
    network = create_network(request.param, hidden__neurons=16, hidden__novelty=0.999)
    train_frames(network, range(25))
    return network.take_changes()


def load_network(records):
    with translate_record_errors("model"):
        return Network.from_records(records)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("camera_count", [1, 2])
def test_saved_model_holds_only_names_of_the_table(preset, camera_count):
    network = create_network(preset, hidden__neurons=16)
    for frame in range(5):
        images, disparity, angular = render_lesson_frame(frame)
        labels = Supervision(disparity, angular=angular, linear=0.2)
        network.step(frame / 10, *images[:camera_count], mode="supervised", labels=labels)
    saved, names = network.take_changes(), stored.DnRecordName
    argument = "(?:" + "|".join([r"\d+", *stored.DnRegressionName]) + ")"
    pattern = re.compile("|".join(name.format(argument) for name in names))
    assert [name for name in saved if not pattern.fullmatch(name)] == []
    assert {name: set(record) for name, record in saved.items() if isinstance(record, dict)} == {
        names.SETTINGS: set(stored.DnSettingKey),
        names.CAMERA: set(stored.DnCameraKey),
        names.CONTEXT: set(stored.DnContextKey),
        names.METADATA: set(stored.DnMetadataKey),
    }
    for key in (stored.DnMetadataKey.LIFETIME_ERRORS, stored.DnMetadataKey.ERRORS_BEFORE_LEARNING):
        statistics = saved[names.METADATA][key]
        assert set(statistics) == set(stored.DnErrorStatsKey)
        assert all(set(values) <= set(stored.DnOutputKey) for values in statistics.values())


@pytest.mark.parametrize(
    "overrides",
    [
        {"hidden.neurons": 10_000},
        {"hidden.neurons": 10**9},
        {"hidden.neurons": 300, "retina.width": 576, "retina.height": 576},
    ],
)
def test_sizes_that_the_file_does_not_hold_are_never_allocated(records, overrides):
    tracemalloc.start()
    try:
        with pytest.raises(OntogenyError):
            load_network(records | {"settings": records["settings"] | overrides})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 30e6


def test_other_feature_version_is_named_in_the_error(records):
    with pytest.raises(OntogenyError, match="retina version 2"):
        load_network(records | {"features": 2})


def test_no_record_may_be_missing(records):
    for name in [name for name in records if not name.startswith("weights/")] + ["weights/0"]:
        with pytest.raises(OntogenyError, match="damaged"):
            load_network({other: record for other, record in records.items() if other != name})


@pytest.mark.parametrize(
    ("name", "corrupt_record"),
    [
        ("weights/0", lambda row: row[:-1]),
        ("weights/0", lambda row: row * np.nan),
        ("weights/0", lambda row: row.astype(np.float64)),
        ("weights/0", lambda row: "text"),
        ("hidden/used", lambda used: used + 100),
        ("hidden/ages", lambda ages: -ages),
        ("camera", lambda camera: camera | {"height": 0}),
        ("camera", lambda camera: camera | {"stereo": False}),
        ("notes", lambda notes: notes | {"frames": "many"}),
        ("notes", lambda notes: notes | {"lifetime": {"means": {"stop": None}, "counts": {}}}),
    ],
)
def test_inconsistent_record_is_rejected(records, name, corrupt_record):
    with pytest.raises(OntogenyError, match="damaged"):
        load_network(records | {name: corrupt_record(records[name])})


@pytest.mark.parametrize("name", ["weights/-1", "weights/9999", "weights/x"])
def test_weights_with_an_invalid_neuron_index_are_rejected(records, name):
    with pytest.raises(OntogenyError, match="damaged"):
        load_network(records | {name: records["weights/0"]})


@pytest.mark.parametrize("value", [-1e9, -1, 0, 1e9, 1e30])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_stored_values_are_rejected_or_give_finite_outputs(records, value):
    names = [name for name in records if isinstance(records[name], np.ndarray)]
    for name in [name for name in names if not name.startswith("weights/")] + ["weights/0"]:
        corrupted = np.full(records[name].shape, value).astype(records[name].dtype)
        try:
            prediction = train_frames(load_network(records | {name: corrupted}), range(25, 28))
        except OntogenyError:
            continue
        numbers = (
            prediction.disparity or 0,
            prediction.angular,
            prediction.linear,
            prediction.confidence,
        )
        assert np.isfinite(numbers).all(), name
