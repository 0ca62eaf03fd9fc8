"""What the camera cannot see: the whole view, when it is blind, or the places that are `unknown`."""

from collections.abc import Callable

import cv2
import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.keyframes import FEWEST_READINGS, rendered
from depth_fg_seg.compute.grid import Grid, Plane
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, maximum, splat, store, where
from depth_fg_seg.compute.maths import total
from depth_fg_seg.frame import Frame
from depth_fg_seg.method import Detection
from depth_fg_seg.odometry.registration import Fit

LOST = 0.5  # share of the expected readings
ANOTHER_VIEW = 0.2  # share of the picture. This many readings that do not fit show a new place, not a covered lens
_HOLE, _UNKNOWN = 1.0, 2.0


@kernel
def _count_readings(cover: Plane, expected: Plane, watched: Plane) -> tuple[float, float, float]:
    """All readings, those that the fixed view expects, and how many of those are missing."""
    readings, wanted, missing = splat(0.0), splat(0.0), splat(0.0)
    for y in range(cover.shape[0]):
        for x in range(0, cover.shape[1], WIDTH):
            here, usually = load(cover, y, x), load(expected, y, x) * load(watched, y, x)
            readings, wanted, missing = readings + here, wanted + usually, missing + maximum(usually - here, 0.0)
    return total(readings), total(wanted), total(missing)


class ExpectedReadings:
    def __init__(self, grid: Grid) -> None:
        self._cell_share, self._lately = grid.cell_share, 0.0

    def check(self, frame: Frame, fit: Fit, fixed: FixedView) -> tuple[bool, bool]:
        """Whether most of the expected readings are lost, and whether there are next to none."""
        readings, wanted, missing = _count_readings(frame.cover, fixed.reading_rate, frame.watched)
        share = readings * self._cell_share
        if fit.at_rest:
            lost = missing > LOST * wanted and wanted * self._cell_share > FEWEST_READINGS
        else:
            lost = share < min(LOST * self._lately, ANOTHER_VIEW)
        if not lost:
            self._lately += min(frame.seconds, 1.0) * (share - self._lately)
        return bool(lost), bool(share <= FEWEST_READINGS)


@kernel
def _mark(cells: tuple[Plane, ...], expected: Plane, at_rest: bool, marks: Plane) -> None:
    depth, cover, seen, foreground = cells
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            here = load(cover, y, x)
            mark = (
                where(load(expected, y, x) - here > LOST, _UNKNOWN, 0.0) if at_rest else where(here < LOST, _HOLE, 0.0)
            )
            mark = where((load(depth, y, x) > 0.0) & (load(seen, y, x) <= 0.0), _UNKNOWN, mark)
            store(marks, y, x, where(load(foreground, y, x) > 0.5, 0.0, mark))


def unknown_pixels(
    grid: Grid, frame: Frame, fixed: FixedView, fit: Fit, found: Detection, mask: Plane, ignored: Plane | None
) -> Callable[[], Plane]:
    """Keeps the little that is needed to draw the image later."""
    marks, rays = np.empty(grid.cell_shape, np.uint8), frame.rays
    _mark((frame.cell_depth, frame.cover, found.seen, found.foreground), fixed.reading_rate, fit.at_rest, marks)
    keyframes = [] if fit.at_rest else [(view.keyframe.depth, view.pose) for view in fit.views]

    def draw() -> Plane:
        cells = marks == _UNKNOWN
        if keyframes:  # a hole where the map has a surface
            cells |= (marks == _HOLE) & (rendered(keyframes, rays) > 0)
        # Edges and the projector's shadows leave thin lines, in which nobody can hide.
        opened = cv2.morphologyEx(cells * np.uint8(255), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        pixels = cv2.resize(opened, None, fx=grid.cell, fy=grid.cell, interpolation=cv2.INTER_NEAREST)
        unknown: Plane = cv2.subtract(grid.crop(pixels), mask).reshape(grid.shape)
        return unknown if ignored is None else unknown | ignored * np.uint8(255)

    return draw
