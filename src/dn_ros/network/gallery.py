"""Images of the hidden neurons' weights, as in the paper's Figs 2 and 3."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dn_ros.features.camera import Image
from dn_ros.network.model import Model

_SUBWINDOW_NAMES = [
    f"{y} {x}" for y in ("top", "middle", "bottom") for x in ("left", "centre", "right")
]


@dataclass(frozen=True)
class NeuronImage:
    """A hidden neuron's position, firing age, preferred motor output and rendered weights."""

    column: str
    index: int
    age: float
    label: str
    image: Image


def render_oldest_neurons(model: Model, count: int) -> list[NeuronImage]:
    """Render the `count` neurons with the highest firing age."""
    ages, column_count = model.hidden.ages, len(model.hidden.neuron_counts)
    images = []
    for neuron in np.argsort(-ages, kind="stable")[: min(count, np.count_nonzero(ages))].tolist():
        column, index = divmod(neuron, len(ages) // column_count)
        images.append(
            NeuronImage(
                _SUBWINDOW_NAMES[column] if column_count > 1 else "scene",
                index,
                float(ages[neuron]),
                model.readout.describe_neuron(neuron),
                model.extractor.render_weights(model.hidden.weights[neuron]),
            )
        )
    return images
