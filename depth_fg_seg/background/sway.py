"""Motion that repeats in place, as of a curtain or a fan, is part of the background."""

import math

from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, load, maximum, minimum, splat, store, where
from depth_fg_seg.compute.maths import count
from depth_fg_seg.frames.frame import FAR

AWAY, NARROWEST = 4.0, 30.0  # a swing is wider than this many deviations and millimetres. It ends within half of that
MEMORY = 30.0  # seconds over which returns are counted
RETURNS = 4.0  # this many make a swing familiar: any period up to 7 s reaches it
WIDEST = 400.0  # millimetres. People stand out by more, or hide the background with a step
FASTEST = 1000.0  # millimetres a second, of a surface that swings
BY_A_STEP = 0.1  # what such a return counts. A fan reaches RETURNS; people who pass once a second do not
FEWEST = 8  # of the cells around; an edge that flickers is a line of fewer
SPREAD = 2  # cells; the edge of what swings moves sideways too


@kernel
def _watch(
    depth: Array, background: tuple[Array, Array], swing: Planes, learned: Planes, kept: float, step: float
) -> bool:
    """Follow each swing from the background depth until it returns. Says whether any cell has a familiar one."""
    (background_depth, deviation), (last, peaks, smoothness), (returns, nearest, farthest) = background, swing, learned
    most = splat(0.0)
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, surface = load(depth, y, x), load(background_depth, y, x)
            least = maximum(AWAY * load(deviation, y, x), NARROWEST)
            before, counted = load(last, y, x), load(returns, y, x) * kept
            offset, was_away = where(z * surface > 0.0, z - surface, before), abs(before) > 0.0
            goes_on = (abs(offset) > 0.5 * least) & (offset * before > 0.0)
            away = goes_on | (abs(offset) > least)
            if not any_lane(away | was_away | (counted > 0.0)):
                continue
            gentle = (abs(offset - before) < step + 2.0 * least) & (abs(offset) < WIDEST)
            smooth, ended, peak = gentle & (load(smoothness, y, x) > 0.0), was_away & ~goes_on, load(peaks, y, x)
            # A return by a step counts only if it comes from the depth of the others: else someone has passed.
            extreme, first = surface + peak, counted < BY_A_STEP / 2
            low, high = where(first, extreme, load(nearest, y, x)), where(first, extreme, load(farthest, y, x))
            counts = ended & (smooth | ((extreme > low - least) & (extreme < high + least)))
            store(nearest, y, x, where(counts, minimum(low, extreme), low))
            store(farthest, y, x, where(counts, maximum(high, extreme), high))
            counted += where(counts, where(smooth, 1.0, BY_A_STEP), 0.0)
            store(returns, y, x, where(counted > 0.02, counted, 0.0))
            store(last, y, x, where(away, offset, 0.0))
            store(peaks, y, x, where(goes_on & (abs(peak) > abs(offset)), peak, offset))
            store(smoothness, y, x, count(gentle & (smooth | ~goes_on)))
            most = maximum(most, counted)
    return bool(any_lane(most > RETURNS))


@kernel
def _spread(learned: Planes, low: Array, high: Array) -> None:
    returns, nearest, farthest = learned
    for y in range(low.shape[0]):
        for x in range(0, low.shape[1], WIDTH):
            least, most, cells = splat(FAR), splat(0.0), splat(0.0)
            for row in range(y - SPREAD, y + SPREAD + 1):
                for column in range(x - SPREAD, x + SPREAD + 1):
                    familiar = load(returns, row, column) > RETURNS
                    if any_lane(familiar):
                        least = minimum(least, where(familiar, load(nearest, row, column), FAR))
                        most = maximum(most, where(familiar, load(farthest, row, column), 0.0))
                        cells += count(familiar)
            store(low, y, x, least)
            store(high, y, x, where(cells >= FEWEST, minimum(most, least + 2.0 * WIDEST), 0.0))


class Sway:
    def __init__(self, grid: Grid) -> None:
        self.low, self.high = grid.cells(), grid.cells()  # the depths between which something swings; high is 0 if none
        self.returns, self.nearest, self.farthest = grid.cells(), grid.cells(), grid.cells()
        self._swing = grid.cells(), grid.cells(), grid.cells()
        self._learned = self.returns, self.nearest, self.farthest
        self._familiar = self._spread = False

    def learn(self, depth: Array, background_depth: Array, deviation: Array, seconds: float) -> None:
        """It watches under the mask too: a curtain is foreground until it has swung a few times."""
        self._familiar = _watch(
            depth,
            (background_depth, deviation),
            self._swing,
            self._learned,
            math.exp(-seconds / MEMORY),
            FASTEST * seconds,
        )

    def survey(self, anyway: bool = False) -> None:
        if self._familiar or self._spread or anyway:
            _spread(self._learned, self.low, self.high)
            self._spread = self._familiar or anyway

    def forget(self) -> None:
        for plane in (*self._swing, *self._learned, self.high):
            plane[:] = 0
