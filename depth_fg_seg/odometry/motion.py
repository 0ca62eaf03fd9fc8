"""Where the camera is expected next, from its own velocity and from the robot's poses, and how far to trust each."""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import LEVER, extent, from_vector, inverse, to_vector
from depth_fg_seg.odometry.alignment import Guess
from depth_fg_seg.result import PoseHint

MEMORY = 1.0  # seconds over which errors are averaged
LEAST_ERROR = 0.003, 0.004  # radians and metres: about what registration itself errs by
FIRST_ERROR = 0.015, 0.02
SLIP, DRIFT = 0.3, 0.06  # a hint may err by this share of the motion, and by this many metres a second
JUMP = 0.1  # metres; a larger error counts as this much, so that one jump is soon forgiven
_STILL = np.zeros(6)


class _Errors:
    """How wrong one kind of guess has been."""

    def __init__(self, first: tuple[float, float] = FIRST_ERROR) -> None:
        self._turn_variance, self._shift_variance = first[0] ** 2, first[1] ** 2

    def guess(self, motion: Array, least_metres: float = 0.0) -> Guess:
        radians, metres = math.sqrt(self._turn_variance), math.sqrt(self._shift_variance)
        return Guess(motion, max(radians, LEAST_ERROR[0]), max(metres, LEAST_ERROR[1], least_metres))

    def note(self, error: Array, rate: float) -> None:
        a, b, c, x, y, z = error.tolist()
        self._turn_variance += rate * (min(math.hypot(a, b, c), JUMP / LEVER) ** 2 - self._turn_variance)
        self._shift_variance += rate * (min(math.hypot(x, y, z), JUMP) ** 2 - self._shift_variance)


def _size(vector: Array) -> float:
    a, b, c, x, y, z = vector.tolist()
    return LEVER * math.hypot(a, b, c) + math.hypot(x, y, z)


class MotionModel:
    """A motion leads from this frame to the last."""

    def __init__(self) -> None:
        self.hint = PoseHint.NONE
        self.trusted_motion: Array | None = None  # by the robot's poses
        self.told_to_move = False  # whether that says that the camera moves
        self._velocity, self._left_out = _STILL, 0.0  # and the metres of the last motion that are not in it
        self._own, self._given = _Errors(), _Errors(LEAST_ERROR)
        self._last_pose: Array | None = None
        self._hinted: Array | None = None
        self._bias, self._travel = _STILL, 0.0  # a second; shaking and lag cancel in the bias
        self._seconds = 0.0

    @property
    def speed(self) -> float:
        """Of turning and driving together, in metres a second."""
        return _size(self._velocity)

    def begin(self, pose: Array | None, seconds: float) -> None:
        """A new frame has come, with the robot's pose if there is one."""
        self._hinted = None if pose is None or self._last_pose is None else inverse(self._last_pose) @ pose
        self._last_pose, self._seconds, trusted = pose, seconds, _size(self._bias) <= SLIP * self._travel + DRIFT
        self.hint = PoseHint.NONE if pose is None else PoseHint.IN_USE if trusted else PoseHint.DISTRUSTED
        self.trusted_motion = self._hinted if trusted else None
        self.told_to_move = self.trusted_motion is not None and extent(self.trusted_motion) > DRIFT * seconds

    def guesses(self) -> list[Guess]:
        """The likelier first."""
        own = self._own.guess(from_vector(self._velocity * self._seconds), self._left_out)
        return [own] if self.trusted_motion is None else [self._given.guess(self.trusted_motion), own]

    def note(self, motion: Array, fixed: Array) -> None:
        """Take in the motion that was measured. `fixed` keeps the part of it that the view can show.

        A velocity along a bare corridor would soon be that of the one person in it, who would then be background.
        """
        measured = to_vector(motion)
        self._judge_guesses(measured)
        shown = fixed.dot(measured)
        self._velocity, self._left_out = shown / self._seconds, math.hypot(*(measured - shown).tolist()[3:])

    def note_rest(self) -> None:
        self._judge_guesses(_STILL)
        self._velocity, self._left_out = _STILL, 0.0

    def _judge_guesses(self, measured: Array) -> None:
        seconds, rate = self._seconds, 1 - math.exp(-self._seconds / MEMORY)
        self._own.note(measured if self._velocity is _STILL else measured - self._velocity * seconds, min(3 * rate, 1))
        if self._hinted is not None:
            error = measured - to_vector(self._hinted)
            self._given.note(error, min(3 * rate, 1))
            self._bias = (1 - rate) * self._bias + error * (rate * min(JUMP / max(_size(error), 1e-9), 1) / seconds)
            self._travel += rate * (_size(measured) / seconds - self._travel)

    def stop(self) -> None:
        """After a jump, or while the motion is unknown."""
        self._velocity, self._own = _STILL, _Errors()
