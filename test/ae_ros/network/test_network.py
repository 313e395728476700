"""Atomicity: an operation that raises an error leaves the network unchanged."""

import numpy as np
import pytest

from ae_ros.senses.base import Sense
from ae_ros.senses.samples import MAX_RATE_HZ, MIN_RATE_HZ, Numbers, Sound
from ontogeny_common.errors import InvalidInputError, OntogenyError
from support.plugins import install_sense
from support.sample_factories import (
    InMemoryStore,
    create_name,
    create_network,
    create_reading,
    recall_label,
)


class FailingSense(Sense):
    """Raises ``error`` once ``remaining_calls`` calls to its methods have succeeded."""

    takes = Numbers
    same, other = 0.05, 0.5
    remaining_calls = -1
    error = RuntimeError

    def count_call(self, result):
        FailingSense.remaining_calls -= 1
        if FailingSense.remaining_calls == -1:
            raise FailingSense.error("injected")
        return result

    def features(self, sample):
        part_count = 2 if self.settings.rule == "paper" else 1
        return self.count_call([("x", part) for part in np.split(sample.values, part_count)])

    def layout(self, sample):
        return self.count_call("")

    def theta(self, weights):
        return self.count_call(self.same)

    def fingerprint(self):
        return self.count_call("")


@pytest.fixture
def create_plugin_network(tmp_path, monkeypatch):
    install_sense(FailingSense, tmp_path, monkeypatch)
    monkeypatch.setattr(FailingSense, "remaining_calls", -1)
    return lambda preset, **settings: create_network(
        preset, **{"senses.numbers": "custom"}, **settings
    )


def run_operation(network, operation, seed):
    rng = np.random.default_rng(seed)
    label = int(rng.integers(6))
    lesson = {
        str(c): create_reading(label, rng) for c in rng.choice(7, rng.integers(1, 3), replace=False)
    }
    if operation == "forget":
        return network.forget_cue(lesson)
    if operation == "undo":
        return network.undo()
    if operation in ("yes", "no"):
        return network.answer(max(network.questions, default=0), operation == "yes")
    lesson["name"] = create_name(int(rng.integers(6)) if operation == "ask" else label)
    outcome = network.learn(lesson, ask=operation == "ask")
    return outcome.lesson, outcome.association, outcome.question and outcome.question.id


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_failed_operations_change_nothing(create_plugin_network, preset, seed):
    rng = np.random.default_rng(seed)
    reference, tested = (
        create_plugin_network(preset, max_concepts=8, max_channels=7) for _ in range(2)
    )
    reference_store, tested_store = InMemoryStore(), InMemoryStore()
    failed_operations = []
    for step in range(400):
        operation = str(rng.choice(["learn"] * 3 + ["ask"] * 3 + ["yes", "no", "undo", "forget"]))
        FailingSense.remaining_calls = int(rng.integers(12)) if rng.random() < 0.6 else -1
        FailingSense.error = (RuntimeError, InvalidInputError, KeyboardInterrupt)[step % 3]
        try:
            result = run_operation(tested, operation, [seed, step])
        except OntogenyError:
            failed_operations.append(operation)
        except KeyboardInterrupt as error:
            if error.args != ("injected",):
                raise
            failed_operations.append(operation)
        else:
            FailingSense.remaining_calls = -1
            assert result == run_operation(reference, operation, [seed, step])
        assert tested.questions.keys() == reference.questions.keys()
        assert tested_store.save(tested).packed == reference_store.save(reference).packed
    FailingSense.remaining_calls = -1
    assert {"learn", "ask", "yes", "forget"} <= set(failed_operations)
    assert 50 < len(failed_operations) < 350
    assert tested_store.load().graph() == reference.graph()


def create_tone(rate, frequency_hz, duration_s):
    time_s = np.arange(int(rate * duration_s)) / rate
    wave = 0.5 * np.sin(2 * np.pi * frequency_hz * time_s) * np.hanning(time_s.size) ** 0.3
    return Sound(wave.astype(np.float32), rate, "0")


_RANDOM_RATES_HZ = np.exp(
    np.random.default_rng(0).uniform(np.log(MIN_RATE_HZ), np.log(MAX_RATE_HZ), 12)
)
RATES_HZ = [
    MIN_RATE_HZ,
    65_535,
    65_537,
    333_333,
    383_999,
    MAX_RATE_HZ - 1,
    *map(int, _RANDOM_RATES_HZ),
]


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("rate", RATES_HZ)
def test_every_sample_rate_is_learned_and_saved(preset, rate):
    sounds = [create_tone(rate, 700, 0.15)]
    if rate > 50_000:
        sounds.append(create_tone(rate, 21_000, 0.01))
    for sound in sounds:
        network = create_network(preset)
        network.learn({"audio": sound, "name": create_name(0)})
        network.learn(
            {"taste": create_reading(1, np.random.default_rng(0)), "name": create_name(1)}
        )
        loaded = InMemoryStore().save(network).load()
        assert recall_label(loaded, {"audio": sound}, "name") == 0
        stored = loaded.recall({"name": create_name(0)}).recalled["audio"].exemplar.decode_sample()
        assert stored.wave.size / stored.rate == pytest.approx(sound.wave.size / rate, rel=0.01)
