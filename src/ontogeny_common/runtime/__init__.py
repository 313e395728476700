"""The process environment: installed files, signals, threads, DDS variables and Numba."""
