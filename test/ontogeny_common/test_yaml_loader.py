"""Every reader of YAML rejects deep nesting and alias bombs, and names the file or argument."""

import pytest

from ae_ros.simulation.taste import read_tastes
from dn_ros.camera.calibration import read_calibration
from dn_ros.camera.settings import CameraSettings
from ontogeny_common.bags.reader import Bag
from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.nodes.parameters import check_section_names
from ontogeny_common.yaml_loader import load_yaml


def make_alias_chain(length, width):
    lines = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * width)}]\n" for i in range(length))
    return "a0: &a0 [x]\n" + "".join(lines)


def read_launch_argument(path):
    context = pytest.importorskip("launch.launch_context").LaunchContext()
    from ontogeny_tools.launch.description import build_launch_description

    context.launch_configurations["rate"] = path.read_text()
    for action in build_launch_description("replay").entities:
        action.visit(context)


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 3_000 + "]" * 3_000,
        "".join(f"{' ' * depth}a:\n" for depth in range(600)),
        "a: &a [*a]",
        make_alias_chain(2_000, 1),
        make_alias_chain(12, 9),
    ],
    ids=["flow", "block", "cycle", "alias chain", "alias bomb"],
)
@pytest.mark.parametrize(
    "read_file",
    [
        read_calibration,
        pytest.param(read_launch_argument, marks=pytest.mark.upstream),
        lambda path: read_tastes(str(path)),
        lambda path: Bag(path.parent),
        lambda path: check_section_names("camera", CameraSettings, ["--params-file", str(path)]),
    ],
)
def test_document_beyond_the_limits_is_rejected(tmp_path, text, read_file):
    (path := tmp_path / "metadata.yaml").write_text(text)
    with pytest.raises(OntogenyError, match=r"(metadata\.yaml|rate).*line \d+ (is nested|expand)"):
        read_file(path)


def test_aliases_within_the_limits_are_expanded():
    assert load_yaml("a: &a [1, no]\nb: *a") == {"a": [1, False], "b": [1, False]}
    assert load_yaml("a: [1, no]", typed=False) == {"a": ["1", "no"]}


@pytest.mark.parametrize("text", ["2027-13-45", "9" * 5_000, "!!bool x", "!!timestamp x", b"\xff"])
def test_invalid_scalar_is_rejected(text):
    with pytest.raises(InvalidInputError):
        load_yaml(text)
