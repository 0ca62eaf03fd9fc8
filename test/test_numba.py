"""What `compute/jit.py` takes from numba's private parts. A failure here means that numba has changed."""

import numba
import numpy as np
import pytest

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
