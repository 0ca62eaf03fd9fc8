"""The depth sensor's noise, σ(z) = a + c z², in millimetres."""

import math

import numpy as np

from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.frames.frame import NO_READING, Frame

LEAST = 1.0  # mm: the step of a 16-bit reading
QUIETER = 0.7  # a cell is taken to have at least this share of a pixel's noise, which comes in patches
LOUDER = 1.2  # and at most this
PERIOD = 1.0  # seconds between estimates
ESTIMATES = 9  # the median of this many rides out a knock or a crowd
SAMPLES = 2000
FIRST_GUESS: Noise = 3.0, 3e-6  # a stereo camera's, until there are two frames
RESIDUAL_MEMORY = 0.15  # seconds. Noise that lingers shows only bit by bit in a new view, and must be followed closely
MOST_HIDDEN = 0.25  # share of the picture; a fit to what is left beside a crowd may miss a whole range of depth
_OCTAVES, _STEPS = 16, 4  # the histogram has half octaves of depth, and quarter octaves of change
_LARGEST_CHANGE = 0.15  # as a share of depth; more is motion
_FEWEST = 20  # samples for a range of depth to count


@inline
def _deviation(changes: Array) -> float:
    """σ from a histogram of changes, whose first bin counts readings that did not change.

    The median of the changes above 0 is 1.35σ under Gaussian noise. A sensor that reads in steps
    mostly repeats itself; its median is then one step, and we take half a step as σ.
    """
    changed = 0.0
    for index in range(1, len(changes)):
        changed += changes[index]
    share = changed / (changed + changes[0])
    if share < 0.02:
        return LEAST
    below, index = 0.0, 1
    while below + changes[index] < changed / 2:
        below += changes[index]
        index += 1
    median = 2.0 ** ((index - 1.5 + (changed / 2 - below) / changes[index]) / _STEPS)
    return max(median * max(0.5, 0.74 * share), LEAST)


@inline
def _count(histogram: Array, z: float, change: float) -> None:
    """The last column of the histogram sums the squares of depth."""
    band = int(2 * np.log2(z))
    histogram[band, 1 + int(_STEPS * np.log2(change) + 0.5) if change >= 1 else 0] += 1
    histogram[band, -1] += z * z


@inline
def _upper_deviation(residuals: Array) -> float:
    """σ from the upper quartile of a histogram of residuals, which is at 1.15σ. The median misses rare steps."""
    left = 0.0
    for index in range(len(residuals)):
        left += 0.75 * residuals[index]
    index = 0
    while left > residuals[index]:
        left -= residuals[index]
        index += 1
    return max(2.0 ** ((index - 1.5 + left / residuals[index]) / _STEPS) / 1.15, LEAST)


@inline
def _fit_curve(histogram: Array, of_changes: bool) -> Noise:
    """Fit a and c, neither negative, with the least relative error; a is 0 if there is no data."""
    ones = crossed = squares = flat = rising = 0.0  # the normal equations
    for band in range(histogram.shape[0]):
        samples, sizes = 0.0, histogram[band, :-1]
        for size in range(len(sizes) if histogram[band, -1] else 0):
            samples += sizes[size]
        if samples >= _FEWEST:
            inverse = 1.0 / (_deviation(sizes) if of_changes else _upper_deviation(sizes))
            z_squared = histogram[band, -1] / samples
            ones += samples * inverse**2
            crossed += samples * inverse**2 * z_squared
            squares += samples * inverse**2 * z_squared**2
            flat += samples * inverse
            rising += samples * inverse * z_squared
    if ones == 0:
        return 0.0, 0.0
    determinant = ones * squares - crossed**2
    a = (flat * squares - rising * crossed) / determinant if determinant > 1e-6 * ones * squares else 0.0
    a = min(max(a, LEAST), flat / ones)
    return a, max((rising - a * crossed) / squares, 0.0)


@kernel
def _fit_changes(now: Array, before: Array, foreground: Array, histogram: Array) -> Noise:
    apart = now.shape[1] // 8 + 1  # wider than a patch of noise
    for y in range(now.shape[0]):
        for x in range(apart, now.shape[1]):
            z = float(now[y, x])
            here, beside = z - before[y, x], float(now[y, x - apart]) - before[y, x - apart]
            if max(abs(here), abs(beside)) < _LARGEST_CHANGE * min(z, now[y, x - apart]) and foreground[y, x] < 0.5:
                _count(histogram, z, abs(here - beside))  # a moving camera changes both alike
    return _fit_curve(histogram, True)


@kernel
def _fit_residuals(depths: Array, residuals: Array, histogram: Array) -> Noise:
    """Negative residuals are left out."""
    for index in range(len(depths)):
        if 0 <= residuals[index] < _LARGEST_CHANGE * depths[index]:
            _count(histogram, depths[index], residuals[index])
    return _fit_curve(histogram, False)


def _histogram() -> Array:
    return np.zeros((2 * _OCTAVES, _STEPS * _OCTAVES + 1))


class ResidualNoise:
    """How far cells lie from the map once they are registered. Lingering noise and bent depth show here."""

    def __init__(self) -> None:
        self.curve = FIRST_GUESS
        self.learned, self._last = False, 0.0

    def restore(self, a: float, c: float) -> None:
        self.curve, self.learned = (max(a, LEAST), max(c, 0.0)), True

    def learn(self, depths: Array, residuals: Array, time: float) -> None:
        """`time` is the map's. At rest most frames are not aligned, and have no residuals."""
        a, c = _fit_residuals(depths, residuals, _histogram())
        if a:
            rate = 1 - math.exp(-min((time - self._last) / RESIDUAL_MEMORY, 1)) if self.learned else 1.0
            self.curve = self.curve[0] + rate * (a - self.curve[0]), self.curve[1] + rate * (c - self.curve[1])
            self.learned, self._last = True, time


class SensorNoise:
    """From how neighbouring readings change between the frames of a camera at rest."""

    def __init__(self, grid: Grid) -> None:
        self.estimates = np.zeros((ESTIMATES, 3))  # a, c, and a cell's noise over a pixel's
        self.made = 0
        self.waited = 0.0
        step = max(1, round(math.sqrt(math.prod(grid.cells_used) / SAMPLES)))
        self._pixels = np.s_[1 :: step * grid.cell, 1 :: step * grid.cell]
        self.pixels_before = grid.pixels(np.uint16)[self._pixels].copy()
        self._cells = np.s_[::step, : self.pixels_before.shape[1] * step : step]
        self.cells_before = self.pixels_before.copy()
        self._median: list[float] = []

    @property
    def curve(self) -> Noise:
        """Of a pixel."""
        a, c, _ = self.estimate
        return a, c

    @property
    def cell_curve(self) -> Noise:
        a, c, ratio = self.estimate
        return ratio * a, ratio * c

    def learn(self, frame: Frame, foreground: Array) -> None:
        self.waited += frame.seconds
        eager = self.made < ESTIMATES
        if not eager and self.waited + frame.seconds < PERIOD:
            return
        pixels, cells = frame.depth[self._pixels].copy(), frame.cell_depth[self._cells].astype(np.uint16, order="C")
        pixels[pixels == NO_READING] = 0
        # A driver that sends a frame twice says nothing of its noise.
        if (eager or self.waited >= PERIOD) and not np.array_equal(pixels, self.pixels_before):
            self.waited = 0.0
            hidden = foreground[self._cells].copy()
            if eager or hidden.mean() < MOST_HIDDEN:
                self._add_estimate(pixels, cells, hidden)
        self.pixels_before, self.cells_before = pixels, cells

    def _add_estimate(self, pixels: Array, cells: Array, foreground: Array) -> None:
        (a, c), (cell_a, cell_c) = (
            _fit_changes(now, before, foreground, _histogram())
            for now, before in ((pixels, self.pixels_before), (cells, self.cells_before))
        )
        if a:
            z_squared = (float(pixels.sum()) / np.count_nonzero(pixels)) ** 2
            ratio = (cell_a + cell_c * z_squared) / (a + c * z_squared)
            self.estimates[self.made % ESTIMATES] = a, c, min(max(ratio, QUIETER), LOUDER)
            self.made += 1
            self._median = []

    def restore(self, estimate: Array) -> None:
        self.estimates[:], self.made, self._median = estimate, ESTIMATES, []

    @property
    def estimate(self) -> list[float]:
        if not self._median:
            recent = np.sort(self.estimates[: self.made], axis=0)
            self._median = recent[(len(recent) - 1) // 2].tolist() if self.made else [LEAST, 0.0, QUIETER]
        return self._median
