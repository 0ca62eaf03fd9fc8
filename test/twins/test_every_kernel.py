"""No kernel of `fused` is without a twin."""

import ast
from importlib import import_module
from pathlib import Path

import pytest
from plain_cells import TWINS

import depth_fg_seg

# The twins of these are in test/naive.py and test/test_fusion.py.
ELSEWHERE = {"mixture._learn", "mixture._heaviest_depth", "regions._keep", "regions._fill_holes"}


@pytest.mark.parametrize("package", ["background", "detection", "objects", "odometry", "reporting"])
def test_each_kernel_has_a_twin_that_a_test_calls(package):
    import_module(f"plain_{package}")
    tests = Path(__file__).with_name(f"test_{package}_twins.py").read_text()
    kernels = {
        f"{path.stem}.{each.name}": getattr(import_module(f"depth_fg_seg.{package}.{path.stem}"), each.name)
        for path in Path(depth_fg_seg.__file__).with_name(package).glob("*.py")
        for each in ast.parse(path.read_text()).body
        if "kernel" in map(ast.unparse, getattr(each, "decorator_list", ()))
    }
    compared = {
        name for name, kernel in kernels.items() if kernel in TWINS and f"plain.{TWINS[kernel].__name__}(" in tests
    }
    assert compared
    assert kernels.keys() - compared - ELSEWHERE == set()
