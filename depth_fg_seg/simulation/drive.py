"""A camera on its way through a room with people, frame by frame, with the exact truth.

walker = Person(Path([1, 5], x=3, y=[-2, 2]))
drive = Drive(rooms.OFFICE, Path([1, 4], x=[-2, 0], yaw=[0, 15]), [walker], sensor=sensors.STEREO)
for frame in drive.frames(seconds=5):
    result = segmenter.apply(**frame.inputs(odometry=True))  # compare it with frame.truth
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.simulation import rooms, sensors
from depth_fg_seg.simulation.paths import Odometry, Path, Wheels, camera_pose
from depth_fg_seg.simulation.people import Person
from depth_fg_seg.simulation.renderer import Boxes, View
from depth_fg_seg.simulation.shapes import Box


def pinhole(shape: tuple[int, int] = (240, 320)) -> CameraModel:
    """With a Kinect's field of view."""
    return replace(CameraModel.guessed(shape), calibrated=True)


@dataclass(frozen=True, eq=False)
class Drive:
    room: Sequence[Box] = rooms.OFFICE
    path: Path = field(default_factory=Path)
    people: Sequence[Person] = ()  # numbered from 1
    moving: Callable[[float], Sequence[Box]] | None = None  # the boxes that change with time
    sensor: sensors.Sensor = sensors.STRUCTURED_LIGHT
    camera: CameraModel = field(default_factory=pinhole)
    wheels: Wheels = field(default_factory=Wheels)
    shake: float = 0.2  # degrees of pitch and roll at 1 m/s
    seed: int = 0

    def at(self, time: float) -> "Frame":
        return Frame(self, time)

    def frames(self, seconds: float, rate: float = 15.0, start: float = 0.0) -> Iterator["Frame"]:
        return (self.at(start + index / rate) for index in range(round(seconds * rate)))

    @cached_property
    def still_boxes(self) -> Boxes:
        return Boxes.of(self.room)

    @cached_property
    def odometry(self) -> Odometry:
        return Odometry(self.path, self.wheels)


class Frame(View):
    """`depth` and `color` are exact, and `reading` and `photo` are what the sensors make of them."""

    def __init__(self, drive: Drive, time: float) -> None:
        self.drive, self.stamp = drive, time
        coordinates, speed = drive.path.at(time), math.hypot(*drive.path.velocity(time))
        coordinates[4:] += drive.shake * min(speed, 1.0) * np.sin(np.outer([17, 23], [1, 2.3]) * time).sum(1)
        self.pose = camera_pose(*coordinates)
        boxes = drive.still_boxes.joined(Boxes.of(drive.moving(time))) if drive.moving else drive.still_boxes
        limbs = [limb for number, person in enumerate(drive.people, 1) for limb in person.limbs(time, number)]
        super().__init__(drive.camera, self.pose, boxes, limbs)

    @cached_property
    def reading(self) -> Array:
        reading = self.drive.sensor.read(self.depth, self.drive.camera.fx, self.stamp, self.drive.seed)
        for number, person in enumerate(self.drive.people, 1):
            if person.black:
                reading[self.people == number] = 0
        return reading

    @cached_property
    def photo(self) -> Array:
        return sensors.color_camera(self.color, np.random.default_rng([self.drive.seed, round(1e4 * self.stamp)]))

    @property
    def odometry(self) -> Array:
        return self.drive.odometry.pose(self.stamp)

    @cached_property
    def centres(self) -> dict[int, Array]:
        """The centre of the visible surface of each person in view, in the world."""
        numbers = np.unique(self.people[self.people > 0]).tolist()
        return {n: self.pose[:3, :3] @ self.points(self.people == n).mean(0) + self.pose[:3, 3] for n in numbers}

    def inputs(self, color: bool = False, odometry: bool = False, intrinsics: bool = True) -> dict[str, Any]:
        """The arguments for `Segmenter.apply`."""
        return {
            "depth": self.reading,
            "color": self.photo if color else None,
            "stamp": self.stamp,
            "intrinsics": self.drive.camera.matrix if intrinsics else None,
            "distortion": self.drive.camera.distortion if intrinsics else None,
            "pose": self.odometry if odometry else None,
        }
