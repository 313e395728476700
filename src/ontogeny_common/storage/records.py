"""Serialization of the records in a model file. Deserialization executes no code."""

import json
import re
import zlib
from typing import Any

import numpy as np

type Record = Any
"""A numeric array, bytes, or any JSON value other than null."""

_ARRAY_LAYOUT = re.compile(r"([<|][biuf][1248])((?: \d+)*)")


def pack_record(record: Record) -> tuple[str, bytes | memoryview]:
    """Return the layout ("json", "bytes", or dtype and shape as in "<f4 9 750") and the bytes."""
    if isinstance(record, np.ndarray):
        array = record.astype(record.dtype.newbyteorder("<"), order="C", copy=False)
        layout = " ".join([array.dtype.str, *map(str, array.shape)])
        if not _ARRAY_LAYOUT.fullmatch(layout):
            raise TypeError(f"A model cannot hold an array of {array.dtype}.")
        return layout, array.reshape(-1).view(np.uint8).data
    if isinstance(record, bytes):
        return "bytes", record
    return "json", json.dumps(record, separators=(",", ":")).encode()


def unpack_record(layout: str, data: bytes) -> Record:
    """Invert `pack_record`. No array larger than `data` is allocated, whatever `layout` claims."""
    if layout == "bytes":
        return data
    if layout == "json":
        return json.loads(data)
    if not (match := _ARRAY_LAYOUT.fullmatch(layout)):
        raise ValueError(f"unknown record layout {layout[:40]!r}")
    return np.frombuffer(data, match[1]).reshape([*map(int, match[2].split())]).copy()


def compute_checksum(name: str, layout: str, data: bytes | memoryview) -> int:
    """Compute the CRC-32 of a record's name, layout and data."""
    return zlib.crc32(data, zlib.crc32(f"{name}\n{layout}\n".encode()))
