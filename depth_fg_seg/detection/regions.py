"""Connected regions of cells: which to keep, and which holes belong to them."""

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, lane_bits, load, look_up, lowest_bit, store, where
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.projection import FX, LAST_COLUMN

LONGEST_BASELINE = 120.0  # millimetres, as of a ZED
LARGEST_AREA = 65535  # cells; what a plane of areas holds


@kernel
def _keep(labels: Array, scores: tuple[Array, ...], worth: float, sums: Array, kept: Array) -> None:
    """`sums` comes in as zeros, with a column for each label. Its rows are the area, and then each score."""
    for y in range(kept.shape[0]):
        for start in range(0, kept.shape[1], WIDTH):
            bits = lane_bits(load(labels, y, start) > 0.0)
            while bits:
                x, bits = start + lowest_bit(bits), bits & (bits - 1)
                label = labels[y, x]
                sums[0, label] += 1
                for index in range(len(scores)):
                    sums[index + 1, label] += scores[index][y, x]
    for label in range(sums.shape[1]):
        for index in range(len(scores)):
            sums[0, label] = min(sums[0, label], LARGEST_AREA) * (worth * sums[index + 1, label] >= 1)
    for y in range(kept.shape[0]):
        for x in range(0, kept.shape[1], WIDTH):
            here = load(labels, y, x)
            store(kept, y, x, look_up(sums, here) if any_lane(here > 0.0) else here)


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
        self._labels = np.zeros(grid.cell_shape, np.int32)
        self._kept, self._above, self._below, self._filled = (grid.cells(np.uint16) for _ in range(4))

    def keep(self, members: Array, scores: tuple[Array, ...], worth: float) -> Array:
        """The areas of the connected regions of members over which each score, times its worth, sums to 1."""
        regions, labels = cv2.connectedComponentsWithAlgorithm(members, 4, cv2.CV_32S, cv2.CCL_WU, self._labels)
        _keep(labels, scores, worth, np.zeros((1 + len(scores), regions), np.float32), self._kept)
        return self._kept

    def fill_holes(self, frame: Frame, objects: Array) -> Array:
        """The objects, and the cells without readings that have an object on all four sides.

        The projector's shadow has background on one side, so it stays out.
        """
        _fill_holes(frame.valid_fraction, objects, self._above, self._below, self._filled)
        _fill_blind_band(frame.cell_depth, frame.rays[0], self._filled)
        return self._filled
