"""Between cells and points, inside kernels. Points are in millimetres, and poses in metres."""

from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline
from depth_fg_seg.compute.lanes import Flags, Lanes, floor, where
from depth_fg_seg.geometry.camera import CameraModel

# The entries of a lens, in cells. The coefficients of distortion follow them.
FX, FY, CX, CY, LAST_COLUMN, LAST_ROW, WIDEST, DISTORTED, COEFFICIENTS = range(9)
NEAREST = 20.0  # millimetres; nothing nearer is in view

Rays = tuple[Array, Array, Array]  # the lens, and for each cell the way right and down at a depth of 1
Rigid = tuple[Any, ...]  # three rows of a pose, held in registers
Point = tuple[Any, Any, Any]  # numbers or lanes


def cell_rays(camera: CameraModel, grid: Grid) -> Rays:
    (rows, columns), (middle_row, middle_column) = grid.cells_used, grid.cell_middle
    right, down = grid.cells(), grid.cells()
    pixels = np.arange(rows)[:, None] * grid.cell + middle_row, np.arange(columns) * grid.cell + middle_column
    right[:rows, :columns], down[:rows, :columns] = camera.rays(*pixels)
    focal_lengths = camera.fx / grid.cell, camera.fy / grid.cell
    centre = (camera.cx - middle_column) / grid.cell, (camera.cy - middle_row) / grid.cell
    widest = 1.2 * np.max(right**2 + down**2) + 0.01  # further out, distortion may fold a point back into the picture
    lens = [*focal_lengths, *centre, columns - 1, rows - 1, widest, any(camera.distortion), *camera.distortion]
    return np.array(lens, np.float32), right, down


@inline
def rigid(pose: Array) -> Rigid:
    return (
        *(pose[0, 0], pose[0, 1], pose[0, 2], 1e3 * pose[0, 3]),
        *(pose[1, 0], pose[1, 1], pose[1, 2], 1e3 * pose[1, 3]),
        *(pose[2, 0], pose[2, 1], pose[2, 2], 1e3 * pose[2, 3]),
    )


@inline
def moved(m: Rigid, x: Any, y: Any, z: Any) -> Point:
    return (
        m[0] * x + m[1] * y + m[2] * z + m[3],
        m[4] * x + m[5] * y + m[6] * z + m[7],
        m[8] * x + m[9] * y + m[10] * z + m[11],
    )


@inline
def turned_back(m: Rigid, x: Any, y: Any, z: Any) -> Point:
    return m[0] * x + m[4] * y + m[8] * z, m[1] * x + m[5] * y + m[9] * z, m[2] * x + m[6] * y + m[10] * z


@inline
def project(lens: Array, point: Point) -> tuple[Any, Any, Any]:
    """The column and the row in cells, and whether the point is in view."""
    inverse = 1.0 / point[2]
    x, y = point[0] * inverse, point[1] * inverse
    squared = x * x + y * y
    if lens[DISTORTED]:
        k = COEFFICIENTS
        above = 1.0 + squared * (lens[k] + squared * (lens[k + 1] + squared * lens[k + 4]))
        below = 1.0 + squared * (lens[k + 5] + squared * (lens[k + 6] + squared * lens[k + 7]))
        radial = above / below + 2.0 * (lens[k + 2] * y + lens[k + 3] * x)
        x, y = x * radial + lens[k + 3] * squared, y * radial + lens[k + 2] * squared
    column, row = lens[FX] * x + lens[CX], lens[FY] * y + lens[CY]
    inside = (column > -0.49) & (column < lens[LAST_COLUMN] + 0.49) & (row > -0.49) & (row < lens[LAST_ROW] + 0.49)
    return column, row, inside & (point[2] > NEAREST) & (squared < lens[WIDEST])


@inline
def row_step(plane: Array) -> int:
    """What one row down adds to an index for `look_up`."""
    return plane.strides[0] // plane.itemsize


@inline
def nearest_cell(plane: Array, column: Lanes, row: Lanes, inside: Flags) -> Lanes:
    """An index for `look_up`."""
    return where(inside, floor(row + 0.5) * row_step(plane) + floor(column + 0.5), 0.0)
