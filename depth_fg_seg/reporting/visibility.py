"""What the camera cannot see: the whole view, when it is blind, or the places that are `unknown`."""

import cv2
import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.keyframes import FEWEST_READINGS, HIDDEN
from depth_fg_seg.compute.grid import Array, Grid, any_under_pixels, under_pixels
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    lane_bits,
    load,
    look_up,
    lowest_bit,
    maximum,
    splat,
    store,
    where,
)
from depth_fg_seg.compute.maths import total
from depth_fg_seg.detection.method import Detection
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.poses import inverse
from depth_fg_seg.geometry.projection import Rays, moved, nearest_cell, project, rigid
from depth_fg_seg.odometry.registration import Fit

LOST = 0.5  # share of the expected readings
ANOTHER_VIEW = 0.2  # share of the picture. This many readings that do not fit show a new place, not a covered lens
_HOLE, _UNKNOWN = 1, 2
_ROW_STRIDE = 4  # of a keyframe's cells that are looked for in the holes
_BETWEEN_ROWS = np.ones((2 * _ROW_STRIDE - 1, 5), np.uint8)


@kernel
def _count_readings(valid_fraction: Array, expected: Array, watched: Array) -> tuple[float, float, float]:
    """All readings, those that the fixed view expects, and how many of those are missing."""
    readings, wanted, missing = splat(0.0), splat(0.0), splat(0.0)
    for y in range(valid_fraction.shape[0]):
        for x in range(0, valid_fraction.shape[1], WIDTH):
            here, expected_here = load(valid_fraction, y, x), load(expected, y, x) * load(watched, y, x)
            readings, wanted, missing = (
                readings + here,
                wanted + expected_here,
                missing + maximum(expected_here - here, 0.0),
            )
    return total(readings), total(wanted), total(missing)


class ExpectedReadings:
    def __init__(self, grid: Grid) -> None:
        self._cell_share, self._lately = grid.cell_share, 0.0

    def check(self, frame: Frame, fit: Fit, fixed: FixedView) -> tuple[bool, bool]:
        """Whether most of the expected readings are lost, and whether there are next to none."""
        readings, wanted, missing = _count_readings(frame.valid_fraction, fixed.reading_rate, frame.watched)
        share = readings * self._cell_share
        if fit.at_rest:
            lost = missing > LOST * wanted and wanted * self._cell_share > FEWEST_READINGS
        else:
            lost = share < min(LOST * self._lately, ANOTHER_VIEW)
        if not lost:
            self._lately += min(frame.seconds, 1.0) * (share - self._lately)
        return bool(lost), bool(share <= FEWEST_READINGS)


@kernel
def _mark(cells: tuple[Array, ...], expected: Array, at_rest: bool, marks: Array) -> None:
    depth, valid_fraction, seen, foreground = cells
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            here = load(valid_fraction, y, x)
            mark = (
                where(load(expected, y, x) - here > LOST, _UNKNOWN, 0.0) if at_rest else where(here < LOST, _HOLE, 0.0)
            )
            mark = where((load(depth, y, x) > 0.0) & (load(seen, y, x) <= 0.0), _UNKNOWN, mark)
            store(marks, y, x, where(load(foreground, y, x) > 0.5, 0.0, mark))


@kernel
def _find_surfaces_in(holes: Array, depth: Array, rays: Rays, pose: Array, landed: Array, found: Array) -> None:
    """Mark the holes in which a keyframe has a surface. `pose` leads from it to the frame."""
    (lens, right, down), m = rays, rigid(pose)
    for y in range(_ROW_STRIDE // 2, depth.shape[0], _ROW_STRIDE):
        for x in range(0, depth.shape[1], WIDTH):
            z = load(depth, y, x)
            column, row, inside = project(lens, moved(m, z * load(right, y, x), z * load(down, y, x), z))
            index = nearest_cell(holes, column, row, inside)
            bits = lane_bits(inside & (z > 0.0) & (z < HIDDEN) & (look_up(holes, index) > 0.0))
            store(landed, 0, 0, index)
            while bits:
                found[int(landed[0, lowest_bit(bits)])], bits = 1, bits & (bits - 1)


@kernel
def _enlarge(first: int, stop: int, cell: int, cells: Array, mask: Array, out: Array) -> None:
    """The cells' pixels that are not in the mask. `out` comes in as zeros."""
    for band in range(first, stop):
        for x in range(0, out.shape[1], WIDTH):
            if any_under_pixels(cells, band, x, cell):
                for y in range(band * cell, (band + 1) * cell):
                    store(out, y, x, where(load(mask, y, x) > 0.0, 0.0, 255.0 * under_pixels(cells, band, x, cell)))


def _opened(cells: Array) -> Array:
    """Edges and the projector's shadows leave thin lines, in which nobody can hide."""
    return (
        cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        if cells.any()
        else cells.view(np.uint8)
    )


class UnknownPixels:
    """Keeps the little that is needed to draw the image, which a call then does, once."""

    def __init__(
        self, grid: Grid, frame: Frame, fixed: FixedView, fit: Fit, found: Detection, mask: Array, ignored: Array | None
    ) -> None:
        self._grid, self._rays, self._mask, self._ignored = grid, frame.rays, mask, ignored
        self._marks = np.empty(grid.cell_shape, np.uint8)
        cells = frame.cell_depth, frame.valid_fraction, found.seen, found.foreground
        _mark(cells, fixed.reading_rate, fit.at_rest, self._marks)
        self._keyframes = [] if fit.at_rest else [(view.keyframe.depth, view.pose) for view in fit.views]
        self._image: Array | None = None

    def __call__(self) -> Array:
        if self._image is None:
            self._image = self._draw()
        return self._image

    def _draw(self) -> Array:
        grid, marked = self._grid, self._marks == _UNKNOWN
        if self._keyframes:
            marked |= self._holes_in_surfaces()
        cells, image = grid.flags(), np.zeros(grid.pixel_shape, np.uint8)
        cells[:] = _opened(marked)
        grid.each_band(_enlarge, cells, grid.padded(self._mask, np.uint8), image, load=0.0)
        unknown = np.ascontiguousarray(grid.crop(image))
        return unknown if self._ignored is None else unknown | self._ignored * np.uint8(255)

    def _holes_in_surfaces(self) -> Array:
        holes = _opened(self._marks == _HOLE)
        found, landed = np.zeros_like(holes), np.empty((1, WIDTH), np.float32)
        for depth, pose in self._keyframes if holes.any() else ():
            _find_surfaces_in(holes, depth, self._rays, inverse(pose), landed, found.ravel())
        covered: Array = holes & cv2.dilate(found, _BETWEEN_ROWS)
        return covered.view(bool)
