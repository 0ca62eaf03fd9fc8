"""What the published methods share: they learn from every pixel, and give each a probability."""

import numpy as np

from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline
from depth_fg_seg.compute.lanes import Lanes, store, where
from depth_fg_seg.compute.maths import clip
from depth_fg_seg.detection.method import Detection, Method
from depth_fg_seg.frames.frame import Frame


@inline
def write_result(probability: Array, mask: Array, y: int, x: int, value: Lanes, threshold: float) -> None:
    value = clip(value, 0.0, 1.0)
    store(probability, y, x, value)
    store(mask, y, x, where(value > threshold, 255.0, 0.0))


class PublishedMethod(Method):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.foreground, self.last_foreground, self.last_depth, self._learn_all = (grid.cells() for _ in range(4))

    def remember(self, frame: Frame, found: Detection) -> None:
        self.last_foreground[:], self.last_depth[:] = found.foreground, frame.cell_depth

    def new_images(self) -> tuple[Array, Array]:
        return np.empty(self.grid.pixel_shape, np.float32), np.empty(self.grid.pixel_shape, np.uint8)

    def detection(self, probability: Array, mask: Array, background: Background, regions: Array) -> Detection:
        return Detection(
            mask, lambda: probability, self.foreground, self._learn_all, background.fixed.background_depth, regions
        )
