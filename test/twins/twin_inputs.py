"""Seeded inputs for a kernel and its twin."""

import math
from unittest import mock

import numpy as np
import pytest
from plain_cells import Lens

from depth_fg_seg.background.keyframes import Keyframe, View, packed
from depth_fg_seg.compute.grid import Grid
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.poses import from_vector
from depth_fg_seg.geometry.projection import cell_rays

NOISE = 3.0, 1.5e-6
DISTORTION = -0.2, 0.03, 0.004, -0.003, -0.01, 0.02, 0.01, 0.002
SECONDS = 0.1

# Rows of cells that end within a vector, and with one. The second camera has no distortion.
both_widths = pytest.mark.parametrize("shape", [(91, 139), (52, 128)], ids=["padded", "whole"])


def motion(*vector):
    """A turn in radians, and a shift in metres."""
    return from_vector(np.array(vector, float))


class Bench:
    """A small picture that counts as `scale` times VGA. Its arrays are the twins'; `plane` makes a kernel's."""

    def __init__(self, shape=(91, 139), scale=1.0, seed=0):
        with mock.patch("depth_fg_seg.compute.grid.VGA_PIXELS", math.prod(shape) / scale**2):
            self.grid = Grid(shape)
        (height, width), distortion = shape, DISTORTION if shape[1] % 2 else (0.0,) * 8
        self.camera = CameraModel(shape, 0.9 * width, 0.87 * width, 0.48 * width, 0.51 * height, distortion)
        self.shape, self.rng = self.grid.cells_used, np.random.default_rng(seed)
        self.lens, self.rays = Lens(self.camera, self.grid), cell_rays(self.camera, self.grid)

    def uniform(self, low, high, *more_axes):
        return self.rng.uniform(low, high, self.shape + more_axes).astype(np.float32).astype(float)

    def pick(self, *values, size=1):
        """One of the values for each square of cells."""
        rows, columns = np.indices(self.shape) // size
        return self.rng.choice(values, self.shape)[rows, columns]

    def chance(self, share):
        return self.rng.random(self.shape) < share

    def surfaces(self, *depths, size=5, rough=10, holes=0.05):
        """Patches at these depths, where 0 is a patch without readings."""
        depth = self.pick(*depths, size=size)
        return np.where((depth > 0) & ~self.chance(holes), depth + self.uniform(-rough, rough), 0)

    def plane(self, values, dtype=np.float32):
        plane = self.grid.cells(dtype)
        self.crop(plane)[:] = values
        return plane

    def flags(self, values):
        return self.plane(values, np.uint8)

    def crop(self, plane):
        return plane[: self.shape[0], : self.shape[1]]

    def put(self, owner, **planes):
        for name, values in planes.items():
            self.crop(getattr(owner, name))[:] = values

    def frame(self, depth, fill=1.0, valid_fraction=1.0, watched=1):
        cells = self.plane(depth), self.plane(fill), self.plane(valid_fraction), self.flags(watched)
        return Frame(None, *cells, None, SECONDS, self.camera, self.rays, False)

    def view(self, depth, pose, hidden=0, fill=1.0, made=0.0, **more):
        stored = packed(self.plane(depth), self.plane(fill), self.flags(hidden))
        return View(Keyframe(np.eye(4), 0, made, *stored, **more), self.grid, pose)

    def depth_modes(self, depth):
        """A mixture for each entry, with modes of all weights and widths at this depth, before it and behind it."""
        shape = *depth.shape, 3
        weights = self.rng.choice([0, 0.1, 0.3, 1, 4, 9], shape) * self.rng.uniform(0.6, 1.4, shape)
        means = depth[..., None] + self.rng.choice([0, 0, -40, 40, -500, 600], shape) + self.rng.normal(0, 4, shape)
        modes = np.stack([weights, self.rng.uniform(20, 300, shape), means], -1)
        return (modes * (weights * depth[..., None] > 0)[..., None]).astype(np.float32)

    def assert_same(self, planes, expected, where=True, **tolerances):
        """Of one plane, or of a tuple of them."""
        found = np.array([self.crop(each) for each in planes]) if isinstance(planes, tuple) else self.crop(planes)
        assert_close(np.where(where, found, 0), np.where(where, expected, 0), **tolerances)


def assert_close(found, expected, rtol=1e-5, atol=1e-4):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol, atol)


def assert_reached(**cases):
    """Each case must occur in some entries, and not in all."""
    for name, where in cases.items():
        assert 0 < np.count_nonzero(where) < np.size(where), name


def look_at_room(bench, pose, boards=()):
    """Depth and brightness of a floor and three walls. A board is its left, right, top, bottom and distance."""
    origin, rays = 1e3 * pose[:3, 3], bench.lens.rays @ pose[:3, :3].T
    walls = [(limit - origin[axis]) / rays[..., axis] for axis, limit in ((0, -1500), (0, 1900), (1, 700), (2, 4000))]
    depth = np.min(walls, 0, where=np.array(walls) > 0, initial=np.inf)
    for left, right, top, bottom, distance in boards:
        z = (distance - origin[2]) / rays[..., 2]
        x, y, _ = np.moveaxis(origin + z[..., None] * rays, 2, 0)
        depth = np.where((left < x) & (x < right) & (top < y) & (y < bottom) & (z < depth), z, depth)
    x, y, z = np.moveaxis(origin + depth[..., None] * rays, 2, 0)
    return depth, 120 + 50 * np.sin(x / 170 + z / 400) + 40 * np.sin(y / 130 + z / 300)
