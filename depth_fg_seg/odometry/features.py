"""The few points of a frame that are registered: on surfaces, on depth edges and on edges in colour."""

import math
from typing import NamedTuple

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid, aligned_zeros, round_up
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Flags,
    Lanes,
    any_lane,
    floor,
    lane_bits,
    load,
    look_up,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    splat,
    sqrt,
    store,
    where,
)
from depth_fg_seg.compute.maths import count, total
from depth_fg_seg.frames.frame import STEP, Frame
from depth_fg_seg.geometry.projection import FX, LAST_COLUMN, Rays, row_step

# A table has a column for each feature, with Z = 0 where there is none, and these rows.
# A, B and C are a surface's normal, an edge's way out in cells and its fill, or a brightness.
X, Y, Z, A, B, C, FACING, SLACK, MASKED, TILE = range(10)
# The rows of the places where surfaces are sampled: the cell, its ray, and the steps to the next rays.
_ROW, _COLUMN, _RIGHT, _DOWN, _RIGHT_STEP, _DOWN_STEP = range(6)

SURFACES, EDGES, TEXTURES = 520, 160, 200  # about this many of each are taken
TILES = 5  # across and down
WIDEST_SHADOW = 10  # cells without readings between an edge and what lies behind it
LEAST_CONTRAST = 4.0  # grey levels across two cells
_WAYS_OUT = (0, 1), (0, -1), (1, 0), (-1, 0)  # down and across

Cells = tuple[Array, Array]  # depth, and where there was foreground


class Features(NamedTuple):
    """They hold until the next frame is sampled."""

    table: Array
    starts: tuple[int, int]  # the first columns of the edges and of the texture
    on_surfaces: int  # how many there are
    in_all: int

    @property
    def surfaces(self) -> Array:
        return self.table[:, : self.starts[0]]


@inline
def _is_masked(foreground: Array, y: int, x: int) -> Flags:
    """People have moved on a little since the last mask."""
    beside = load(foreground, y, x - 3) + load(foreground, y, x + 3) + load(foreground, y - 2, x)
    return load(foreground, y, x) + beside > 0.0


@inline
def _are_masked(foreground: Array, row: Lanes, column: Lanes) -> Lanes:
    """The same for scattered cells, as 1 or 0."""
    index = row * row_step(foreground) + column
    beside = look_up(foreground, index - 3.0) + look_up(foreground, index + 3.0)
    return count(look_up(foreground, index) + beside + look_up(foreground, index - 2.0 * row_step(foreground)) > 0.0)


@inline
def _place(table: Array, at: int, depth: Array, cell: tuple[Lanes, Lanes], ray: tuple[Lanes, Lanes], z: Lanes) -> None:
    store(table, X, at, z * ray[0])
    store(table, Y, at, z * ray[1])
    store(table, Z, at, z)
    row, column = (cell[0] + 0.01) * (TILES / depth.shape[0]), (cell[1] + 0.01) * (TILES / depth.shape[1])
    store(table, TILE, at, floor(row) * TILES + floor(column))


@inline
def _slopes(depth: Array, row: Lanes, index: Lanes, z: Lanes, span: Lanes, bend: Lanes) -> tuple[Flags, Lanes, Lanes]:
    """Inverse depth is linear on a plane. Its slopes a cell, from those pairs of opposite cells that are in line."""
    xx = xy = yy = xw = yw = splat(0.0)
    has_room = (row >= span) & (row + span < depth.shape[0])
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        offset = where(has_room, span, span * (1 - down)) * (down * row_step(depth) + across)
        one, other = look_up(depth, index + offset), look_up(depth, index - offset)
        in_line = (one * other * offset > 0.0) & (abs(2.0 * one * other - z * (one + other)) < bend * (one + other))
        pair, change = count(in_line), where(in_line, (other - one) / (one * other * 2.0 * span), 0.0)
        xx, xy, yy = xx + pair * across**2, xy + pair * (across * down), yy + pair * down**2
        xw, yw = xw + change * across, yw + change * down
    determinant = xx * yy - xy * xy
    return determinant > 0.5, (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant


@kernel
def _sample_surfaces(cells: Cells, sites: Array, lens: Array, noise: Noise, table: Array) -> int:
    (depth, foreground), taken = cells, splat(0.0)
    for at in range(0, sites.shape[1], WIDTH):
        row, column = load(sites, _ROW, at), load(sites, _COLUMN, at)
        right, down = load(sites, _RIGHT, at), load(sites, _DOWN, at)
        index = row * row_step(depth) + column
        z = look_up(depth, index)
        deviation, width = noise_deviation(noise, z), z * (1.0 / lens[FX])
        span = minimum(floor(2.0 + 3.0 * deviation / width), 7.0)  # noisy depth needs a wider patch for its normal
        bend = 3.0 * deviation + 0.2 * width
        flat, a, b = _slopes(depth, row, index, z, span, bend)
        if any_lane(~flat & (z > 0.0)):
            flat_nearby, near_a, near_b = _slopes(depth, row, index, z, splat(1.0), bend)
            a, b, span, flat = (
                where(flat, a, near_a),
                where(flat, b, near_b),
                where(flat, span, 1.0),
                flat | flat_nearby,
            )
        flat &= (z > 0.0) & (load(sites, _RIGHT_STEP, at) * load(sites, _DOWN_STEP, at) > 0.0)
        a, b = a / load(sites, _RIGHT_STEP, at), b / load(sites, _DOWN_STEP, at)
        c = 1.0 / z - a * right - b * down
        scale = 1.0 / sqrt(a * a + b * b + c * c)
        _place(table, at, depth, (row, column), (right, down), where(flat, z, 0.0))
        store(table, A, at, a * scale)
        store(table, B, at, b * scale)
        store(table, C, at, c * scale)
        store(table, FACING, at, scale / z)
        store(table, SLACK, at, minimum(deviation * scale / (2.0 * span * width * z), 1.0))  # of the normal, in radians
        store(table, MASKED, at, _are_masked(foreground, row, column))
        taken += count(flat)
    return int(total(taken))


@inline
def _occluding(depth: Array, y: int, x: int, down: int, across: int, noise: Noise, due: Flags) -> Flags:
    """Where a surface ends, across this direction, in front of another."""
    z, beyond = load(depth, y, x), load(depth, y + down, x + across)
    ends = due & (z > 0.0) & ((beyond <= 0.0) | (beyond >= (1.0 + STEP) * z))
    if not any_lane(ends):
        return ends
    step = STEP * z + 4.0 * noise_deviation(noise, z)
    for side in (-1, 1):  # the edge must go on to both sides
        row, column = y + side * across, x + side * down
        ends &= abs(load(depth, row - down, column - across) - z) <= 0.5 * step
        ends &= abs(load(depth, row + 2 * down, column + 2 * across) - z) >= 0.5 * step
    distance = splat(1.0)
    for ahead in range(2, WIDEST_SHADOW + 1):
        in_shadow = ends & (beyond <= 0.0)
        if not (any_lane(in_shadow) and 0 <= y + ahead * down < len(depth)):
            break
        beyond = where(in_shadow, load(depth, y + ahead * down, x + ahead * across), beyond)
        distance += count(in_shadow)
    return ends & (beyond > z + step + 2.0 * distance * abs(z - load(depth, y - down, x - across)))


@inline
def _list_edges(depth: Array, noise: Noise, stride: int, found: Array) -> int:
    """Along each `stride`th row and column. Each entry is a row, a column and a way out."""
    listed = 0
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            columns = ramp(x)
            on_line = floor((columns + 0.5) * (1.0 / stride)) * stride == columns
            for way in range(2 * (y % stride > 0), 4):
                down, across = _WAYS_OUT[way]
                bits = lane_bits(_occluding(depth, y, x, down, across, noise, on_line if down else columns >= 0.0))
                while bits and listed < len(found):
                    found[listed, 0], found[listed, 1], found[listed, 2] = y, x + lowest_bit(bits), way
                    listed, bits = listed + 1, bits & (bits - 1)
    return listed


@inline
def _place_cells(table: Array, start: int, stop: int, cells: Cells, rays: Rays) -> None:
    """Finish the features whose X and Y hold the column and the row of their cell, and whose Z is 1."""
    depth, foreground = cells
    for at in range(start, stop, WIDTH):
        taken = load(table, Z, at)
        row, column = where(taken > 0.0, load(table, Y, at), 0.0), where(taken > 0.0, load(table, X, at), 0.0)
        index = row * row_step(depth) + column
        ray = look_up(rays[1], index), look_up(rays[2], index)
        _place(table, at, depth, (row, column), ray, taken * look_up(depth, index))
        store(table, MASKED, at, _are_masked(foreground, row, column))


@kernel
def _sample_edges(
    cells: Cells, fill: Array, rays: Rays, noise: Noise, stride: int, found: Array, table: Array, start: int, stop: int
) -> int:
    listed = _list_edges(cells[0], noise, stride, found)
    taken = min(listed, EDGES)
    for at in range(start, stop):
        table[Z, at] = at - start < taken
        if table[Z, at]:
            entry = (at - start) * listed // taken
            y, x = found[entry, 0], found[entry, 1]
            table[Y, at], table[X, at], table[C, at] = y, x, fill[y, x]
            table[B, at], table[A, at] = _WAYS_OUT[found[entry, 2]]
    _place_cells(table, start, stop, cells, rays)
    return taken


@inline
def _contrast(cells: Cells, brightness: Array, y: int, x: int) -> Lanes:
    """0 under the mask, and beside a depth edge, where colour belongs to either surface."""
    (depth, foreground), z = cells, load(cells[0], y, x)
    sideways = abs(load(brightness, y, x + 1) - load(brightness, y, x - 1))
    upright = abs(load(brightness, y + 1, x) - load(brightness, y - 1, x))
    bend = abs(load(depth, y, x - 2) + load(depth, y, x + 2) - 2.0 * z)
    bend += abs(load(depth, y - 2, x) + load(depth, y + 2, x) - 2.0 * z)
    return where((bend < STEP * z) & ~_is_masked(foreground, y, x), maximum(sideways, upright), 0.0)


@kernel
def _sample_texture(
    cells: Cells, brightness: Array, rays: Rays, stride: int, lines: Array, table: Array, start: int
) -> int:
    """From each block of cells, the one with most contrast. `lines` gets the best of each column, and its row."""
    at = start
    for top in range(1, brightness.shape[0] - stride, stride):
        for x in range(0, brightness.shape[1], WIDTH):
            best, row = splat(0.0), splat(0.0)
            for y in range(top, top + stride, 2):
                contrast = _contrast(cells, brightness, y, x)
                best, row = maximum(contrast, best), where(contrast > best, y, row)
            store(lines, 0, x, best)
            store(lines, 1, x, row)
        for left in range(1, int(rays[0][LAST_COLUMN]) - stride, stride):
            column = left
            for x in range(left + 1, left + stride):
                column = x if lines[0, x] > lines[0, column] else column
            if lines[0, column] > LEAST_CONTRAST:
                table[Y, at], table[X, at], table[Z, at] = lines[1, column], column, 1
                table[A, at], at = brightness[int(lines[1, column]), column], at + 1
    _place_cells(table, start, table.shape[1], cells, rays)
    return at - start


def _surface_sites(rays: Rays, used: tuple[int, int], stride: int) -> Array:
    """A lattice whose rows are shifted, so that no upright line falls between all of its points."""
    rows = range(stride // 2, used[0], stride)
    cells = np.array([(y, x) for y in rows for x in range((3 * y // stride + 1) % stride, used[1], stride)], int)
    row, column = cells.reshape(-1, 2).T
    (_, right, down), left, above = rays, np.maximum(column - 1, 0), np.maximum(row - 1, 0)
    steps = right[row, left + 1] - right[row, left], down[above + 1, column] - down[above, column]
    sites = aligned_zeros(_DOWN_STEP + 1, round_up(len(row) + 1, WIDTH))
    sites[:, : len(row)] = row, column, right[row, column], down[row, column], *steps
    return sites


class FeatureSampler:
    def __init__(self, grid: Grid) -> None:
        cells = math.prod(grid.cells_used)
        self._strides = [max(round(math.sqrt(cells / wanted)), 1) for wanted in (SURFACES, 8 * EDGES, TEXTURES)]
        surfaces, edges, texture = (math.prod(side // each + 1 for side in grid.cells_used) for each in self._strides)
        self._starts = (first_edge := round_up(surfaces + 1, WIDTH)), first_edge + round_up(EDGES, WIDTH)
        self._table = aligned_zeros(TILE + 1, self._starts[1] + round_up(texture, WIDTH))
        self._edges, self._lines = np.zeros((edges, 3), np.int32), aligned_zeros(2, grid.cell_shape[1])
        self._used = grid.cells_used
        self._rays: Rays | None = None

    def sample(self, frame: Frame, last_foreground: Array, noise: Noise) -> Features:
        cells, rays, table = (frame.cell_depth, last_foreground), frame.rays, self._table
        if rays is not self._rays:
            self._rays, self._sites = rays, _surface_sites(rays, self._used, self._strides[0])
        surfaces = _sample_surfaces(cells, self._sites, rays[0], noise, table)
        others = _sample_edges(cells, frame.fill, rays, noise, self._strides[1], self._edges, table, *self._starts)
        table[Z, self._starts[1] :] = 0
        if (brightness := frame.brightness) is not None:
            others += _sample_texture(cells, brightness, rays, self._strides[2], self._lines, table, self._starts[1])
        return Features(table, self._starts, surfaces, surfaces + others)
