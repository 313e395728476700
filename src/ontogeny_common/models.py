"""The protocol of both networks, and the functions that open their model files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self, cast

from ontogeny_common.errors import OntogenyError, format_suggestion
from ontogeny_common.modelfile import ModelFile, read_model, translate_record_errors
from ontogeny_common.settings import (
    flatten_settings,
    get_declarations,
    override_settings,
    resolve_settings,
)
from ontogeny_common.storage.records import Record

type Presets = Mapping[str, Mapping[str, Any]]
"""Overrides of the default settings, by preset name."""


class PersistentNetwork(Protocol):
    """A network whose state is stored as named records. AE's and DN's both implement it."""

    def __init__(self, settings_class: Any, /) -> None: ...

    @property
    def settings(self) -> Any:
        """The frozen settings dataclass, which has a `preset` field."""

    @classmethod
    def from_records(cls, records: Mapping[str, Record], /) -> Self:
        """Restore a saved network. Raises LookupError or ValueError for inconsistent records."""

    def take_changes(self) -> Mapping[str, Record | None]:
        """Return the records that changed since the previous call. None deletes a record."""

    def warm_up(self) -> None:
        """Compile or load the kernels, without changing the network's state."""

    def get_summary(self) -> Mapping[str, Any]:
        """Return settings and counts as JSON values."""


class _ReconfigurableNetwork(Protocol):
    """Required of a network that declares a setting as mutable."""

    def update_settings(self, overrides: Mapping[str, Any], /) -> None: ...


def load_model[N: PersistentNetwork](path: str | Path, kind: str, network_class: type[N]) -> N:
    """Load the `kind` ("ae" or "dn") model at `path`, without locking or changing the file."""
    return _restore_network(network_class, read_model(path, kind), path)


def open_model[N: PersistentNetwork](
    file: ModelFile | None,
    network_class: type[N],
    settings_class: type,
    presets: Presets,
    overrides: Mapping[str, Any],
) -> N:
    """Restore the network in `file`, or create one if the model is new.

    `overrides` holds values of `settings_class` by dotted name, and may name one of `presets`.
    Saved weights are valid only under the saved settings, so an override that differs from them
    raises OntogenyError unless the setting is mutable.
    """
    records = file.read() if file else {}
    if file is None or not records:
        preset = overrides.get("preset", "default")
        if preset not in presets:
            raise OntogenyError(
                f"There is no preset {preset!r}. {format_suggestion(preset, presets)}"
            )
        return network_class(resolve_settings(settings_class, presets[preset], overrides))
    restored = _restore_network(network_class, records, file.path)
    saved = flatten_settings(restored.settings)
    requested = flatten_settings(override_settings(restored.settings, overrides))
    changed = {name: requested[name] for name in overrides if requested[name] != saved[name]}
    for name in changed:
        if not get_declarations(settings_class)[name].mutable:
            raise OntogenyError(
                f"{file.path} was taught with {name} {saved[name]!r}, not {requested[name]!r}. "
                "Leave that setting out, or choose a new model file."
            )
    if changed:
        cast(_ReconfigurableNetwork, restored).update_settings(changed)
    return restored


def _restore_network[N: PersistentNetwork](
    network_class: type[N], records: Mapping[str, Record], path: str | Path
) -> N:
    with translate_record_errors(path):
        return network_class.from_records(records)
