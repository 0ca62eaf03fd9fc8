"""Which way is up, and where the floor is.

A plane is three numbers p, with p·(right, down, 1) = 1 / depth along each ray. A sensor's noise is about even in
1 / depth, so one tolerance serves near and far.
"""

import math

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.frames.frame import NO_READING, reading_at
from depth_fg_seg.geometry.planes import least_squares_plane
from depth_fg_seg.objects.frames import Point, relative
from depth_fg_seg.objects.grouping import BODY_AREA
from depth_fg_seg.objects.samples import Sampler

_PERIOD = 0.5  # seconds between two looks at the floor
_STRIDE = 2  # cells between the points that are used
_TRIALS = 160
_TOLERANCE = 0.005  # per metre: 2 cm at 2 m
_LEAST_SHARE, _PLAIN_SHARE = 0.03, 0.1  # of the picture
_BEHIND = 4  # points on a plane that one behind it cancels: nothing lies under the floor
_LEVEL, _DOWNWARD, _OWN = range(3)  # the floor of a camera that looks ahead, of one that looks down, and the known one
_COS_SAME = math.cos(math.radians(12))  # between two measurements of one direction
_SIN_ROLL = math.sin(math.radians(20))  # the most by which a camera leans to one side
_REFITS, _SETTLED = 5, 0.01
_STEP = 0.2  # metres between two levels
_HEAD_HEIGHT = 1.8  # metres; a camera above it is aimed down
_ROOM_HEIGHT = 2.2  # metres; nobody is taller, and no ceiling is lower
_SURE = 4  # votes
_PATIENCE = 20  # looks


class Floor:
    """A floor that has been seen is remembered in the fixed frame, so it may leave the view."""

    def __init__(self) -> None:
        self.seen = False
        self._plane = np.zeros(4)  # up, and the offset that makes its product with a point the height
        self._z_up: bool | None = None
        self._due, self._votes = 0.0, 0  # votes that the camera looks down
        self._source, self._was_lower = _LEVEL, 0

    def wait(self, seconds: float) -> None:
        self._due -= seconds

    def frames(self, sampler: Sampler, depth: Array, pose: Array, z_up: bool) -> tuple[Array, Array]:
        """The ground frame's pose in the fixed frame, and the camera's pose in the ground frame.

        The ground frame lies on the floor under the camera, with x ahead and z up. `sampler` has read this frame.
        """
        if z_up != self._z_up:
            self.seen, self._z_up, self._due = False, z_up, 0.0
        if self._due <= 0:
            self._due = _PERIOD
            self._look(sampler, depth, pose)
        ground, to_ground = frames = np.zeros((2, 4, 4))
        _ground_frames(self._plane, pose, frames)
        return ground, to_ground

    def _look(self, sampler: Sampler, depth: Array, pose: Array) -> None:
        rotation, place = pose[:3, :3], pose[:3, 3]
        if not self.seen:
            self._lose(pose)
        planes, points = np.zeros((3, 4)), np.empty((3, sampler.pixels.size), np.float32)
        _find_planes(depth, sampler.cell, sampler.pixels, sampler.rays, self._plane[:3] @ rotation, points, planes)
        source = _OWN if self._z_up else self._choose(sampler, depth, planes, self._plane[:3] @ rotation)
        if source != _OWN:
            self._lose(pose)
            self._source = source
        if not planes[source, 3]:
            return
        height = 1 / math.hypot(*planes[source, :3])
        up = self._plane[:3] if self._z_up else rotation @ planes[source, :3] * -height
        expected = self._plane[:3] @ place + self._plane[3]
        if self.seen and height < expected - _STEP and self._was_lower < _PATIENCE:
            self._was_lower += 1
            return  # a table; but if the floor stays away, the camera has climbed
        self._was_lower = 0
        if self.seen and abs(height - expected) < _STEP:
            up, height = up + 2 * self._plane[:3], (height + 2 * expected) / 3
            up /= math.hypot(*up)
        self.seen, self._plane = True, np.append(up, height - up @ place)

    def _lose(self, pose: Array) -> None:
        """Assume a level camera, and a floor so far below that nobody is taken to lie on it."""
        up = np.array([0.0, 0.0, 1.0]) if self._z_up else -pose[:3, 1]
        self.seen, self._plane = False, np.append(up, 100 - up @ pose[:3, 3])

    def _choose(self, sampler: Sampler, depth: Array, planes: Array, up: Array) -> int:
        """A wall ahead of a level camera looks just like the floor under one on the ceiling. People tell them apart."""
        level, downward = (plane[:3] if plane[3] else None for plane in planes[:2])
        if downward is not None and abs(self._votes) < _SURE:
            self._votes += _vote(sampler, depth, level, downward)
        outvoted = self._votes * (1 if self._source == _DOWNWARD else -1) < 0
        # What was taken for the floor while little of it was in view gives way to a floor in plain view.
        plain = self._votes <= 0 and level is not None and planes[_LEVEL, 3] > _PLAIN_SHARE
        if (
            self.seen
            and not outvoted
            and not (plain and -planes[_LEVEL, :3] @ up < _COS_SAME * math.hypot(*planes[_LEVEL, :3]))
        ):
            return _OWN
        looks_down = self._votes > 0
        if not self._votes and downward is not None and 1 / math.hypot(*downward) > _ROOM_HEIGHT:
            looks_down = level is None or (1 / math.hypot(*level) > _HEAD_HEIGHT and planes[_DOWNWARD, 3] > 0.5)
        return _DOWNWARD if looks_down else _LEVEL


def _vote(sampler: Sampler, depth: Array, level: Array | None, downward: Array) -> int:
    """1 if the largest piece of the mask is someone seen from above, -1 if from the side, and else 0."""
    count, pieces, boxes, _ = cv2.connectedComponentsWithStats((sampler.depths > 0).view(np.uint8))
    if count < 2:
        return 0
    largest = 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    (left, top, width, height, _), (rows, columns) = boxes[largest], np.nonzero(pieces == largest)
    z, rays = sampler.depths[rows, columns] / 1e3, sampler.rays[rows, columns]
    if (sampler.pixels[rows, columns] * rays[:, 2] * z * z).sum() < BODY_AREA:
        return 0
    points = np.column_stack([rays[:, 0] * z, rays[:, 1] * z, z])

    def heights(plane: Array) -> Array:
        return np.sort(1 - points @ plane) / math.hypot(*plane)

    over, (wide, high, _) = heights(downward), points.std(0)
    if over[len(z) // 2] > _ROOM_HEIGHT or (high > max(0.35, 2 * wide) and over[-1] - over[0] < 3 * high):
        return -int(over[len(z) // 2] > 2 * _STEP)  # unless they lie on that plane
    if min(left, top) == 0 or left + width == pieces.shape[1] or top + height >= pieces.shape[0] - 1:
        return 0
    # From the side, a whole body ends on the floor or behind something. From above, it seems to float.
    under = depth[(rows[-1] + 2) * sampler.cell, columns[-1] * sampler.cell] % NO_READING / 1e3
    floats = under > np.median(z) + 2 * _STEP and (level is None or heights(level)[0] > 2 * _STEP)
    return int(floats and 1.0 < over[-1] < _ROOM_HEIGHT)


@kernel
def _ground_frames(plane: Array, pose: Array, frames: Array) -> None:
    ground, rise, height = frames[0], 0.0, plane[3]
    for k in range(3):
        rise += plane[k] * pose[k, 2]
        height += plane[k] * pose[k, 3]
    axis, sign = (2, 1.0) if abs(rise) < 0.97 else (1, rise)  # looking down, the top of the picture is ahead
    rise = plane[0] * pose[0, axis] + plane[1] * pose[1, axis] + plane[2] * pose[2, axis]
    for k in range(3):
        ground[k, 0] = (pose[k, axis] - rise * plane[k]) / math.copysign(math.sqrt(1 - rise * rise), sign)
        ground[k, 2], ground[k, 3] = plane[k], pose[k, 3] - height * plane[k]
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        ground[k, 1] = ground[i, 2] * ground[j, 0] - ground[j, 2] * ground[i, 0]
    relative(ground, pose, frames[1])
    frames[0, 3, 3] = frames[1, 3, 3] = 1.0


@inline
def _fitted(points: Array, first: int, stop: int, step: int, plane: Point, tolerance: float) -> Point:
    """Fit the plane again, to those of the points that are near it."""
    uu = uv = su = vv = sv = n = uw = vw = sw = 0.0
    for index in range(first, stop, step):
        u, v, w = np.float64(points[0, index]), np.float64(points[1, index]), np.float64(points[2, index])
        if abs(plane[0] * u + plane[1] * v + plane[2] - w) < tolerance:
            uu, uv, su, vv, sv = uu + u * u, uv + u * v, su + u, vv + v * v, sv + v
            n, uw, vw, sw = n + 1, uw + u * w, vw + v * w, sw + w
    return least_squares_plane(n, (su, sv, sw), (uu, uv, vv), (uw, vw))


@inline
def _kinds(a: float, b: float, c: float, up: Array) -> tuple[bool, bool, bool]:
    """Which kinds of floor this plane could be."""
    size, pitch = math.sqrt(a * a + b * b + c * c), math.degrees(math.atan2(c, b))
    upright = abs(a) < _SIN_ROLL * size
    is_own = -(a * up[0] + b * up[1] + c * up[2]) > _COS_SAME * size
    return upright and -35 < pitch <= 70, upright and 70 < pitch < 105, is_own


@kernel
def _find_planes(depth: Array, cell: int, pixels: Array, rays: Array, up: Array, points: Array, planes: Array) -> None:
    """For each kind of floor, the largest plane that has little behind it, and its share of the picture."""
    count, places = 0, 0
    for row in range(0, pixels.shape[0], _STRIDE):
        for column in range(0, pixels.shape[1], _STRIDE):
            reading = reading_at(
                depth, min(row * cell + cell // 2, len(depth) - 1), min(column * cell + cell // 2, depth.shape[1] - 1)
            )
            places += 1
            if reading and not pixels[row, column]:
                points[0, count], points[1, count] = rays[row, column, 0], rays[row, column, 1]
                points[2, count] = 1e3 / reading
                count += 1
    across = pixels.shape[1] // _STRIDE
    for trial in range(_TRIALS if count > _LEAST_SHARE * places else 0):
        # Three points that are a few rows apart at most, as the floor may be a strip.
        first, step = trial * count // _TRIALS, across * (1 + trial % 3) // 2 + 3 + trial % 7
        a, b, c = _fitted(points, first, min(first + 2 * step + 1, count), step, (0.0, 0.0, 0.0), np.inf)
        size = math.sqrt(a * a + b * b + c * c)
        kinds = _kinds(a, b, c, up)
        if not (kinds[_LEVEL] or kinds[_DOWNWARD] or kinds[_OWN]):
            continue
        on, behind, tolerance = np.int32(0), np.int32(0), np.float32(_TOLERANCE * (1 + size))
        for index in range(count):
            error = (
                np.float32(a) * points[0, index] + np.float32(b) * points[1, index] + np.float32(c) - points[2, index]
            )
            on, behind = np.int32(on + (abs(error) < tolerance)), np.int32(behind + (error > np.float32(3) * tolerance))
        share = (on - _BEHIND * behind) / places
        for each in range(3):
            if kinds[each] and share > max(planes[each, 3], _LEAST_SHARE):
                planes[each, 0], planes[each, 1], planes[each, 2], planes[each, 3] = a, b, c, share
    for kind in range(3):
        a, b, c, share = planes[kind, 0], planes[kind, 1], planes[kind, 2], planes[kind, 3]
        change = size = 0.0
        for _ in range(_REFITS if share else 0):
            size = math.sqrt(a * a + b * b + c * c)
            new_a, new_b, new_c = _fitted(points, 0, count, 1, (a, b, c), _TOLERANCE * (1 + size))
            a, b, c, change = new_a, new_b, new_c, abs(new_a - a) + abs(new_b - b) + abs(new_c - c)
        # A plane that only cuts across surfaces does not settle, or settles on a wall.
        settled = change < _SETTLED * size and _kinds(a, b, c, up)[kind]
        planes[kind, 0], planes[kind, 1], planes[kind, 2], planes[kind, 3] = a, b, c, share * settled
