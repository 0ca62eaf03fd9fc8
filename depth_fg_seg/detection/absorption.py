"""Letting things that stay put become background, for users who ask for it."""

from depth_fg_seg.background.mixture import RESTART
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, store, where
from depth_fg_seg.compute.stencils import greatest_around
from depth_fg_seg.frames.frame import STEP


@kernel
def _absorb(
    depth: Array, objects: Array, seconds: float, limit: float, held: Array, still: Array, actions: Array, out: Array
) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, before = load(depth, y, x), load(held, y, x)
            stays = (load(objects, y, x) > 0.0) & ((abs(z - before) <= STEP * z) | (z * before <= 0.0))
            store(held, y, x, where(stays & (before > 0.0), before, z))
            store(still, y, x, where(stays, load(still, y, x) + seconds, 0.0))
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            store(out, y, x, where(greatest_around(still, y, x) > limit, RESTART, load(actions, y, x)))


class Absorption:
    def __init__(self, grid: Grid) -> None:
        self.held = grid.cells()  # the depth at which a cell came to rest
        self.still = grid.cells()  # seconds since then
        self._actions = grid.flags()

    def mark(self, depth: Array, objects: Array, seconds: float, limit: float, actions: Array) -> Array:
        """The actions, with RESTART in and beside the cells that have been still for `limit`."""
        _absorb(depth, objects, seconds, limit, self.held, self.still, actions, self._actions)
        return self._actions
