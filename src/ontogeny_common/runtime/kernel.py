"""Numba's dispatcher, with a cache that loads quickly and that several processes may fill at once.

These classes extend Numba's internals, so pyproject.toml allows only the tested Numba release.
"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from ontogeny_common.runtime.kernel_compiler import replace_attribute


class Kernel(CPUDispatcher):
    """A function that is loaded from the cache, or else compiled, at its first call."""

    def enable_caching(self) -> None:
        self._cache = _KernelCache(self.py_func)

    def compile(self, signature: Any) -> Any:
        # Otherwise two processes repeat the work, and may save two signatures to the same file.
        # Nested locks follow the call graph, so their order is the same in every process.
        with global_compiler_lock, self._create_file_lock():
            return super().compile(signature)

    def _create_file_lock(self) -> AbstractContextManager[Any]:
        if not (directory := self._cache.cache_path):
            return nullcontext()
        path = Path(directory, f"{self.__module__}.{self.__name__}.lock")
        return FileLock(path, is_singleton=True)


class _CachedLibrary(JITCodeLibrary):
    """Machine code from the cache. Its LLVM code is parsed only if a new kernel calls this one."""

    @classmethod
    def _unserialize(cls, codegen: Any, state: Any) -> Any:
        name, _, (object_code, bitcode) = state
        library = cls(codegen, name)
        library._bitcode = bitcode
        library.enable_object_caching()
        library._set_compiled_object(object_code)
        library._finalize_final_module()
        return library

    def get_pointer_to_function(self, name: str) -> int:
        return self._codegen._engine.get_function_address(name)

    def _get_module_for_linking(self) -> Any:
        return llvm.parse_bitcode(self._bitcode)


class _KernelSerializer(CompileResultCacheImpl):
    def rebuild(self, target_context: Any, payload: Any) -> Any:
        with replace_attribute(type(target_context.codegen()), "_library_class", _CachedLibrary):
            return super().rebuild(target_context, payload)

    def reduce(self, compile_result: Any) -> Any:
        """Omit the globals of Numba's own functions. They are unused, and each is an import."""
        *fields, environments = super().reduce(compile_result)
        return *fields, [
            environment
            for environment in environments
            if not environment.globals["__name__"].startswith("numba.")
        ]


class _KernelCache(FunctionCache):
    _impl_class = _KernelSerializer

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Load without importing the compiler's implementations, which include SciPy's BLAS."""
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)
