"""What the camera cannot see: the whole view, when it is blind, or the places that are `unknown`."""

import cv2
import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.keyframes import FEWEST_READINGS, rendered
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, maximum, splat, store, where
from depth_fg_seg.compute.maths import total
from depth_fg_seg.detection.method import Detection
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.odometry.registration import Fit

LOST = 0.5  # share of the expected readings
ANOTHER_VIEW = 0.2  # share of the picture. This many readings that do not fit show a new place, not a covered lens
_HOLE, _UNKNOWN = 1.0, 2.0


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
        grid, cells = self._grid, self._marks == _UNKNOWN
        if self._keyframes:  # a hole where the map has a surface
            cells |= (self._marks == _HOLE) & (rendered(self._keyframes, self._rays) > 0)
        # Edges and the projector's shadows leave thin lines, in which nobody can hide.
        opened = cv2.morphologyEx(cells * np.uint8(255), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        unknown: Array = cv2.subtract(grid.crop(grid.enlarge(opened)), self._mask).reshape(grid.shape)
        return unknown if self._ignored is None else unknown | self._ignored * np.uint8(255)
