"""The accuracy targets on real recordings, with fewer draws than `benchmarks.ae_accuracy`."""

from dataclasses import replace
from statistics import mean

import numpy as np
import pytest

from benchmarks import ae_accuracy
from benchmarks._ae_lessons import LessonSet


@pytest.fixture(scope="module")
def fruits(data):
    """The fruits sets with the light senses, which take a twentieth of the time."""
    directories = (data / "lessons" / name for name in ae_accuracy.FRUIT_SET_NAMES)
    settings = ae_accuracy.LIGHT_SETTINGS
    return [replace(LessonSet.read(directory)[0], settings=settings) for directory in directories]


@pytest.fixture(scope="module")
def fruit_accuracies(fruits):
    return ae_accuracy.measure_accuracy(fruits)


def test_every_sense_recalls_every_other(fruit_accuracies):
    assert fruit_accuracies["mean"] >= 96
    assert min(fruit_accuracies.values()) >= 93


def test_ultrasound_accuracy_is_independent_of_teaching_order(fruits):
    metrics = ae_accuracy.measure_ultrasound_accuracy(fruits[:1])
    assert min(metrics.values()) >= 96
    assert abs(metrics["mean, closed"] - metrics["mean, open-ended"]) <= 1


@pytest.mark.timeout(900)  # It encodes 320 images.
def test_objects_in_clutter_and_new_speakers_are_recalled(data):
    [shop] = LessonSet.read(data / "lessons/shop")
    metrics = ae_accuracy.measure_accuracy([replace(shop, stages=shop.stages[:1])])
    # Quantized encoders differ slightly between processors.
    assert metrics["camera to voice"] >= 82
    assert metrics["voice to camera"] >= 90


def test_commands_are_recognized_and_untaught_words_are_unknown(data):
    metrics = ae_accuracy.measure_commands(data / "lessons/commands")
    assert metrics["taught, right"] >= 86
    assert metrics["untaught, refused"] >= 93


def test_untaught_objects_are_unknown(fruits):
    metrics = ae_accuracy.measure_unknown_rejection(fruits, draw_count=2)
    assert mean([metrics["unknown, camera"], metrics["unknown, voice"]]) >= 85
    assert min(metrics["taught, camera"], metrics["taught, voice"]) > 92


def test_mispaired_lessons_cost_at_most_three_points(fruits, fruit_accuracies):
    rng = np.random.default_rng(0)
    mispaired_sets = [lessons.mispair_lessons(0.1, rng) for lessons in fruits]
    assert fruit_accuracies["mean"] - ae_accuracy.measure_accuracy(mispaired_sets)["mean"] <= 3


def test_repeating_the_lessons_does_not_grow_the_network(fruits):
    metrics = ae_accuracy.measure_growth(fruits[:1], pass_count=3)
    assert metrics["largest growth"] < 10
    assert metrics["concepts"] < 30


def test_forget_by_name_deletes_only_that_object(fruits):
    metrics = ae_accuracy.measure_forgetting(fruits[:1], "voice")
    assert metrics["unknown, camera"] >= 85
    assert metrics["unknown, voice"] >= 75  # A forgotten word can pass for one that remains.
    assert metrics["accuracy on the rest"] >= 96
    # Of 120. An unnamed view that resembles no other is a separate concept, and is kept.
    assert metrics["pictures and sounds left in the file"] <= 1
