"""The paper's designed tastes (section IV): six values, each uniform in a range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ontogeny_common.errors import format_suggestion
from ontogeny_common.name_tables import read_name_table

TASTES = ("sweet", "sour", "hot", "salt", "bitter", "umami")


@dataclass(frozen=True)
class TasteRange:
    """The range of each of an object's tastes, in the order of `TASTES`."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def draw_sample(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw one value per taste, uniformly from its range."""
        return np.asarray(rng.uniform(self.low, self.high))

    def contains(self, values: ArrayLike) -> bool:
        """Return whether `values` are in range, allowing for float32 rounding."""
        return bool(np.allclose(np.clip(values, self.low, self.high), values, atol=1e-6))


def read_tastes(path: str = "") -> dict[str, TasteRange]:
    """Read each object's taste ranges from YAML. An empty `path` reads config/tastes.yaml."""
    return read_name_table(path, "tastes.yaml", _parse_taste_range)


def _parse_taste_range(entry: object) -> TasteRange:
    if not isinstance(entry, dict):
        raise ValueError("expected a mapping of tastes, such as {sweet: [0.5, 0.6], sour: 0.1}")
    for taste in entry:
        if taste not in TASTES:
            raise ValueError(f"{taste!r} is not a taste. {format_suggestion(taste, TASTES)}")
    low, high = zip(
        *(_parse_interval(taste, entry.get(taste, "0")) for taste in TASTES), strict=True
    )
    return TasteRange(low, high)


def _parse_interval(taste: str, value: str | list[str]) -> tuple[float, float]:
    error = ValueError(
        f"{taste} is {value!r}; expected a number or [low, high] within 0 to 1, with decimal points"
    )
    try:
        low, high = map(float, value if isinstance(value, list) else (value, value))
    except (TypeError, ValueError):
        raise error from None
    if not 0 <= low <= high <= 1:
        raise error
    return low, high
