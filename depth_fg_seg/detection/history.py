"""The last frame and its objects, moved along with the camera, and the expert on what has been seen to move."""

import math
from typing import NamedTuple

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Lanes, floor, load, look_up, maximum, minimum, store, where
from depth_fg_seg.compute.maths import clip, rise
from depth_fg_seg.detection.fusion import SURE, Opinion, constant_opinion
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.projection import Rays, moved, nearest_cell, project, rigid

FASTEST = 2500.0  # millimetres a second; a larger change of depth is another surface
LEAST_STRIDE = 30.0  # millimetres. A stride is this or three deviations, and no frame counts for more than one
STRIDES = 2.2, 3.2  # in one direction, over which the weight rises. What is taken away uncovers the next in one
MEMORY = 1.0  # seconds


class History(NamedTuple):
    """In the cells of the current frame."""

    depth: Array
    objects: Array  # 0 for none, JOINED, or PROVEN
    strides: Array  # how far the surface has lately moved away from the camera (+) or toward it (-)

    @classmethod
    def empty(cls, grid: Grid) -> "History":
        return cls(grid.cells(), grid.flags(), grid.cells())


JOINED, PROVEN = 1, 2  # a cell that only touches an object; one that has had evidence of its own


@inline
def _slope(before: Lanes, here: Lanes, after: Lanes) -> Lanes:
    """The smaller of the two differences, so that an edge is no slope."""
    first, second = here - before, after - here
    return maximum(minimum(first, second), 0.0) + minimum(maximum(first, second), 0.0)


@kernel
def warp(last: tuple[Array, ...], depth: Array, rays: Rays, motion: Array, out: tuple[Array, ...]) -> None:
    (lens, right, down), m = rays, rigid(motion)
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z = load(depth, y, x)
            point = moved(m, z * load(right, y, x), z * load(down, y, x), z)
            column, row, inside = project(lens, point)
            inside &= z > 0.0
            index = nearest_cell(last[0], column, row, inside)
            then = look_up(last[0], index)
            within = (column - floor(column + 0.5)) * _slope(load(depth, y, x - 1), z, load(depth, y, x + 1))
            within += (row - floor(row + 0.5)) * _slope(load(depth, y - 1, x), z, load(depth, y + 1, x))
            store(out[0], y, x, where(inside & (then > 0.0), maximum(then + within - point[2] + z, 0.0), 0.0))
            store(out[1], y, x, where(inside, look_up(last[1], index), where(z > 0.0, 0.0, load(last[1], y, x))))
            store(out[2], y, x, where(inside, look_up(last[2], index), 0.0))


@kernel
def _judge(
    cells: tuple[Array, Array],
    last: tuple[Array, ...],
    noise: Noise,
    fastest: float,
    kept: float,
    out: tuple[Array, ...],
) -> None:
    (depth, contrast), (next_depth, strides, weight) = cells, out
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, then = load(depth, y, x), load(last[0], y, x)
            # On a floor far away, the smallest error of the pose is a large one of depth.
            slope = minimum(abs(z - load(depth, y - 1, x)), abs(z - load(depth, y + 1, x)))
            stride = maximum(maximum(3.0 * noise_deviation(noise, z), LEAST_STRIDE), slope)
            same = (z * then > 0.0) & (abs(z - then) < fastest + 2.0 * stride) & (load(contrast, y, x) >= 0.0)
            summed = kept * load(last[2], y, x) + clip((z - then) / stride, -1.0, 1.0)
            summed = where(same & (abs(summed) > 1e-3), summed, 0.0)
            store(strides, y, x, summed)
            store(next_depth, y, x, z)
            store(weight, y, x, rise(abs(summed), STRIDES[0], STRIDES[1]))


class MovementExpert:
    """Someone who backs away, or whom the robot follows, enters no space that was seen empty."""

    def __init__(self, grid: Grid) -> None:
        self._opinion = constant_opinion(grid, SURE)

    def judge(self, frame: Frame, last: History, noise: Noise, contrast: Array, now: History) -> Opinion:
        """It writes the depth and the strides of `now`. It is silent where `contrast` is negative: on what sways."""
        limits, out = (
            (FASTEST * frame.seconds, math.exp(-frame.seconds / MEMORY)),
            (now.depth, now.strides, self._opinion[1]),
        )
        _judge((frame.cell_depth, contrast), tuple(last), noise, *limits, out)
        return self._opinion
