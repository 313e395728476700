"""A bag, played into both networks. There is no gate, so nothing can move."""

from ontogeny_tools.launch.description import build_launch_description


def generate_launch_description():
    return build_launch_description("replay")
