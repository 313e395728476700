"""The competition and learning rules that the hidden and motor areas share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontogeny_common.runtime.jit import njit

Values = NDArray[np.floating[Any]]


@njit(cache=True)
def compute_amnesic_factor(age: float) -> float:
    """Return the amnesic function mu, which keeps an old neuron able to learn."""
    if age < 20:
        return 0.0
    return 2 * (age - 20) / 180 if age < 200 else 2 + (age - 200) / 2000


@njit(cache=True)
def compute_learning_rate(age: float, reinforcement: float) -> float:
    """Return the rate w2 of eq. 1. `reinforcement` is the neuron's sweet plus pain level."""
    return min((1 + reinforcement) * (1 + compute_amnesic_factor(age)) / age, 1.0)


@njit(cache=True)
def select_top_k(
    matches: Values, floor: float, neurons: NDArray[np.int64], responses: Values
) -> None:
    """Run top-k competition: y = (r - r[k+1]) / (r[1] - r[k+1]) for the k best of `matches`.

    The winners go to `neurons` and `responses`, best first, with -1 and 0 as padding. Nothing
    fires at or below `floor`, which also replaces r[k+1] when there are too few neurons.
    """
    k = len(neurons)
    best = np.full(k + 1, floor)
    indices = np.full(k + 1, -1)
    for neuron, match in enumerate(matches):
        index = k + 1
        while index > 0 and match > best[index - 1]:
            index -= 1
            if index < k:
                best[index + 1], indices[index + 1] = best[index], indices[index]
            best[index], indices[index] = match, neuron
    for index in range(k):
        match_range = best[0] - best[k]
        responses[index] = (best[index] - best[k]) / match_range if match_range > 0 else index == 0
        if indices[index] < 0:
            responses[index] = 0
        neurons[index] = indices[index] if responses[index] > 0 else -1


def update_reinforcement_level(
    level: Values, reinforcer: Values | float, age: Values, credit: Values | float = 1.0
) -> Values:
    """Return a pain or sweet level after a reinforcer: (1 - eta) level + eta reinforcer.

    Here eta = 0.4 + 0.6 / age, times the `credit` of the synapse.
    """
    eta = credit * (0.4 + 0.6 / np.maximum(age, 1))
    return (1 - eta) * level + eta * reinforcer


def modulate_match(match: Values, pain: Values, sweet: Values, alpha: float, beta: float) -> Values:
    """Return a motor neuron's match under reinforcement: max(u, 0) (1 - alpha p + beta s)."""
    return np.maximum(match, 0) * (1 - alpha * pain + beta * sweet)
