"""The current input, cleaned, in pixels and in cells. Depth is in millimetres, with 0 for no reading."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array, Grid, columns_read, rows_read, store_cells, sum_into_cells
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Lanes,
    left_neighbours,
    load,
    load_interleaved,
    maximum,
    minimum,
    prefetch,
    right_neighbours,
    splat,
    store,
    where,
)
from depth_fg_seg.compute.maths import count
from depth_fg_seg.frames.clock import Clock
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.projection import Rays, cell_rays

NO_READING = 65535  # millimetres; so is 0
FAR = 1e5  # millimetres: beyond any reading
STRAY = 0.08  # a reading this far from both of its neighbours, as a share of its depth, is an outlier
STEP = 0.06  # neighbours that differ by this share of their depth are on different surfaces
THICKEST = 2 * STEP  # the same, across a whole cell


class Observation(NamedTuple):
    """A caller's arguments, checked."""

    depth: Array
    color: Array | None
    stamp: float | None
    camera: CameraModel
    pose: Array | None = None
    ignored: Array | None = None  # bool
    frames: Mapping[str, Array | None] | None = None  # the poses of the zones' frames


class ColorImage(NamedTuple):
    """The latest colour frame, one plane a channel."""

    pixels: tuple[Array, ...]
    cells: tuple[Array, ...]
    age: float  # seconds since it came


class Frame(NamedTuple):
    """No stage changes it. It holds until the next frame is read."""

    depth: Array  # may be the caller's own array, with either value for no reading; see `readings`
    cell_depth: Array  # the mean of the nearest surface in each cell
    fill: Array  # the share of the cell that this surface takes
    valid_fraction: Array  # the share of the cell that has readings
    watched: Array  # 0 in the cells that the user has asked to ignore, else 1
    color: ColorImage | None
    seconds: float  # the time that this frame stands for
    camera: CameraModel
    rays: Rays
    has_ignored: bool

    @property
    def brightness(self) -> Array | None:
        """Of the cells, if this frame came with colour."""
        return self.color.cells[1] if self.color and not self.color.age else None


@inline
def readings(depth: Array, y: int, x: int) -> Lanes:
    """Of a frame's pixels, with 0 for none."""
    z = load(depth, y, x)
    return where(z < NO_READING, z, 0.0)


@inline
def reading_at(depth: Array, y: int, x: int) -> int:
    """The same for one pixel."""
    return np.int64(depth[y, x]) * (depth[y, x] != NO_READING)


@inline
def _unless_stray(left: Lanes, z: Lanes, right: Lanes) -> Lanes:
    return where(minimum(abs(left - z), abs(z - right)) < STRAY * z, z, NO_READING)


@inline
def _supported(depth: Array, y: int, column: int, cell: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The readings in one row of 16 cells, with NO_READING for holes and outliers."""
    a, b, c, d = columns_read(depth, y, column, cell)
    start, stop = column * cell, (column + WIDTH) * cell
    before = left_neighbours(depth[y, start - 1] if start else 0, d)
    after = right_neighbours(a, depth[y, stop + cell // 8] if stop < depth.shape[1] else 0)
    return _unless_stray(before, a, b), _unless_stray(a, b, c), _unless_stray(b, c, d), _unless_stray(c, d, after)


@kernel
def _read_cells(first: int, stop: int, cell: int, depth: Array, cells: tuple[Array, Array, Array]) -> None:
    """Only the nearest surface of each cell counts. A mean over two surfaces would be a point in the air."""
    (cell_depth, fill, valid_fraction), columns = cells, depth.shape[1] // cell
    for band in range(first, stop):
        top, bottom = rows_read(band, cell)
        for start in range(0, columns, WIDTH):
            x = min(start, columns - WIDTH)  # the caller's array has no margin
            for ahead in range(x * cell, (x + WIDTH) * cell, 2 * WIDTH):
                prefetch(depth, top + cell, ahead)  # the processor does not foresee the rows that are left out
                prefetch(depth, bottom + cell, ahead)
            pixels = _supported(depth, top, x, cell) + _supported(depth, bottom, x, cell)
            least, valid, counted, summed = pixels[0], splat(0.0), splat(0.0), splat(0.0)
            for z in pixels:
                least, valid = minimum(least, z), valid + count(z < NO_READING)
            limit = minimum((1.0 + THICKEST) * least, NO_READING - 1)
            for z in pixels:
                counted, summed = counted + count(z <= limit), summed + where(z <= limit, z, 0.0)
            store(cell_depth, band, x, summed / maximum(counted, 1.0))
            store(fill, band, x, counted * (1.0 / len(pixels)))
            store(valid_fraction, band, x, valid * (1.0 / len(pixels)))


@kernel
def _to_millimetres(first: int, stop: int, cell: int, metres: Array, depth: Array) -> None:
    for y in range(first * cell, stop * cell):
        for x in range(0, depth.shape[1], WIDTH):
            z = load(metres, y, x) * 1e3 + 0.5
            store(depth, y, x, where((z >= 1.0) & (z < NO_READING), z, 0.0))  # NaN fails both


@kernel
def _read_color(
    first: int, stop: int, cell: int, raw: Array, color: tuple[Array, ...], cell_color: tuple[Array, ...]
) -> None:
    for band in range(first, stop):
        for x in range(0, color[0].shape[1], WIDTH):
            blue, green, red = splat(0.0), splat(0.0), splat(0.0)
            for y in range(band * cell, (band + 1) * cell):
                pixel = load_interleaved(raw, y, 3 * x)
                for channel in range(3):
                    store(color[channel], y, x, pixel[channel])
                blue, green, red = blue + pixel[0], green + pixel[1], red + pixel[2]
            for channel, summed in enumerate((blue, green, red)):
                store_cells(cell_color[channel], band, x, cell, sum_into_cells(summed, cell) * (1.0 / (cell * cell)))


class FrameReader:
    """Owns the buffers that each new frame overwrites."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._clock = grid, Clock()
        self._millimetres = np.zeros(grid.pixel_shape, np.uint16)
        self._cells = grid.cells(), grid.cells(), grid.cells()
        self._everywhere, self._watched = grid.flags(), grid.flags()
        self._everywhere[:] = 1
        self._color: ColorImage | None = None
        self._camera = CameraModel.guessed(grid.shape)
        self.rays = cell_rays(self._camera, grid)

    def read(self, observation: Observation) -> Frame:
        grid, depth, watched = self._grid, observation.depth, self._everywhere
        seconds = self._clock.advance(observation.stamp)
        if observation.camera.calibrated and observation.camera != self._camera:  # a calibration that stops still holds
            self._camera, self.rays = observation.camera, cell_rays(observation.camera, grid)
        if observation.ignored is not None:
            depth, watched = depth.copy(), self._unignored_cells(observation.ignored)
            np.copyto(depth, 0, where=observation.ignored)
        if depth.dtype.kind == "f":
            grid.each_band(_to_millimetres, grid.padded(depth, np.float32), self._millimetres, load=0.3)
            depth = self._millimetres
        depth = grid.padded(depth, np.uint16)
        grid.each_band(_read_cells, depth, self._cells, load=0.1)
        self._color = self._latest_color(observation.color, seconds)
        has_ignored = observation.ignored is not None
        return Frame(depth, *self._cells, watched, self._color, seconds, self._camera, self.rays, has_ignored)

    def _latest_color(self, color: Array | None, seconds: float) -> ColorImage | None:
        grid, last = self._grid, self._color
        if color is None:
            return last and last._replace(age=last.age + seconds)
        pixels = last.pixels if last else tuple(grid.pixels(np.uint8) for _ in range(3))
        cells = last.cells if last else tuple(grid.cells() for _ in range(3))
        grid.each_band(_read_color, grid.padded(color, np.uint8), pixels, cells, load=0.4)
        return ColorImage(pixels, cells, 0.0)

    def _unignored_cells(self, ignored: Array) -> Array:
        cell, (rows, columns) = self._grid.cell, self._grid.cells_used
        touched = cv2.dilate(ignored.view(np.uint8), np.ones((cell, cell), np.uint8), anchor=(0, 0))
        self._watched[:rows, :columns] = touched[::cell, ::cell] == 0
        return self._watched
