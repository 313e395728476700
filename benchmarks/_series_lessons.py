"""The real time series, and AE and aeon's MiniRocket as classifiers of them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ae_ros import Network, Series, Text
from ae_ros.sheets.sheet import Sheet
from benchmarks.harness import get_data_directory

type Takes = list[tuple[str, Series]]
type Classifier = Callable[[Series], str | None]

_VALIDATION_FOLD_COUNT = 4


def load_takes(set_name: str, is_validation: bool) -> tuple[Takes, Takes]:
    """Read the takes to teach and those to ask, each with its name."""
    directory = get_data_directory() / "lessons" / set_name
    sheet, taught = Sheet(directory / "teach.csv", {}), []
    for row in sheet.rows:
        samples = sheet.read_samples(row)
        del samples["name"]
        taught.append((row.cells["name"], *samples.values()))
    if is_validation:
        counts: Counter[str] = Counter()
        folds: tuple[Takes, Takes] = [], []
        for take in taught:
            counts[take[0]] += 1
            folds[counts[take[0]] % _VALIDATION_FOLD_COUNT == 0].append(take)
        return folds
    sheet, names = Sheet(directory / "ask.csv", {}), (directory / "truth.json").read_text()
    rows = zip(json.loads(names), sheet.rows, strict=True)
    return taught, [(name, *sheet.read_samples(row).values()) for name, row in rows]


def teach_network(taught: Takes) -> Classifier:
    """Teach a new default network, one lesson at a time. "Unknown" gives None."""
    network = Network()
    for name, series in taught:
        network.learn({"name": Text(name), "sensor": series})

    def recall_name(series: Series) -> str | None:
        copy = replace(series)  # It has no cached features.
        answer = network.recall({"sensor": copy}).recalled.get("name")
        return answer and answer.exemplar.value

    return recall_name


def fit_minirocket(taught: Takes) -> Classifier:
    """Fit MiniRocket and a ridge classifier, with aeon's defaults."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    rocket = MiniRocketClassifier(random_state=0).fit(
        np.array([series.values.T for _, series in taught]), np.array([name for name, _ in taught])
    )
    return lambda series: rocket.predict(series.values.T[None])[0]
