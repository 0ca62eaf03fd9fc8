"""The kernels of reporting/, against their twins."""

import numpy as np
import plain_reporting as plain
import pytest
from twin_inputs import Bench, assert_close, assert_reached, both_widths, motion

from depth_fg_seg.compute.lanes import WIDTH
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


@both_widths
@pytest.mark.parametrize("ahead", [-0.3, 0.3])
def test_surfaces_are_found_in_holes(shape, ahead):
    bench, pose = Bench(shape), motion(0.03, -0.1, 0.05, 0.1, -0.02, ahead)
    stored = bench.view(bench.surfaces(0, 1000, 3000, size=3), pose, bench.chance(0.2)).keyframe.depth
    holes, landed = np.ascontiguousarray(bench.flags(bench.chance(0.6))), np.empty((1, WIDTH), np.float32)
    visibility._find_surfaces_in(holes, stored, bench.rays, pose, landed, (found := np.zeros_like(holes)).ravel())
    bench.assert_same(found, expected := plain.surfaces_in(bench.crop(holes) > 0, bench.crop(stored), bench.lens, pose))
    assert_reached(found=expected)


@both_widths
@pytest.mark.parametrize("scale", [1, 2])
def test_cells_are_enlarged(shape, scale):
    bench = Bench(shape, scale)
    grid, cells, mask = bench.grid, bench.chance(0.2), bench.rng.random(shape) < 0.3
    image = np.zeros(grid.pixel_shape, np.uint8)
    grid.each_band(visibility._enlarge, bench.flags(cells), grid.padded(255 * mask, np.uint8), image)
    assert_close(grid.crop(image), plain.enlarge(cells, grid.cell, mask))
