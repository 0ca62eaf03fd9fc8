"""What `compute/jit.py` takes from numba's private parts. A failure here means that numba has changed."""

import sys

import numba
import numpy as np
import pytest

from depth_fg_seg import Segmenter
from depth_fg_seg.compute import jit


def doubled(value):
    return 2 * value


def test_a_kernel_has_no_reference_counts():
    def allocate():
        return np.zeros(3)[0]

    assert numba.njit(allocate)() == 0
    with pytest.raises(numba.TypingError):  # without numba's runtime, which keeps them, nothing can be allocated
        jit.kernel(allocate)()


def test_an_inlined_function_is_compiled_once_for_all_constants_and_leaves_no_call():
    inner = jit.inline(doubled)
    outer = numba.njit(lambda: inner(1) + inner(2))
    assert outer() == 6
    assert inner.signatures == [(numba.int64,)]
    assert "alwaysinline" in inner.inspect_llvm(inner.signatures[0])


def test_kernels_are_cached_in_our_folder_and_the_users_setting_stays(monkeypatch, tmp_path):
    monkeypatch.setattr(jit, "_cache_folder", lambda: str(tmp_path))
    users_folder = numba.config.CACHE_DIR
    assert jit.kernel(doubled)(1) == 2
    assert users_folder == numba.config.CACHE_DIR
    assert list(tmp_path.rglob("*.nbc"))
    again = jit.kernel(doubled)
    assert again(1) == 2
    assert again.stats.cache_hits


def test_no_argument_of_a_kernel_outgrows_the_fingerprint_of_old_numba():
    """numba 0.55 and 0.56 lose the start of one over 40 bytes. Each call then types it in Python, and leaks."""

    def size(kind):
        if isinstance(kind, numba.types.BaseTuple):
            return 2 + sum(map(size, kind))
        return 8 if isinstance(kind, numba.types.Array) else 1

    Segmenter().warm_up()
    modules = [each for name, each in sys.modules.items() if name.startswith("depth_fg_seg.")]
    compiled = [each for module in modules for each in vars(module).values() if getattr(each, "signatures", None)]
    kernels = [each for each in compiled if "forceinline" not in each.targetoptions]
    assert len(kernels) > 50
    assert not [each for each in kernels for kinds in each.signatures if max(map(size, kinds)) > 40]
