"""The discrete cosine transform and the parameters of the patch features."""

import hashlib
import json

import numpy as np
import pytest

from dn_ros.features.patches import PATCHES, CosineBasis


def test_cosine_basis_is_orthonormal_and_invertible():
    basis = CosineBasis(2, 5, 7)
    rows = np.random.default_rng(0).normal(size=(4, 71)).astype(np.float32)
    transformed = basis.transform_inputs(rows)
    assert transformed @ transformed.T == pytest.approx(rows @ rows.T, abs=1e-4)
    assert basis.reconstruct_pixels(transformed[0]) == pytest.approx(rows[0], abs=1e-5)


def test_parameters_change_only_with_the_feature_version():
    digest = hashlib.sha256(json.dumps(PATCHES).encode()).hexdigest()[:12]
    assert (PATCHES.version, digest) == (1, "cf8db7e7e46f")
