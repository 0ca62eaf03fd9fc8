"""Rigid motions as ROS and TUM write them: x, y, z in metres, then a quaternion with w last."""

import math
from collections.abc import Sequence

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import FARTHEST

Motion = Sequence[float]

_ROUNDING = 1e-2  # of a quaternion's squared length, as in tf2


def check_motion(motion: Motion) -> None:
    """Raises ValueError with the cause. A NaN fails both tests."""
    if not math.hypot(*motion[:3]) <= FARTHEST:
        raise ValueError(f"the translation is not finite, or is over {FARTHEST:g} m")
    if not abs((length := math.hypot(*motion[3:])) * length - 1) <= _ROUNDING:
        raise ValueError(f"the quaternion has the length {length:g}, not 1")


def between(first: Motion, second: Motion, share: float) -> Motion:
    """Along the straight line, and the shortest turn at constant speed."""
    start, end = _unit(first[3:]), _unit(second[3:])
    cosine = sum(a * b for a, b in zip(start, end, strict=True))
    angle = math.acos(min(abs(cosine), 1))
    before, after = (math.sin(each * angle) if angle else each for each in (1 - share, share))
    turn = (before * a + math.copysign(after, cosine) * b for a, b in zip(start, end, strict=True))
    return *(a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True)), *turn


def matrix_of(motion: Motion) -> Array:
    x, y, z, w = _unit(motion[3:])
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), motion[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), motion[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), motion[2]],
            [0, 0, 0, 1],
        ]
    )


def motion_of(pose: Array) -> Motion:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = pose[:3, :3].tolist()
    # Each row is the quaternion times four of one of its parts. The longest has the least rounding.
    multiples = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    return *pose[:3, 3].tolist(), *_unit(max(multiples, key=lambda row: math.hypot(*row)))


def _unit(quaternion: Sequence[float]) -> list[float]:
    length = math.hypot(*quaternion)
    return [part / length for part in quaternion]
