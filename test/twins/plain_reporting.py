"""The twins of the kernels in reporting/."""

import numpy as np
from plain_cells import each_cell, nearest, twin_of

from depth_fg_seg.background.keyframes import HIDDEN
from depth_fg_seg.reporting import visibility
from depth_fg_seg.reporting.visibility import LOST


@twin_of(visibility._count_readings)
def count_readings(valid_fraction, expected, watched):
    """All readings, those that are expected, and those of them that are missing."""
    return valid_fraction.sum(), expected[watched].sum(), np.maximum(expected - valid_fraction, 0)[watched].sum()


@twin_of(visibility._mark)
@each_cell
def mark(depth, valid_fraction, seen, foreground, expected, at_rest):
    if foreground:
        return 0
    if (depth and not seen) or (at_rest and expected - valid_fraction > LOST):
        return visibility._UNKNOWN
    return visibility._HOLE if not at_rest and valid_fraction < LOST else 0


@twin_of(visibility._find_surfaces_in)
def surfaces_in(holes, depth, lens, pose):
    """The holes in which a point lands, from some rows of a keyframe."""
    found, used = np.zeros_like(holes), np.s_[visibility._ROW_STRIDE // 2 :: visibility._ROW_STRIDE]
    points = lens.points(depth)[used][(depth[used] > 0) & (depth[used] < HIDDEN)]
    for row, column, _, in_view in lens.project(points, pose):
        if in_view:
            found[nearest(row), nearest(column)] = True
    return found & holes


@twin_of(visibility._enlarge)
def enlarge(cells, cell, mask):
    return 255 * (np.kron(cells, np.ones((cell, cell), bool))[: len(mask), : mask.shape[1]] & ~mask)
