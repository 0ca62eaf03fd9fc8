"""Connected regions of cells: which to keep, and which holes belong to them."""

import numpy as np

from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, lane_bits, load, lowest_bit, store, where
from depth_fg_seg.compute.maths import count
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.projection import FX, LAST_COLUMN

LONGEST_BASELINE = 120.0  # millimetres, as of a ZED
LARGEST_AREA = 65535  # cells; what a plane of areas holds


@inline
def _claim_run(members: Array, y: int, x: int, runs: Array, found: int) -> int:
    """Take the row of members through (y, x) out of the plane, and list it."""
    start, stop = x, x + 1
    while start > 0 and members[y, start - 1] > 0:
        start -= 1
    while stop < members.shape[1] and members[y, stop] > 0:
        stop += 1
    for column in range(start, stop):
        members[y, column] = 0
    runs[found, 0], runs[found, 1], runs[found, 2] = y, start, stop
    return found + 1


@inline
def _claim_region(members: Array, y: int, x: int, runs: Array) -> int:
    """List the runs that are joined to (y, x) by a side. Returns how many."""
    done, found = 0, _claim_run(members, y, x, runs, 0)
    while done < found:
        for row in (runs[done, 0] - 1, runs[done, 0] + 1):
            if 0 <= row < members.shape[0]:
                for column in range(runs[done, 1], runs[done, 2]):
                    if members[row, column] > 0:
                        found = _claim_run(members, row, column, runs, found)
        done += 1
    return found


@inline
def _sum(score: Array, runs: Array, found: int) -> float:
    summed = 0.0
    for run in range(found):
        for column in range(runs[run, 1], runs[run, 2]):
            summed += score[runs[run, 0], column]
    return summed


@kernel
def _keep(
    cells: Array, wanted: int, scores: tuple[Array, ...], worth: float, work: tuple[Array, Array], kept: Array
) -> None:
    (rows, columns), (members, runs) = kept.shape, work
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            store(kept, y, x, 0.0)
            store(members, y, x, count(load(cells, y, x) == wanted))
    for y in range(rows):
        for start in range(0, columns, WIDTH):
            seeds = load(members, y, start) > 0.0
            bits = lane_bits(seeds & (load(scores[0], y, start) > 0.0)) if any_lane(seeds) else 0
            while bits:
                x, bits = start + lowest_bit(bits), bits & (bits - 1)
                if members[y, x]:
                    found = _claim_region(members, y, x, runs)
                    passes = True
                    for score in scores:
                        passes = passes and worth * _sum(score, runs, found) >= 1
                    area = 0
                    for run in range(found):
                        area += runs[run, 2] - runs[run, 1]
                    for run in range(found if passes else 0):
                        for column in range(runs[run, 1], runs[run, 2]):
                            kept[runs[run, 0], column] = min(area, LARGEST_AREA)


@kernel
def _fill_holes(valid_fraction: Array, objects: Array, above: Array, below: Array, filled: Array) -> None:
    rows, columns = valid_fraction.shape
    for y in range(rows):  # is the first cell with a reading, looking up, part of an object? And down?
        up = rows - 1 - y
        for x in range(0, columns, WIDTH):
            store(above, y, x, where(load(valid_fraction, y, x) > 0.0, load(objects, y, x), load(above, y - 1, x)))
            store(filled, y, x, load(objects, y, x))
            store(below, up, x, where(load(valid_fraction, up, x) > 0.0, load(objects, up, x), load(below, up + 1, x)))
    for y in range(rows):
        stop = 0
        for first in range(0, columns, WIDTH):
            if not any_lane((load(valid_fraction, y, first) <= 0.0) & (load(objects, y, first - 1) > 0.0)):
                continue
            for start in range(max(first, stop + 1), first + WIDTH):
                if start > stop and valid_fraction[y, start] <= 0 and objects[y, start - 1] > 0:
                    stop = start
                    while stop < columns and valid_fraction[y, stop] <= 0:
                        stop += 1
                    if stop < columns and objects[y, stop] > 0:
                        for x in range(start, stop):
                            filled[y, x] = min(above[y, x], below[y, x])


@kernel
def _fill_blind_band(depth: Array, lens: Array, objects: Array) -> None:
    """A camera that triangulates reads nothing in a band at one side, which is the wider the nearer a surface is."""
    for y in range(depth.shape[0]):
        for border, inward in ((0, 1), (int(lens[LAST_COLUMN]), -1)):
            width = 0
            while width < lens[LAST_COLUMN] and depth[y, border + inward * width] <= 0:
                width += 1
            x = border + inward * width
            if objects[y, x] > 0 and (width - 1) * depth[y, x] < LONGEST_BASELINE * lens[FX]:
                for step in range(width):
                    objects[y, border + inward * step] = objects[y, x]


class Regions:
    def __init__(self, grid: Grid) -> None:
        self._work = grid.flags(), np.zeros((grid.cell_shape[0] * grid.cell_shape[1] // 2, 3), np.int32)
        self._kept, self._above, self._below, self._filled = (grid.cells(np.uint16) for _ in range(4))

    def keep(self, cells: Array, wanted: int, scores: tuple[Array, ...], worth: float) -> Array:
        """The areas of the regions with the wanted value over which each score, times its worth, sums to 1."""
        _keep(cells, wanted, scores, worth, self._work, self._kept)
        return self._kept

    def fill_holes(self, frame: Frame, objects: Array) -> Array:
        """The objects, and the cells without readings that have an object on all four sides.

        The projector's shadow has background on one side, so it stays out.
        """
        _fill_holes(frame.valid_fraction, objects, self._above, self._below, self._filled)
        _fill_blind_band(frame.cell_depth, frame.rays[0], self._filled)
        return self._filled
