"""The few points of a frame that are registered: on surfaces, on depth edges and on edges in colour."""

import math

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, load
from depth_fg_seg.frames.frame import STEP, Frame
from depth_fg_seg.geometry.projection import FX, LAST_COLUMN, Rays

# The columns of a feature. A, B and C are a surface's normal, an edge's way out in cells, or a brightness.
X, Y, Z, A, B, C, FACING, SLACK, MASKED, TILE = range(10)
SURFACE, EDGE, TEXTURE = range(3)

SURFACES, EDGES, TEXTURES = 520, 160, 200  # about this many of each are taken
TILES = 5  # across and down
WIDEST_SHADOW = 10  # cells without readings between an edge and what lies behind it
LEAST_CONTRAST = 4.0  # grey levels across two cells

Features = tuple[Array, Array, Array]  # a table for each kind
Cells = tuple[Array, Array]  # depth, and where there was foreground


@inline
def _is_free(foreground: Array, y: int, x: int) -> bool:
    """People have moved on a little since the last mask."""
    return bool(foreground[y, x] + foreground[y, x - 3] + foreground[y, x + 3] + foreground[y - 2, x] <= 0)


@inline
def _place(table: Array, row: int, depth: Array, rays: Rays, y: int, x: int) -> None:
    z = depth[y, x]
    table[row, X], table[row, Y], table[row, Z] = z * rays[1][y, x], z * rays[2][y, x], z
    table[row, TILE] = y * TILES // depth.shape[0] * TILES + x * TILES // depth.shape[1]


@inline
def _slopes(depth: Array, rays: Rays, y: int, x: int, span: int, bend: float) -> tuple[bool, float, float]:
    """Inverse depth is linear on a plane. Its slopes, from those pairs of opposite cells that are in line."""
    xx = xy = yy = xw = yw = 0.0
    for down, across in ((0, span), (span, 0), (span, span), (span, -span)):
        if down <= y < depth.shape[0] - down:
            one, other = depth[y + down, x + across], depth[y - down, x - across]
            if min(one, other) > 0 and abs(2 * one * other - depth[y, x] * (one + other)) < bend * (one + other):
                right = rays[1][y + down, x + across] - rays[1][y - down, x - across]
                below = rays[2][y + down, x + across] - rays[2][y - down, x - across]
                change = (other - one) / (one * other)
                xx, xy, yy = xx + right * right, xy + right * below, yy + below * below
                xw, yw = xw + right * change, yw + below * change
    determinant = xx * yy - xy * xy
    return determinant > 0.1 * xx * yy, (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant


@kernel
def _sample_surfaces(cells: Cells, rays: Rays, noise: Noise, stride: int, table: Array) -> int:
    (depth, foreground), (lens, right, down), taken = cells, rays, 0
    for y in range(stride // 2, depth.shape[0], stride):
        for x in range((3 * y // stride + 1) % stride, depth.shape[1], stride):
            z = depth[y, x]
            if z <= 0:
                continue
            deviation, width = noise_deviation(noise, z), z / lens[FX]
            span = min(int(2 + 3 * deviation / width), 7)  # noisy depth needs a wider patch for its normal
            flat, a, b = _slopes(depth, rays, y, x, span, 3 * deviation + 0.2 * width)
            if not flat:
                span = 1
                flat, a, b = _slopes(depth, rays, y, x, span, 3 * deviation + 0.2 * width)
            if flat:
                c = 1 / z - a * right[y, x] - b * down[y, x]
                scale = 1 / math.sqrt(a * a + b * b + c * c)
                _place(table, taken, depth, rays, y, x)
                table[taken, A], table[taken, B], table[taken, C] = a * scale, b * scale, c * scale
                table[taken, FACING], table[taken, MASKED] = scale / z, not _is_free(foreground, y, x)
                table[taken, SLACK] = min(deviation * scale / z / (2 * span * width), 1.0)  # of the normal, in radians
                taken += 1
    return taken


@inline
def _occludes(depth: Array, y: int, x: int, down: int, across: int, step: float) -> bool:
    """Whether a surface ends here, across this direction, in front of another."""
    z = depth[y, x]
    for side in (-1, 1):
        if abs(depth[y - down + side * across, x - across + side * down] - z) > 0.5 * step:
            return False
        if abs(depth[y + 2 * down + side * across, x + 2 * across + side * down] - z) < 0.5 * step:
            return False
    ahead = 1
    while (
        ahead < WIDEST_SHADOW
        and 0 <= y + ahead * down < len(depth)
        and depth[y + ahead * down, x + ahead * across] <= 0
    ):
        ahead += 1
    slope = abs(z - depth[y - down, x - across])
    return bool(depth[y + ahead * down, x + ahead * across] > z + step + 2 * ahead * slope)


@kernel
def _sample_edges(cells: Cells, fill: Array, rays: Rays, noise: Noise, stride: int, table: Array) -> int:
    (depth, foreground), taken = cells, 0
    for y in range(depth.shape[0]):
        for start in range(0, depth.shape[1], WIDTH):
            here = load(depth, y, start)
            for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if across and y % stride:
                    continue
                beside = load(depth, y + down, start + across)
                ends = (here > 0.0) & ((beside <= 0.0) | (beside > (1.0 + STEP) * here))
                if not any_lane(ends & (abs(load(depth, y + 2 * down, start + 2 * across) - here) > 0.5 * STEP * here)):
                    continue
                for x in range(start + (-start % stride if down else 0), start + WIDTH, stride if down else 1):
                    z = depth[y, x]
                    if z <= 0 or 0 < depth[y + down, x + across] < (1 + STEP) * z or taken == len(table):
                        continue
                    step = STEP * z + 4 * noise_deviation(noise, z)
                    if _occludes(depth, y, x, down, across, step):
                        _place(table, taken, depth, rays, y, x)
                        table[taken, A], table[taken, B], table[taken, C] = across, down, fill[y, x]
                        table[taken, MASKED] = not _is_free(foreground, y, x)
                        taken += 1
    return taken


@kernel
def _sample_texture(cells: Cells, brightness: Array, rays: Rays, stride: int, table: Array) -> int:
    """From each block of cells, the one with most contrast. Beside a depth edge, colour belongs to either surface."""
    (depth, foreground), taken = cells, 0
    for top in range(1, depth.shape[0] - stride, stride):
        for left in range(1, int(rays[0][LAST_COLUMN]) - stride, stride):
            best, best_y, best_x = LEAST_CONTRAST, -1, -1
            for y in range(top, top + stride, 2):
                for x in range(left, left + stride):
                    contrast = max(
                        abs(brightness[y, x + 1] - brightness[y, x - 1]),
                        abs(brightness[y + 1, x] - brightness[y - 1, x]),
                    )
                    if contrast > best:
                        z = depth[y, x]
                        bend = abs(depth[y, x - 2] + depth[y, x + 2] - 2 * z) + abs(
                            depth[y - 2, x] + depth[y + 2, x] - 2 * z
                        )
                        if bend < STEP * z and _is_free(foreground, y, x):
                            best, best_y, best_x = contrast, y, x
            if best_y >= 0:
                _place(table, taken, depth, rays, best_y, best_x)
                table[taken, A] = brightness[best_y, best_x]
                taken += 1
    return taken


class FeatureSampler:
    def __init__(self, grid: Grid) -> None:
        cells = math.prod(grid.cells_used)
        self._strides = [max(round(math.sqrt(cells / wanted)), 1) for wanted in (SURFACES, 8 * EDGES, TEXTURES)]
        most = [math.prod(side // stride + 1 for side in grid.cell_shape) for stride in self._strides]
        self._tables = [np.zeros((rows, TILE + 1), np.float32) for rows in most]
        self.capacity = sum(most)

    def sample(self, frame: Frame, last_foreground: Array, noise: Noise) -> Features:
        cells, strides, (surfaces, edges, texture) = (frame.cell_depth, last_foreground), self._strides, self._tables
        surfaces = surfaces[: _sample_surfaces(cells, frame.rays, noise, strides[SURFACE], surfaces)]
        edges = edges[
            : _sample_edges(
                cells,
                frame.fill,
                frame.rays,
                noise,
                strides[EDGE],
                edges,
            )
        ]
        if len(edges) > EDGES:
            edges = edges[np.arange(EDGES) * len(edges) // EDGES]
        brightness = frame.brightness
        taken = 0 if brightness is None else _sample_texture(cells, brightness, frame.rays, strides[TEXTURE], texture)
        return surfaces, edges, texture[:taken]
