"""The two resolutions that kernels work at: pixels, and square cells of them."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from depth_fg_seg.compute.jit import inline
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Lanes,
    even_lanes,
    floor,
    lane_bits,
    load,
    load_pairs,
    maximum,
    odd_lanes,
    ramp,
    repeat_twice,
    store,
)
from depth_fg_seg.compute.maths import add_pairs
from depth_fg_seg.compute.threads import share_rows

Array = NDArray[Any]
Planes = tuple[
    Array, ...
]  # as an argument of a kernel, at most four: with more, numba 0.55 and 0.56 are slow to call it

MARGIN = WIDTH  # zeros on each side of a plane, so that a stencil needs no case for the border
MARGIN_ROWS = 2  # and above and below a plane of cells
VGA_PIXELS = 640 * 480


def aligned_zeros(rows: int, columns: int, dtype: Any = np.float32) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(rows, columns)


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def box_around(flags: Array, margin: int) -> tuple[slice, slice]:
    """The rows, and the whole vectors of columns, that are within `margin` of any flag that is set."""
    left, top, width, height = cv2.boundingRect(flags)
    if not width:
        return slice(0), slice(0)
    first, stop = max(left - margin, 0) // WIDTH * WIDTH, round_up(left + width + margin, WIDTH)
    return slice(max(top - margin, 0), top + height + margin), slice(first, stop)


class Grid:
    """The geometry of one image size. Planes are padded to whole vectors and whole cells."""

    def __init__(self, shape: tuple[int, int], threads: int = 1) -> None:
        self.shape = height, width = shape
        self.threads = threads
        self.scale = math.sqrt(height * width / VGA_PIXELS)  # pixels here for one pixel at VGA
        self.cell = 4 if self.scale < 1.5 else 8
        self.cell_middle = (2, 1.5) if self.cell == 4 else (4, 4)  # row and column of the pixels that are read
        self.cell_share = self.cell**2 / (height * width)  # of the picture
        rows = max(round_up(height, self.cell), 2 * self.cell)  # numba types a single row differently
        self.pixel_shape = rows, max(round_up(width, WIDTH), WIDTH * self.cell)
        self.cell_shape = rows // self.cell, round_up(self.pixel_shape[1] // self.cell, WIDTH)
        self.cells_used = -(-height // self.cell), -(-width // self.cell)

    def pixels(self, dtype: Any) -> Array:
        return self._plane(self.pixel_shape, dtype, 0)

    def cells(self, dtype: Any = np.float32) -> Array:
        return self._plane(self.cell_shape, dtype, MARGIN_ROWS)

    def flags(self) -> Array:
        """Cells that hold small whole numbers. Fetching planes is most of a kernel's time, so they are kept small."""
        return self.cells(np.uint8)

    def crop(self, plane: Array) -> Array:
        return plane[: self.shape[0], : self.shape[1]]

    def padded(self, image: Array, dtype: Any) -> Array:
        """An input as rows of whole vectors: always the same type to numba, and rarely a copy."""
        if image.shape[:2] != self.pixel_shape:
            whole = np.zeros(self.pixel_shape + image.shape[2:], dtype)
            whole[: len(image), : image.shape[1]], image = image, whole
        rows = np.ascontiguousarray(image, dtype)
        rows = (rows if rows.flags.aligned else rows.copy()).reshape(len(rows), -1)
        rows.flags.writeable = False
        return rows

    def enlarge(self, cells: Array) -> Array:
        """A plane of cells as a plane of pixels."""
        return cells.repeat(self.cell, 1)[:, : self.pixel_shape[1]].repeat(self.cell, 0)

    def cells_across(self, vga_pixels: float) -> float:
        """A length given in pixels at VGA, in cells of this grid."""
        return vga_pixels * self.scale / self.cell

    def window(self, vga_pixels: float) -> Array:
        """A square of cells for OpenCV's morphology, which reaches this far and at least two cells."""
        return np.ones((2 * max(round(self.cells_across(vga_pixels)), 2) + 1,) * 2, np.uint8)

    def each_band(self, kernel: Any, *args: Any, load: float = 1.0) -> None:
        """Run a kernel over all rows of cells. `load` is its cost a pixel beside a mixture update's."""
        work = int(load * self.shape[0] * self.shape[1])
        share_rows(self.threads, self.cell_shape[0], work, kernel, self.cell, *args)

    @staticmethod
    def _plane(shape: tuple[int, int], dtype: Any, margin_rows: int) -> Array:
        padded = aligned_zeros(shape[0] + 2 * margin_rows, shape[1] + 2 * MARGIN, dtype)
        return padded[margin_rows : margin_rows + shape[0], MARGIN:-MARGIN]


@inline
def rows_read(band: int, cell: int) -> tuple[int, int]:
    """A cell's depth comes from two rows. Noise comes in patches, so more would only take time to fetch."""
    return band * cell + cell // 4, band * cell + 3 * cell // 4


@inline
def columns_read(pixels: Array, y: int, column: int, cell: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """And from four columns: of eight, the odd ones. These are the pixels in row y of 16 cells, from left to right."""
    x = column * cell
    (even, odd), (next_even, next_odd) = load_pairs(pixels, y, x), load_pairs(pixels, y, x + 2 * WIDTH)
    if cell == 8:
        third, fourth = load_pairs(pixels, y, x + 4 * WIDTH)[1], load_pairs(pixels, y, x + 6 * WIDTH)[1]
        even, odd = even_lanes(odd, next_odd), odd_lanes(odd, next_odd)
        next_even, next_odd = even_lanes(third, fourth), odd_lanes(third, fourth)
    return even_lanes(even, next_even), even_lanes(odd, next_odd), odd_lanes(even, next_even), odd_lanes(odd, next_odd)


@inline
def sum_into_cells(columns: Lanes, cell: int) -> Lanes:
    """Sum 16 pixel columns into their cells, which fill the first lanes; the rest are 0."""
    sums = add_pairs(add_pairs(columns))
    return add_pairs(sums) if cell == 8 else sums


@inline
def cell_column(x: int, cell: int) -> int:
    return x >> 3 if cell == 8 else x >> 2 if cell == 4 else x


@inline
def store_cells(cells: Array, band: int, x: int, cell: int, values: Lanes) -> None:
    """Store the cells under pixel column x. Go left to right: the unused lanes are stored too."""
    store(cells, band, cell_column(x, cell), values)


@inline
def spread_over_pixels(values: Lanes, cell: int) -> Lanes:
    if cell == 1:
        return values
    spread = repeat_twice(repeat_twice(values))
    return repeat_twice(spread) if cell == 8 else spread


@inline
def under_pixels(cells: Array, band: int, x: int, cell: int) -> Lanes:
    """For 16 pixels from column x, the value of the cell that each lies in."""
    return spread_over_pixels(load(cells, band, cell_column(x, cell)), cell)


@inline
def any_under_pixels(flags: Array, band: int, x: int, cell: int) -> bool:
    """Whether any of those cells is not 0."""
    return bool(lane_bits(load(flags, band, cell_column(x, cell)) > 0.0) & (1 << cell_column(WIDTH, cell)) - 1)


@inline
def _along_row(cells: Array, band: int, x: int, cell: int) -> Lanes:
    position = (ramp(0.0) + 0.5) / cell
    offset = position - floor(position) - 0.5
    here = under_pixels(cells, band, x, cell)
    left, right = under_pixels(cells, band, x - cell, cell), under_pixels(cells, band, x + cell, cell)
    return here + maximum(offset, 0.0) * (right - here) + maximum(0.0 - offset, 0.0) * (left - here)


@inline
def rows_around(cells: Array, band: int, x: int, cell: int) -> tuple[Lanes, Lanes, Lanes]:
    """The first half of a bilinear enlargement: three rows of cells, each interpolated sideways."""
    above, below = max(band - 1, 0), min(band + 1, cells.shape[0] - 1)
    return _along_row(cells, above, x, cell), _along_row(cells, band, x, cell), _along_row(cells, below, x, cell)


@inline
def between_rows(rows: tuple[Lanes, Lanes, Lanes], row: int, cell: int) -> Lanes:
    """The second half: the value at one row of pixels in the band."""
    offset = (row + 0.5) * (1.0 / cell) - 0.5
    return rows[1] + abs(offset) * ((rows[0] if offset < 0 else rows[2]) - rows[1])
