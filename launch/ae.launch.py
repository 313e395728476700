"""AE and the console."""

from ontogeny_tools.launch.description import build_launch_description


def generate_launch_description():
    return build_launch_description("ae")
