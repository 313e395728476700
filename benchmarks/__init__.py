"""Long evaluations and speed measurements, run as `python -m benchmarks.NAME`."""
