"""Package exports that are imported on first use (PEP 562).

The gate and `ontogeny --help` import these packages, and must start without Numba and OpenCV.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def create_lazy_getattr(package: str, modules_by_name: Mapping[str, str]) -> Callable[[str], Any]:
    """Create the `__getattr__` of `package`. Each module name is relative to `package`."""

    def import_attribute(name: str) -> Any:
        if name not in modules_by_name:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules_by_name[name]}"), name)

    return import_attribute
