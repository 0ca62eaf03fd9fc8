"""The kernels of reporting/, against their twins."""

import numpy as np
import plain_reporting as plain
import pytest
from twin_inputs import Bench, assert_close, both_widths

from depth_fg_seg.reporting import visibility


@both_widths
def test_readings_are_counted(shape):
    bench = Bench(shape)
    valid_fraction, expected, watched = bench.uniform(0, 1), bench.uniform(0, 1), bench.chance(0.8)
    found = visibility._count_readings(bench.plane(valid_fraction), bench.plane(expected), bench.flags(watched))
    assert_close(found, plain.count_readings(valid_fraction, expected, watched))


@both_widths
@pytest.mark.parametrize("at_rest", [True, False])
def test_unknown_cells_are_marked(shape, at_rest):
    bench = Bench(shape)
    depth, valid_fraction, expected = bench.surfaces(2000, holes=0.3), bench.uniform(0, 1), bench.uniform(0, 1)
    seen, foreground, marks = bench.chance(0.7), bench.chance(0.2), np.empty(bench.grid.cell_shape, np.uint8)
    cells = bench.plane(depth), bench.plane(valid_fraction), bench.flags(seen), bench.flags(foreground)
    visibility._mark(cells, bench.plane(expected), at_rest, marks)
    bench.assert_same(marks, plain.mark(depth, valid_fraction, seen, foreground, expected, at_rest))
    assert len(np.unique(bench.crop(marks))) == 3 - at_rest
