"""A frozen `dn_node` whose model, home directory and ROS log directory are read-only."""

import os
import subprocess
import sys

import pytest
from ontogeny.srv import DnSetMode
from std_srvs.srv import Trigger

from ontogeny_common.runtime.processes import stop_processes
from support.driver import DnNodeHarness
from support.driving import create_taught_model
from support.mounts import make_read_only_prefix


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def create_environment(home):
    overridden = ("ROS_HOME", "ROS_LOG_DIR", "XDG_CACHE_HOME")
    return {name: value for name, value in os.environ.items() if name not in overridden} | {
        "HOME": str(home)
    }


def test_frozen_node_drives_and_rejects_learning_mode(ros, home, monkeypatch):
    model = create_taught_model(home / "dn.model")
    spawn, environment = ros.spawn, create_environment(home)
    monkeypatch.setattr(
        ros, "spawn", lambda argv: spawn([*make_read_only_prefix(home), *argv], env=environment)
    )
    harness = DnNodeHarness(ros, model, mode="frozen")
    with harness.connect_camera(), harness.stream_frames():
        harness.commands.wait_for_next(lambda command: command.twist.linear.x > 0)
        response = ros.call_service("dn/set_mode", DnSetMode, mode="supervised")
        assert not response.success and "Read-only file system" in response.message
        assert harness.statuses.wait_for_next().mode == "frozen"
        assert ros.call_service("dn/save", Trigger).success
    stop_processes([harness.process])
    assert harness.process.returncode == 0
    assert [path.name for path in home.iterdir()] == ["dn.model"]


def test_kernel_runs_from_read_only_installation(home):
    (home / "kernel.py").write_text(
        "from pathlib import Path\n"
        "from ontogeny_common.runtime.read_only import ensure_kernel_cache\n"
        "ensure_kernel_cache(Path(__file__).parent)\n"
        "from numba import njit\n"
        "@njit(cache=True)\n"
        "def double(value): return 2 * value\n"
        "print(double(21))\n"
    )
    environment = create_environment(home) | {"NUMBA_CACHE_DIR": ""}
    command = [*make_read_only_prefix(home), sys.executable, home / "kernel.py"]
    assert subprocess.check_output(command, env=environment, text=True) == "42\n"
