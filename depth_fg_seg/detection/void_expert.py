"""The expert on how often a place reads: a reading where there has never been one is a sign of an object."""

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, store, where
from depth_fg_seg.compute.maths import rise
from depth_fg_seg.detection.fusion import SURE, Opinion
from depth_fg_seg.detection.surface_expert import CLEAR, ESTABLISHED
from depth_fg_seg.frames.frame import STEP, Frame


@kernel
def _judge(
    depth: Array, valid_fraction: Array, view: tuple[Array, Array, Array], noise: Noise, opinion: Opinion
) -> None:
    background_depth, watched_for, nearest = view
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z = load(depth, y, x)
            # A dark or distant surface that begins to read is as deep as its surroundings.
            before_all = z / (1.0 - 2.0 * STEP) + CLEAR * noise_deviation(noise, z) < load(nearest, y, x)
            weight = rise(load(watched_for, y, x), 0.0, ESTABLISHED) * load(valid_fraction, y, x)
            store(opinion[0], y, x, SURE)
            store(opinion[1], y, x, where((load(background_depth, y, x) <= 0.0) & before_all, weight, 0.0))


class VoidExpert:
    def __init__(self, grid: Grid) -> None:
        self._opinion = grid.cells(), grid.cells()

    def judge(self, frame: Frame, view: FixedView, noise: Noise) -> Opinion:
        _judge(
            frame.cell_depth,
            frame.valid_fraction,
            (view.background_depth, view.watched_for, view.nearest),
            noise,
            self._opinion,
        )
        return self._opinion
