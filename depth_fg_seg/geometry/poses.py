"""Rigid motions as 4x4 matrices, in metres."""

import math

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import finite_array

FARTHEST = 1e8  # metres from the origin; Earth-centred coordinates fit
LEVER = 2.0  # metres: a turn counts as much as the shift that it gives to what is this far away
IDENTITY = np.eye(4)
_ROUNDING = 1e-2  # of a rotation that was printed with three decimals


def checked_pose(pose: object) -> Array:
    """A caller's pose, with an exact rotation. Raises TypeError or ValueError with the cause."""
    matrix = finite_array(pose, "pose")
    if matrix.shape != (4, 4):
        raise ValueError(f"pose must be a 4x4 matrix, not of shape {matrix.shape}")
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z), last_row = matrix.tolist()
    if math.dist(last_row, (0, 0, 0, 1)) > _ROUNDING:
        raise ValueError(f"the last row of pose must be 0, 0, 0, 1, not {last_row}; is it transposed?")
    scales, left, right = cv2.SVDecomp(matrix[:3, :3])
    determinant = xx * (yy * zz - yz * zy) - xy * (yx * zz - yz * zx) + xz * (yx * zy - yy * zx)
    if not (all(abs(scale - 1) <= _ROUNDING for (scale,) in scales.tolist()) and determinant > 0):
        raise ValueError("the upper left 3x3 of pose is not a rotation")
    if max(abs(x), abs(y), abs(z)) > FARTHEST:
        raise ValueError(f"pose is more than {FARTHEST:g} m from its origin")
    matrix[:3, :3], matrix[3] = left.dot(right), IDENTITY[3]
    return matrix


def inverse(pose: Array) -> Array:
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z), last_row = pose.tolist()
    x, y, z = -xx * x - yx * y - zx * z, -xy * x - yy * y - zy * z, -xz * x - yz * y - zz * z
    return np.array((xx, yx, zx, x, xy, yy, zy, y, xz, yz, zz, z, *last_row), float).reshape(4, 4)


def to_vector(motion: Array) -> Array:
    """The rotation vector, then the translation."""
    return np.concatenate((cv2.Rodrigues(motion[:3, :3])[0][:, 0], motion[:3, 3]))


def from_vector(vector: Array) -> Array:
    motion = IDENTITY.copy()
    motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(vector[:3])[0], vector[3:]
    return motion


def angle_and_shift(motion: Array) -> tuple[float, float]:
    """Radians and metres."""
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z), _ = motion.tolist()
    return math.atan2(math.hypot(zy - yz, xz - zx, yx - xy), xx + yy + zz - 1), math.hypot(x, y, z)


def extent(motion: Array) -> float:
    """One number for the size of a motion, in metres."""
    angle, shift = angle_and_shift(motion)
    return LEVER * angle + shift
