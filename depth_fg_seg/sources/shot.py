"""One depth frame with all that belongs to it, and the undecoded images that it is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.sources.calibration import Calibration

SECOND = 10**9  # stamps are whole nanoseconds, so that they reach the outputs unchanged


class Capture(NamedTuple):
    """An image that is decoded only if it is used."""

    stamp: int
    frame_id: str
    decode: Callable[[], Plane]
    encoding: str = ""  # of a message
    arrival: float = 0.0  # seconds on a steady clock


@dataclass
class Shot:
    stamp: int
    frame_id: str
    depth: Plane
    color: Plane | None = None
    encoding: str = ""  # of the depth message, if there was one
    calibration: Calibration | None = None
    labels: Plane | None = None  # ground truth, with SBM-RGBD's values
    name: str = ""  # for the files made from it
    pose: Plane | None = None  # 4x4, from the optical frame to the fixed frame, as odometry gives it

    @property
    def seconds(self) -> float:
        return self.stamp / SECOND
