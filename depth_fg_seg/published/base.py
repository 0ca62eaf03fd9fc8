"""What the published methods share: they learn from every pixel, and give each a probability."""

from collections.abc import Callable

import numpy as np

from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid, store_cells, sum_into_cells
from depth_fg_seg.compute.jit import inline
from depth_fg_seg.compute.lanes import Lanes, store, where
from depth_fg_seg.compute.maths import clip, count
from depth_fg_seg.detection.method import Detection, Method
from depth_fg_seg.frames.frame import Frame


@inline
def write_result(probability: Array, mask: Array, y: int, x: int, value: Lanes, threshold: float) -> None:
    value = clip(value, 0.0, 1.0)
    store(probability, y, x, value)
    store(mask, y, x, where(value > threshold, 255.0, 0.0))


@inline
def write_foreground(foreground: Array, band: int, x: int, cell: int, found: Lanes) -> None:
    """A cell is foreground if most of it is. `found` counts the foreground in each column of pixels."""
    store_cells(foreground, band, x, cell, count(sum_into_cells(found, cell) > 0.5 * cell * cell))


class PublishedMethod(Method):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.foreground, self.last_foreground, self._learn_all = (grid.flags() for _ in range(3))
        self.last_depth = grid.cells()

    def remember(self, frame: Frame, found: Detection) -> None:
        self.last_foreground[:], self.last_depth[:] = found.foreground, frame.cell_depth

    def new_images(self) -> tuple[Array, Array]:
        return np.empty(self.grid.pixel_shape, np.float32), np.zeros(self.grid.pixel_shape, np.uint8)

    def detection(
        self, probability: Callable[[], Array], mask: Array, background: Background, regions: Array
    ) -> Detection:
        return Detection(
            mask, probability, self.foreground, self._learn_all, background.fixed.background_depth, regions
        )
