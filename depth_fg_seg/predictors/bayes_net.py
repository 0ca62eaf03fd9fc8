"""BN-FBP, the Bayesian network of del-Blanco et al. (2014). Equation numbers are that paper's."""

import math
from statistics import NormalDist

import numpy as np

from depth_fg_seg.compute.grid import Array, Grid, box_around
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, load, look_up, maximum, minimum, splat, store, where
from depth_fg_seg.compute.maths import clip, count, sigmoid, total
from depth_fg_seg.compute.stencils import closeness, closeness_radius, sum_around
from depth_fg_seg.predictors.histograms import BINS, RADIUS, bin_of, bin_width

# The prior stays within these, so that foreground can be born and can die. A Gaussian's tail is
# thin, so a newcomer overcomes the first easily; the second keeps false positives from feeding on themselves.
LEAST, MOST = 1e-6, 0.9
NEGLIGIBLE = 2.0 * LEAST  # a prior below this expects nothing
SURE = 0.98  # the spatial model's most, so that appearance keeps a say
SPATIAL_DEVIATION = math.sqrt(17 / 2)  # Σ_spa, in pixels at VGA and 30 Hz
DEPTH_SPEED = 1000.0  # mm/s: σ_ST is this times the frame's duration
WINDOWS = 96  # training histograms of each class
READINGS = 9  # readings that stand for one training histogram
DESCENT_STEPS = 3
# Gaussian noise on the histograms (Σ_FGH = 64, Σ_BGH = 16, in counts of 17 x 17) acts as an L2
# penalty, scaled by the mean slope of the sigmoid.
PENALTY = 0.1 * (64 + 16) / 2 / 17**4

# The particles of ST (equation 8), one for each foreground histogram, in an order unrelated to place.
_SHIFTS = np.array([NormalDist().inv_cdf((37 * i % WINDOWS + 0.5) / WINDOWS) for i in range(WINDOWS)])


@inline
def _take_histogram(depth: Array, y: int, x: int, shift: float, per_millimetre: float, bins: Array, row: int) -> int:
    """Write the bins of a window's readings, shifted (equation 7), and their number last."""
    taken = 0
    for near_y in range(max(y - RADIUS, y % RADIUS), min(y + RADIUS + 1, depth.shape[0]), RADIUS):
        for near_x in range(max(x - RADIUS, x % RADIUS), min(x + RADIUS + 1, depth.shape[1]), RADIUS):
            bins[row, taken] = bin_of(depth[near_y, near_x] + shift, per_millimetre)
            taken += depth[near_y, near_x] > 0
    bins[row, READINGS] = taken
    return row + (taken > 0)


@inline
def _sample_foreground(foreground: Array, depth: Array, shift: float, per_millimetre: float, bins: Array) -> int:
    """FGH: histograms spread evenly over the foreground. Returns how many."""
    cells = splat(0.0)
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            cells += count(load(foreground, y, x) > 0.5)
    spacing = total(cells) / WINDOWS
    taken, passed, due = 0, 0.0, spacing / 2
    for y in range(depth.shape[0] if spacing else 0):
        for start in range(0, depth.shape[1], WIDTH):
            marked = load(foreground, y, start) > 0.5
            here = total(count(marked)) if any_lane(marked) else 0.0
            if passed + here <= due:
                passed += here
                continue
            for x in range(start, start + WIDTH):
                passed += foreground[y, x] > 0.5
                while passed > due:
                    if taken < WINDOWS:
                        taken = _take_histogram(depth, y, x, shift * _SHIFTS[taken], per_millimetre, bins, taken)
                    due += spacing
    return taken


@inline
def _sample_background(background: Array, phase: int, per_millimetre: float, bins: Array, taken: int) -> int:
    """BGH: histograms of DBG at points that fill the picture evenly, and move on with each frame."""
    for point in range(phase * WINDOWS, (phase + 1) * WINDOWS):
        down, across = point * 0.7548776662, point * 0.5698402910  # the R2 low-discrepancy sequence
        y, x = int((down - int(down)) * background.shape[0]), int((across - int(across)) * background.shape[1])
        taken = _take_histogram(background, y, x, 0.0, per_millimetre, bins, taken)
    return taken


@kernel
def fit(bins: Array, positives: int, taken: int, steps: int, theta: Array, scratch: Array) -> None:
    """Gradient descent on equation 12, with the classes weighted equally.

    A histogram sums to 1, so a quarter of a bin's mass bounds its curvature and gives it a safe step.
    """
    gradient, mass, errors = scratch[0], scratch[1], scratch[2]
    for step in range(steps):
        for row in range(taken):
            score = 0.0
            for reading in range(bins[row, READINGS]):
                score += theta[bins[row, reading]]
            errors[row] = score / bins[row, READINGS]
        for x in range(0, BINS, WIDTH):
            store(scratch, 2, x, sigmoid(load(scratch, 2, x)))
            store(scratch, 0, x, 0.0)
            if step == 0:
                store(scratch, 1, x, 0.0)
        for row in range(taken):
            weight = 0.5 / (positives if row < positives else taken - positives) / bins[row, READINGS]
            error = weight * (errors[row] - (row < positives))
            for reading in range(bins[row, READINGS]):
                gradient[bins[row, reading]] += error
                if step == 0:
                    mass[bins[row, reading]] += weight
        for index in range(BINS):
            theta[index] -= (gradient[index] + PENALTY * theta[index]) / (0.25 * mass[index] + PENALTY)


@kernel
def _sample(
    foreground: Array, depth: Array, background: Array, phase: int, shift: float, per_millimetre: float, bins: Array
) -> tuple[int, int]:
    positives = _sample_foreground(foreground, depth, shift, per_millimetre, bins)
    return positives, _sample_background(background, phase, per_millimetre, bins, positives) if positives else 0


@kernel
def infer(depth: Array, theta: Array, per_millimetre: float, scores: Array, readings: Array, prior: Array) -> None:
    """Equations 18 to 22. `prior` comes in as the spatial model's, and leaves as the posterior.

    The classifier is linear, so θ·H(x) is the mean of θ[bin] over the window: no histogram is built.
    """
    rows, columns = depth.shape
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            z = load(depth, y, x)
            store(scores, y, x, where(z > 0.0, look_up(theta, minimum(z * per_millimetre, BINS - 1.0)), 0.0))
            store(readings, y, x, count(z > 0.0))
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            spatial = load(prior, y, x)
            posterior = splat(LEAST)
            if any_lane(spatial > 0.0):
                looks = sigmoid(sum_around(scores, y, x, RADIUS) / maximum(sum_around(readings, y, x, RADIUS), 1.0))
                spatial = minimum(spatial, SURE)
                both = spatial * looks
                posterior = clip(both / (both + (1.0 - spatial) * (1.0 - looks)), LEAST, MOST)
            store(prior, y, x, posterior)


class BayesNet:
    def __init__(self, grid: Grid, training_period: float = 0.0) -> None:
        """The paper trains the classifier on each frame. With a period, in seconds, the last one serves until then."""
        self._training_period, self._untrained_for = training_period, 0.0
        self.theta = np.zeros(BINS, np.float32)
        self.phase = 0
        self.prior = grid.cells()
        self._grid, self._box = grid, np.s_[:, :]
        self._scores, self._readings = grid.cells(), grid.flags()
        self._bins = np.zeros((2 * WINDOWS, READINGS + 1), np.uint8)
        self._scratch = np.zeros((3, BINS), np.float32)

    def predict(
        self, depth: Array, last_depth: Array, last_foreground: Array, background: Array, far_end: float, seconds: float
    ) -> Array:
        """P(foreground) for each cell. `far_end` is the depth of the far end of the scene."""
        per_millimetre = 1 / bin_width(far_end)
        deviation = self._grid.cells_across(SPATIAL_DEVIATION * 30 * seconds)
        # Nothing is expected far from the last foreground.
        self.prior[self._box] = LEAST
        self._box = box = box_around(last_foreground, closeness_radius(deviation) + RADIUS)
        marked, prior, scores = last_foreground[box], self.prior[box], self._scores[box]
        self._untrained_for += seconds
        if self._untrained_for >= self._training_period:
            shift, taken, self._untrained_for = DEPTH_SPEED * seconds, (0, 0), 0.0
            self.phase = (self.phase + 1) % 64
            if marked.size:
                taken = _sample(marked, last_depth[box], background, self.phase, shift, per_millimetre, self._bins)
            fit(self._bins, *taken, DESCENT_STEPS, self.theta, self._scratch)
        if marked.size:
            closeness(marked, deviation, scores, prior)  # equation 4
            infer(depth[box], self.theta, per_millimetre, scores, self._readings[box], prior)
        return self.prior
