"""The cause that is reported where ROS 2 is unusable."""

import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest

from ontogeny_common.runtime import ros_install

RCLPY = {"rclpy": ModuleSpec("rclpy", None, origin="rclpy/__init__.py")}
NAMESPACE_PACKAGE = {"ontogeny": ModuleSpec("ontogeny", None, is_package=True)}


@pytest.mark.parametrize(
    ("modules", "system", "machine", "minor_version", "expected"),
    [
        ({}, "Linux", "x86_64", 15, "no build for Python 3.15"),
        ({}, "Linux", "aarch64", 14, "this is Linux aarch64"),
        ({}, "Darwin", "arm64", 15, "this is Darwin arm64"),
        ({}, "Linux", "x86_64", 12, "Source your ROS 2 workspace"),
        (RCLPY, "Linux", "aarch64", 12, "messages are not built"),
        (RCLPY | NAMESPACE_PACKAGE, "Linux", "x86_64", 12, "messages are not built"),
    ],
)
def test_message_names_the_cause_of_missing_ros(
    monkeypatch, modules, system, machine, minor_version, expected
):
    version_info = SimpleNamespace(minor=minor_version)
    monkeypatch.setattr(ros_install, "find_spec", modules.get)
    monkeypatch.setattr(ros_install.platform, "system", lambda: system)
    monkeypatch.setattr(ros_install.platform, "machine", lambda: machine)
    monkeypatch.setattr(
        ros_install, "sys", SimpleNamespace(version_info=version_info, executable=sys.executable)
    )
    assert expected in ros_install.explain_missing_ros()
