"""Settings as ROS parameters."""

import sys
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.settings import Declaration, flatten_settings, get_declarations
from ontogeny_common.yaml_loader import load_yaml

_ROS_PARAMETER_PREFIXES = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def get_setting_values(parameters: Collection[Any]) -> dict[str, Any]:
    """Return the values of `parameters` by name, without those that ROS itself declares."""
    return {
        parameter.name: parameter.value
        for parameter in parameters
        if not parameter.name.startswith(_ROS_PARAMETER_PREFIXES)
    }


def get_parameter_overrides(node: Node) -> dict[str, Any]:
    """Return the overrides from the command line and parameter files, undeclared ones included."""
    return get_setting_values(node._parameter_overrides.values())


def check_section_names(node_name: str, settings_class: type, arguments: Sequence[str]) -> None:
    """Reject a parameter file section whose node name is misspelled, which ROS would ignore."""
    setting_names = {name.partition(".")[0] for name in get_declarations(settings_class)}
    for flag, file in pairwise(arguments):
        if flag != "--params-file":
            continue
        try:
            sections = load_yaml(Path(file).read_bytes())
        except InvalidInputError as error:
            raise OntogenyError(f"{file} is not valid YAML: {error}.") from error
        names = {str(key).rpartition("/")[2]: value for key, value in (sections or {}).items()}
        for name in [] if node_name in names else get_close_matches(node_name, names, cutoff=0.8):
            if names[name].get("ros__parameters", {}).keys() & setting_names:
                raise OntogenyError(f"{file} has a section {name!r}. Did you mean {node_name!r}?")


def declare_parameters(node: Node, settings: Any, adjustable: Collection[str]) -> None:
    """Declare each of `settings` with its description, range and effective value."""
    settings_class: type = type(settings)
    declarations = get_declarations(settings_class)
    node.declare_parameters(
        "",
        [
            (
                name,
                list(value) if isinstance(value, tuple) else value,
                _create_descriptor(declarations[name], read_only=name not in adjustable),
            )
            for name, value in flatten_settings(settings).items()
        ],
        ignore_override=True,
    )


def _create_descriptor(setting: Declaration, read_only: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=setting.doc,
        additional_constraints=setting.allowed_values,
        read_only=read_only,
        dynamic_typing=setting.kind is tuple,  # an empty list has no element type
    )
    if setting.low is not None or setting.high is not None:
        low = -sys.maxsize if setting.low is None else setting.low
        high = sys.maxsize if setting.high is None else setting.high
        if setting.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
        elif setting.kind is float:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
    return descriptor
