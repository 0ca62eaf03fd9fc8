"""What all twins share. A twin says what a kernel does, one cell at a time and in double precision.

Twins see only the picture, without the padding of the kernels' planes. Outside it, all is 0.
"""

import math
from functools import wraps

import cv2
import numpy as np

from depth_fg_seg.geometry.projection import NEAREST

TWINS = {}  # by kernel


def twin_of(*kernels):
    def register(twin):
        TWINS.update(dict.fromkeys(kernels, twin))
        return twin

    return register


def each_cell(function):
    """From a function of one cell to one of planes. Of each array it gets that cell's entry."""

    @wraps(function)
    def over_planes(*arguments):
        arguments = [each.astype(float) if isinstance(each, np.ndarray) else each for each in arguments]
        shape = arguments[0].shape[:2]
        cells = ([each[at] if isinstance(each, np.ndarray) else each for each in arguments] for at in np.ndindex(shape))
        results = np.array([function(*cell) for cell in cells], float)
        return results.T.reshape(*results.shape[1:], *shape)

    return over_planes


def around(plane, radius=1):
    """For each cell, the square of cells around it."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(plane.astype(float), radius), (2 * radius + 1,) * 2)


def least_within(plane, radius):
    """The minimum over such a square, of the cells in the picture."""
    return cv2.erode(plane.astype(float), np.ones((2 * radius + 1,) * 2, np.uint8))


def is_inside(plane, y, x):
    return 0 <= y < plane.shape[0] and 0 <= x < plane.shape[1]


def at(plane, y, x):
    return float(plane[y, x]) if is_inside(plane, y, x) else 0.0


def clip(value, low, high):
    return min(max(value, low), high)


def rise(value, low, high):
    return clip((value - low) / (high - low), 0, 1)


def sigma(noise, depth):
    return noise[0] + noise[1] * depth**2


def nearest(position):
    """The cell that a position lies in."""
    return math.floor(position + 0.5)


def transformed(pose, points, unit=1.0):
    """`unit` is the points', in metres."""
    return points @ pose[:3, :3].T + pose[:3, 3] / unit


class Lens:
    """A camera that has a cell for a pixel. Points are in millimetres."""

    def __init__(self, camera, grid):
        self.shape, (middle_row, middle_column) = grid.cells_used, grid.cell_middle
        rows, columns = np.indices(self.shape) * grid.cell
        self.rays = np.dstack([*camera.rays(rows + middle_row, columns + middle_column), np.ones(self.shape)])
        self.matrix = np.array([[1, 0, -middle_column], [0, 1, -middle_row], [0, 0, grid.cell]]) @ camera.matrix
        self.matrix /= grid.cell
        self.fx, self.fy, self.distortion = self.matrix[0, 0], self.matrix[1, 1], np.array(camera.distortion)

    def points(self, depth):
        return self.rays * depth[..., None]

    def project(self, points, pose):
        """The row, the column and the depth of each point after the pose, and whether it is in view."""
        moved, nothing = transformed(pose, points.reshape(-1, 3), 1e-3), np.zeros(3)
        column, row = cv2.projectPoints(moved, nothing, nothing, self.matrix, self.distortion)[0].reshape(-1, 2).T
        (rows, columns), z = self.shape, moved[:, 2]
        in_view = (z > NEAREST) & (abs(row - (rows - 1) / 2) < rows / 2 - 0.01)
        in_view &= abs(column - (columns - 1) / 2) < columns / 2 - 0.01
        widest = 1.2 * (self.rays[..., :2] ** 2).sum(2).max() + 0.01  # beyond it, distortion may fold a point back
        in_view &= (moved[:, :2] ** 2).sum(1) < widest * z**2
        return np.stack([row, column, z, in_view], 1).reshape(*points.shape[:-1], 4)
