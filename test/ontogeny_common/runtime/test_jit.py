"""Kernels compute what NumPy does, when compiled and when loaded from a shared cache."""

import json
import os
import subprocess
import sys

import numba
import numpy as np

from ontogeny_common.runtime.jit import njit

PROGRAM = """
import json, sys
import numpy as np
from ontogeny_common.runtime.jit import njit

@njit(cache=True)
def square_values(values):
    return values * values

@njit(cache=True)
def sum_squares(values):
    return square_values(values).sum()

@njit()
def call_cached_kernel(values):
    return square_values(values)

if sys.argv[1] == "uncached":
    sys.exit(int(call_cached_kernel(np.arange(4)).sum() + square_values(np.arange(4)).sum()))
print(json.dumps({
    "sums": [float(sum_squares(np.arange(4, dtype=name))) for name in sys.argv[1:]],
    "miss_count": sum_squares.stats.cache_misses.total(),
    "has_compiler": "numba.np.linalg" in sys.modules,
}))
"""


def test_concurrent_processes_compile_each_signature_once(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def start_program(*type_names):
        command = [sys.executable, tmp_path / "program.py", *type_names]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)

    processes = start_program("float32", "int64"), start_program("int64", "float32")
    results = [json.loads(process.communicate()[0]) for process in processes]
    assert [result["sums"] for result in results] == [[14, 14]] * 2
    assert sum(result["miss_count"] for result in results) == 2

    cached = json.loads(start_program("float32", "int64").communicate()[0])
    assert cached == {"sums": [14, 14], "miss_count": 0, "has_compiler": False}
    assert start_program("uncached").wait() == 28


def test_recursive_helper_is_linked():
    @njit()
    def sort_indices(values):
        return np.argsort(values, kind="mergesort")

    values = np.random.default_rng(0).random(200)
    assert (sort_indices(values) == np.argsort(values)).all()


def test_other_users_of_numba_keep_their_c_wrappers():
    assert njit()(lambda count: np.ones(count).size)(3) == 3
    assert numba.cfunc("int64(int64)")(lambda count: np.ones(count).size).ctypes(3) == 3
