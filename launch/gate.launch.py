"""The gate and the sensors, for a robot whose learners run on another computer."""

from ontogeny_tools.launch.description import build_launch_description


def generate_launch_description():
    return build_launch_description("gate")
