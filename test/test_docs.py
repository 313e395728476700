"""The commands and examples of the manual work as they are printed."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from ontogeny_common.settings import get_declarations, resolve_settings
from ontogeny_tools.cli.main import build_command_tree
from ontogeny_tools.cli.reference import format_reference
from ontogeny_tools.launch.executables import load_node_specs
from ontogeny_tools.launch.systems import SYSTEMS, LaunchArguments
from support.commands import run_ontogeny
from support.driving import DriveBagWriter
from support.parameters import flatten_tree, parse_parameter_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted(ROOT.glob("test/fixtures/manual-*/*.md"))


def find_code_blocks(page, language):
    return re.findall(
        rf"^ *```{language}\n(.*?)^ *```$", page.read_text(), re.DOTALL | re.MULTILINE
    )


def parametrize_pages(language, pages=PAGES):
    selected = [page for page in pages if find_code_blocks(page, language)]
    return pytest.mark.parametrize("page", selected, ids=lambda page: str(page.relative_to(ROOT)))


def parse_command_lines(page):
    for line in "".join(find_code_blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if tokens := shlex.split(line, comments=True):
            yield tokens


def test_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == format_reference(), (
        "Run `make reference`."
    )


@parametrize_pages("python", PAGES + RELEASED_PAGES)
def test_python_examples_run(page, tmp_path):
    code = "\n".join(find_code_blocks(page, "python"))
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for expected in re.findall(r"print\(.*\)  # (.*)", code):
        assert expected in result.stdout.splitlines()


@parametrize_pages("yaml")
def test_parameter_files_are_accepted(page):
    for text in find_code_blocks(page, "yaml"):
        yaml.safe_load(text)
        for executable, values in (
            parse_parameter_file(text).items() if "ros__parameters" in text else ()
        ):
            resolve_settings(load_node_specs()[executable].settings, values)


@parametrize_pages("sh")
def test_command_lines_are_accepted(page):
    for tokens in parse_command_lines(page):
        match tokens:
            case ["ontogeny", *arguments]:
                build_command_tree().parse(arguments[: [*arguments, ">"].index(">")])
            case ["ros2", "launch", "ontogeny", file, *arguments]:
                check_launch(file, [token for token in arguments if ":=" in token])
            case ["ros2", "run", "ontogeny", name, *arguments] if name != "ontogeny":
                check_node(name, arguments)
            case ["ros2", "service", "call", name, type_name, *fields]:
                check_message("serves", name, type_name, *fields)
            case ["ros2", "topic", "pub", *_, name, type_name, fields]:
                check_message("subscribes", name, type_name, fields)
            case [name, *arguments] if name.endswith("_node"):
                check_node(name, arguments)
            case ["python", "-m", module, *_] | [_, "python", "-m", module, *_]:
                path = ROOT.joinpath(*module.split("."))
                assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module
            case ["make", target, *_]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()


def check_launch(file, arguments):
    overrides = dict(argument.split(":=", 1) for argument in arguments)
    for name in overrides:
        if get_declarations(LaunchArguments)[name].kind is not str:
            overrides[name] = yaml.safe_load(overrides[name])
    SYSTEMS[file.removesuffix(".launch.py")].resolve_arguments(overrides)


def check_node(name, arguments):
    overrides = [value for flag, value in pairwise(arguments) if flag == "-p"]
    values = {
        key: yaml.safe_load(text)
        for key, text in (assignment.split(":=", 1) for assignment in overrides)
    }
    resolve_settings(load_node_specs()[name].settings, dict(flatten_tree(values)))


def check_message(role, name, type_name, fields="{}"):
    """Assert that a node has the endpoint `name`, and that its message has `fields`."""
    package, kind, class_name = type_name.split("/")
    assert (role, name.lstrip("/"), f"{package}/{class_name}") in {
        (endpoint.role, endpoint.name, endpoint.type)
        for spec in load_node_specs().values()
        for endpoint in spec.endpoints
    }
    interface = getattr(import_module(f"{package}.{kind}"), class_name)
    message_class = interface.Request if kind == "srv" else interface
    assert yaml.safe_load(fields).keys() <= message_class.get_fields_and_field_types().keys()


def test_bag_commands_of_recording_page_run(tmp_path):
    for name, frames in (("monday", range(60)), ("tuesday", range(100, 130))):
        with DriveBagWriter(tmp_path / name) as drive:
            drive.write_lesson(frames)
    for tokens in parse_command_lines(ROOT / "docs" / "recording.md"):
        if tokens[:2] in (["ontogeny", "dn"], ["ontogeny", "inspect"]):
            assert run_ontogeny(*tokens[1:], cwd=tmp_path)
    assert len((tmp_path / "tuesday.csv").read_text().splitlines()) == 31


def test_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ]
