"""Argument errors and start-up of the `ontogeny` command."""

import subprocess
import sys

import pytest

from support.commands import run_failing_ontogeny


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dn", "teach", "bag", "--modle", "a"], "Did you mean '--mode' or '--model'?"),
        (["dn", "run", "bag"], "--model"),
        (["inspect", "nowhere.model"], "There is no model file nowhere.model"),
        (["inspect", __file__], "is damaged or is not an Ontogeny model"),
        (["replay", "nowhere"], "There is no bag nowhere"),
    ],
)
def test_error_message_gives_cause(arguments, message, tmp_path):
    assert message in run_failing_ontogeny(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["inspcet"], "inspect"),
        (["dn", "teech"], "teach"),
        (["dn", "teach", "bag", "--model", "a", "--preset", "papr"], "paper"),
    ],
)
def test_misspelled_choice_gets_argparse_message(arguments, expected):
    suggestion = f", maybe you meant '{expected}'?" if sys.version_info >= (3, 14) else ""
    message = run_failing_ontogeny(*arguments)
    assert f"invalid choice: '{arguments[-1]}'{suggestion} (choose from " in message
    assert expected in message


def test_help_imports_no_heavy_library():
    code = """if True:
        import atexit, sys
        from ontogeny_tools.cli.main import main
        atexit.register(lambda: print({"numpy", "cv2", "numba", "rclpy"} & {*sys.modules}))
        main(["--help"])"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "replay" in output and output.endswith("set()\n")
