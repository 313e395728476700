"""The ultrasonic words and their YAML table."""

import numpy as np
import pytest
from numpy.random import default_rng

from ae_ros.simulation.objects import OBJECT_BY_NAME
from ae_ros.simulation.ultrasound import PAPER_SAMPLE_RATE_HZ, read_words, synthesize_tones
from ontogeny_common.errors import OntogenyError


def test_word_matches_paper_signal_definition():
    gap, first, _, second, _ = synthesize_tones([1, 35], default_rng(0)).reshape(5, 100_000)
    for syllable, frequency_hz in ((first, 20_000), (second, 122_000)):
        phase = 2 * np.pi * frequency_hz * np.arange(100_000) / PAPER_SAMPLE_RATE_HZ
        noise = syllable - 0.5 * np.sin(phase)
        assert noise.min() == pytest.approx(0, abs=1e-6)
        assert noise.max() == pytest.approx(0.001, abs=1e-6)
    assert abs(gap.mean()) < 1e-5 < gap.std()


def test_default_table_has_unique_word_for_every_name():
    words = read_words()
    assert words.keys() == OBJECT_BY_NAME.keys()
    assert len(set(words.values())) == len(words)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [("fig: [36]", "from 1 to 35"), ("fig: [1, 2, 3, 4]", "one to three")],
)
def test_invalid_table_raises_descriptive_error(tmp_path, text, expected_message):
    path = tmp_path / "words.yaml"
    path.write_text(text)
    with pytest.raises(OntogenyError, match=expected_message):
        read_words(str(path))
