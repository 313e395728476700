"""A time series to its recall, compared with aeon's MiniRocket and a ridge classifier."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

from benchmarks._series_lessons import fit_minirocket, load_takes, teach_network
from benchmarks.harness import Comparison, SpeedResult, measure_interleaved

TARGET_RATIO = 2


def compare_recall(set_name: str) -> Comparison:
    """Time both classifiers on the same takes, one take per call."""
    taught, asked = load_takes(set_name, is_validation=False)
    classifiers = teach_network(taught), fit_minirocket(taught)
    cues = [series for _, series in asked]
    ontogeny_seconds, baseline_seconds = measure_interleaved(
        *(
            lambda classify=classify, remaining=remaining: classify(next(remaining))
            for classify, remaining in zip(classifiers, (cycle(cues), cycle(cues)), strict=True)
        ),
        call_count=len(cues),
    )
    counts = [sum(classify(series) == name for name, series in asked) for classify in classifiers]
    row_count, field_count = cues[0].values.shape
    return Comparison(
        f"A {row_count / cues[0].rate:.2g} s series of {field_count} fields to its recall",
        ontogeny_seconds,
        "aeon's MiniRocket with ridge",
        baseline_seconds,
        TARGET_RATIO,
        f"{set_name}: {counts[0]} and {counts[1]} of {len(asked)} are right",
    )


def run_benchmarks() -> Iterator[SpeedResult]:
    """Yield every result."""
    yield from map(compare_recall, ("terrain", "gestures"))
