"""Single pictures of a bare office, to paint on. Places are in metres right of the camera and ahead of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import USUAL_FOCAL_LENGTH, CameraModel
from depth_fg_seg.simulation import rooms, sensors
from depth_fg_seg.simulation.paths import camera_pose
from depth_fg_seg.simulation.people import SHIRT, SKIN, TROUSERS
from depth_fg_seg.simulation.renderer import Boxes, View
from depth_fg_seg.simulation.shapes import Box, Color, Limb

FOCAL_LENGTH = USUAL_FOCAL_LENGTH  # in widths of the picture
FURNITURE = rooms.FURNITURE
color_camera = sensors.color_camera


@dataclass
class Scene:
    """Exact depth, colour and foreground, before any sensor."""

    depth: Array
    color: Array
    truth: Array

    def copy(self) -> "Scene":
        return Scene(self.depth.copy(), self.color.copy(), self.truth.copy())

    def paint(self, where: Array, depth: Array | float, color: Color | Array) -> None:
        """Add a piece of foreground, hidden by whatever is nearer."""
        where = where & (depth <= self.depth)
        np.copyto(self.depth, depth, where=where)
        self.color[where] = np.broadcast_to(color, self.color.shape)[where]
        self.truth |= where

    def add_person(self, right: float, forward: float, color: Color = SHIRT, stride: float = 0.0) -> None:
        """A figure 1.75 m tall, who faces the camera and steps sideways. `stride` is the phase in radians."""
        swing = 0.25 * math.sin(stride)
        parts = [((0.08 * side, 0.85), ((0.1 + swing) * side, 0.1), 0.09, TROUSERS) for side in (-1, 1)]
        parts += [((0.19 * side, 1.38), ((0.27 + 0.4 * abs(swing)) * side, 0.85), 0.05, color) for side in (-1, 1)]
        parts += [((0.0, 1.3), (0.0, 0.98), 0.195, color), ((0.0, 1.65), (0.0, 1.58), 0.1, SKIN)]
        limbs = []
        for (x0, z0), (x1, z1), radius, shade in parts:
            ahead = forward + radius - math.sqrt(0.08 * radius)  # a body is flatter than a cylinder
            limbs.append(Limb(np.array([ahead, -right - x0, z0]), np.array([ahead, -right - x1, z1]), radius, shade))
        figure = View(_camera(self.depth.shape), camera_pose(), Boxes.of([]), limbs)
        self.paint(figure.truth, figure.depth, figure.color)


def _camera(shape: tuple[int, ...]) -> CameraModel:
    height, width = shape
    return CameraModel((height, width), FOCAL_LENGTH * width, FOCAL_LENGTH * width, (width - 1) / 2, (height - 1) / 2)


def room(
    shape: tuple[int, int], turn: float = 0.0, forward: float = 0.0, furniture: Sequence[Box] = FURNITURE
) -> Scene:
    """From a camera that has turned right (radians) and driven forward."""
    boxes = Boxes.of([replace(box, pattern=0.0) for box in (rooms.WALLS, *furniture)])
    view = View(_camera(shape), camera_pose(forward, yaw=-math.degrees(turn)), boxes)
    return Scene(view.depth, view.color, view.truth)


def kinect(depth: Array, rng: np.random.Generator) -> Array:
    """Millimetres, with noise that is new in each frame."""
    focal_length = FOCAL_LENGTH * depth.shape[1]
    reading = sensors.structured_light(depth, focal_length, lambda size: sensors.patches(depth.shape, size, rng))
    return reading.round().astype(np.uint16)
