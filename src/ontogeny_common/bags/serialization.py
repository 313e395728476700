"""Conversion between CDR data and messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from ontogeny_common.bags.definitions import get_installed_typestore
from ontogeny_common.errors import OntogenyError, format_suggestion

IMAGE_TYPE = "sensor_msgs/msg/Image"

_DTYPES = {"byte": "uint8", "octet": "uint8", "char": "uint8"}


def deserialize_message(store: Typestore, type_name: str, data: bytes | memoryview) -> Any:
    """Deserialize like `store.deserialize_cdr`, but accept the trailing padding that ROS adds.

    The pixels of an Image are a view of `data`. Other messages are copied, which aligns their
    arrays and lets the chunk that `data` belongs to be freed.
    """
    layout = store.get_msgdef(type_name)
    decoders = {b"\0\0": layout.deserialize_cdr_be, b"\0\1": layout.deserialize_cdr_le}
    view = memoryview(data)[4:]
    body = view if type_name == IMAGE_TYPE else bytes(view)
    return decoders[bytes(data[:2])](body, 0, layout.cls, store)[0]


def serialize_fields(type_name: str, fields: Mapping[str, Any]) -> bytes:
    """Serialize a message as CDR, in the installed layout of `type_name`."""
    store = get_installed_typestore(type_name)
    return bytes(store.serialize_cdr(_build_message(store, type_name, fields), type_name))


def _build_message(store: Typestore, name: str, values: Mapping[str, Any]) -> Any:
    fields = dict(store.fielddefs[name][1])
    for field in values.keys() - fields.keys():
        raise OntogenyError(f"{name} has no field {field!r}. {format_suggestion(field, fields)}")
    arguments = {
        field: _build_field_value(store, field_type, values.get(field))
        for field, field_type in fields.items()
    }
    return store.types[name](**arguments)


def _build_field_value(store: Typestore, field_type: Any, value: Any) -> Any:
    node_type, detail = field_type
    if node_type == Nodetype.NAME:
        return _build_message(store, detail, value or {})
    if node_type == Nodetype.BASE:
        return value if value is not None else "" if detail[0] == "string" else 0
    element_type, length = detail
    if value is None:
        value = (
            [_build_field_value(store, element_type, None)] * length
            if node_type == Nodetype.ARRAY
            else []
        )
    if element_type[0] == Nodetype.NAME or element_type[1][0] == "string":
        return [_build_field_value(store, element_type, element) for element in value]
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return np.ravel(np.asarray(value, _DTYPES.get(element_type[1][0], element_type[1][0])))
