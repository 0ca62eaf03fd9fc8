"""One model: a method, its input buffers and its clock, for one image size."""

import numpy as np

from depth_fg_seg.clock import Clock
from depth_fg_seg.compute.grid import Grid, Plane
from depth_fg_seg.compute.threads import default_threads
from depth_fg_seg.frame import ColorImage, Frame
from depth_fg_seg.methods import BY_NAME
from depth_fg_seg.objects import Findings, ObjectStage
from depth_fg_seg.parameters import Settings
from depth_fg_seg.result import Result


class Pipeline:
    SAVED = ("clock", "frame", "method")

    def __init__(self, method: str, shape: tuple[int, int]) -> None:
        self.method_name = method
        self.grid = Grid(shape)
        self.clock = Clock()
        self.frame = Frame(self.grid)
        self.method = BY_NAME[method](self.grid)
        self.objects = ObjectStage()

    def add_color(self) -> None:
        self.frame.color = self.frame.color or ColorImage(self.grid)
        self.method.add_color()

    def apply(self, depth: Plane, color: Plane | None, stamp: float | None, settings: Settings) -> Result:
        grid = self.grid
        grid.threads = settings.threads or default_threads()
        if color is not None:
            self.add_color()
        self.frame.read(depth, color, self.clock.advance(None if stamp is None else float(stamp)))
        probability, mask = np.empty(grid.pixel_shape, np.float32), np.empty(grid.pixel_shape, np.uint8)
        state = self.method.segment(self.frame, settings, probability, mask)
        mask, probability = np.ascontiguousarray(grid.crop(mask)), np.ascontiguousarray(grid.crop(probability))
        return Result(mask, probability, state, np.zeros_like(mask), np.eye(4), findings=Findings(grid.shape))
