"""Settings, each declared once as a dataclass field.

ROS parameters, command-line options, model files and the reference page all derive from these
declarations. A nested dataclass gives dotted names, and a preset is a dict of overrides.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce, wraps
from typing import Any, get_origin, get_type_hints

from ontogeny_common.errors import OntogenyError, format_suggestion

_TYPE_NAMES = {
    bool: "true or false",
    int: "an integer",
    float: "a number",
    str: "text",
    tuple: "a list of text",
}


@dataclasses.dataclass(frozen=True)
class Declaration:
    """One setting: its dotted name, type, default, description and allowed values."""

    name: str
    kind: type
    default: Any
    doc: str
    low: float | None
    high: float | None
    choices: Sequence[str]
    mutable: bool = False
    """Whether a saved model accepts another value."""

    def validate_value(self, value: Any) -> Any:
        """Return `value` as this setting's type, or raise an error that names what is allowed."""
        if self.kind is float and type(value) is int:
            value = float(value)
        elif self.kind is tuple and isinstance(value, list):
            value = tuple(value)
        if (
            not isinstance(value, self.kind)
            or isinstance(value, bool) != (self.kind is bool)
            or (isinstance(value, float) and math.isnan(value))
            or (isinstance(value, tuple) and not all(isinstance(item, str) for item in value))
        ):
            raise OntogenyError(f"{self.name} must be {_TYPE_NAMES[self.kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise OntogenyError(
                f"{self.name} cannot be {value!r}. {format_suggestion(str(value), self.choices)}"
            )
        if isinstance(value, int | float) and (
            (self.low is not None and value < self.low)
            or (self.high is not None and value > self.high)
        ):
            raise OntogenyError(f"{self.name} must be {self.allowed_values}, not {value}.")
        return value

    @property
    def allowed_values(self) -> str:
        """A description of the allowed values. Empty if every value of the type is allowed."""
        if self.low is not None and self.high is not None:
            return f"{self.low:g} to {self.high:g}"
        if self.low is not None:
            return f"at least {self.low:g}"
        if self.high is not None:
            return f"at most {self.high:g}"
        return ", ".join(filter(None, self.choices))


def setting[T](
    default: T,
    doc: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
    mutable: bool = False,
) -> T:
    """Declare a field of a settings dataclass, with inclusive bounds `low` and `high`."""
    return dataclasses.field(
        default=default,
        metadata={"doc": doc, "low": low, "high": high, "choices": choices, "mutable": mutable},
    )


def apply_presets[T](presets: Mapping[str, Mapping[str, Any]]) -> Callable[[type[T]], type[T]]:
    """Decorate a dataclass so that the fields left out of its constructor follow its `preset`."""

    def decorate_class(cls: type[T]) -> type[T]:
        initialize: Any = cls.__init__
        signature = inspect.signature(initialize)

        @wraps(initialize)
        def initialize_from_preset(self: Any, *args: Any, **kwargs: Any) -> None:
            initialize(self, *args, **kwargs)
            settings_class: type = type(self)
            arguments = signature.bind(self, *args, **kwargs).arguments
            omitted = signature.parameters.keys() - arguments.keys()
            if omitted and "preset" in arguments:
                get_declarations(settings_class)["preset"].validate_value(self.preset)
                preset_settings = override_settings(self, presets[self.preset])
                for name in omitted:
                    object.__setattr__(self, name, getattr(preset_settings, name))

        cls.__init__ = initialize_from_preset  # type: ignore[method-assign]
        return cls

    return decorate_class


@cache
def get_declarations(cls: type) -> dict[str, Declaration]:
    """Return every setting of the dataclass `cls`, by dotted name."""
    return {declaration.name: declaration for declaration in _iterate_declarations(cls(), "")}


def resolve_settings[T](cls: type[T], *overrides: Mapping[str, Any]) -> T:
    """Build validated settings from their preset and `overrides`, of which later ones win."""
    settings: Any = override_settings(cls(), *overrides)
    if "preset" not in flatten_settings(settings):
        return settings
    return override_settings(type(settings)(preset=settings.preset), *overrides)


def override_settings[T](settings: T, *overrides: Mapping[str, Any]) -> T:
    """Return a copy of `settings` with the validated `overrides` applied."""
    cls: type = type(settings)
    declarations = get_declarations(cls)
    values = flatten_settings(settings)
    for mapping in overrides:
        for name, value in mapping.items():
            if name not in declarations:
                raise OntogenyError(
                    f"There is no setting {name!r}. {format_suggestion(name, declarations)}"
                )
            values[name] = declarations[name].validate_value(value)
    return _build_settings(settings, values, "")


def flatten_settings(settings: Any) -> dict[str, Any]:
    """Return the value of every setting, by dotted name."""
    cls: type = type(settings)
    return {name: reduce(getattr, name.split("."), settings) for name in get_declarations(cls)}


def _iterate_declarations(defaults: Any, prefix: str) -> Iterator[Declaration]:
    hints = get_type_hints(type(defaults))
    for field in dataclasses.fields(defaults):
        value = getattr(defaults, field.name)
        if dataclasses.is_dataclass(value):
            yield from _iterate_declarations(value, f"{prefix}{field.name}.")
        else:
            hint = hints[field.name]
            yield Declaration(
                prefix + field.name, get_origin(hint) or hint, value, **field.metadata
            )


def _build_settings(template: Any, values: Mapping[str, Any], prefix: str) -> Any:
    fields = {}
    for field in dataclasses.fields(template):
        value = getattr(template, field.name)
        name = prefix + field.name
        is_nested = dataclasses.is_dataclass(value)
        fields[field.name] = (
            _build_settings(value, values, f"{name}.") if is_nested else values[name]
        )
    return type(template)(**fields)
