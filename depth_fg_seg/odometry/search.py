"""Finding a pose that no guess is near to: after a knock, and when a known view returns."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from depth_fg_seg.background.keyframes import HIDDEN, Keyframe
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.geometry.poses import from_vector
from depth_fg_seg.geometry.projection import moved, project, rigid
from depth_fg_seg.odometry.alignment import Guess
from depth_fg_seg.odometry.features import SURFACE, Features, X, Y, Z

PROBES = 128
TOLERANCE = 0.04  # as a share of depth; it spans half the distance between two trials
UNSEEN = 0.4  # what a probe scores where the keyframe saw nothing; 1 is a match
_TURN, _SHIFT = 0.045, 0.15  # radians and metres between trials

_TURNS = np.array(
    [from_vector(_TURN * np.array([tilt, pan, 0, 0, 0, 0])) for tilt, pan in product(range(-4, 5), range(-9, 10))]
)
_SHIFTS = np.array(
    [from_vector(_SHIFT * np.array([0, 0, 0, right, 0, ahead])) for right, ahead in product(range(-4, 5), range(-7, 8))]
)
_SAME_PLACE = np.eye(4)[None]


@kernel
def _best_trial(probes: Array, depth: Array, lens: Array, trials: Array) -> tuple[int, float]:
    best, best_score = 0, -np.inf
    for trial in range(len(trials)):
        m, score = rigid(trials[trial]), 0.0
        for index in range(len(probes)):
            point = moved(m, probes[index, X], probes[index, Y], probes[index, Z])
            column, row, inside = project(lens, point)
            z = depth[int(row + 0.5), int(column + 0.5)] if inside else 0
            if 0 < z < HIDDEN:  # a point in front may be a person; none can be behind
                score += max(1 - ((point[2] - z) / (TOLERANCE * z)) ** 2, 0.0 if point[2] < z else -0.5)
            else:
                score += UNSEEN
        if score > best_score:
            best, best_score = trial, score
    return best, best_score


def _probes(features: Features) -> Array:
    return np.ascontiguousarray(features[SURFACE][:: len(features[SURFACE]) // PROBES + 1])


def guesses_around(pose: Array, keyframe: Keyframe, features: Features, lens: Array) -> Iterator[Guess]:
    """The best turn from this pose, and the best shift."""
    for offsets in _TURNS, _SHIFTS:
        trials = pose @ offsets
        yield Guess(trials[_best_trial(_probes(features), keyframe.depth, lens, trials)[0]], _TURN, _SHIFT)


def most_alike(keyframes: Sequence[Keyframe], features: Features, lens: Array) -> list[Keyframe]:
    """In the order of their likeness to the frame."""
    probes = _probes(features)
    return sorted(keyframes, key=lambda keyframe: -_best_trial(probes, keyframe.depth, lens, _SAME_PLACE)[1])
