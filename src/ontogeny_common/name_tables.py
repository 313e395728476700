"""YAML tables that map names to entries, such as config/tastes.yaml and config/voice.yaml."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.runtime.share import get_share_path
from ontogeny_common.yaml_loader import load_yaml


def read_name_table[T](
    path: str, default_file_name: str, parse_entry: Callable[[Any], T]
) -> dict[str, T]:
    """Read the table at `path`, or config/`default_file_name` if `path` is empty.

    `parse_entry` receives scalars as strings, and rejects an entry by raising ValueError with the
    remedy. Every failure is raised as an OntogenyError that names the file.
    """
    table_path = Path(path).expanduser() if path else get_share_path("config", default_file_name)
    try:
        entries = load_yaml(table_path.read_bytes(), typed=False)
    except (OSError, InvalidInputError) as error:
        raise OntogenyError(f"Cannot read the table {table_path}: {error}.") from error
    if not isinstance(entries, dict) or not entries:
        example_path = get_share_path("config", default_file_name)
        raise OntogenyError(f"{table_path} lists no names. Write it like {example_path}.")
    table = {}
    for name, entry in entries.items():
        try:
            table[name] = parse_entry(entry)
        except ValueError as error:
            raise OntogenyError(f"{table_path}, {name!r}: {str(error).rstrip('.')}") from error
    return table
