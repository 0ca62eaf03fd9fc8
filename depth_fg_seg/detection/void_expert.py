"""The expert on how often a place reads: a reading where there has never been one is a sign of an object."""

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, load, splat, store, where
from depth_fg_seg.compute.maths import rise
from depth_fg_seg.detection.fusion import SURE, Opinion, constant_opinion
from depth_fg_seg.detection.surface_expert import CLEAR, ESTABLISHED
from depth_fg_seg.frames.frame import STEP, Frame


@kernel
def _judge(depth: Array, valid_fraction: Array, view: tuple[Array, Array, Array], noise: Noise, weights: Array) -> None:
    background_depth, watched_for, nearest = view
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, weight = load(depth, y, x), splat(0.0)
            in_void = (z > 0.0) & (load(background_depth, y, x) <= 0.0)
            if any_lane(in_void):
                # A dark or distant surface that begins to read is as deep as its surroundings.
                in_void &= z * (1.0 / (1.0 - 2.0 * STEP)) + CLEAR * noise_deviation(noise, z) < load(nearest, y, x)
                weight = rise(load(watched_for, y, x), 0.0, ESTABLISHED) * load(valid_fraction, y, x)
            store(weights, y, x, where(in_void, weight, 0.0))


class VoidExpert:
    def __init__(self, grid: Grid) -> None:
        self._opinion = constant_opinion(grid, SURE)

    def judge(self, frame: Frame, view: FixedView, noise: Noise) -> Opinion:
        _judge(
            frame.cell_depth,
            frame.valid_fraction,
            (view.background_depth, view.watched_for, view.nearest),
            noise,
            self._opinion[1],
        )
        return self._opinion
