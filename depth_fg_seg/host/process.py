"""Settings for a whole process. Only our own programs make them; the library leaves its host alone."""

import atexit
import ctypes
import gc
import os

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


def tune_for_frames() -> None:
    """Call this before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and its threads spin at start
    # numba makes objects by the hundred thousand. Searching them for garbage takes a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc hands each freed image back to the kernel. Faulting the next one in costs more than segmenting it.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, mebibytes in (_TRIM_THRESHOLD, 128), (_TOP_PAD, 16), (_MMAP_THRESHOLD, 32):
            mallopt(option, mebibytes << 20)


def how_to_install(module: str | None) -> str:
    if module == "numba":  # which rosdep cannot install on Ubuntu 24.04
        return "build the package as docs/cameras.md describes"
    return 'source ROS 2, or pip install ".[ros]" in the checkout'
