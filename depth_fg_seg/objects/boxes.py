"""The position and the upright box of each object."""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, maximum, store
from depth_fg_seg.objects.frames import transformed

_ANGLES = np.radians(np.arange(0, 180, 180 / 32))  # the box is the smallest of those along these directions
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_X, _Y, _Z, _PIXELS, _AREA = range(5)


def boxes_of(samples: Array, count: int, cell: int, ground: Array) -> tuple[Array, Array, Array]:
    """For each of `count` groups: the position, the box's size and the box's pose, in the fixed frame."""
    (positions, sizes), poses = np.zeros((2, count, 3)), np.zeros((count, 4, 4))
    # How far the samples extend along each direction and up, and against it.
    all_extents, sums = np.full((count, 2, len(_ANGLES) + 1), -np.inf, np.float32), np.zeros((count, 5))
    _measure(samples, cell, ground, _DIRECTIONS, all_extents, sums, positions, sizes, poses)
    return positions, sizes, poses


@kernel
def _measure(
    samples: Array,
    cell: int,
    ground: Array,
    directions: Array,
    all_extents: Array,
    sums: Array,
    positions: Array,
    sizes: Array,
    poses: Array,
) -> None:
    up = directions.shape[1]
    for sample in samples:
        if sample.group < 0:
            continue
        x, y, z, pixels, own = sample.x, sample.y, sample.z, sample.pixels, sums[sample.group]
        own[_X], own[_Y], own[_Z] = own[_X] + pixels * x, own[_Y] + pixels * y, own[_Z] + pixels * z
        own[_PIXELS], own[_AREA] = own[_PIXELS] + pixels, own[_AREA] + sample.area
        extents = all_extents[sample.group]
        extents[0, up], extents[1, up] = max(extents[0, up], z), max(extents[1, up], -z)
        for k in range(0, up, WIDTH):
            projected = load(directions, 0, k) * x + load(directions, 1, k) * y
            store(extents, 0, k, maximum(load(extents, 0, k), projected))
            store(extents, 1, k, maximum(load(extents, 1, k), 0.0 - projected))

    for group in range(len(sums)):
        own, along, against, pose = sums[group], all_extents[group, 0], all_extents[group, 1], poses[group]
        if not own[_PIXELS]:
            continue
        best, smallest, one_cell = 0, math.inf, cell * math.sqrt(own[_AREA] / own[_PIXELS])
        for k in range(up):
            across = (k + up // 2) % up
            length, width = along[k] + against[k], along[across] + against[across]
            if length >= width and (length + one_cell) * (width + one_cell) < smallest:
                best, smallest = k, (length + one_cell) * (width + one_cell)
        x = y = 0.0
        for axis in range(3):
            k = up if axis == 2 else (best + axis * up // 2) % up
            sizes[group, axis] = max(along[k] + against[k], one_cell)
            if axis < 2:
                x += directions[0, k] * (along[k] - against[k]) / 2
                y += directions[1, k] * (along[k] - against[k]) / 2
        centre = transformed(ground, x, y, (along[up] - against[up]) / 2)
        position = transformed(ground, own[_X] / own[_PIXELS], own[_Y] / own[_PIXELS], own[_Z] / own[_PIXELS])
        yaw = math.pi * (best / up - (2 * best > up))
        for row in range(3):
            pose[row, 0] = math.cos(yaw) * ground[row, 0] + math.sin(yaw) * ground[row, 1]
            pose[row, 1] = math.cos(yaw) * ground[row, 1] - math.sin(yaw) * ground[row, 0]
            pose[row, 2], pose[row, 3], positions[group, row] = ground[row, 2], centre[row], position[row]
        pose[3, 3] = 1.0
