"""Cells that no expert can decide are judged in pieces, each on one surface, by what the piece borders on."""

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    first_lane,
    lane_bits,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
    where,
)
from depth_fg_seg.compute.maths import count
from depth_fg_seg.detection.history import JOINED, PROVEN
from depth_fg_seg.detection.regions import LARGEST_AREA
from depth_fg_seg.frames.frame import STEP

JOINT = 0.03  # neighbours on one surface differ by less than this share of their depth, and three deviations
LARGEST_GROWTH = 5.0  # a piece may be this many times the size of the object that it joins
SUPPORTED = 0.3  # the share of a piece that must show signs of an object, if it is to be one by itself
FREE_STANDING = 0.3  # and the share of its border at which it must hide what is behind. A closed door hides nothing
FEWEST_SIGNS = 3.0  # in smallest objects; a sign is weaker than a reading in space that was seen empty

# What is summed over a piece. The last five are lengths of its border.
SUPPORT, LARGEST, ON_OBJECT, ON_BACKGROUND, OCCLUDING, OCCLUDED = range(6)
_UNDECIDED, _VISITED = 1, 2


@inline
def _flood(start: int, cells: Planes, state: Array, noise: Noise, queue: Array, sums: Array) -> int:
    """List the piece that holds this cell, and sum over it. Returns its area."""
    (depth, kept, support), (rows, columns) = cells, state.shape
    for entry in range(len(sums)):
        sums[entry] = 0
    done, found, queue[0] = 0, 1, start
    state[start >> 16, start & 0xFFFF] = _VISITED
    while done < found:
        y, x = queue[done] >> 16, queue[done] & 0xFFFF
        z, done = depth[y, x], done + 1
        joint = JOINT * z + 3 * noise_deviation(noise, z)
        sums[SUPPORT] += support[y, x]
        for row, column in ((y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)):
            if not (0 <= row < rows and 0 <= column < columns):
                continue
            beside = depth[row, column]
            if beside <= 0 and abs(first_lane(load(depth, 3 * row - 2 * y, 3 * column - 2 * x)) - z) < joint:
                continue  # a speck without readings is no outline
            if beside <= 0 or beside > z + joint:
                sums[OCCLUDING] += 1
            elif beside < z - joint:
                sums[OCCLUDED] += kept[row, column] <= 0 and state[row, column] <= 0
            elif state[row, column] == _UNDECIDED:
                state[row, column], queue[found], found = _VISITED, row << 16 | column, found + 1
            elif kept[row, column] > 0:
                sums[ON_OBJECT], sums[LARGEST] = sums[ON_OBJECT] + 1, max(sums[LARGEST], kept[row, column])
            elif state[row, column] <= 0:
                sums[ON_BACKGROUND] += 1
    return found


@inline
def _judge_pieces(
    cells: Planes,
    state: Array,
    noise: Noise,
    cell_worth: float,
    queue: Array,
    sums: Array,
    out: tuple[Array, Array],
) -> None:
    (_, kept, support), (rows, columns), (areas, objects) = cells, state.shape, out
    for y in range(rows):
        for first in range(0, columns, WIDTH):
            undecided = load(state, y, first) == _UNDECIDED
            if not any_lane(undecided):
                continue
            beside = (
                load(kept, y, first - 1)
                + load(kept, y, first + 1)
                + load(kept, y - 1, first)
                + load(kept, y + 1, first)
            )
            seeds = lane_bits(undecided & ((load(support, y, first) > SUPPORTED) | (beside > 0.0)))
            while seeds:
                x, seeds = first + lowest_bit(seeds), seeds & (seeds - 1)
                if state[y, x] != _UNDECIDED:
                    continue
                area = _flood(y << 16 | x, cells, state, noise, queue, sums)
                outline = sums[OCCLUDING] + sums[ON_OBJECT]
                stands = outline > sums[ON_BACKGROUND] and outline > FREE_STANDING * (
                    outline + sums[ON_BACKGROUND] + sums[OCCLUDED]
                )
                alone = stands and sums[SUPPORT] > max(SUPPORTED * area, FEWEST_SIGNS / cell_worth)
                joins = sums[ON_OBJECT] > sums[ON_BACKGROUND] and area < LARGEST_GROWTH * sums[LARGEST]
                for entry in range(area if alone or joins else 0):
                    row, column = queue[entry] >> 16, queue[entry] & 0xFFFF
                    areas[row, column] = min(area + sums[LARGEST], LARGEST_AREA)
                    objects[row, column] = PROVEN if alone else JOINED


@inline
def _expected(depth: Array, last_depth: Array, last: Array, prior: Array, y: int, x: int) -> Lanes:
    """An object that was proven is its own sign, for as long as it is expected."""
    z, expected, sign = load(depth, y, x), load(prior, y, x), splat(0.0)
    for row in range(y - 1, y + 2 if any_lane(expected > 0.5) else y - 1):
        for column in range(x - 1, x + 2):
            same = (load(last, row, column) == PROVEN) & (abs(load(last_depth, row, column) - z) < 2.0 * STEP * z)
            sign = where(same & (expected > 0.5), expected, sign)
    return sign


@kernel
def _grow(
    cells: Planes,
    objects_so_far: Planes,
    noise: Noise,
    cell_worth: float,
    state: Array,
    queue: Array,
    sums: Array,
    out: tuple[Array, Array],
) -> None:
    (depth, doubtful, proof, support), (kept, last_depth, last, prior), (areas, objects) = cells, objects_so_far, out
    rows, columns = depth.shape
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            area, kinds = load(kept, y, x), splat(0.0)
            candidate = load(doubtful, y, x) > 0.0
            if any_lane(candidate):
                sign = maximum(load(support, y, x), _expected(depth, last_depth, last, prior, y, x))
                store(support, y, x, maximum(sign, FEWEST_SIGNS * load(proof, y, x)))
                kinds = where(area > 0.0, where(maximum(load(proof, y, x), sign) > 0.8, PROVEN, JOINED), 0.0)
            store(state, y, x, count(candidate & (area <= 0.0)))
            store(areas, y, x, area)
            store(objects, y, x, kinds)
    _judge_pieces((depth, kept, support), state, noise, cell_worth, queue, sums, out)
    # Someone may touch more unseen space than they can vouch for. Their own cells then get a second chance.
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            refused = (load(state, y, x) == _VISITED) & (load(areas, y, x) <= 0.0)
            store(state, y, x, count(refused & (load(support, y, x) > 0.5)) if any_lane(refused) else splat(0.0))
    _judge_pieces((depth, kept, support), state, noise, cell_worth, queue, sums, out)


class Growth:
    def __init__(self, grid: Grid) -> None:
        self._state, self._areas = (
            grid.flags()[:, : grid.cells_used[1]],
            grid.cells(np.uint16),
        )  # the padding is no outline
        self._queue, self._sums = np.zeros(grid.cell_shape[0] * grid.cell_shape[1], np.int32), np.zeros(OCCLUDED + 1)

    def grow(self, cells: Planes, noise: Noise, cell_worth: float, objects: Array) -> Array:
        """For each cell, the area of its object. `objects` gets 0, JOINED or PROVEN.

        The cells are depth, the mixture's doubtful cells, proof and signs, the areas of the proven regions, the last
        frame's depth and objects, and the prior. What the last frame leads us to expect is added to the signs, and so
        is proof that is too little for a region of its own.
        """
        _grow(cells[:4], cells[4:], noise, cell_worth, self._state, self._queue, self._sums, (self._areas, objects))
        return self._areas
