"""Rigid motions inside kernels."""

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline

Point = tuple[float, float, float]


@inline
def transformed(pose: Array, x: float, y: float, z: float) -> Point:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@inline
def transformed_back(pose: Array, x: float, y: float, z: float) -> Point:
    x, y, z = x - pose[0, 3], y - pose[1, 3], z - pose[2, 3]
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
    )


@inline
def relative(frame: Array, pose: Array, out: Array) -> None:
    """`pose` as seen from `frame`."""
    for row in range(3):
        for column in range(4):
            out[row, column] = 0.0
            for k in range(3):
                out[row, column] += frame[k, row] * (pose[k, column] - (column == 3) * frame[k, 3])
