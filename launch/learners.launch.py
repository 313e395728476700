"""That other computer: both networks and the console, with no gate."""

from ontogeny_tools.launch.description import build_launch_description


def generate_launch_description():
    return build_launch_description("learners")
