"""Message definitions from the bag, from installed packages, or from ROS 2 Humble."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.share import get_share_path

_HEADER_TYPE = "std_msgs/msg/Header"
_IDL_SEPARATOR = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)


@cache
def build_typestore(type_name: str, definition: str = "", is_ros1: bool = False) -> Typestore:
    """Build a store that serializes `type_name` as CDR, in the layout of `definition`."""
    types: dict[str, Any] = {}
    if _IDL_SEPARATOR.search(definition):
        for part in filter(str.strip, _IDL_SEPARATOR.split(definition)):
            types |= get_types_from_idl(part)
    elif definition.strip():
        types |= get_types_from_msg(definition, type_name)
    if is_ros1:
        # ROS 2 dropped Header.seq, and has lower-case field names such as CameraInfo.k.
        types = {
            name: (constants, [(field.lower(), field_type) for field, field_type in fields])
            for name, (constants, fields) in types.items()
            if name != _HEADER_TYPE
        }
    # Only Humble and older record no definitions, so their layouts come before installed ones.
    return _register_types(types, type_name, (_get_humble_definition, _read_installed_definition))


@cache
def get_installed_typestore(type_name: str) -> Typestore:
    """Return a store with `type_name` in the layout that the installed nodes use."""
    return _register_types({}, type_name, (_read_installed_definition, _get_humble_definition))


def _register_types(
    types: dict[str, Any], name: str, sources: Sequence[Callable[[str], Any]]
) -> Typestore:
    """Register `types`, and take each missing dependency of `name` from the first source."""
    pending, visited = [name], set()
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        types[name] = types.get(name) or next(
            filter(None, (source(name) for source in sources)), None
        )
        if not types[name]:
            raise OntogenyError(f"{name!r} is not defined. Source the workspace that has it.")
        for _, (node_type, detail) in types[name][1]:
            if node_type in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                node_type, detail = detail[0]
            if node_type == Nodetype.NAME:
                pending.append(detail)
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


def _read_installed_definition(name: str) -> Any:
    if match := re.fullmatch(r"(\w+)/msg/(\w+)", name):
        package, file = match[1], f"{match[2]}.msg"
        prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
        paths = [Path(prefix, "share", package, "msg", file) for prefix in prefixes]
        for path in [get_share_path("msg", file)] if package == "ontogeny" else paths:
            if path.is_file():
                return get_types_from_msg(path.read_text(encoding="utf-8"), name)[name]
    return None


def _get_humble_definition(name: str) -> Any:
    return import_module("rosbags.typesys.stores.ros2_humble").FIELDDEFS.get(name)
