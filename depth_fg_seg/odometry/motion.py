"""Where the camera is expected next, from its own velocity and from the robot's poses, and how far to trust each."""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import LEVER, angle_and_shift, from_vector, inverse, to_vector
from depth_fg_seg.odometry.alignment import Guess
from depth_fg_seg.result import PoseHint

MEMORY = 1.0  # seconds over which errors are averaged
LEAST_ERROR = 0.003, 0.004  # radians and metres: about what registration itself errs by
FIRST_ERROR = 0.015, 0.02
SLIP, DRIFT = 0.3, 0.06  # a hint may err by this share of the motion, and by this many metres a second
JUMP = 0.1  # metres; a larger error counts as this much, so that one jump is soon forgiven


class _Errors:
    """How wrong one kind of guess has been."""

    def __init__(self, first: tuple[float, float] = FIRST_ERROR) -> None:
        self._squares = [error**2 for error in first]

    def guess(self, motion: Array) -> Guess:
        radians, metres = (max(math.sqrt(s), least) for s, least in zip(self._squares, LEAST_ERROR, strict=True))
        return Guess(motion, radians, metres)

    def note(self, error: Array, rate: float) -> None:
        a, b, c, x, y, z = error.tolist()
        for kind, size in enumerate((min(math.hypot(a, b, c), JUMP / LEVER), min(math.hypot(x, y, z), JUMP))):
            self._squares[kind] += rate * (size**2 - self._squares[kind])


def _size(vector: Array) -> float:
    a, b, c, x, y, z = vector.tolist()
    return LEVER * math.hypot(a, b, c) + math.hypot(x, y, z)


class MotionModel:
    """A motion leads from this frame to the last."""

    def __init__(self) -> None:
        self.hint = PoseHint.NONE
        self._velocity, self._left_out = np.zeros(6), 0.0  # and the metres of the last motion that are not in it
        self._own, self._given = _Errors(), _Errors(LEAST_ERROR)
        self._last_pose: Array | None = None
        self._hinted: Array | None = None
        self._bias, self._travel = np.zeros(6), 0.0  # a second; shaking and lag cancel in the bias

    @property
    def speed(self) -> float:
        """Of turning and driving together, in metres a second."""
        return _size(self._velocity)

    def guesses(self, pose: Array | None, seconds: float) -> list[Guess]:
        """The likelier first."""
        self._hinted = None if pose is None or self._last_pose is None else inverse(self._last_pose) @ pose
        self._last_pose, trusted = pose, _size(self._bias) <= SLIP * self._travel + DRIFT
        self.hint = PoseHint.NONE if pose is None else PoseHint.IN_USE if trusted else PoseHint.DISTRUSTED
        own = self._own.guess(from_vector(self._velocity * seconds))
        own = own._replace(metres=max(own.metres, self._left_out))
        return [self._given.guess(self._hinted), own] if self._hinted is not None and trusted else [own]

    def told_to_move(self, seconds: float) -> bool:
        """Whether trusted poses say that the camera moves."""
        if self._hinted is None or self.hint is not PoseHint.IN_USE:
            return False
        angle, shift = angle_and_shift(self._hinted)
        return LEVER * angle + shift > DRIFT * seconds

    def note(self, motion: Array, seconds: float, fixed: Array | None) -> None:
        """Take in the motion that was measured. `fixed` keeps the part of it that the view can show.

        A velocity along a bare corridor would soon be that of the one person in it, who would then be background.
        """
        measured, rate = to_vector(motion), 1 - math.exp(-seconds / MEMORY)
        self._own.note(measured - self._velocity * seconds, min(3 * rate, 1))
        self._left_out = 0.0 if fixed is None else float(np.linalg.norm((measured - fixed @ measured)[3:]))
        self._velocity = (measured if fixed is None else fixed @ measured) / seconds
        if self._hinted is not None:
            error = measured - to_vector(self._hinted)
            self._given.note(error, min(3 * rate, 1))
            self._bias += rate * (error * (min(JUMP / max(_size(error), 1e-9), 1) / seconds) - self._bias)
            self._travel += rate * (_size(measured) / seconds - self._travel)

    def stop(self) -> None:
        """After a jump, or while the motion is unknown."""
        self._velocity, self._own = np.zeros(6), _Errors()
