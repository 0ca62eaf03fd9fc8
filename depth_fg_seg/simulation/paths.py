"""Where a camera or a person is at each time, and where a robot's wheels believe that it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.simulation.shapes import rotation

CAMERA_HEIGHT = 1.2
_OPTICAL_AXES = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_STEP = 0.02  # seconds between the samples of a path
Values = float | Sequence[float] | Array


def camera_pose(
    x: float = 0.0, y: float = 0.0, z: float = CAMERA_HEIGHT, yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0
) -> Array:
    """From the optical frame to the world. Without angles the camera looks along x."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation(yaw, pitch, roll) @ _OPTICAL_AXES, (x, y, z)
    return pose


@dataclass(frozen=True, eq=False)
class Path:
    """Each coordinate is one number, or one for each of `times`: `Path([0, 1, 4], x=[0, 0, 3], pitch=10)`.

    Before the first time and after the last, it stands still. A person uses x, y and yaw.
    """

    times: Values = 0.0
    x: Values = 0.0
    y: Values = 0.0
    z: Values = CAMERA_HEIGHT
    yaw: Values = 0.0
    pitch: Values = 0.0
    roll: Values = 0.0
    easing: float = 0.4  # seconds that a change of speed takes; 0 for a knock

    def at(self, time: float | Array) -> Array:
        """x, y, z, yaw, pitch and roll."""
        around, times = np.add.outer(time, np.linspace(-0.5, 0.5, 11) * self.easing), np.atleast_1d(self.times)
        columns = self.x, self.y, self.z, self.yaw, self.pitch, self.roll
        return np.array([np.interp(around, times, np.zeros(len(times)) + each) for each in columns]).mean(-1)

    def velocity(self, time: float) -> Array:
        return np.r_[np.diff(self.at(np.array([time - _STEP, time + _STEP]))[:2]).ravel() / (2 * _STEP), 0]

    @cached_property
    def samples(self) -> tuple[Array, Array, Array]:
        """Times, the step over the ground that led to each (x + iy), and the yaw."""
        times = np.arange(min(np.min(self.times), 0), np.max(self.times) + self.easing + 2 * _STEP, _STEP)
        x, y, _, yaw, _, _ = self.at(times)
        return times, np.diff(x + 1j * y, prepend=x[0] + 1j * y[0]), yaw


@dataclass(frozen=True)
class Wheels:
    """The faults of wheel odometry. It knows nothing of how the body shakes."""

    lag: float = 0.02  # seconds
    stretch: float = 0.02  # of each distance and each turn
    veer: float = 1.0  # degrees a metre


class Odometry:
    def __init__(self, path: Path, wheels: Wheels) -> None:
        self._path, self._lag = path, wheels.lag
        self._times, steps, yaw = path.samples
        drift = wheels.veer * np.abs(steps).cumsum() + wheels.stretch * (yaw - yaw[0])
        slip = (steps * ((1 + wheels.stretch) * np.exp(1j * np.radians(drift)) - 1)).cumsum()
        self._errors = slip.real.copy(), slip.imag.copy(), drift

    def pose(self, time: float) -> Array:
        coordinates = self._path.at(time - self._lag)
        coordinates[[0, 1, 3]] += [np.interp(time - self._lag, self._times, error) for error in self._errors]
        return camera_pose(*coordinates)
