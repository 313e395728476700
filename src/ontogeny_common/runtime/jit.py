"""The entry point to Numba. Compiled kernels take `njit` from here."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ontogeny_common.runtime.read_only import ensure_kernel_cache

# The four packages are installed together, so this one is writable if the others are.
ensure_kernel_cache(Path(__file__).parents[1])

# Numba imports `coverage` if it is installed, and then fails with versions before 7.6.1
# (numba#10239). colcon on Ubuntu 24.04 installs 7.4.4. None in sys.modules blocks that import.
_coverage = sys.modules.pop("coverage", None)
sys.modules["coverage"] = None  # type: ignore[assignment]
try:
    from ontogeny_common.runtime.kernel import Kernel
    from ontogeny_common.runtime.kernel_compiler import LinkOnlyCompiler
finally:
    del sys.modules["coverage"]
    if _coverage:
        sys.modules["coverage"] = _coverage


def njit(*, cache: bool = False, **options: Any) -> Any:
    """Return a decorator like `numba.njit(cache=cache, **options)`, without `parallel`."""

    def create_kernel(function: Callable[..., Any]) -> Kernel:
        target_options = {"nopython": True, "boundscheck": None} | options
        kernel = Kernel(function, targetoptions=target_options, pipeline_class=LinkOnlyCompiler)
        if cache:
            kernel.enable_caching()
        return kernel

    return create_kernel
