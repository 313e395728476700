"""The modules that `python -m benchmarks.run` runs. Names that start with `_` are helpers."""
