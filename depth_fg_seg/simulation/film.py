"""The demo's film: two people, and a mat on the floor that only colour can find."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from depth_fg_seg.simulation import scene
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.folders import FRAME_ID
from depth_fg_seg.sources.recording import Recording
from depth_fg_seg.sources.shot import SECOND, Shot

FPS = 10
SECONDS = 11
SHAPE = 480, 640
MAT_FROM, MAT_UNTIL = 4.6, 9.5  # seconds
_MAT = np.array([(0.27, 0.87), (0.45, 0.87), (0.42, 0.97), (0.2, 0.97)])  # its corners, in shares of the picture


def _shot(empty: scene.Scene, index: int) -> Shot:
    staged, time, rng = empty.copy(), index / FPS, np.random.default_rng(index)
    if MAT_FROM <= time < MAT_UNTIL:
        corners = (_MAT * SHAPE[::-1]).astype(np.int32)
        staged.paint(cv2.fillPoly(np.zeros(SHAPE, np.uint8), [corners], (1,)) > 0, staged.depth, (40, 200, 235))
    # The first person crosses the room. The second comes in, stands still, and leaves.
    first, second = np.interp(time, [1, 7], [-2.6, 2.6]), np.interp(time, [3, 5, 8.5, 10.5], [2.2, 0.7, 0.7, 2.2])
    staged.add_person(first, 3.1, stride=5 * first)
    staged.add_person(second, 2.5, (70, 150, 50), stride=5 * (second - 0.7))
    shot = Shot(index * SECOND // FPS, FRAME_ID, scene.kinect(staged.depth, rng), scene.color_camera(staged.color, rng))
    shot.calibration = Calibration.pinhole(SHAPE, scene.FOCAL_LENGTH * SHAPE[1])
    shot.labels, shot.name = staged.truth * np.uint8(255), f"{index + 1:06}"
    return shot


def demo_film() -> Recording:
    def decoders() -> Iterator[Callable[[], Shot]]:
        empty = scene.room(SHAPE)
        return (partial(_shot, empty, index) for index in range(FPS * SECONDS))

    return Recording(decoders, FPS * SECONDS, has_color=True, stamped=False)
