"""The examples in the source's docstrings run and print what they show."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[1] / "src"
MODULE_NAMES = [
    ".".join(path.relative_to(SOURCE_DIRECTORY).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE_DIRECTORY.rglob("*.py"))
    if ">>>" in path.read_text()
]


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_docstring_examples_pass(module_name):
    results = doctest.testmod(import_module(module_name))
    assert results.attempted and not results.failed
