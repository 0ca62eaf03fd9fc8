"""People who walk, stand, sit and lie down."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.simulation.paths import Path
from depth_fg_seg.simulation.shapes import Color, Limb, rotation

TROUSERS, SHIRT, SKIN = (110, 60, 40), (60, 60, 200), (110, 150, 215)
USUAL_HEIGHT = 1.75
_STRIDE = 1.3  # metres for two steps
_SLOWEST_WALK = 1e-3  # metres between two samples of a path

# Each joint of the left side: how far it is ahead in a full stride, and how far left. Then a posture's forward and up.
_CROWN, _NECK, _CHEST, _HIP, _KNEE, _ANKLE, _SHOULDER, _ELBOW, _HAND = range(9)
_SWING = np.array([0, 0, 0, 0, 0.18, 0.3, 0, -0.1, -0.22])
_LEFT = np.array([0, 0, 0.07, 0.08, 0.1, 0.1, 0.21, 0.25, 0.26])
POSTURES = {
    "standing": ([0, 0, 0, 0, 0.03, 0, 0, -0.02, 0.05], [1.65, 1.56, 1.35, 0.93, 0.5, 0.06, 1.41, 1.12, 0.84]),
    "sitting": ([0, 0, -0.03, -0.05, 0.38, 0.4, 0, 0.1, 0.4], [1.27, 1.18, 0.97, 0.57, 0.52, 0.06, 1.03, 0.8, 0.8]),
    "lying": ([-0.78, -0.7, -0.48, -0.06, 0.37, 0.81, -0.54, -0.25, 0.03], [0.1, 0.1, 0.12, 0.12] + [0.07] * 5),
}


@dataclass(frozen=True, eq=False)
class Person:
    """Faces the way that they walk; someone who never walks faces the path's yaw."""

    path: Path
    posture: str | Mapping[float, str] = "standing"  # or by time: {2: "standing", 3: "lying"} falls in a second
    height: float = USUAL_HEIGHT
    shirt: Color = SHIRT
    black: bool = False  # returns no depth
    fidget: float = 0.0  # metres that the hands move to and fro, as at a desk

    def limbs(self, time: float, number: int) -> list[Limb]:
        times, walked, headings = self._walk
        phase = 2 * math.pi * np.interp(time, times, walked) / _STRIDE
        stride = min(math.hypot(*self.path.velocity(time)), 1.2) * math.sin(phase)
        turn, place = rotation(float(np.interp(time, times, headings))), np.r_[self.path.at(time)[:2], 0]
        scale, (forward, up) = self.height / USUAL_HEIGHT, self._posture(time)
        trousers, shirt = ((15, 15, 15),) * 2 if self.black else (TROUSERS, self.shirt)
        bones = [(_CHEST, _HIP, 0.12, shirt), (_SHOULDER, _ELBOW, 0.05, shirt), (_ELBOW, _HAND, 0.04, shirt)]
        bones += [(_HIP, _KNEE, 0.08, trousers), (_KNEE, _ANKLE, 0.06, trousers)]
        limbs = []
        for side, parts in (1, [*bones, (_CROWN, _NECK, 0.1, SKIN)]), (-1, bones):
            joints = np.column_stack([forward + side * stride * _SWING, side * _LEFT, up])
            joints[_HAND, :2] += self.fidget * np.sin(np.array([1.3, 2.1]) * time + side)
            joints = scale * joints @ turn.T + place
            limbs += [Limb(joints[a], joints[b], scale * radius, color, number) for a, b, radius, color in parts]
        return limbs

    def _posture(self, time: float) -> Array:
        by_time = {0.0: self.posture} if isinstance(self.posture, str) else self.posture
        times = sorted(by_time)
        shares = [np.interp(time, times, only) for only in np.eye(len(times))]
        return np.tensordot(shares, [POSTURES[by_time[each]] for each in times], 1)

    @cached_property
    def _walk(self) -> tuple[Array, Array, Array]:
        """Times, the distance walked by then, and the heading."""
        times, steps, headings = self.path.samples
        if (walking := np.abs(steps) > _SLOWEST_WALK).any():
            headings = np.interp(times, times[walking], np.degrees(np.unwrap(np.angle(steps[walking]))))
        return times, np.abs(steps).cumsum(), headings
