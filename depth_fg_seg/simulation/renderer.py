"""A ray caster for boxes and limbs. Each shape is tested only in the part of the picture that it can cover."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.simulation.shapes import Box, Limb

HORIZON = 60.0  # metres; nothing farther is drawn, so that every depth fits 16 bits of millimetres
_NEAREST = 0.01
_FLOOR_COLOR = 120, 135, 145
_TILES_PER_METRE = 4.0
_F = np.float32


class Boxes(NamedTuple):
    """As arrays, so that a large building is converted only once."""

    poses: Array
    corners: Array
    paints: Array  # blue, green, red, pattern, hollow
    foreground: Array

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Boxes":
        return cls(
            np.reshape([box.pose for box in boxes], (-1, 4, 4)),
            np.array([(box.low, box.high) for box in boxes], float).reshape(-1, 2, 3),
            np.array([(*box.color, box.pattern, box.hollow) for box in boxes], _F).reshape(-1, 5),
            np.array([box.foreground for box in boxes], bool),
        )

    def joined(self, other: "Boxes") -> "Boxes":
        return Boxes(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


class View:
    """What a perfect camera sees from `pose` (optical frame to world). All but the depth is made when it is read."""

    def __init__(self, camera: CameraModel, pose: Array, boxes: Boxes, limbs: Sequence[Limb] = ()) -> None:
        self._lens, self._boxes, self._limbs = _lens(camera), boxes, limbs
        self.depth: Array = np.full(camera.shape, HORIZON, _F)
        self._shown = np.full(camera.shape, -1, np.int32)  # boxes, then limbs; the last entry of a table is for none
        turn, place = pose[:3, :3], pose[:3, 3]

        turns = boxes.poses[:, :3, :3].transpose(0, 2, 1) @ turn  # from the camera to each box
        eyes = ((place - boxes.poses[:, :3, 3])[:, None] @ boxes.poses[:, :3, :3])[:, 0]
        corners = boxes.corners - eyes[:, None]
        centres = corners.mean(1, keepdims=True) @ turns
        reaches = (corners[:, 1:] - corners[:, :1]) / 2 @ np.abs(turns)
        self._frames = np.concatenate([turns, corners, eyes[:, None]], 1).astype(_F)
        windows = self._lens.windows((centres - reaches)[:, 0], (centres + reaches)[:, 0])
        _cast_boxes(*self._lens.rays, windows, self._frames, boxes.paints, self.depth, self._shown)

        if limbs:
            ends = (np.array([limb[:2] for limb in limbs]) - place) @ turn
            radii = np.array([[limb.radius] for limb in limbs])
            windows = self._lens.windows(ends.min(1) - radii, ends.max(1) + radii)
            _cast_limbs(*self._lens.rays, windows, ends, radii, len(turns), self.depth, self._shown)

    @cached_property
    def people(self) -> Array:
        """The number of the person in each pixel, or 0."""
        numbers = [limb.person for limb in self._limbs]
        return np.r_[np.zeros(len(self._frames)), numbers, 0].astype(np.uint8).take(self._shown)

    @cached_property
    def truth(self) -> Array:
        """True on people, and on boxes that are foreground."""
        return np.r_[self._boxes.foreground, np.ones(len(self._limbs), bool), False].take(self._shown)

    @cached_property
    def color(self) -> Array:
        clothes = np.array([(*limb.color, 0, 0) for limb in self._limbs] + [(0,) * 5], _F)
        color = np.empty((*self.depth.shape, 3), np.uint8)
        _shade(*self._lens.rays, self._frames, np.vstack([self._boxes.paints, clothes]), self.depth, self._shown, color)
        return color

    def points(self, where: Array) -> Array:
        """In the optical frame."""
        right, down, depth = (image[where] for image in (*self._lens.rays, self.depth))
        return np.column_stack([right * depth, down * depth, depth]).astype(float)


class _Lens:
    def __init__(self, camera: CameraModel) -> None:
        rows, columns = np.ogrid[: camera.shape[0], : camera.shape[1]]
        self.rays = right, down = [np.ascontiguousarray(ray, _F) for ray in camera.rays(rows, columns)]
        self._spans = [
            (np.maximum.accumulate(ray.max(axis)), np.minimum.accumulate(ray.min(axis)[::-1])[::-1])
            for ray, axis in ((right, 0), (down, 1))
        ]

    def windows(self, low: Array, high: Array) -> Array:
        """Left, right, top and bottom of the pixels that can show what lies between these corners."""
        near, far = np.maximum(low[:, 2], _NEAREST), np.maximum(high[:, 2], _NEAREST)
        sides = []
        for axis, (most, least) in enumerate(self._spans):
            sides.append(most.searchsorted(np.minimum(low[:, axis] / near, low[:, axis] / far)))
            sides.append(least.searchsorted(np.maximum(high[:, axis] / near, high[:, axis] / far), "right"))
        return (np.column_stack(sides) * ((far > _NEAREST) & (near < HORIZON))[:, None]).astype(np.uint32)


_lens = lru_cache(8)(_Lens)


@inline
def _smaller(first: float, second: float) -> float:
    return first if first < second else second  # unlike min(), this is vectorised


@inline
def _larger(first: float, second: float) -> float:
    return first if first > second else second


@kernel
def _cast_boxes(
    right: Array, down: Array, windows: Array, frames: Array, paints: Array, depth: Array, shown: Array
) -> None:
    for box in range(len(windows)):
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = frames[box, 0], frames[box, 1], frames[box, 2]
        (x0, y0, z0), (x1, y1, z1), hollow = frames[box, 3], frames[box, 4], paints[box, 4] > 0
        for row in range(windows[box, 2], windows[box, 3]):
            for column in range(windows[box, 0], windows[box, 1]):
                u, v, tiny = right[row, column], down[row, column], _F(1e-12)
                x = _F(1) / (xx * u + xy * v + xz + tiny)
                y = _F(1) / (yx * u + yy * v + yz + tiny)
                z = _F(1) / (zx * u + zy * v + zz + tiny)
                enters = _larger(_larger(_smaller(x0 * x, x1 * x), _smaller(y0 * y, y1 * y)), _smaller(z0 * z, z1 * z))
                leaves = _smaller(_smaller(_larger(x0 * x, x1 * x), _larger(y0 * y, y1 * y)), _larger(z0 * z, z1 * z))
                hit = leaves if hollow else enters
                if (enters <= leaves) & (hit > _F(_NEAREST)) & (hit < depth[row, column]):
                    depth[row, column], shown[row, column] = hit, box


@kernel
def _cast_limbs(
    right: Array, down: Array, windows: Array, ends: Array, radii: Array, first: int, depth: Array, shown: Array
) -> None:
    for limb in range(len(windows)):
        (x, y, z), (dx, dy, dz), squared_radius = ends[limb, 0], ends[limb, 1], radii[limb, 0] ** 2
        length = np.sqrt((dx - x) ** 2 + (dy - y) ** 2 + (dz - z) ** 2) + 1e-12
        dx, dy, dz = (dx - x) / length, (dy - y) / length, (dz - z) / length
        start = x * dx + y * dy + z * dz
        for row in range(windows[limb, 2], windows[limb, 3]):
            for column in range(windows[limb, 0], windows[limb, 1]):
                u, v = right[row, column], down[row, column]
                ray, slope, towards = u * u + v * v + 1.0, u * dx + v * dy + dz, u * x + v * y + z
                # Where the ray meets the endless cylinder; then the sphere about the nearest point of the line.
                a, b = ray - slope * slope + 1e-12, towards - slope * start
                meets = b * b - a * (x * x + y * y + z * z - start * start - squared_radius)
                if meets < 0:
                    continue
                along = min(max((b - np.sqrt(meets)) / a * slope - start, 0.0), length)
                b = towards + along * slope
                meets = b * b - ray * (x * x + y * y + z * z + along * (2 * start + along) - squared_radius)
                hit = (b - np.sqrt(max(meets, 0.0))) / ray
                if meets >= 0 and _NEAREST < hit < depth[row, column]:
                    depth[row, column], shown[row, column] = hit, first + limb


@inline
def _sine(angle: float) -> float:
    """Within 0.06, and several times faster."""
    turns = angle / (2 * np.pi)
    turns -= np.floor(turns + 0.5)
    return 8 * turns * (1 - 2 * abs(turns))


@inline
def _tile(metres: float) -> int:
    return int(np.floor(metres * _TILES_PER_METRE + 0.37))  # no tile ends on a wall that lies at a round number


@kernel
def _shade(right: Array, down: Array, frames: Array, paints: Array, depth: Array, shown: Array, color: Array) -> None:
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            shape, light = shown[row, column], 1.0
            blue, green, red = paints[shape, 0], paints[shape, 1], paints[shape, 2]
            if 0 <= shape < len(frames):
                u, v, w, frame = right[row, column], down[row, column], depth[row, column], frames[shape]
                x = frame[5, 0] + w * (frame[0, 0] * u + frame[0, 1] * v + frame[0, 2])
                y = frame[5, 1] + w * (frame[1, 0] * u + frame[1, 1] * v + frame[1, 2])
                z = frame[5, 2] + w * (frame[2, 0] * u + frame[2, 1] * v + frame[2, 2])
                if paints[shape, 4] and z < frame[5, 2] + frame[3, 2] + 0.01:
                    blue, green, red = _FLOOR_COLOR
                scrambled = _tile(x) * 7919 + _tile(y) * 104729 + _tile(z) * 1299709
                light = 0.92 + 0.05 * _sine(5 * x - 9 * y) * _sine(3 * x + 7 * z) + 0.03 * z
                light += paints[shape, 3] * ((scrambled * scrambled >> 7 & 255) / 128 - 1)
            color[row, column, 0] = min(blue * light, 255.0)
            color[row, column, 1] = min(green * light, 255.0)
            color[row, column, 2] = min(red * light, 255.0)
