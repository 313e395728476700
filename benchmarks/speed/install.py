"""The time from a new clone to a running demo, for the last commit and for the first release."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Comparison

_CHECKOUT = Path(__file__).absolute().parents[2]
_RELEASE = "0c6ef80"
_REMOVED_VARIABLES = re.compile(
    r"PYTHON\w+|VIRTUAL_ENV|_ROS_WHEELS\w+|LD_LIBRARY_PATH|MAKE\w+|PIP_FLAGS|HF_HOME|\w+_CACHE(_DIR)?"
)


def measure_install(commit: str, python: str) -> float:
    """Return the seconds from `git clone` until the demo drives, with empty caches."""
    with tempfile.TemporaryDirectory() as directory:
        clone = Path(directory, "ontogeny")
        environment = {
            name: value
            for name, value in os.environ.items()
            if not _REMOVED_VARIABLES.fullmatch(name)
        } | {"XDG_CACHE_HOME": f"{directory}/cache"}
        start = time.monotonic()
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", _CHECKOUT, clone], check=True)
        subprocess.run(["git", "-C", clone, "checkout", "--quiet", commit], check=True)
        if commit == _RELEASE:  # Its markers predate ROS's wheels for this Python.
            project = clone / "pyproject.toml"
            project.write_text(project.read_text().replace("< '3.14'", "< '3.15'"))
        command = ["make", "demo", "ARGS=--headless --seconds 15", f"PYTHON={python}"]
        output, elapsed_s = "", 0.0
        with subprocess.Popen(
            command,
            cwd=clone,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as make:
            for line in make.stdout:
                output += line
                if "A scripted teacher drives" in line:
                    _request_page(re.search(r"The console is at (\S+)", output)[1])
                    elapsed_s = time.monotonic() - start
        if make.returncode or not elapsed_s or not re.search(r"Learned from [1-9]", output):
            raise RuntimeError(f"The demo of {commit} did not drive:\n{output}")
        return elapsed_s


def _request_page(url: str) -> None:
    """Raise unless the console serves its page."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    urllib.request.build_opener(*handlers).open(url, timeout=30).close()


def run_benchmarks() -> Iterator[Comparison]:
    version = (_CHECKOUT / ".python-version").read_text().strip()
    find_python = [_CHECKOUT / "scripts" / "find-python", version]
    python = subprocess.check_output(find_python, text=True).strip()
    yield Comparison(
        "A new clone to a running demo",
        measure_install("HEAD", python),
        f"Release {_RELEASE}",
        measure_install(_RELEASE, python),
        2,
        "Wall time on all cores, with empty caches, until the console is served and the robot "
        "drives. Both on the same Python. The release downloads no encoders",
    )
