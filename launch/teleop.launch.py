"""Keyboard and pad teleop."""

from ontogeny_tools.nodes.launching import describe


def generate_launch_description():
    return describe("teleop")
