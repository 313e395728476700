"""Quantized screening against exact matching."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dn_ros.network.hidden.area import HiddenArea
from dn_ros.network.settings import HiddenSettings
from dn_ros.network.state_store import StateStore


@given(
    seed=st.integers(0, 99),
    size=st.sampled_from([30, 449, 1500]),
    decay=st.sampled_from([0, 0.5, 1.5]),
    dispersion=st.sampled_from([0.02, 0.3, 10]),
)
def test_screening_never_drops_a_winner(seed, size, decay, dispersion):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(size=size) + dispersion * rng.normal(size=(201, size))) / np.arange(
        1, size + 1
    ) ** decay
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    hidden = HiddenArea(HiddenSettings(neurons=200, floor=-1.0), (1, size), 1, StateStore())
    hidden.weights[:], hidden.neuron_counts[:] = rows[1:], 200
    hidden.encode_weights(np.arange(200))
    firing = hidden.compute_firing(rows[:1], np.zeros(1, np.float32), 1.0)
    cosines = rows[1:].astype(float) @ rows[0]
    assert np.sort(firing.matches[0])[-9:] == pytest.approx(np.sort(cosines)[-9:], abs=2e-6)
