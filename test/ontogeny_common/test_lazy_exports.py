"""Each package exports its public names."""

from importlib import import_module

import pytest


@pytest.mark.parametrize("package_name", ["ae_ros", "dn_ros", "ontogeny_common"])
def test_exports_resolve_within_their_package(package_name):
    package = import_module(package_name)
    assert {getattr(package, name).__module__.split(".")[0] for name in package.__all__} == {
        package_name
    }
    assert not hasattr(package, "missing")
