"""Limiting numerical libraries to one thread."""

import os
import sys


def limit_thread_pools() -> None:
    """Disable the thread pools of BLAS and OpenCV: the arrays are small, and the CPU is shared."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # A library that is already loaded does not read its environment variable again.
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, "blas")
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(1)
