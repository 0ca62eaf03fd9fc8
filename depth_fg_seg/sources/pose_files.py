"""A folder's poses: a matrix for each frame, or TUM's timed trajectory."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import checked_pose
from depth_fg_seg.geometry.quaternions import check_motion
from depth_fg_seg.geometry.transforms import SECOND, NoTransformError, Trajectory
from depth_fg_seg.host.config_files import decoded

POSE_FILES = "poses.txt", "groundtruth.txt"
_TIMED, _MATRIX = 8, 16  # numbers in a row
_EXPECTED = "the 16 numbers of a 4x4 matrix, or a timestamp, tx, ty, tz, qx, qy, qz and qw"

Poses = Callable[[int], Array | None]  # by the index of a frame

_log = logging.getLogger("depth_fg_seg")


def read_poses(path: Path, stamps: Sequence[int], stamped: bool) -> Poses | None:
    """For frames with these stamps. A row with NaN or infinity, as a tracker writes when it is lost, is no pose."""
    matrices: list[Array | None] = []
    timed: list[tuple[int, list[float]]] = []
    for number, words in _rows(path):
        try:
            values = [float(word) for word in words]
            known = all(map(math.isfinite, values))
            if len(values) == _MATRIX and not timed:
                matrices.append(checked_pose(np.reshape(values, (4, 4))) if known else None)
            elif len(values) != _TIMED or matrices:
                raise ValueError(f"expected {_EXPECTED} in every row, not {len(values)} numbers")
            elif known:
                check_motion(values[1:])
                if abs(values[0]) >= 2**32:
                    raise ValueError(f"the timestamp {words[0]} is not in seconds")
                timed.append((int(Decimal(words[0]) * SECOND), values[1:]))
        except (ValueError, InvalidOperation) as error:
            raise _refusal(f"{path}, line {number}: {str(error)[:200]}") from None
    if matrices and len(matrices) != len(stamps):
        raise _refusal(f"{path} has {len(matrices)} poses for {len(stamps)} depth images")
    if matrices:
        return matrices.__getitem__
    trajectory = Trajectory(path.name)
    for stamp, motion in sorted(timed, key=lambda row: row[0]):
        trajectory.add(stamp, "", motion)
    if not (timed and stamped and trajectory.stamps[0] <= stamps[-1] and stamps[0] <= trajectory.stamps[-1]):
        _log.warning(f"{path} is left out: it has no pose at the timestamps of the depth images")
        return None

    def pose(index: int) -> Array | None:
        with suppress(NoTransformError):
            return trajectory.at(stamps[index])
        return None

    return pose


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(decoded(path.read_bytes()).splitlines(), 1):
        words = re.findall(r'[^\s,;"]+', line.partition("#")[0])
        is_title = number == 1 and not re.search(r"(?i)(?<![a-z\d])(\d|nan|inf)", line)
        if words and not is_title:
            yield number, words


def _refusal(cause: str) -> ValueError:
    return ValueError(f"{cause}; mend it, or pass --set odom_frame= to use no poses")
