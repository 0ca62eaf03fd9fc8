"""Points all over a zone, and whether the camera sees that nobody is at them.

An empty mask does not make a zone clear: there must be a reading behind each probe. So someone who is hidden,
returns no depth or was learned as background is not passed over.
"""

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline
from depth_fg_seg.frames.frame import reading_at
from depth_fg_seg.objects.frames import transformed

SEEN, NO_READING, HIDDEN, OUT_OF_VIEW = range(4)
_PITCH = 0.1  # metres between probes. Someone can hide where four in a square are not seen
_RASTER = 4  # pixels to a pitch, where a polygon is drawn
_DROPOUT = 0.04  # metres; so near to a reading, a missing one is the sensor's fault
_SHIN = 0.04, 0.16  # metres: the width and height of a hole that is no dropout
Lens = tuple[float, ...]  # fx, fy, cx, cy, the distortion, and the square of the widest ray


def probes_in(outline: Array) -> Array:
    """x, y, and 1 for the sparse ones: every second each way, a pitch or more from the outline."""
    pixel, tile = _PITCH / _RASTER, 2 * _RASTER
    origin = outline.min(0) - 2 * _PITCH
    corners = (outline - origin) / pixel
    inside = np.zeros(np.ceil(corners.max(0)[::-1]).astype(int) + tile, np.uint8)
    cv2.fillPoly(inside, [(corners * 16).round().astype(np.int32)], (1,), shift=4)
    margin = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    dense, sparse = np.zeros((2, *inside.shape), np.uint8)
    dense[::_RASTER, ::_RASTER] = margin[::_RASTER, ::_RASTER] > 2
    sparse[_RASTER::tile, _RASTER::tile] = margin[_RASTER::tile, _RASTER::tile] >= _RASTER
    # A part that is too narrow for those gets probes along its middle.
    square = np.ones((tile + 1, tile + 1), np.uint8)
    middle = np.argwhere((inside > cv2.dilate(sparse, square)) & (margin >= cv2.dilate(margin, square[:3, :3])))
    sparse[tuple(middle[np.unique(middle // tile @ [1 << 16, 1], return_index=True)[1]].T)] = 1
    rows, columns = np.nonzero(dense | sparse)
    return np.column_stack([origin[0] + pixel * columns, origin[1] + pixel * rows, sparse[rows, columns]])


@inline
def _pixel(to_camera: Array, lens: Lens, depth: Array, x: float, y: float, z: float) -> tuple[int, int, float]:
    """Row, column and depth; the depth is 0 out of view."""
    x, y, z = transformed(to_camera, x, y, z)
    fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, widest = lens
    x, y = x / z, y / z
    r = x * x + y * y
    if k1 or k2 or p1 or p2 or k3 or k4 or k5 or k6:
        bend = (1 + r * (k1 + r * (k2 + r * k3))) / (1 + r * (k4 + r * (k5 + r * k6)))
        x, y = x * bend + 2 * p1 * x * y + p2 * (r + 2 * x * x), y * bend + 2 * p2 * x * y + p1 * (r + 2 * y * y)
    u, v = fx * x + cx + 0.5, fy * y + cy + 0.5
    if z > 0.01 and r <= widest and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
        return int(v), int(u), z
    return 0, 0, 0.0


@inline
def is_hole(to_camera: Array, lens: Lens, depth: Array, x: float, y: float, z: float) -> bool:
    """Whether readings are missing at this point of the floor as they would be behind a leg in black."""
    row, column, z = _pixel(to_camera, lens, depth, x, y, z)
    if not z or reading_at(depth, row, column):
        return False
    wide, high = int(_SHIN[0] * lens[0] / z) + 1, int(_SHIN[1] * lens[1] / z) + 1
    left = right = 0
    for step in range(5):
        above = max(row - step * high // 4, 0)
        left |= reading_at(depth, above, column) | reading_at(depth, above, max(column - wide, 0))
        right |= reading_at(depth, above, column) | reading_at(depth, above, min(column + wide, depth.shape[1] - 1))
    return not (left and right)


@inline
def _look(to_camera: Array, lens: Lens, depth: Array, unknown: Array, x: float, y: float, z: float, low: bool) -> int:
    """Whether a probe is seen to be empty. Nobody floats, so only the lowest must be in view and have a reading."""
    (row, column, z), (height, width) = _pixel(to_camera, lens, depth, x, y, z), depth.shape
    if not z:
        return OUT_OF_VIEW if low else SEEN
    reading, is_unknown = reading_at(depth, row, column), unknown[row, column]
    if not reading and not is_unknown:
        radius = int(_DROPOUT * lens[0] / z) + 1
        for side in -radius, radius:
            reading = max(reading, reading_at(depth, min(max(row + side, 0), height - 1), column))
            reading = max(reading, reading_at(depth, row, min(max(column + side, 0), width - 1)))
    if 0 < reading < 1e3 * z:
        return HIDDEN
    return NO_READING if (is_unknown and (low or not reading)) or (low and not reading) else SEEN


@inline
def hiding_place(
    to_camera: Array, lens: Lens, depth: Array, unknown: Array, x: float, y: float, z: float, low: bool
) -> int:
    """Why a square of four probes with a corner here is not seen, or SEEN. Each square has one sparse probe."""
    unseen, reason = 0, SEEN  # a bit for each of the 3x3 probes round this one, which comes first
    for step in range(9):
        place = (step + 4) % 9
        at_x, at_y = x + _PITCH * (place % 3 - 1), y + _PITCH * (place // 3 - 1)
        sight = _look(to_camera, lens, depth, unknown, at_x, at_y, z, low)
        unseen, reason = unseen | (sight != SEEN) << place, reason or sight
        if not unseen:
            return SEEN
    pairs = unseen & unseen >> 1 & 0b011011011
    return reason if pairs & pairs >> 3 else SEEN
