"""Running the `ontogeny` command as a user does."""

import subprocess

from ontogeny_common.runtime.share import get_executable_path

LIGHT_SENSE_OPTIONS = ("--senses.picture", "vision", "--senses.speech", "speech")


def run_ontogeny(*arguments, **options):
    """Run the command, check that it succeeds, and return what it printed."""
    result = run_command(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_failing_ontogeny(*arguments, **options):
    """Run the command, check that it fails with a short message, and return that."""
    result = run_command(*arguments, **options)
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr, result.stderr
    assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    return result.stderr


def run_command(*arguments, **options):
    command = [get_executable_path("ontogeny"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
