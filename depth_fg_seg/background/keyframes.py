"""The map: the background's depth from each place that the camera has looked from."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from depth_fg_seg.background.fixed_view import nearest_around
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, minimum, splat, store, where
from depth_fg_seg.compute.maths import count, total
from depth_fg_seg.compute.stencils import least_around
from depth_fg_seg.frames.frame import NO_READING, Frame
from depth_fg_seg.geometry.poses import LEVER, inverse
from depth_fg_seg.geometry.projection import LAST_COLUMN, LAST_ROW, Rays, moved, project, rigid
from depth_fg_seg.persistence.schema import MOST_KEYFRAMES

HIDDEN = NO_READING  # the depth of a cell in which foreground hid the background
FEWEST_READINGS = 0.005  # share of the picture
SURROUNDINGS = 16.0  # pixels at VGA
SHORTEST_RANGE = 4000.0  # millimetres; a hole among nearer surfaces is a dark or shiny one
VOID_MARGIN = 0.8  # a void shows empty space up to this share of its surroundings' depth
DISTINCT = 1.0  # metres from all others, beyond which a keyframe is worth no more


@dataclass(eq=False)
class Keyframe:
    """Its arrays are in cells, and are replaced but never changed."""

    pose: Array  # to the frame of its submap
    submap: int  # keyframes of different submaps have no known pose between them
    made: float  # on the map's clock
    depth: Array  # uint16 millimetres, 0 or HIDDEN
    fill: Array  # uint8: the share of the cell that the surface takes
    front: Array | None = None  # a nearer surface that comes and goes, such as a door
    brightness: Array | None = None  # uint8
    used: float = 0.0  # when it was last in view


@kernel
def _pack(cells: tuple[Array, Array], hidden: Array, depth: Array, fill: Array) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            store(
                depth, y, x, where(load(hidden, y, x) > 0.0, HIDDEN, minimum(load(cells[0], y, x) + 0.5, HIDDEN - 1.0))
            )
            store(fill, y, x, 255.0 * load(cells[1], y, x))


def packed(depth: Array, fill: Array, hidden: Array) -> tuple[Array, Array]:
    """Cells as a keyframe holds them."""
    out = np.empty(depth.shape, np.uint16), np.empty(depth.shape, np.uint8)
    _pack((depth, fill), hidden, *out)
    return out


def packed_brightness(frame: Frame, hidden: Array) -> Array | None:
    return None if frame.brightness is None else frame.brightness.astype(np.uint8) * (hidden <= 0)


@kernel
def _unpack(stored: tuple[Array, Array], depth: Array, fill: Array) -> float:
    """Returns the number of cells with a surface."""
    surfaces = splat(0.0)
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z = load(stored[0], y, x)
            store(depth, y, x, where(z < HIDDEN, z, -1.0))
            store(fill, y, x, load(stored[1], y, x) * (1.0 / 255))
            surfaces += count((z > 0.0) & (z < HIDDEN))
    return total(surfaces)


@kernel
def _find_near(depth: Array, front: Array, nearest: Array, near: Array, magnitude: Array) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, door = load(depth, y, x), load(front, y, x)
            store(nearest, y, x, where((door > 0.0) & (door < z), door, z))
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            least = nearest_around(nearest, y, x)
            store(near, y, x, where(abs(least_around(nearest, y, x)) > 0.0, least, 0.0 - least))
            store(magnitude, y, x, minimum(least, HIDDEN))


@kernel
def _see_into_holes(depth: Array, surroundings: Array, farthest: float, near: Array) -> None:
    """A hole is a void beyond the range, or a surface that is about as deep as its surroundings."""
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            around = minimum(load(surroundings, y, x), farthest)
            void = where(around > SHORTEST_RANGE, -VOID_MARGIN * around, 0.0)
            store(near, y, x, where(load(depth, y, x) == 0.0, void, load(near, y, x)))


@kernel
def _render(depth: Array, rays: Rays, pose: Array, out: Array) -> None:
    """Draw one view's surfaces into another's cells, over those that are farther. `pose` leads from it to the other."""
    (lens, right, down), motion = rays, rigid(pose)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            z = float(depth[y, x])
            point = moved(motion, z * right[y, x], z * down[y, x], z)
            column, row, inside = project(lens, point)
            if 0 < z < HIDDEN and inside:
                radius = min(max(0.55 * z / point[2], 0.55), 3.0)  # a surface that has come closer covers more cells
                for to_y in range(int(max(row - radius + 1, 0)), int(min(row + radius, lens[LAST_ROW])) + 1):
                    for to_x in range(
                        int(max(column - radius + 1, 0)), int(min(column + radius, lens[LAST_COLUMN])) + 1
                    ):
                        if not 0 < out[to_y, to_x] < point[2]:
                            out[to_y, to_x] = point[2]


def rendered(keyframes: Iterable[tuple[Array, Array]], rays: Rays) -> Array:
    """The background depth in the current cells, from keyframes' depths and the poses to them, best first."""
    depth = np.zeros(rays[1].shape, np.float32)
    for stored, pose in keyframes:
        _render(stored, rays, inverse(pose), layer := np.zeros_like(depth))
        np.copyto(depth, layer, where=depth <= 0)
    return depth


class View:
    """A keyframe that is in use, unpacked, with its own pose from the current frame.

    Each is aligned to the frame by itself, so that drift between keyframes makes no false foreground.
    """

    def __init__(self, keyframe: Keyframe, grid: Grid, pose: Array) -> None:
        self.keyframe, self.pose = keyframe, pose
        self.misfit = 1.0  # its residuals over the sensor's noise
        self.depth = grid.cells()  # negative where hidden
        self.images = self.depth, grid.cells(), grid.cells()
        self.is_void = False  # whether it has next to no readings, as when the camera looks into the open
        self._grid = grid
        self._unpacked: Array | None = None
        self._near: Array | None = None
        self.refresh()

    def refresh(self) -> None:
        keyframe, (depth, fill, brightness) = self.keyframe, self.images
        if self._unpacked is not keyframe.depth:
            self._unpacked, self._near = keyframe.depth, None
            self.is_void = _unpack((keyframe.depth, keyframe.fill), depth, fill) <= FEWEST_READINGS * depth.size
            if keyframe.brightness is not None:
                brightness[:] = keyframe.brightness

    @property
    def near(self) -> Array:
        """The nearest surface within one cell; negative beside a hole, which may hide one. Only votes need it."""
        if self._near is None:
            grid, keyframe = self._grid, self.keyframe
            self._near, nearest = grid.cells(), np.empty(grid.cell_shape, np.uint16)
            front = keyframe.depth if keyframe.front is None else keyframe.front
            _find_near(self.depth, front, grid.cells(), self._near, nearest)
            surroundings = cv2.erode(nearest, grid.window(SURROUNDINGS))
            _see_into_holes(self.depth, surroundings, float(self.depth[::4, ::4].max()), self._near)
        return self._near


class KeyframeMap:
    def __init__(self) -> None:
        self.keyframes: list[Keyframe] = []
        self.time = 0.0  # seconds of learning

    def new_submap(self) -> int:
        return max((each.submap for each in self.keyframes), default=-1) + 1

    def advance(self, seconds: float, in_use: Iterable[View]) -> None:
        self.time += seconds
        for view in in_use:
            view.keyframe.used = self.time

    def add(self, keyframe: Keyframe) -> None:
        """A full map drops a keyframe that is near another and has long been out of view."""
        if len(self.keyframes) >= MOST_KEYFRAMES:
            places = np.array(
                [(*each.pose[:3, 3], *(LEVER * each.pose[:3, 2]), each.submap) for each in self.keyframes]
            )
            places -= places[-1]
            squares = np.sum(places**2, 1)
            apart = squares[:, None] + squares - 2 * places @ places.T
            # Of two near ones the older stays: it saw the place of someone who has stood there since.
            apart[np.triu_indices(len(apart))] = DISTINCT**2
            unused = self.time - np.array([each.used for each in self.keyframes])
            del self.keyframes[int(np.argmin((apart.min(1) + 0.01) / (unused + 1e-3)))]
        keyframe.used = self.time
        self.keyframes.append(keyframe)
