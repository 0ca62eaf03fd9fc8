"""The current input, cleaned, in pixels and in cells. Depth is in millimetres, with 0 for no reading."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array, Grid, least_in_cells, store_cells, sum_into_cells
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    load,
    load_interleaved,
    maximum,
    minimum,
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

    depth: Array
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
def _supported(depth: Array, y: int, x: int) -> Lanes:
    """The readings that are no outliers."""
    z = load(depth, y, x)
    return where(minimum(abs(z - load(depth, y, x - 1)), abs(z - load(depth, y, x + 1))) < STRAY * z, z, 0.0)


@inline
def _average_band(band: int, cell: int, depth: Array, cells: tuple[Array, Array, Array]) -> None:
    """A mean over two surfaces would be a point in the air, so only the nearest counts."""
    cell_depth, fill, valid_fraction = cells
    for x in range(0, depth.shape[1], WIDTH):
        summed, counted, least, most = splat(0.0), splat(0.0), splat(FAR), splat(0.0)
        for y in range(band * cell, (band + 1) * cell):
            z = _supported(depth, y, x)
            summed, counted = summed + z, counted + count(z > 0.0)
            least, most = minimum(least, where(z > 0.0, z, FAR)), maximum(most, z)
        readings = counted = sum_into_cells(counted, cell)
        limit = (1.0 + THICKEST) * least_in_cells(least, cell)
        if any_lane(most > limit):
            summed = counted = splat(0.0)
            for y in range(band * cell, (band + 1) * cell):
                z = _supported(depth, y, x)
                z = where(z > limit, 0.0, z)
                summed, counted = summed + z, counted + count(z > 0.0)
            counted = sum_into_cells(counted, cell)
        store_cells(cell_depth, band, x, cell, sum_into_cells(summed, cell) / maximum(counted, 1.0))
        store_cells(fill, band, x, cell, counted * (1.0 / (cell * cell)))
        store_cells(valid_fraction, band, x, cell, readings * (1.0 / (cell * cell)))


@kernel
def _read_depth(
    first: int, stop: int, cell: int, raw: Array, to_millimetres: float, depth: Array, cells: tuple[Array, Array, Array]
) -> None:
    for band in range(first, stop):
        for y in range(band * cell, (band + 1) * cell):
            for x in range(0, depth.shape[1], WIDTH):
                z = load(raw, y, x) * to_millimetres + 0.5
                store(depth, y, x, where((z >= 1.0) & (z < NO_READING), z, 0.0))  # NaN fails both
        _average_band(band, cell, depth, cells)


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
        self._depth = grid.pixels(np.uint16)
        self._cells = grid.cells(), grid.cells(), grid.cells()
        self._everywhere, self._watched = grid.cells(), grid.cells()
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
        raw, unit = (
            (grid.padded(depth, np.float32), 1e3) if depth.dtype.kind == "f" else (grid.padded(depth, np.uint16), 1.0)
        )
        grid.each_band(_read_depth, raw, unit, self._depth, self._cells, load=0.4)
        self._color = self._latest_color(observation.color, seconds)
        has_ignored = observation.ignored is not None
        return Frame(self._depth, *self._cells, watched, self._color, seconds, self._camera, self.rays, has_ignored)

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
