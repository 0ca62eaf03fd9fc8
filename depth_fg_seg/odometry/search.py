"""Finding a pose that no guess is near to: after a knock, and when a known view returns."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from depth_fg_seg.background.keyframes import HIDDEN, Keyframe, View
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, look_up, maximum, splat, where
from depth_fg_seg.compute.maths import total
from depth_fg_seg.geometry.poses import from_vector
from depth_fg_seg.geometry.projection import moved, nearest_cell, project, rigid
from depth_fg_seg.odometry.alignment import STEPS, Aligner, Alignment, Guess
from depth_fg_seg.odometry.features import Features, X, Y, Z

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
def best_trial(probes: Array, depth: Array, lens: Array, trials: Array) -> tuple[int, float]:
    best, best_score = 0, -np.inf
    for trial in range(len(trials)):
        m, scores = rigid(trials[trial]), splat(0.0)
        for at in range(0, probes.shape[1], WIDTH):
            point = moved(m, load(probes, X, at), load(probes, Y, at), load(probes, Z, at))
            column, row, inside = project(lens, point)
            z = look_up(depth, nearest_cell(depth, column, row, inside))
            off = (point[2] - z) / (TOLERANCE * z)
            score = maximum(1.0 - off * off, where(off < 0.0, 0.0, -0.5))  # in front may be a person; none is behind
            scores += where(inside & (z > 0.0) & (z < HIDDEN), score, UNSEEN)
        if total(scores) > best_score:
            best, best_score = trial, total(scores)
    return best, best_score


def _probes(features: Features) -> Array:
    taken = np.flatnonzero(features.surfaces[Z])
    return features.table[: Z + 1].take(taken[np.arange(PROBES) * len(taken) // PROBES], 1)


def around(pose: Array, view: View, aligner: Aligner) -> Alignment:
    """The better of the alignments that start from the best turn from this pose, and from the best shift."""
    probes, found = _probes(aligner.features), []
    for offsets in _TURNS, _SHIFTS:
        trials = pose @ offsets
        best, _ = best_trial(probes, view.keyframe.depth, aligner.rays[0], trials)
        found.append(aligner.align(view, Guess(trials[best], _TURN, _SHIFT), 2 * STEPS))
    return max(found, key=lambda each: each.score)


def most_alike(keyframes: Sequence[Keyframe], aligner: Aligner) -> list[Keyframe]:
    """In the order of their likeness to the frame."""
    probes, lens = _probes(aligner.features), aligner.rays[0]
    return sorted(keyframes, key=lambda keyframe: -best_trial(probes, keyframe.depth, lens, _SAME_PLACE)[1])
