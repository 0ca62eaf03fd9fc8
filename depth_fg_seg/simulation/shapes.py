"""What a generated world is made of. As in ROS, x is forward, y left and z up, in metres; angles are in degrees."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array

Color = tuple[int, int, int]  # blue, green, red
Point = tuple[float, float, float]


def rotation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> Array:
    """Positive angles turn left, look down and lean right."""
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians([roll, pitch, yaw])))
    return np.asarray(about_z @ about_y @ about_x)


@dataclass(frozen=True)
class Box:
    """Between two corners. Its texture is fixed to it, and goes along when it is turned or moved."""

    low: Point
    high: Point
    color: Color = (150, 160, 170)
    pattern: float = 0.15  # the contrast of the tiles on it; 0 is a bare surface
    hollow: bool = False  # seen from inside: walls, floor and ceiling
    foreground: bool = False
    angles: Point = (0.0, 0.0, 0.0)
    pivot: Point = (0.0, 0.0, 0.0)
    shift: Point = (0.0, 0.0, 0.0)

    def turned(self, pivot: Point, yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> "Box":
        return replace(self, pivot=pivot, angles=(yaw, pitch, roll))

    def moved(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> "Box":
        return replace(self, shift=(x, y, z))

    @property
    def pose(self) -> Array:
        pose = np.eye(4)
        if any(self.angles):
            pose[:3, :3] = rotation(*self.angles)
        pose[:3, 3] = np.add(self.pivot, self.shift) - pose[:3, :3] @ self.pivot
        return pose


class Limb(NamedTuple):
    """All points within a radius of a line."""

    start: Array
    end: Array
    radius: float
    color: Color
    person: int = 1
