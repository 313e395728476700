"""Read-only mounts in a private mount namespace."""

import subprocess

import pytest


def make_read_only_prefix(directory):
    """Return a command prefix that mounts `directory` read-only, or skip if that is forbidden."""
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(directory)]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("A read-only mount needs root or user namespaces.")
    return prefix
