"""RegPRED, the predictor of Camplani et al. (2014). Equation numbers are that paper's."""

import math

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array, Grid, round_up
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, load, maximum, splat, store
from depth_fg_seg.compute.maths import greatest, total
from depth_fg_seg.predictors.histograms import BINS, RADIUS, bin_of, bin_width

SAMPLES = 64  # N_s, the foreground histograms taken from a frame
CLUSTERS = 16  # k: a few for each person in view. The paper gives no value
CLUSTER_STEPS = 2
DEVIATION = 0.4  # σ_f and σ_b, of a Bhattacharyya distance
STRIDE = 2  # cells between the predicted locations that are evaluated
MOST_OBJECTS = 32  # whose velocities are followed
FASTEST = 1200.0  # pixels at VGA a second; a centroid that jumps more belongs to another object


@inline
def _add_histogram(depth: Array, y: int, x: int, per_millimetre: float, histogram: Array, occupied: Array) -> int:
    """Write a window's histogram, with sum 1, into zeros. Lists its occupied bins; returns how many."""
    readings = listed = 0
    for row in range(max(y - RADIUS, 0), min(y + RADIUS + 1, depth.shape[0])):
        for column in range(max(x - RADIUS, 0), min(x + RADIUS + 1, depth.shape[1])):
            if depth[row, column] > 0:
                index = bin_of(depth[row, column], per_millimetre)
                occupied[listed] = index
                listed += histogram[index] == 0
                histogram[index] += 1
                readings += 1
    for entry in range(listed):
        histogram[occupied[entry]] /= readings
    return listed


@kernel
def sample_histograms(depth: Array, points: Array, per_millimetre: float, histograms: Array, occupied: Array) -> None:
    """Stage 1."""
    for point in range(len(points)):
        _add_histogram(depth, points[point, 0], points[point, 1], per_millimetre, histograms[point], occupied)


@kernel
def cluster(histograms: Array, centres: Array, members: Array) -> None:
    """Stage 2: k-means, from the centres given."""
    for _ in range(CLUSTER_STEPS):
        for point in range(len(histograms)):
            least = np.inf
            for centre in range(len(centres)):
                squared = splat(0.0)
                for index in range(0, BINS, WIDTH):
                    difference = load(histograms, point, index) - load(centres, centre, index)
                    squared += difference * difference
                if total(squared) < least:
                    least, members[point] = total(squared), centre
        for centre in range(len(centres)):
            size = 0
            for point in range(len(histograms)):
                if members[point] == centre:
                    size += 1
                    for index in range(0, BINS, WIDTH):
                        mean = load(centres, centre, index)
                        store(centres, centre, index, mean + (load(histograms, point, index) - mean) / size)


@kernel
def shift_histograms(centres: Array, shifts: Array, roots: Array) -> None:
    """Stage 3: move each centre by its shift in bins, interpolating. Writes square roots, a bin a row."""
    for centre in range(len(centres)):
        whole = math.floor(shifts[centre])
        rest = shifts[centre] - whole
        for index in range(BINS):
            source = index - int(whole)
            value = (1 - rest) * centres[centre, source] if 0 <= source < BINS else 0.0
            value += rest * centres[centre, source - 1] if 0 < source <= BINS else 0.0
            roots[index, centre] = math.sqrt(max(value, 0.0))


@kernel
def move_foreground(labels: Array, velocities: Array, predicted: Array) -> None:
    """Stage 4: mark where each object's cells will be."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                row, column = int(y + velocities[label, 1] + 0.5), int(x + velocities[label, 0] + 0.5)
                if 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]:
                    predicted[row // STRIDE, column // STRIDE] = True


@kernel
def evaluate(
    predicted: Array,
    depth: Array,
    background: Array,
    roots: Array,
    per_millimetre: float,
    scratch: Array,
    occupied: Array,
    prior: Array,
) -> None:
    """Stage 5 and section 2.2.1: p_fg / (p_fg + p_bg) at the predicted locations."""
    now, empty = scratch[0], scratch[1]
    for row in range(predicted.shape[0]):
        for column in range(predicted.shape[1]):
            if not predicted[row, column]:
                continue
            y, x = row * STRIDE, column * STRIDE
            listed = _add_histogram(depth, y, x, per_millimetre, now, occupied[0])
            listed_empty = _add_histogram(background, y, x, per_millimetre, empty, occupied[1])
            like_foreground, like_background = splat(0.0), 0.0  # equation 3
            for centres in range(0, roots.shape[1], WIDTH):
                coefficients = splat(0.0)
                for index in occupied[0, :listed]:
                    coefficients += load(roots, index, centres) * math.sqrt(now[index])
                like_foreground = maximum(like_foreground, coefficients)
            for index in occupied[0, :listed]:
                like_background += math.sqrt(now[index] * empty[index])
                now[index] = 0
            for index in occupied[1, :listed_empty]:
                empty[index] = 0
            # Equations 2, 4 and 5: the squared distance is 1 - coefficient, and both deviations are equal.
            value = 1 / (1 + math.exp((like_background - greatest(like_foreground)) / (2 * DEVIATION**2)))
            for near_y in range(y, min(y + STRIDE, prior.shape[0])):
                for near_x in range(x, x + STRIDE):
                    prior[near_y, near_x] = value


class RegionPredictor:
    def __init__(self, grid: Grid) -> None:
        self.last_depth = grid.cells()
        self.objects = np.zeros((MOST_OBJECTS, 3))  # x, y and depth, two frames ago; depth 0 for none
        self.prior = grid.cells()
        self._grid = grid
        self._scratch, self._occupied = np.zeros((2, BINS), np.float32), np.zeros((2, BINS), np.int64)

    def predict(self, depth: Array, last_foreground: Array, background: Array, far_end: float, seconds: float) -> Array:
        """P(foreground) for each cell: neutral, except where foreground is expected."""
        self.prior[:] = 0.5
        marked = last_foreground > 0.5
        labels, velocities = self._follow(marked, seconds)
        cells = np.flatnonzero(marked & (self.last_depth > 0))
        if len(cells):
            per_millimetre = 1 / bin_width(far_end)
            rows, columns = np.divmod(cells[:: -(-len(cells) // SAMPLES)], marked.shape[1])
            shifts = velocities[labels[rows, columns], 2] * per_millimetre
            roots = self._appearance(np.column_stack((rows, columns)), shifts, per_millimetre)
            predicted = np.zeros([-(-side // STRIDE) for side in marked.shape], bool)
            move_foreground(labels, velocities, predicted)
            evaluate(predicted, depth, background, roots, per_millimetre, self._scratch, self._occupied, self.prior)
        self.last_depth[:] = depth
        return self.prior

    def _appearance(self, points: Array, shifts: Array, per_millimetre: float) -> Array:
        histograms, members = np.zeros((len(points), BINS), np.float32), np.zeros(len(points), np.int64)
        sample_histograms(self.last_depth, points, per_millimetre, histograms, self._occupied[0])
        centres = histograms[np.arange(CLUSTERS) * len(points) // CLUSTERS]
        cluster(histograms, centres, members)
        mean_shifts = np.bincount(members, shifts, CLUSTERS) / np.bincount(members, minlength=CLUSTERS).clip(1)
        roots = np.zeros((BINS, round_up(CLUSTERS, WIDTH)), np.float32)
        shift_histograms(centres, mean_shifts, roots)
        return roots

    def _follow(self, marked: Array, seconds: float) -> tuple[Array, Array]:
        """Label the objects, and give each the step (x, y, depth) from the nearest one a frame before."""
        count, labels, stats, centroids = cv2.connectedComponentsWithStats(marked.view(np.uint8))
        largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_OBJECTS]
        measured = marked & (self.last_depth > 0)
        owners = labels[measured]
        depths = np.bincount(owners, self.last_depth[measured], count) / np.bincount(owners, minlength=count).clip(1)
        objects = np.column_stack((centroids[largest], depths[largest]))
        velocities = np.zeros((count, 3))
        if len(before := self.objects[self.objects[:, 2] > 0]):
            steps = objects[:, None] - before
            lengths = np.hypot(steps[..., 0], steps[..., 1])
            plausible = (lengths.min(1) < self._grid.cells_across(FASTEST * seconds)) & (objects[:, 2] > 0)
            velocities[largest] = steps[np.arange(len(objects)), lengths.argmin(1)] * plausible[:, None]
        self.objects[:] = 0
        self.objects[: len(objects)] = objects
        return labels, velocities
