"""Rigid motions as 4x4 matrices, in metres."""

import numpy as np

from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.geometry.camera import finite_array

FARTHEST = 1e8  # metres from the origin; Earth-centred coordinates fit
_ROUNDING = 1e-2  # of a rotation that was printed with three decimals


def checked_pose(pose: object) -> Plane:
    """A caller's pose, with an exact rotation. Raises TypeError or ValueError with the cause."""
    matrix = finite_array(pose, "pose")
    if matrix.shape != (4, 4):
        raise ValueError(f"pose must be a 4x4 matrix, not of shape {matrix.shape}")
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > _ROUNDING:
        raise ValueError(f"the last row of pose must be 0, 0, 0, 1, not {matrix[3].tolist()}; is it transposed?")
    left, scales, right = np.linalg.svd(matrix[:3, :3])
    if np.abs(scales - 1).max() > _ROUNDING or np.linalg.det(matrix[:3, :3]) < 0:
        raise ValueError("the upper left 3x3 of pose is not a rotation")
    if np.abs(matrix[:3, 3]).max() > FARTHEST:
        raise ValueError(f"pose is more than {FARTHEST:g} m from its origin")
    matrix[:3, :3], matrix[3] = left @ right, (0, 0, 0, 1)
    return matrix
