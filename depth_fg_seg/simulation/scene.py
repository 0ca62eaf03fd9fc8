"""A generated room with people in it, as a Kinect would see it. Lengths are in metres."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Plane

Color = tuple[int, int, int]
Box = tuple[tuple[float, float, float], tuple[float, float, float], Color]

CAMERA_HEIGHT = 1.2
FOCAL_LENGTH = 0.82  # in widths of the picture
BASELINE = 0.075  # between the projector and the camera

# Two corners (right, up, forward) and a colour.
_WALLS: Box = (-2.8, 0.0, -3.0), (2.8, 3.2, 4.6), (176, 190, 200)
FURNITURE: tuple[Box, ...] = (
    ((-2.7, 0.0, 3.7), (-1.6, 1.9, 4.6), (70, 105, 150)),
    ((-0.9, 0.0, 3.8), (0.5, 0.75, 4.6), (130, 110, 80)),
    ((1.2, 0.0, 3.5), (1.9, 1.1, 4.1), (95, 140, 100)),
    ((2.2, 0.0, 3.9), (2.5, 3.2, 4.2), (205, 205, 205)),
    ((-1.0, 1.7, 4.2), (0.8, 2.1, 4.6), (90, 120, 170)),
)


@dataclass
class Scene:
    """Exact depth, colour and foreground, before any sensor."""

    depth: Plane
    color: Plane
    truth: Plane

    def copy(self) -> "Scene":
        return Scene(self.depth.copy(), self.color.copy(), self.truth.copy())

    def paint(self, where: Plane, depth: Plane | float, color: Color) -> None:
        """Add a piece of foreground, hidden by whatever is nearer."""
        where = where & (depth <= self.depth)
        np.copyto(self.depth, depth, where=where)
        self.color[where] = color
        self.truth |= where

    def add_person(self, right: float, forward: float, color: Color = (60, 60, 200), stride: float = 0.0) -> None:
        """A figure 1.75 m tall. `stride` is the phase of the walk in radians."""
        height, width = self.depth.shape
        scale, swing = FOCAL_LENGTH * width / forward, 0.25 * math.sin(stride)

        def point(x: float, y: float) -> tuple[int, int]:
            return round(width / 2 + (right + x) * scale), round(height / 2 + (CAMERA_HEIGHT - y) * scale)

        parts = np.zeros((height, width), np.uint8)
        limbs = [(1, (0.08 * side, 0.85), ((0.1 + swing) * side, 0.1), 0.17) for side in (-1, 1)]
        limbs += [(2, (0.19 * side, 1.38), ((0.27 + 0.4 * abs(swing)) * side, 0.85), 0.1) for side in (-1, 1)]
        limbs += [(2, (0.0, 1.3), (0.0, 0.98), 0.38), (3, (0.0, 1.65), (0.0, 1.58), 0.2)]
        for part, start, end, thickness in limbs:
            cv2.line(parts, point(*start), point(*end), (part,), max(round(thickness * scale), 1))
        bulge = np.sqrt(cv2.distanceTransform(parts, cv2.DIST_L2, 3) * (0.08 / scale))
        for part, shade in enumerate([(110, 60, 40), color, (110, 150, 215)], 1):
            self.paint(parts == part, forward - bulge, shade)


def room(
    shape: tuple[int, int], turn: float = 0.0, forward: float = 0.0, furniture: tuple[Box, ...] = FURNITURE
) -> Scene:
    """Cast a ray for each pixel, from a camera that has turned (radians) and driven forward."""
    height, width = shape
    across, down = np.meshgrid(
        *((np.arange(n, dtype=np.float32) - n / 2 + 0.5) / (FOCAL_LENGTH * width) for n in (width, height))
    )
    cos, sin = math.cos(turn), math.sin(turn)
    rays = np.stack([across * cos + sin, -down, cos - across * sin]) + np.float32(1e-6)
    camera = np.array([0, CAMERA_HEIGHT, forward], np.float32).reshape(3, 1, 1)

    def crossings(box: Box) -> tuple[Plane, Plane]:
        first, second = ((np.array(corner, np.float32).reshape(3, 1, 1) - camera) / rays for corner in box[:2])
        return np.minimum(first, second).max(0), np.maximum(first, second).min(0)

    depth, color = crossings(_WALLS)[1], np.full((height, width, 3), _WALLS[2], np.float32)
    color[camera[1] + depth * rays[1] < 0.01] = 120, 135, 145
    for box in furniture:
        enters, leaves = crossings(box)
        hit = (enters > 0) & (enters < leaves) & (enters < depth)
        depth[hit], color[hit] = enters[hit], box[2]
    x, y, z = camera + depth * rays
    color *= (0.92 + 0.05 * np.sin(9 * x + 5 * z) * np.sin(7 * y + 3 * z) + 0.03 * y)[..., None]
    return Scene(depth, color.clip(0, 255).astype(np.uint8), np.zeros(shape, bool))


def kinect(depth: Plane, rng: np.random.Generator) -> Plane:
    """Millimetres, with patchy noise, steps of disparity, the projector's shadows and dropouts."""
    height, width = depth.shape

    def patches() -> Plane:
        return cv2.resize(rng.standard_normal((height // 4 + 1, width // 4 + 1), np.float32), (width, height))

    step = 2.85e-3  # of disparity, per metre
    reading = 1000 / (np.round(1 / (depth * step) + 0.4 * patches()) * step)
    from_projector = np.arange(width, dtype=np.float32) - BASELINE * FOCAL_LENGTH * width / depth
    shadowed = from_projector > np.minimum.accumulate(from_projector[:, ::-1], axis=1)[:, ::-1] + 0.5
    return np.where(shadowed | (patches() > 2.0), 0, reading).round().astype(np.uint16)


def color_camera(color: Plane, rng: np.random.Generator) -> Plane:
    noisy: Plane = cv2.add(color, rng.integers(-3, 4, color.shape, np.int8), dtype=cv2.CV_8U)
    return noisy
