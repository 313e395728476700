"""Reading ROS parameter files."""

import yaml


def flatten_tree(tree, prefix=""):
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flatten_tree(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def parse_parameter_file(text):
    """Return the parameter values in a file's `text`, by node and dotted name."""
    return {
        key.rpartition("/")[2]: dict(flatten_tree(section["ros__parameters"]))
        for key, section in yaml.safe_load(text).items()
    }
