"""The mask as a few thousand points in space: one for each cell of a coarse grid."""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.frames.frame import reading_at
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.objects.frames import transformed

_CELLS = 4800  # 8x8 pixels each at VGA, where someone at 6 m still has 40
_DEPTH_STEP = 300  # millimetres between two surfaces

# x, y and z are in the ground frame. `area` is in square metres across the ray; `group` is what the sample is part of.
SAMPLE = np.dtype(
    [(name, "f4") for name in ("x", "y", "z", "depth", "pixels", "area")]
    + [("row", "i2"), ("column", "i2"), ("group", "i4")]
)


class Sampler:
    def __init__(self, camera: CameraModel) -> None:
        height, width = camera.shape
        self.camera, self.cell = camera, max(round(math.sqrt(height * width / _CELLS)), 1)
        rows, columns = (np.minimum(np.arange(0, n, self.cell) + (self.cell - 1) / 2, n - 1) for n in camera.shape)
        right, down = camera.rays(rows[:, None], columns)
        # A lens spreads the pixels unevenly.
        wide, high = (
            camera.rays(rows[:, None], columns + 1)[0] - right,
            camera.rays(rows[:, None] + 1, columns)[1] - down,
        )
        self.rays = np.nan_to_num(np.stack([right, down, np.abs(wide * high)], -1)).astype(np.float32)
        # Beyond the widest ray of the picture, a lens's polynomial may fold back into it.
        widest = 1.1 * np.square(self.rays[..., :2]).sum(-1).max()
        self.lens = tuple(map(float, (camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion, widest)))
        self.pixels, self.depths = np.zeros((2, len(rows), len(columns)), np.int32)  # of the mask, in each cell
        self._line = np.zeros(len(columns) * self.cell, np.uint8)

    def read(self, depth: Array, mask: Array) -> bool:
        """Fill `pixels` and `depths`. False if the mask is empty."""
        return _read_cells(depth, mask, self.cell, self._line, self.pixels, self.depths)

    def place(self, to_ground: Array) -> Array:
        """The samples of the last `read`."""
        samples = np.empty(self.pixels.size, SAMPLE)
        return samples[: _place(self.pixels, self.depths, self.cell, self.rays, to_ground, samples)]


@inline
def _nearest(depth: Array, mask: Array, top: int, left: int, cell: int, step: int) -> int:
    """The nearest reading under the mask in a cell, or 0."""
    less_one = 65535
    for row in range(np.uint32(top), np.uint32(min(top + cell, mask.shape[0])), np.uint32(step)):
        for column in range(np.uint32(left), np.uint32(min(left + cell, mask.shape[1])), np.uint32(step)):
            less_one = min(less_one, (reading_at(depth, row, column) * (mask[row, column] != 0) - 1) & 65535)
    return (less_one + 1) & 65535


@kernel
def _read_cells(depth: Array, mask: Array, cell: int, line: Array, pixels: Array, depths: Array) -> bool:
    (height, width), found = mask.shape, False
    for row in range(pixels.shape[0]):
        top, any_set = row * cell, np.uint8(0)
        for x in range(width):
            line[x] = 0
        for y in range(top, min(top + cell, height)):
            mask_row = mask[y]
            for x in range(width):
                line[x] += np.uint8(mask_row[x] != 0)
        for x in range(width):
            any_set = np.uint8(any_set | line[x])
        for column in range(pixels.shape[1]):
            pixels[row, column] = depths[row, column] = 0
        if not any_set:
            continue
        found = True
        for column in range(pixels.shape[1]):
            left, count, reading = column * cell, 0, 0
            for x in range(np.uint32(left), np.uint32(left + cell)):
                count += line[x]
            if count == cell * cell:
                reading = reading_at(depth, top + cell // 2, left + cell // 2)
            step = cell // 3 + 1
            while count and step and not reading:
                reading, step = _nearest(depth, mask, top, left, cell, step), int(step > 1)
            pixels[row, column], depths[row, column] = count, reading
    return found


@kernel
def _place(pixels: Array, depths: Array, cell: int, rays: Array, to_ground: Array, samples: Array) -> int:
    (rows, columns), count = pixels.shape, 0
    for row in range(rows):
        for column in range(columns):
            filled, reading = pixels[row, column], depths[row, column]
            if not filled:
                continue
            if filled < cell * cell or not reading:
                # An outline spills onto what lies behind, and a hole has no depth: both go with the body beside them.
                fullest, behind = filled if reading else 0, reading - _DEPTH_STEP if reading else 65536
                for y in range(max(row - 1, 0), min(row + 2, rows)):
                    for x in range(max(column - 1, 0), min(column + 2, columns)):
                        if pixels[y, x] > fullest and 0 < depths[y, x] < behind:
                            fullest, reading = pixels[y, x], depths[y, x]
            if reading:
                sample, z = samples[count], 1e-3 * reading
                right, down = rays[row, column, 0] * z, rays[row, column, 1] * z
                sample.x, sample.y, sample.z = transformed(to_ground, right, down, z)
                sample.depth, sample.pixels, sample.area = z, filled, filled * rays[row, column, 2] * z * z
                sample.row, sample.column = row, column
                count += 1
    return count
