"""The two decorators that compile our functions, and the cache that keeps the result."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from depth_fg_seg.host.disk import writable

# Kernels never allocate, so they need no reference counts, which would cost an atomic per call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str | None:
    """A writable folder named after the source, or None where there is none.

    numba watches only a kernel's own file, and would run stale code after an upgrade that changed
    a function which the kernel inlines. Two versions of numba would keep evicting each other's code.
    """
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"compute.jit" in (source := path.read_bytes()) or path.parent.name == "compute":
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or home, "depth_fg_seg", digest.hexdigest()[:16])
    return str(folder) if writable(folder) else None


def cache_is_empty() -> bool:
    """False also where there is no cache to fill."""
    return (folder := _cache_folder()) is not None and not any(Path(folder).rglob("*.nbi"))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls. It releases the GIL, so threads can share its rows."""
    folder, users_folder = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or ""  # numba reads this once, while decorating
    try:
        return numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call; it dissolves into their loops."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    # numba would compile it anew for each constant that it is given. LLVM folds those anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, named: template(tuple(map(numba.types.unliteral, args)), named)
    return compiled
