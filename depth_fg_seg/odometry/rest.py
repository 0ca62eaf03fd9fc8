"""Whether a camera is at rest: still in the place of the fixed view, or settled in a new one."""

from itertools import pairwise

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, splat
from depth_fg_seg.compute.maths import count, total
from depth_fg_seg.geometry.poses import IDENTITY, LEVER, angle_and_shift, to_vector
from depth_fg_seg.odometry import icp
from depth_fg_seg.odometry.alignment import Alignment

SLIP = 0.004  # radians, or 2 pixels of a Kinect: so far a camera may turn and still be at rest
STILL = 0.7  # deviations by which a shift may move the features, at rest
WARMING = 0.015  # metres by which a sensor's depth drifts; so much may move them twice as far
CLEARLY = 0.04  # the share by which a motion must improve the fit
ONE_PLACE = 0.8  # the most of that which two columns of tiles may give; one walker spans no more
SETTLING = 0.4  # seconds without motion, after which the camera is at rest
OFF = 3.0  # deviations from the fixed view, from which a cell could become a false object
DISTURBED = 0.005  # share of the picture. When this much more is off, the camera may have moved
_ROW_STRIDE = 3

_IN_MILLIMETRES = np.array([1, 1, 1, 1e3, 1e3, 1e3])


@kernel
def share_off(depth: Array, foreground: Array, reference: Array, noise: Noise) -> float:
    """The share of the picture that is off the reference's surfaces, outside the last mask."""
    off = splat(0.0)
    for y in range(0, depth.shape[0], _ROW_STRIDE):
        for x in range(0, depth.shape[1], WIDTH):
            z, surface = load(depth, y, x), load(reference, y, x)
            compared = (z * surface > 0.0) & (load(foreground, y, x) <= 0.0)
            off += count(compared & (abs(z - surface) > OFF * noise_deviation(noise, surface)))
    return total(off) * _ROW_STRIDE / depth.size


def is_slip(alignment: Alignment, share: float = 1.0) -> bool:
    """Whether the pose is so near to the keyframe's that a model of single cells still holds."""
    angle, shift = angle_and_shift(alignment.pose)
    if angle + shift / LEVER < 0.25 * SLIP * share:
        return True
    if angle > SLIP * share:
        return False
    x, y, z = alignment.pose[:3, 3].tolist()
    sideways, ahead = map(alignment.displacement, np.array([[0, 0, 0, 1e3 * x, 1e3 * y, 0], [0, 0, 0, 0, 0, 1e3 * z]]))
    return angle / SLIP + sideways / STILL < share and ahead / (2 if abs(z) < WARMING else 1) < STILL * share


def is_widely_better(moved: Alignment, staying: Alignment) -> bool:
    """Someone who walks over a bare floor looks like a camera that passes a pillar, but only in one place."""
    change = moved._replace(outcomes=moved.outcomes - staying.outcomes)
    scored = change.by_tile(icp.SCORE)
    with_unseen = scored + change.by_tile(icp.UNSEEN)
    # The one nearer to 0 counts, as entering or leaving the view proves nothing.
    gains = np.minimum(np.maximum(scored, with_unseen), np.maximum(np.minimum(scored, with_unseen), 0))
    columns = gains.sum(0).tolist()
    widely = max(map(sum, pairwise(columns))) < ONE_PLACE * sum(columns)
    return bool(widely and sum(columns) > max(0.5 * np.abs(gains).sum(), CLEARLY * moved.inliers))


class Settling:
    """Notices that a camera has come to rest away from the fixed view."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._since_still, self._still_for = IDENTITY, 0.0

    def update(self, motion: Array | None, alignment: Alignment | None, seconds: float) -> bool:
        if motion is not None:
            self._since_still = self._since_still @ motion
        self._still_for += seconds
        if alignment and alignment.displacement(to_vector(self._since_still) * _IN_MILLIMETRES) > 1:
            self.restart()
        return self._still_for >= SETTLING
