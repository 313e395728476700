"""Teach commands are atomic and revertible, and outputs never overwrite a model or a bag."""

import shlex
import shutil
from pathlib import Path

import pytest

from ae_ros.senses.samples import Text
from ontogeny_common.modelfile import ModelFile
from ontogeny_tools.cli.main import main
from support.driving import DriveBagWriter, render_lesson_frame
from support.lessons import LEARNERS, read_packed

MODEL = Path("model")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sources")
    for name, frames, linear, sign in (
        ("first", range(150), 0.3, 1),
        ("second", range(300, 340), 0.3, 1),
        ("mirrored", range(300, 340), 0.3, -1),
        ("reversed", range(20), -0.3, 1),
    ):
        with DriveBagWriter(directory / name) as drive:
            for index in frames:
                images, _, angular = render_lesson_frame(index)
                drive.write_twist(index / 10, linear, sign * angular)
                drive.write_pair(index / 10, images)
    (directory / "first.csv").write_text("name,owner\napple,confidential\npear,public\n")
    (directory / "second.csv").write_text("name,owner\nplum,nobody\n")
    (directory / "single-cell.csv").write_text("name,owner\nplum,\n")
    return directory


@pytest.fixture
def run_command(sources, tmp_path, monkeypatch, capsys):
    """Run `ontogeny` in a copy of `sources`, and return all that it printed."""
    monkeypatch.chdir(shutil.copytree(sources, tmp_path / "work"))

    def run_command(line, fails=False):
        with pytest.raises(SystemExit) as exit_info:
            main(shlex.split(line))
        assert bool(exit_info.value.code) == fails, exit_info.value.code
        return "".join(capsys.readouterr()) + str(exit_info.value.code or "")

    return run_command


@pytest.mark.parametrize(("kind", "suffix"), [("dn", ""), ("ae", ".csv")])
def test_revert_restores_the_model_and_keeps_later_teaching(run_command, kind, suffix):
    revert = f"{kind} revert --model model"
    assert "no previous state" in run_command(revert, fails=True)
    assert f"ontogeny {revert}" in run_command(f"{kind} teach first{suffix} --model model")
    first_state = MODEL.read_bytes()
    assert "was removed" in run_command(revert) and not MODEL.exists()
    run_command(revert)

    run_command(f"{kind} teach second{suffix} second{suffix} --model model")
    with ModelFile(MODEL, kind) as file:
        network = LEARNERS[kind].open_network(file)
        for index in range(40):
            LEARNERS[kind].teach(network, index)
            file.write(network.take_changes())
        assert "Another process" in run_command(revert, fails=True)
    last_state = MODEL.read_bytes()
    assert "a node taught since" in run_command(revert)
    assert MODEL.read_bytes() == first_state != last_state
    run_command(revert)
    assert MODEL.read_bytes() == last_state


@pytest.mark.parametrize("interface", ["command", "python"])
def test_forgotten_bytes_leave_the_previous_state(run_command, interface):
    def find_copies():
        return [path for path in Path().glob("*model*") if b"confidential" in path.read_bytes()]

    run_command("ae teach first.csv --model model")
    run_command("ae teach second.csv --model model")
    assert len(find_copies()) == 2
    if interface == "command":
        run_command("ae forget name=apple --model model")
    else:
        with ModelFile(MODEL, "ae") as file:
            network = LEARNERS["ae"].open_network(file)
            network.forget_cue({"name": Text("apple")})
            network.learn({"name": Text("fig"), "owner": Text("somebody")})
            file.write(network.take_changes())
    assert not find_copies()
    assert "no previous state" in run_command("ae revert --model model", fails=True)


def test_a_sharp_rise_in_error_names_the_revert_command(run_command):
    assert "rose" not in run_command("dn teach first second --model model")
    output = run_command("dn teach mirrored --model model")
    (warning,) = (line for line in output.splitlines() if "rose sharply" in line)
    assert "heading error" in warning and "ontogeny dn revert --model" in warning


@pytest.mark.parametrize(
    ("line", "cause"),
    [("dn teach reversed", "is negative in 20 of 20"), ("ae teach single-cell.csv", "two cells")],
)
def test_learning_nothing_is_an_error_with_the_cause(run_command, line, cause):
    assert cause in run_command(f"{line} --model model", fails=True)
    assert {path.name for path in Path().glob("*model*")} <= {".model.lock"}


def test_a_failed_command_changes_neither_the_model_nor_its_previous_state(run_command):
    run_command("dn teach second --model model")
    first_state = read_packed(MODEL, "dn")
    run_command("dn teach second --model model")
    second_state = MODEL.read_bytes()
    run_command("dn teach second reversed --model model", fails=True)
    assert MODEL.read_bytes() == second_state
    run_command("dn revert --model model")
    assert read_packed(MODEL, "dn") == first_state


@pytest.mark.parametrize(
    ("line", "output_path"),
    [
        ("dn run second --model model --out table.csv", "table.csv"),
        ("dn experiment --plot plot.png", "plot.png"),
        ("ae experiment --out .", "figure-8.png"),
        ("ae export . --model ae.model", "concepts.json"),
    ],
)
def test_no_output_overwrites_a_model_or_a_bag(run_command, line, output_path):
    run_command("dn teach second --model model")
    run_command("ae teach first.csv --model ae.model")
    for source in (Path("ae.model"), *Path("first").iterdir()):
        shutil.copy(source, output_path)
        message = run_command(line, fails=True)
        assert "would destroy" in message or "is not empty" in message
        assert Path(output_path).read_bytes() == source.read_bytes()


def test_no_output_replaces_a_truncated_file_of_a_bag(run_command):
    run_command("dn teach second --model model")
    (path,) = Path("first").glob("*.mcap")
    path.write_bytes(b"")
    assert "of the bag" in run_command(f"dn run second --model model --out {path}", fails=True)
    for _ in range(2):
        run_command("dn run second --model model --out first/table.csv")
