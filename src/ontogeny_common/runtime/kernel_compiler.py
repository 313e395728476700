"""A Numba pipeline that generates machine code only for the functions that Python calls.

Numba compiles each function that a kernel uses, such as its `np.zeros`, to machine code with a C
wrapper, although the kernel links a copy of its LLVM code. Omitting that saves a fifth of the time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.cpu import CPUContext

_PYTHON_WRAPPER_PREFIX = "_ZN7cpython"
_set_environment = JITCPUCodegen.set_env


class LinkOnlyCompiler(Compiler):
    """Numba's default pipeline. Its changes last for one kernel, under the global compiler lock."""

    def compile_extra(self, function: Any) -> Any:
        with (
            replace_attribute(JITCPUCodegen, "_library_class", _Library),
            replace_attribute(JITCPUCodegen, "set_env", _set_environment_if_defined),
            replace_attribute(CPUContext, "create_cfunc_wrapper", lambda *_, **__: None),
        ):
            return super().compile_extra(function)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Skip declarations, for which creating the passes is the only effect."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                pass_manager, pass_builder = self._codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)

    def _finalize_final_module(self) -> None:
        if self._needs_machine_code():
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True

    def _needs_machine_code(self) -> bool:
        """True if it is empty because it was cached, has a Python wrapper, or is recursive."""
        module = self._final_module
        names = [symbol.name for symbol in (*module.functions, *module.global_variables)]
        prefixes = _PYTHON_WRAPPER_PREFIX, RuntimeLinker.PREFIX
        return not names or any(name.startswith(prefixes) for name in names)


def _set_environment_if_defined(codegen: Any, name: str, environment: Any) -> None:
    if codegen._engine.get_global_value_address(name):
        _set_environment(codegen, name, environment)


@contextmanager
def replace_attribute(owner: type, name: str, value: object) -> Iterator[None]:
    """Set the class attribute `name` of `owner` to `value`, for the duration of the block."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
