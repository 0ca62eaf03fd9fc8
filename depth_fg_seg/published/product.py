"""`mog` and `bayesnet`: MoG_D alone, and times the Bayesian network (del-Blanco et al., 2014)."""

import math
from functools import partial

import numpy as np

from depth_fg_seg.background.mixture import (
    BACKGROUND_SHARE,
    MODES,
    WEIGHT,
    Noise,
    field_of,
    heaviest,
    heaviest_depth,
    update,
)
from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid, between_rows, cell_column, rows_around
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, maximum, minimum, splat, store, where
from depth_fg_seg.compute.maths import count
from depth_fg_seg.detection.fusion import background_ratio, posterior
from depth_fg_seg.detection.method import Detection
from depth_fg_seg.frames.frame import NO_READING, Frame, readings
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.parameters import Settings
from depth_fg_seg.predictors.bayes_net import NEGLIGIBLE, BayesNet
from depth_fg_seg.published.base import PublishedMethod, write_foreground, write_result

QUIET = 5.0  # deviations from the heaviest mode, within which the least prior gives a probability near 0
STRIDE = 16  # quiet pixels are learned from one frame in this many, at as many times the weight


@inline
def _quiet_range(model: Array, y: int, x: int, noise: Noise) -> tuple[Lanes, Lanes]:
    """Empty unless the heaviest mode is so heavy that it must be background."""
    weights = splat(0.0)
    for mode in range(MODES):
        weights += field_of(model, y, x, 1, mode, WEIGHT)
    mean, deviation = heaviest_depth(model, y, x, noise)
    tolerance = QUIET * deviation
    sure = heaviest(model, y, x, 1, WEIGHT) > (1.0 - BACKGROUND_SHARE) * weights
    return maximum(mean - tolerance, 0.0), where(sure, minimum(mean + tolerance, NO_READING), 0.0)


@inline
def _is_expected(prior: Array, band: int, x: int, cell: int) -> Flags:
    """Whether the prior is more than negligible in the band, for 16 columns of pixels."""
    left = cell_column(x, cell) - 1
    greatest = maximum(load(prior, band, left), maximum(load(prior, band - 1, left), load(prior, band + 1, left)))
    if any_lane(greatest > NEGLIGIBLE):
        above, here, below = rows_around(prior, band, x, cell)
        greatest = maximum(here, maximum(above, below))
    return greatest > NEGLIGIBLE


@kernel
def _product(
    first: int,
    stop: int,
    cell: int,
    expert: tuple[Array, Array, Noise],
    quiet: tuple[Array, Array],
    prior: Array,
    threshold: float,
    out: tuple[Array, Array, Array, Array],
) -> None:
    """Fetching the model is most of the cost, so quiet pixels skip it. `busy` marks the vectors that do not.

    Only those are written. The mask comes in as zeros.
    """
    (depth, model, noise), (probability, mask, foreground, busy) = expert, out
    for band in range(first, stop):
        for x in range(0, depth.shape[1], WIDTH):
            expected, found = _is_expected(prior, band, x, cell), splat(0.0)
            for y in range(band * cell, (band + 1) * cell):
                z = load(depth, y, x)
                outside = expected | (z <= load(quiet[0], y, x)) | (z > load(quiet[1], y, x))
                busy[y, x // WIDTH] = judged = any_lane(outside & (z > 0.0) & (z < NO_READING))
                if judged:
                    here = between_rows(rows_around(prior, band, x, cell), y - band * cell, cell)
                    ratio, known = background_ratio(model, y, x, (readings(depth, y, x),), noise)
                    value = where(known, posterior(here, ratio), 0.0)
                    found += count(value > threshold)
                    write_result(probability, mask, y, x, value, threshold)
            write_foreground(foreground, band, x, cell, found)


@kernel
def _learn(
    first: int,
    stop: int,
    cell: int,
    expert: tuple[Array, Array, Noise],
    busy: Array,
    step: tuple[int, float, float],
    quiet: tuple[Array, Array],
) -> None:
    (depth, model, noise), (phase, seconds, kept) = expert, step
    for y in range(first * cell, stop * cell):
        for x in range(0, depth.shape[1], WIDTH):
            if busy[y, x // WIDTH] or y % STRIDE == phase:
                z = readings(depth, y, x)
                rates = (seconds, kept, 0.0) if busy[y, x // WIDTH] else (STRIDE * seconds, kept**STRIDE, 0.0)
                update(model, y, x, (z,), z > 0.0, splat(0.0) > 0.0, noise, rates)
                low, high = _quiet_range(model, y, x, noise)
                store(quiet[0], y, x, low)
                store(quiet[1], y, x, high)


def _zero_where_quiet(probability: Array, busy: Array) -> Array:
    probability.reshape(*busy.shape, WIDTH)[~busy] = 0
    return probability


class MogMethod(PublishedMethod):
    CELL_PERIOD = 0.1  # the cells only serve registration and the predictor

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self._quiet = grid.pixels(np.uint16), grid.pixels(np.uint16)  # see `_quiet_range`
        self._busy = np.ones((grid.pixel_shape[0], grid.pixel_shape[1] // WIDTH), bool)
        self._everywhere, self._neutral = self._busy.copy(), grid.cells()
        self._neutral[:] = 0.5

    def prior(self, frame: Frame, background: Background) -> Array:
        return self._neutral

    def detect(self, frame: Frame, background: Background, fit: Fit, settings: Settings) -> Detection:
        expert, images = (frame.depth, background.fixed.pixels.model, background.pixel_noise()), self.new_images()
        out = *images, self.foreground, self._busy
        self.grid.each_band(_product, expert, self._quiet, self.prior(frame, background), settings.threshold, out)
        probability = partial(_zero_where_quiet, images[0], self._busy.copy())
        return self.detection(probability, images[1], background, frame.cell_depth)

    def learn(self, frame: Frame, background: Background, found: Detection, memory: float) -> None:
        mixture = background.fixed.pixels
        expert, busy = (
            (frame.depth, mixture.model, background.pixel_noise()),
            self._busy if mixture.updates else self._everywhere,
        )
        step = mixture.updates % STRIDE, frame.seconds, math.exp(-frame.seconds / memory)
        self.grid.each_band(_learn, expert, busy, step, self._quiet)
        mixture.updates += 1


class BayesNetMethod(MogMethod):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self._predictor = BayesNet(grid)

    def prior(self, frame: Frame, background: Background) -> Array:
        last, background_depth = (self.last_depth, self.last_foreground), background.fixed.background_depth
        return self._predictor.predict(frame.cell_depth, *last, background_depth, background.range, frame.seconds)
