from dataclasses import dataclass, field

import pytest

from ontogeny_common.errors import OntogenyError
from ontogeny_common.settings import flatten_settings, resolve_settings, setting


@dataclass(frozen=True)
class ColumnSettings:
    neurons: int = setting(750, "Neurons.", low=1, high=10_000)


@dataclass(frozen=True)
class Settings:
    rate: float = setting(0.5, "Rate.", low=0)
    mode: str = setting("frozen", "Mode.", choices=("frozen", "practice"))
    loop: bool = setting(False, "Loop.")
    topics: tuple[str, ...] = setting((), "Topics.")
    column: ColumnSettings = field(default_factory=ColumnSettings)


def test_later_overrides_win_and_reach_nested_settings():
    settings = resolve_settings(
        Settings, {"column.neurons": 9, "rate": 3}, {"rate": 2, "topics": ["a"]}
    )
    assert settings == Settings(rate=2.0, topics=("a",), column=ColumnSettings(9))
    assert type(settings.rate) is float
    assert resolve_settings(Settings, flatten_settings(settings)) == settings


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"rat": 1}, "Did you mean 'rate'"),
        ({"neurons": 1}, "Did you mean 'column.neurons'"),
        ({"mode": "practise"}, "Did you mean 'practice'"),
        ({"column.neurons": 0}, "1 to 10000"),
        ({"column.neurons": True}, "an integer"),
        ({"rate": float("nan")}, "a number"),
        ({"rate": "0,5"}, "a number"),
        ({"loop": 1}, "true or false"),
        ({"topics": [1]}, "a list of text"),
    ],
)
def test_invalid_value_error_names_the_allowed_values(overrides, message):
    with pytest.raises(OntogenyError, match=message):
        resolve_settings(Settings, overrides)
