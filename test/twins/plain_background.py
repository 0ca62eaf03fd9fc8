"""The twins of the kernels in background/."""

import math
from typing import NamedTuple

import numpy as np
from plain_cells import around, clip, each_cell, least_within, sigma, twin_of

from depth_fg_seg.background import fixed_view, keyframes, noise, sway
from depth_fg_seg.background.fixed_view import GLIMPSE, LASTING
from depth_fg_seg.background.keyframes import HIDDEN
from depth_fg_seg.background.mixture import HOLD, RESTART
from depth_fg_seg.frames.frame import FAR


class Surface(NamedTuple):
    weight: float
    depth: float
    deviation: float

    def distance(self, depth):
        return abs(depth - self.depth) / self.deviation


def surfaces_of(modes, curve):
    """A mixture's modes as surfaces, and the weight from which one is lasting."""
    surfaces = [
        Surface(weight, mean, clip(math.sqrt(variance), sigma(curve, mean), fixed_view.WIDEST * sigma(curve, mean)))
        for weight, variance, mean in modes.tolist()
        if weight
    ]
    return surfaces, min(fixed_view.LASTING_SHARE * modes[:, 0].max(), LASTING)


@twin_of(fixed_view._find_surfaces)
@each_cell
def find_surfaces(modes, before, depth, action, curve):
    """The background's depth, deviation and weight, and a lasting surface in front of it."""
    surfaces, lasting = surfaces_of(modes, curve)
    if not surfaces:
        return 0, 1, 0, 0
    # A glimpse is enough for a surface behind the last background.
    established = [
        each for each in surfaces if each.weight > (min(lasting, GLIMPSE) if each.depth > before else 0.99 * lasting)
    ]
    is_seen = depth and action != HOLD and any(each.distance(depth) < 3 for each in established)
    target = depth if is_seen else before
    best = max(
        surfaces, key=lambda each: each.weight / (9 + each.distance(target) ** 2) ** 2 if target else each.weight
    )
    in_front = [each.depth for each in surfaces if each.weight >= LASTING and each.depth < best.depth]
    return best.depth, best.deviation, best.weight, min(in_front, default=0)


@twin_of(fixed_view._find_margins)
@each_cell
def find_margins(depths, rates, slip, step):
    """From the cells around: the nearest and farthest reading to expect, whether it is an edge, and its steadiness."""
    depth, known = depths[1, 1], depths[depths > 0]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    if high - low > step * depth:
        return low, high, depth > 0, 0
    slipped = slip * max(depth - low, high - depth)
    near, far = depth - slipped, depth + slipped
    if depths.all():  # else the slope may go on
        near, far = max(near, low), min(far, high)
    return near, far, False, rates[1, 1] * rates.mean()


@twin_of(fixed_view._count_readings)
@each_cell
def count_readings(mean, watched_for, value, action, seconds):
    """A running mean, and the time that it spans."""
    if action == HOLD:
        return mean, watched_for
    watched_for = min(seconds + (0 if action == RESTART else watched_for), fixed_view.READINGS_MEMORY)
    return mean + (value - mean) * seconds / watched_for, watched_for


def _quantile(sizes, share):
    """As a histogram of quarter octaves tells it."""
    bins = np.sort([round(4 * math.log2(size)) if size >= 1 else -1 for size in sizes])
    own = bins[math.ceil(share * len(bins)) - 1]
    within = (share * len(bins) - (bins < own).sum()) / (bins == own).sum()
    return 2 ** ((own - 0.5 + within) / 4)


def _fit_curve(depths, sizes, deviation_of):
    """a + c z², with the least relative error over the half octaves of depth."""
    bands, rows, weights = np.floor(2 * np.log2(depths)), [], []
    for band in np.unique(bands):
        if (inside := bands == band).sum() >= noise._FEWEST:
            weights.append(math.sqrt(inside.sum()))
            rows.append(np.array([1, np.mean(depths[inside] ** 2)]) / max(deviation_of(sizes[inside]), noise.LEAST))
    if not rows:
        return 0, 0
    flat, rising = np.transpose(rows) * weights

    def solve(wanted, *columns):
        return np.linalg.lstsq(np.transpose(columns), wanted, rcond=None)[0][0]

    a = clip(solve(weights, flat, rising) if len(rows) > 1 else 0, noise.LEAST, solve(weights, flat))
    return a, max(solve(weights - a * flat, rising), 0)


@twin_of(noise._fit_changes)
def fit_changes(now, before, foreground):
    """From the difference between the changes of two readings in one row."""
    now, apart = now.astype(float), now.shape[1] // 8 + 1
    depth, here, beside = now[:, apart:], (now - before)[:, apart:], (now - before)[:, :-apart]
    limit = noise._LARGEST_CHANGE * np.minimum(depth, now[:, :-apart])
    used = (abs(here) < limit) & (abs(beside) < limit) & (foreground[:, apart:] == 0)

    def deviation_of(sizes):
        share = np.mean(sizes > 0)
        return _quantile(sizes[sizes > 0], 0.5) * max(0.5, 0.74 * share) if share >= 0.02 else 0

    return _fit_curve(depth[used], abs(here - beside)[used], deviation_of)


@twin_of(noise._fit_residuals)
def fit_residuals(depths, residuals):
    used = (residuals >= 0) & (residuals < noise._LARGEST_CHANGE * depths)
    return _fit_curve(depths[used].astype(float), residuals[used], lambda sizes: _quantile(sizes, 0.75) / 1.15)


@twin_of(sway._watch)
@each_cell
def watch(depths, surface, deviation, seconds):
    """From one cell's readings: how often it has lately come back, and the depths between which it swung."""
    least, returns, extremes = max(sway.AWAY * deviation, sway.NARROWEST), 0, []
    swing, smooth = [], False  # the offsets since it left the surface
    for depth in depths:
        before = swing[-1] if swing else 0
        offset = depth - surface if depth and surface else before
        gentle = abs(offset - before) < sway.FASTEST * seconds + 2 * least and abs(offset) < sway.WIDEST
        returns *= math.exp(-seconds / sway.MEMORY) if returns > 0.02 else 0
        smooth &= gentle
        if abs(offset) > least / 2 and offset * before > 0:
            swing.append(offset)
            continue
        if swing:
            extreme, is_first = surface + max(swing, key=abs), returns < sway.BY_A_STEP / 2
            if is_first or smooth or min(extremes) - least < extreme < max(extremes) + least:
                extremes = [extreme] if is_first else [*extremes, extreme]
                returns += 1 if smooth else sway.BY_A_STEP
        swing, smooth = [offset] if abs(offset) > least else [], gentle
    return (returns, min(extremes), max(extremes)) if returns > 0.02 else (0, 0, 0)


@twin_of(sway._spread)
@each_cell
def spread(returns, nearest, farthest):
    """From the cells around: the depths between which something swings."""
    familiar = returns > sway.RETURNS
    low = nearest[familiar].min(initial=FAR)
    return low, min(farthest[familiar].max(), low + 2 * sway.WIDEST) if familiar.sum() >= sway.FEWEST else 0


@twin_of(keyframes._pack)
def pack(depth, fill, hidden):
    return np.where(hidden, HIDDEN, np.minimum(depth.round(), HIDDEN - 1)), np.floor(255 * fill)


@twin_of(keyframes._unpack)
def unpack(depth, fill):
    return np.where(depth == HIDDEN, -1, depth), fill / 255


@twin_of(keyframes._find_near, keyframes._see_into_holes)
def near(depth, front, radius):
    """The nearest surface around each cell, negative beside a hole. In a hole, how far it surely is empty."""
    windows = around(np.where((front > 0) & (front < depth), front, depth))
    least = windows.min((2, 3), where=windows > 0, initial=FAR)
    beside_hole = windows.min((2, 3)) == 0  # but not beside what was hidden, which is -1
    surroundings = np.minimum(least_within(least, radius), depth[::4, ::4].max())
    void = np.where(surroundings > keyframes.SHORTEST_RANGE, keyframes.VOID_MARGIN * surroundings, 0)
    return np.where(depth == 0, -void, np.where(beside_hole, -least, least))


@twin_of(keyframes._render)
def render(depth, lens, pose):
    """Each cell is a square, which grows as it comes nearer. The nearest one is seen."""
    image, (rows, columns) = np.full(depth.shape, np.inf), np.indices(depth.shape)
    seen = (depth > 0) & (depth < HIDDEN)
    for before, (row, column, z, in_view) in zip(
        depth[seen], lens.project(lens.points(depth)[seen], pose), strict=True
    ):
        if in_view:
            covered = np.maximum(abs(rows - row), abs(columns - column)) < clip(0.55 * before / z, 0.55, 3)
            image[covered] = np.minimum(image[covered], z)
    return np.nan_to_num(image, posinf=0)
