"""The simulated walkway and tabletop, with both networks, the gate and the console."""

from ontogeny_tools.nodes.launching import describe


def generate_launch_description():
    return describe("sim")
