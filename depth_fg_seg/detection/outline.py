"""From objects in cells to probabilities in pixels: the regions give the prior, and the pixel experts the outline."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.background.color import PIXEL_NOISE, Gains, color_noise
from depth_fg_seg.background.fixed_view import GLIMPSE, FixedView, lasting_weight, surface
from depth_fg_seg.background.mixture import HOLD, LEARN, MODES, Noise, noise_deviation, prefetch_modes
from depth_fg_seg.background.noise import QUIETER
from depth_fg_seg.compute.grid import Array, Grid, Planes, any_under_pixels, between_rows, rows_around, under_pixels
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Flags,
    Lanes,
    any_lane,
    floor,
    load,
    load_channels,
    maximum,
    minimum,
    prefetch,
    splat,
    sqrt,
    store,
    where,
)
from depth_fg_seg.compute.maths import clip, count, sigmoid
from depth_fg_seg.compute.stencils import any_around, greatest_around, least_around
from depth_fg_seg.detection.calibration import SUREST, TOP, highest_level_within, probabilities
from depth_fg_seg.detection.color_expert import OWN_RIGHT, InColor
from depth_fg_seg.detection.fusion import EVEN, mix
from depth_fg_seg.detection.light import color_change
from depth_fg_seg.frames.frame import FAR, STEP, Frame, readings

# All in log-odds.
PRIOR = 4.0  # the regions' prior runs from -PRIOR to +PRIOR across an outline
DEEP = 0.95 * PRIOR  # and is above this inside an object
EVIDENCE = 5.0  # the most from one pixel, so that it can just overrule its region
CAMOUFLAGE = 3.0  # against a pixel that has the background's colour, deep inside an object
GRAZING = 2.0  # for a hole at the rim of a large object, which loses readings where it curves away
UNSEEN = 0.25  # the share of the odds for an object that is believed in a pixel which shows none itself

FAINT = 10.0  # deviations; where an object stands out more, its depth alone tells its pixels from the background
LARGE = 0.01  # share of the picture
RELIABLE = 0.4  # colour trims an object once it sees this share of it

DepthExpert = tuple[Array, Array, Noise]
ColorExpert = tuple[Array, Gains, Noise, Array, Array]


class Outline(NamedTuple):
    probability: Callable[[], Array]
    mask: Array
    foreground: Array  # 1 in the cells of objects
    actions: Array  # HOLD under and beside them


@inline
def _depth_span(depth: Array, objects: Array, y: int, x: int, noise: Noise) -> tuple[Lanes, Lanes, Flags, Flags]:
    """The depths at which a pixel is nearer to the object's cells around than to the others.

    And whether none of the others is between those depths, and whether none is even near, as a floor is to a foot.
    """
    low, high = splat(FAR), splat(0.0)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            z = where(load(objects, row, column) > 0.0, load(depth, row, column), 0.0)
            low, high = minimum(low, where(z > 0.0, z, FAR)), maximum(high, z)
    margin = before = behind = STEP * high + 3.0 * noise_deviation(noise, high)
    apart = high > 0.0
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            z = where(load(objects, row, column) > 0.0, 0.0, load(depth, row, column))
            before = where((z > 0.0) & (z < low), minimum(before, 0.5 * (low - z)), before)
            behind = where(z > high, minimum(behind, 0.5 * (z - high)), behind)
            apart &= (z < low) | (z > high)
    return low - before, high + behind, apart, apart & (minimum(before, behind) >= margin)


@inline
def _is_faint(contrast: Array, objects: Array, y: int, x: int) -> Flags:
    """Whether that is so of any of the object's cells around."""
    faint = splat(0.0) > 0.0
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            faint |= (load(objects, row, column) > 0.0) & (load(contrast, row, column) <= FAINT)
    return faint


@kernel
def _gather(
    depth_cells: Planes,
    color_cells: Planes,
    noise: Noise,
    cell_share: float,
    flags: Planes,
    priors: Planes,
    spans: Planes,
    color_area: Array,
) -> None:
    in_depth, fill, contrast, cell_depth = depth_cells
    in_color, changed, reliable = color_cells
    (foreground, actions), (solid, halfway, bulk), (lows, highs, within) = flags, priors, spans
    for y in range(fill.shape[0]):
        for x in range(0, fill.shape[1], WIDTH):
            store(foreground, y, x, count(load(in_depth, y, x) + load(in_color, y, x) > 0.0))
    for y in range(fill.shape[0]):
        for x in range(0, fill.shape[1], WIDTH):
            near, share = any_around(foreground, y, x), load(foreground, y, x)
            store(actions, y, x, where(near, HOLD, LEARN))
            if any_lane(near):
                inside, filled = least_around(foreground, y, x) > 0.0, load(fill, y, x)
                size = minimum(greatest_around(in_depth, y, x) * (cell_share / LARGE), 1.0)
                # A cell on the outline counts for its readings only; the rest may be the projector's shadow.
                share *= where(
                    inside | (load(in_color, y, x) > 0.0), 1.0, where(filled > 0.0, filled, 0.5 + 0.5 * size)
                )
                share = where(~inside & (load(changed, y, x) <= 0.0) & (load(reliable, y, x) > RELIABLE), 0.0, share)
                stands_out = where(inside, load(contrast, y, x), greatest_around(contrast, y, x))
                deviations = QUIETER * stands_out
                half = maximum(clip(0.5 * deviations, 1.5, 4.0), 0.15 * deviations)
                low, high, apart, far_apart = _depth_span(cell_depth, in_depth, y, x, noise)
                consulted = (stands_out > EVEN) & (~far_apart | _is_faint(contrast, in_depth, y, x))
                store(halfway, y, x, where(near & (consulted | (high <= low)), half, 0.0))
                store(bulk, y, x, size)
                store(lows, y, x, low)
                store(highs, y, x, high)
                store(within, y, x, where(apart, EVIDENCE, 0.0))
                store(color_area, y, x, greatest_around(in_color, y, x) * cell_share)
            store(solid, y, x, share)


@inline
def _against_mixture(
    model: Array, y: int, x: int, z: Lanes, noise: Noise, half: Lanes, inside: Flags
) -> tuple[Lanes, Lanes]:
    """MoG_D's log-odds, which are even at `half` deviations in front of the background, and that background's depth."""
    lasting = lasting_weight(model, y, x)
    farthest, to_farthest, to_lasting = splat(0.0), splat(0.0), splat(1e12)
    for mode in range(MODES):
        weight, mean, _, distance = surface(model, y, x, mode, z, noise)
        beyond = (weight > minimum(lasting, GLIMPSE)) & (mean > farthest)
        farthest, to_farthest = where(beyond, mean, farthest), where(beyond, distance, to_farthest)
        to_lasting = where((weight > lasting) & ~inside, minimum(to_lasting, distance), to_lasting)
    deviations = where(z < farthest, sqrt(minimum(to_farthest, to_lasting)), 0.0)
    return clip(half * (deviations - half), -EVIDENCE, EVIDENCE), farthest


@inline
def _believed(log_odds: Lanes, seen: Flags) -> Lanes:
    """A hole beside an object is as often its shadow as its rim, so the region alone never makes it sure."""
    return where(seen, log_odds, minimum(log_odds, UNSEEN * log_odds))


@inline
def _with_color(
    color: Planes,
    expert: ColorExpert,
    y: int,
    x: int,
    band: int,
    cell: int,
    has_depth: Flags,
    prior: Lanes,
    by_depth: Lanes,
) -> Lanes:
    """The mixture of MoG_D and MoG_C. Colour leads where it has shown that it can see the object."""
    model, factors, noise, color_area, reliable = expert
    changed, surely, known = color_change(model, y, x, load_channels(color, y, x, factors), factors, noise)
    agreement, area = under_pixels(reliable, band, x, cell), under_pixels(color_area, band, x, cell)
    alone = (area > 0.0) & ((agreement <= 0.0) | (area > OWN_RIGHT))
    trust = where(area > 0.0, 1.0, clip((agreement - RELIABLE) * 4.0 + 0.5, 0.0, 1.0))
    in_front = has_depth & (by_depth > 0.0)
    # What light could explain counts only in an object, and says nothing in a hole.
    against = where(changed & ~has_depth, 0.0, where(prior > DEEP, CAMOUFLAGE, EVIDENCE))
    by_color = trust * where(changed & (surely | alone | in_front), EVIDENCE, 0.0 - against)
    weight = clip(where(alone, count(~in_front), trust), 0.1, 0.9)
    depth_alone = sigmoid(_believed(prior + by_depth, has_depth))
    color_alone = sigmoid(_believed(prior + by_color, has_depth | changed))
    mixed = mix(depth_alone, where(has_depth, 1.0 - weight, 0.0), color_alone, weight)
    return where(known & (trust > 0.0), mixed, depth_alone)


@kernel
def _draw(
    first: int,
    stop: int,
    cell: int,
    depth_expert: DepthExpert,
    color: Planes | None,
    color_expert: ColorExpert | None,
    actions: Array,
    priors: Planes,
    spans: Planes,
    threshold: float,
    levels: Array,
    mask: Array,
) -> None:
    """The mask comes in as zeros. The levels are written only where the action is HOLD."""
    depth, model, noise = depth_expert
    (solid, halfway, bulk), (lows, highs, within) = priors, spans
    for band in range(first, stop):
        for x in range(0, depth.shape[1], WIDTH):  # the few pixels that are needed lie far apart in memory
            if any_under_pixels(actions, band, x, cell):
                consulted = any_under_pixels(halfway, band, x, cell)
                for y in range(band * cell, (band + 1) * cell):
                    prefetch(depth, y, x)
                    prefetch(levels, y, x)
                    if consulted:
                        prefetch_modes(model, y, x, 1)
        for x in range(0, depth.shape[1], WIDTH):
            if not any_under_pixels(actions, band, x, cell):
                continue
            near = under_pixels(actions, band, x, cell) == HOLD
            beliefs, half = rows_around(solid, band, x, cell), under_pixels(halfway, band, x, cell)
            low, high = under_pixels(lows, band, x, cell), under_pixels(highs, band, x, cell)
            for_holes, for_span = (
                GRAZING * (2.0 * under_pixels(bulk, band, x, cell) - 1.0),
                under_pixels(within, band, x, cell),
            )
            for row in range(cell):
                y = band * cell + row
                z, prior = readings(depth, y, x), PRIOR * (2.0 * between_rows(beliefs, row, cell) - 1.0)
                evidence = where((z > low) & (z < high), for_span, -EVIDENCE)
                value, undecided = splat(1.0), near & ((evidence < EVIDENCE) | (prior < DEEP) | (half > 0.0))
                if any_lane(undecided):
                    if any_lane(near & (half > 0.0)):
                        by_mixture, farthest = _against_mixture(model, y, x, z, noise, half, prior > 0.0)
                        known = farthest > where(high > low, low, 0.0)  # pixels are slow to learn what was uncovered
                        behind_object = (z >= high) & (high > low)
                        evidence = where(known & (half > 0.0) & ~behind_object, by_mixture, evidence)
                    evidence = where(z > 0.0, evidence, for_holes)
                    if color_expert is None:
                        judged = 0.5 + (0.5 / SUREST) * _believed(prior + evidence, z > 0.0)
                    else:
                        judged = _with_color(color, color_expert, y, x, band, cell, z > 0.0, prior, evidence)
                    value = where(undecided, judged, value)
                level = where(near, floor(clip(value, 0.0, 1.0) * TOP + 0.49), 0.0)
                store(levels, y, x, level)
                store(mask, y, x, where(level > threshold, 255.0, 0.0))


def _probability(grid: Grid, levels: Array, actions: Array, with_color: bool) -> Array:
    return cv2.LUT(levels * grid.enlarge(actions == HOLD), probabilities(with_color))


class Outliner:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._foreground, self._actions, self._color_area = grid.flags(), grid.flags(), grid.cells()
        self._priors, self._spans = (tuple(grid.cells() for _ in range(3)) for _ in range(2))  # see `_gather`

    def draw(
        self,
        frame: Frame,
        view: FixedView,
        noise: Noise,
        in_depth: Array,
        contrast: Array,
        in_color: InColor,
        threshold: float,
    ) -> Outline:
        """`in_depth` has the area of each cell's object, and `contrast` is the surface expert's."""
        grid, flags, cells = self._grid, (self._foreground, self._actions), (self._priors, self._spans)
        depth_cells = in_depth, frame.fill, contrast, frame.cell_depth
        _gather(depth_cells, in_color[:3], noise, grid.cell_share, flags, *cells, self._color_area)
        color = color_expert = None
        if in_color.usable and frame.color and view.color:
            color, amplified = frame.color.pixels, color_noise(PIXEL_NOISE, in_color.factors)
            color_expert = view.color.pixels.model, in_color.factors, amplified, self._color_area, in_color.agreement
        levels, mask = np.empty(grid.pixel_shape, np.uint8), np.zeros(grid.pixel_shape, np.uint8)
        experts, with_color = ((frame.depth, view.pixels.model, noise), color, color_expert), color is not None
        level = highest_level_within(threshold, with_color)
        grid.each_band(_draw, *experts, self._actions, *cells, level, levels, mask, load=0.7 if with_color else 0.3)
        return Outline(partial(_probability, grid, levels, self._actions.copy(), with_color), mask, *flags)
