"""A frame aligned with one keyframe, and what the result says of the pose."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.background.keyframes import View
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import LEVER
from depth_fg_seg.geometry.projection import Rays
from depth_fg_seg.odometry import icp
from depth_fg_seg.odometry.features import TILE, TILES, Features, Z

STEPS = 10  # of ICP, at most
UNSEEN_SCORE = 0.3  # of a feature that the keyframe did not see; one that matches has about 0.8
OCCLUDES = 0.45  # the gap behind an occluder, as a share of its depth
PRETENDED = 1.5  # times what noisy normals pretend to hold, from which a direction begins to count as held

_LEVERS = np.array([LEVER] * 3 + [1.0] * 3)
_AS_SHIFT = np.array([1e-3 / LEVER] * 3 + [1.0] * 3)  # a turn counts as the shift that it gives
_TO_MILLIMETRES = np.outer(_AS_SHIFT, _AS_SHIFT)  # for information
_FROM_LEVERS = _LEVERS / _LEVERS[:, None]


class Guess(NamedTuple):
    """A pose from the frame to a keyframe, and its standard deviations."""

    pose: Array
    radians: float
    metres: float


class Alignment(NamedTuple):
    pose: Array  # from the frame to the keyframe
    counted: int  # surface features
    matched: float  # shares of them; the keyframe did not see the rest
    in_front: float
    behind: float
    misfit: float  # the root mean square of the near residuals, in standard deviations
    inliers: float  # the sum of the scores of all features
    score: float  # their mean, with a little for the unseen; it compares poses
    information: Array  # 6 x 6, in radians and millimetres
    pretended: float  # the part of it, along each axis, that comes from the noise of the normals
    features: Features
    outcomes: Array  # see `icp.SCORE`

    @property
    def agreement(self) -> float:
        """Of the features that the keyframe saw, the share that fits."""
        return self.matched / max(self.matched + self.in_front + self.behind, 1e-6)

    @property
    def residuals(self) -> tuple[Array, Array]:
        """The depths of the surface features, and their residuals in depth, which are NaN where unseen."""
        surfaces = self.features.starts[0]
        return self.features.table[Z, :surfaces], self.outcomes[icp.RESIDUAL, :surfaces]

    def by_tile(self, outcome: int) -> Array:
        tiles = self.features.table[TILE].astype(np.intp)
        return np.bincount(tiles, self.outcomes[outcome], TILES * TILES).reshape(TILES, TILES)

    def occluded(self) -> float:
        """The share of the features that are nearer than a jump could have brought them."""
        depths, residuals = self.residuals
        return int(np.count_nonzero(residuals < -OCCLUDES * depths)) / self.counted

    def displacement(self, motion: Array) -> float:
        """How far a small motion, in radians and millimetres, moves the features: a root mean square of deviations."""
        return math.sqrt(max(motion.dot(self.information).dot(motion), 0) / (icp.INDEPENDENT * max(self.inliers, 1)))

    def fixed_part(self) -> Array:
        """A projection onto the directions of motion that more than the noise of the normals holds."""
        _, strengths, directions = cv2.eigen(self.information * _TO_MILLIMETRES)
        kept = [min(max(each / max(self.pretended, 1e-12) - PRETENDED, 0), 1) for (each,) in strengths.tolist()]
        projection: Array = (directions.T * kept).dot(directions) * _FROM_LEVERS
        return projection

    def uncertainty(self) -> float:
        """Of the direction that the view fixes least, in millimetres."""
        information = self.information - np.diag([0, 0, 0, *[self.pretended] * 3])
        return 1 / math.sqrt(max(cv2.eigen(information * _TO_MILLIMETRES)[1][-1, 0], 1e-12))


def better(first: Alignment, second: Alignment, margin: float) -> Alignment:
    return second if second.score > first.score + margin else first


class Aligner:
    """Aligns one frame. `lag` is colour's behind depth, in radians."""

    def __init__(self, features: Features, rays: Rays, noise: Noise, lag: float = 0.0) -> None:
        self.features, self.rays, self._noise, self._lag = features, rays, noise, lag
        self._equations = np.empty((icp.EQUATION, features.table.shape[1]), np.float32)

    def align(self, view: View, guess: Guess, steps: int = STEPS, masked_too: bool = False) -> Alignment:
        """With no steps it judges the guess, and still returns a better pose."""
        features, pose, system = self.features, guess.pose.copy(), np.zeros((14, icp.EQUATION))
        work = self._equations, np.zeros((icp.RESIDUAL + 1, features.table.shape[1]), np.float32)
        schedule = guess.radians, guess.metres, self._lag, float(not masked_too), steps
        (counted, matched, in_front, behind, squares, pretended), inliers, unseen = icp.align(
            features.table, features.starts, view.images, self.rays, self._noise, schedule, work, system, pose
        )
        share, misfit = 1 / max(counted, 1), math.sqrt(squares / max(matched, 1))
        fit = matched * share, in_front * share, behind * share, misfit, inliers
        score = (inliers + UNSEEN_SCORE * unseen) / max(features.in_all, 1)
        return Alignment(
            pose, int(counted), *fit, score, system[:6, :6], icp.INDEPENDENT * pretended, features, work[1]
        )
