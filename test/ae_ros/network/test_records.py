"""Saving and loading, and the invariants after any sequence of operations, in both presets."""

import copy
import re
import tracemalloc
from contextlib import suppress
from functools import cache

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ae_ros.network.network import Network
from ae_ros.senses.samples import Numbers, Picture, Sound
from ae_ros.simulation import camera, speech
from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import CorruptModelError, ModelFile, translate_record_errors
from ontogeny_common.models import load_model
from ontogeny_common.stored_names import (
    AeAreaName,
    AeChannelKey,
    AeNameMarker,
    AeRecordName,
    AeSettingKey,
)
from support.sample_factories import (
    InMemoryStore,
    create_image,
    create_name,
    create_network,
    create_reading,
    create_word,
)

PRESETS = st.sampled_from(["default", "paper"])


@cache
def create_sample(channel, label, variant):
    rng = np.random.default_rng([label, variant])
    if channel == "camera":
        return create_image(label, rng)
    if channel == "voice":
        return create_word((label, 6 - label), rng, str(label))
    return create_name(label) if channel == "name" else create_reading(label, rng, 2)


@st.composite
def draw_lesson(draw):
    label = draw(st.integers(0, 4))
    channels = draw(st.sets(st.sampled_from(["camera", "voice", "name", "taste"]), min_size=2))
    noisy_labels = st.sampled_from([label] * 5 + [5])
    lesson = {
        c: create_sample(c, draw(noisy_labels), draw(st.integers(0, 5))) for c in sorted(channels)
    }
    if "taste" in lesson and draw(st.integers(0, 5)) == 0:
        lesson["taste"] = Numbers(np.array(draw(st.lists(st.floats(), min_size=2, max_size=2))))
    return lesson


STEPS = st.tuples(
    st.sampled_from(["learn"] * 7 + ["yes", "no", "undo", "forget"]), draw_lesson(), st.booleans()
)


def run_operation(network, operation, lesson):
    with suppress(OntogenyError):
        if operation == "undo":
            return network.undo()
        if operation == "forget":
            return network.forget_cue(dict([min(lesson.items())]))
        outcome = network.learn(lesson, ask=operation != "learn")
        return (
            network.answer(outcome.question.id, operation == "yes") if outcome.question else outcome
        )


@given(PRESETS, st.lists(STEPS, min_size=15, max_size=40))
def test_reloading_changes_nothing_and_the_invariants_hold(preset, steps):
    reference, reloaded = (create_network(preset, max_concepts=8, max_views=3) for _ in range(2))
    stores = InMemoryStore(), InMemoryStore()
    for operation, lesson, should_reload in steps:
        assert run_operation(reference, operation, lesson) == run_operation(
            reloaded, operation, lesson
        )
        stores[1].save(reloaded)
        if should_reload:
            reloaded = stores[1].load()
        for channel, cue in lesson.items():
            recall = reloaded.recall({channel: cue})
            assert recall == reference.recall({channel: cue})
            assert channel not in recall.recalled
            assert all(0 <= answer.confidence <= 1 + 1e-9 for answer in recall.recalled.values())
        assert not reloaded.take_changes(), "loading and recalling must write nothing"
        assert all(channel.concepts <= 8 for channel in reference.channels().values())
    assert stores[0].save(reference).packed == stores[1].packed
    arrays = [
        record for record in stores[0].get_records().values() if isinstance(record, np.ndarray)
    ]
    assert all(np.isfinite(array).all() for array in arrays)


def test_large_model_resumes_exactly_from_its_file(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(120, size=1100).tolist()
    rows = [
        {"name": create_name(label), "taste": create_reading(label, rng, 6)} for label in labels
    ]
    reference, reloaded = create_network(), create_network()
    with ModelFile(tmp_path / "model", "ae") as file:
        for step, lesson in enumerate(rows):
            assert reference.learn(lesson) == reloaded.learn(lesson)
            if step % 250 == 0:
                file.write(reloaded.take_changes())
                reloaded = load_model(file.path, "ae", Network)
    assert reference.graph() == reloaded.graph()


@cache
def create_saved_store(preset):
    network = create_network(preset)
    for variant, label in np.ndindex(3, 3):
        network.learn(
            {c: create_sample(c, label, variant % 2) for c in ("camera", "voice", "name", "taste")}
        )
    return InMemoryStore().save(network)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_saved_model_holds_only_names_of_the_table(preset):
    records = create_saved_store(preset).get_records()
    area = "|".join([*AeAreaName, r"\d+"])  # paper_taste numbers its areas.
    patterns = {
        template: template.replace("area/{}", f"area/({area})").replace("{}", r"\d+")
        for template in AeRecordName
    }
    for name, record in records.items():
        matches = [key for key, pattern in patterns.items() if re.fullmatch(pattern, name)]
        assert len(matches) == 1, name
        assert (AeNameMarker.EXEMPLAR in name) == (matches == [AeRecordName.EXEMPLAR])
        key_table = {AeRecordName.CHANNEL: AeChannelKey, AeRecordName.SETTINGS: AeSettingKey}
        keys = set(record) if isinstance(record, dict) else set()
        assert keys == set(key_table.get(matches[0], ())), name


def corrupt_record(record, draw):
    if isinstance(record, np.ndarray):
        invalid_values = record[:-1], record[None], record.astype(bool), record * np.nan, -record, 3
        return draw(st.sampled_from(invalid_values))
    if isinstance(record, list | dict) and record and draw(st.integers(0, 9)):
        key = draw(
            st.sampled_from(sorted(record) if isinstance(record, dict) else range(len(record)))
        )
        record = copy.copy(record)
        record[key] = corrupt_record(record[key], draw)
        return record
    return draw(
        st.sampled_from([0, 1, 2, -1, 40, 10**9, 10**30, 0.5, np.inf, "x", [], [[0, 0]], b"[]"])
    )


@settings(max_examples=400)
@given(PRESETS, st.data())
def test_corrupt_records_are_rejected_or_harmless(preset, data):
    records = create_saved_store(preset).get_records()
    key = data.draw(st.sampled_from(sorted(records)))
    record = records.pop(key)
    if data.draw(st.integers(0, 9)):
        records[key] = corrupt_record(record, data.draw)
    confidences = []
    with suppress(OntogenyError):
        with translate_record_errors("model"):
            loaded = Network.from_records(records)
        lesson = {
            channel: create_sample(channel, 1, 4)
            for channel in ("camera", "voice", "name", "taste")
        }
        for channel, cue in lesson.items():
            confidences.append(loaded.recall({channel: cue}).confidence)
        loaded.learn(lesson)
        for _ in range(4):
            loaded.undo()
        loaded.forget(loaded.graph()[0].id)
    assert all(0 <= confidence <= 1 + 1e-9 for confidence in confidences)


@pytest.mark.parametrize("record_type", ["shape", "neuron", "connection", "association", "concept"])
def test_records_that_require_oversized_arrays_are_rejected_before_allocation(record_type):
    records = create_saved_store("default").get_records()
    records["settings"]["max_concepts"] = 1_000_000
    if record_type == "shape":
        records["channel/0"]["areas"]["look"] = [10**9]
    elif record_type == "neuron":
        for part in ("neuron", "weights"):
            records[f"channel/0/area/look/{part}/900000"] = records[f"channel/0/area/look/{part}/0"]
    else:
        prefix = "channel/0/concept" if record_type == "concept" else record_type
        records[f"{prefix}/{10**9}"] = records[f"{prefix}/0"]
    tracemalloc.start()
    with pytest.raises(CorruptModelError, match="more memory"), translate_record_errors("model"):
        Network.from_records(records)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_trace_that_updates_a_neuron_outside_its_concepts_is_rejected():
    records = create_saved_store("paper").get_records()
    records["channel/3/concept/1"][1][1][1] = 0
    with pytest.raises(ValueError, match="invalid update of neuron"):
        Network.from_records(records)


def test_another_version_of_a_sense_is_rejected_by_name():
    records = create_saved_store("default").get_records()
    records["channel/0"]["version"] = 99
    with pytest.raises(OntogenyError, match="version 99 of the sense 'vision'"):
        Network.from_records(records)


def test_an_hour_at_a_lesson_every_two_seconds_writes_under_a_gigabyte(tmp_path):
    network, rng, count = create_network(), np.random.default_rng(0), 24
    with ModelFile(tmp_path / "model", "ae") as file:
        before = psutil.Process().io_counters().write_chars
        for label in ("apple", "banana", "grapes") * (count // 3):
            image = camera.add_sensor_noise(camera.render_object(label, rng), rng)
            sound = Sound(speech.synthesize_word(label, rng), speech.SAMPLE_RATE_HZ)
            network.learn(
                {"camera": Picture(image), "voice": sound, "scan": Numbers(rng.random(720))}
            )
            file.write(network.take_changes())
        written = psutil.Process().io_counters().write_chars - before
    assert 0 < written * 1800 / count < 1e9
