"""The pinhole camera with OpenCV's lens distortion."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array

USUAL_FOCAL_LENGTH = 0.82  # in widths of the picture: a Kinect's
FOCAL_LENGTHS = 0.1, 100.0  # in diagonals of the picture: fields of view from 157 to 0.6 degrees
_COEFFICIENTS = 8  # k1, k2, p1, p2, k3, k4, k5, k6
_LARGEST_COEFFICIENT = 1e9
_WIDEST_RAY = 100.0  # 89 degrees off the axis; where no ray fits a pixel, the search for one runs off to infinity
_CONVERGED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4  # OpenCV's five steps leave pixels of error
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 merged the two


@dataclass(frozen=True)
class CameraModel:
    shape: tuple[int, int]
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * _COEFFICIENTS
    calibrated: bool = True  # False for a guess

    @classmethod
    @lru_cache(8)
    def guessed(cls, shape: tuple[int, int]) -> "CameraModel":
        focal_length = USUAL_FOCAL_LENGTH * max(shape)
        return cls(shape, focal_length, focal_length, (shape[1] - 1) / 2, (shape[0] - 1) / 2, calibrated=False)

    @classmethod
    def checked(cls, shape: tuple[int, int], intrinsics: object, distortion: object = None) -> "CameraModel":
        """From a caller's values. Raises TypeError or ValueError with the cause."""
        if intrinsics is None:
            if distortion is not None:
                raise ValueError("distortion needs intrinsics")
            return cls.guessed(shape)
        matrix = finite_array(intrinsics, "intrinsics")
        if matrix.shape not in ((3, 3), (9,)):
            raise ValueError(f"intrinsics must be the 3x3 camera matrix, not of shape {matrix.shape}")
        given = () if distortion is None else finite_array(distortion, "distortion").ravel().tolist()
        return cls._of_numbers(shape, tuple(matrix.ravel().tolist()), tuple(given))

    @classmethod
    @lru_cache(8)
    def _of_numbers(cls, shape: tuple[int, int], matrix: tuple[float, ...], given: tuple[float, ...]) -> "CameraModel":
        fx, _, cx, _, fy, cy, *last_row = matrix
        if last_row != [0, 0, 1]:
            raise ValueError(f"the last row of intrinsics must be 0, 0, 1, not {last_row}")
        shortest, longest = (math.hypot(*shape) * limit for limit in FOCAL_LENGTHS)
        size = f"{shape[1]}x{shape[0]}"
        if not shortest <= min(fx, fy) <= max(fx, fy) <= longest:
            raise ValueError(f"intrinsics: {fx:g} and {fy:g} cannot be focal lengths in pixels of a {size} image")
        if not (-shape[1] <= cx <= 2 * shape[1] and -shape[0] <= cy <= 2 * shape[0]):
            raise ValueError(f"intrinsics: the principal point ({cx:g}, {cy:g}) is far outside a {size} image")
        if len(given) not in (0, 4, 5, 8, 12, 14) or any(given[_COEFFICIENTS:]):
            raise ValueError("distortion must be OpenCV's 4, 5 or 8 coefficients: k1, k2, p1, p2, k3, k4, k5, k6")
        if any(abs(each) > _LARGEST_COEFFICIENT for each in given):
            raise ValueError(f"distortion has a coefficient over {_LARGEST_COEFFICIENT:g}, which no lens has")
        return cls(shape, fx, fy, cx, cy, (given + (0.0,) * _COEFFICIENTS)[:_COEFFICIENTS])

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def rays(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Metres right and down at a depth of 1 m, for these pixels."""
        rows, columns = np.broadcast_arrays(rows, columns)
        if not any(self.distortion) or not rows.size:
            return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        pixels = np.stack((columns, rows), -1).reshape(-1, 1, 2).astype(float)
        rays = _undistort(pixels, self.matrix, np.array(self.distortion), R=np.eye(3), P=np.eye(3), criteria=_CONVERGED)
        rays = np.nan_to_num(rays).clip(-_WIDEST_RAY, _WIDEST_RAY)
        return rays[:, 0, 0].reshape(rows.shape), rays[:, 0, 1].reshape(rows.shape)


def finite_array(values: object, name: str) -> Array:
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers, not {type(values).__name__}") from None
    if not all(map(math.isfinite, array.ravel().tolist())):
        raise ValueError(f"{name} has a value that is NaN or infinite")
    return array
