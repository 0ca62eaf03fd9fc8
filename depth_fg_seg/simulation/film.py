"""The demo's film: a robot stands, drives and turns among three people."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from depth_fg_seg.simulation import Box, Drive, Path, Person, pinhole, rooms
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.folders import FRAME_ID
from depth_fg_seg.sources.frameset import SECOND, Frameset
from depth_fg_seg.sources.recording import Recording

FPS = 10
SECONDS = 12
SHAPE = 480, 640

_ROOM = (
    *rooms.OFFICE,
    Box((0.6, 2.3, 0.0), (1.5, 2.8, 1.5), (150, 110, 140)),
    Box((2.0, 2.4, 0.0), (2.9, 2.8, 0.8), (80, 150, 180)),
    Box((1.2, -2.8, 0.0), (2.4, -2.3, 1.8), (160, 130, 70)),
)
_ROBOT = Path([3, 6.5, 8.5, 9, 11.5], x=[-2.2, -0.3, -0.3, -0.3, 0.1], yaw=[0, 0, 35, 35, -5], z=1.1, pitch=5)
# Each comes from out of view. The first crosses the room, the second stays, and the third meets the turning robot.
_PEOPLE = (
    Person(Path([0.8, 4.2, 6.2], x=[0.6, 1.2, -0.8], y=[-2.4, 1.0, 1.2])),
    Person(Path([1.5, 5.5], x=[-0.4, 2.8], y=[-2.0, -0.4]), height=1.65, shirt=(70, 150, 50)),
    Person(Path([6, 10, 12], x=[-0.5, 3.2, 3.3], y=[1.9, 1.2, 0.5]), height=1.85, shirt=(40, 200, 235)),
)


def _frameset(drive: Drive, index: int) -> Frameset:
    frame = drive.at(index / FPS)
    frameset = Frameset(index * SECOND // FPS, FRAME_ID, frame.reading, frame.photo, pose=frame.odometry)
    frameset.calibration = Calibration.pinhole(SHAPE, drive.camera.fx)
    frameset.labels, frameset.name = frame.truth * np.uint8(255), f"{index + 1:06}"
    return frameset


def demo_film() -> Recording:
    def decoders() -> Iterator[Callable[[], Frameset]]:
        drive = Drive(_ROOM, _ROBOT, _PEOPLE, camera=pinhole(SHAPE))
        return (partial(_frameset, drive, index) for index in range(FPS * SECONDS))

    return Recording(decoders, FPS * SECONDS, has_color=True, stamped=False)
