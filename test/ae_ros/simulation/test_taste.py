"""The taste ranges and their YAML table."""

import pytest
from numpy.random import default_rng

from ae_ros.simulation.objects import OBJECTS
from ae_ros.simulation.taste import read_tastes
from ontogeny_common.errors import OntogenyError


def test_default_table_distinguishes_every_object():
    tastes = read_tastes()
    assert tastes.keys() == OBJECTS.keys()
    for name, taste_range in tastes.items():
        sample = taste_range.draw_sample(default_rng(0))
        assert [candidate for candidate in tastes if tastes[candidate].contains(sample)] == [name]


def test_table_parses_names_as_strings_and_accepts_scalars(tmp_path):
    path = tmp_path / "tastes.yaml"
    path.write_text("no: {salt: 1e-1}\n007: {hot: [0, 1]}\n", "utf-8-sig")
    tastes = read_tastes(str(path))
    assert tastes["no"].draw_sample(default_rng(0)).tolist() == [0, 0, 0, 0.1, 0, 0]
    assert tastes["007"].high == (0, 0, 1, 0, 0, 0)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("fig: {swet: 0.5}", "'fig': 'swet' is not a taste. Did you mean 'sweet'"),
        ("fig: {sweet: [0.6, 0.5]}", r"\[low, high\]"),
        ("fig: {sweet: 50}", "within 0 to 1"),
        ("fig:\n  sweet: 0,5", "decimal points"),
        ("fig: [0.5]", "expected a mapping of tastes"),
        ("fig: {sweet: 1}\nfig: {sour: 1}", "'fig' is repeated.*line 2"),
        ("fig: {sweet: 1", "line 1"),
        ("", "lists no names"),
    ],
)
def test_invalid_table_raises_descriptive_error(tmp_path, text, expected_message):
    path = tmp_path / "tastes.yaml"
    path.write_text(text)
    with pytest.raises(OntogenyError, match=expected_message):
        read_tastes(str(path))
