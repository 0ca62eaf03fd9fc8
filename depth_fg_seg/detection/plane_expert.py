"""The expert on floors and walls: they go on into space that has not been seen. Without it the floor joins everyone."""

import math

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, splat, store, where
from depth_fg_seg.compute.maths import count, total
from depth_fg_seg.detection.fusion import SURE, Opinion, constant_opinion
from depth_fg_seg.frames.frame import STEP, Frame
from depth_fg_seg.geometry.planes import Plane, least_squares_plane
from depth_fg_seg.geometry.projection import Rays
from depth_fg_seg.odometry.features import A, B, C, X, Y, Z
from depth_fg_seg.odometry.registration import Fit

PLANES = 4
REFRESH = 0.3  # seconds for which the planes hold, at rest
SEEDS = 10
FEWEST = 0.06  # of the features
MOST_BEHIND = 0.1  # of the features. A floor or a wall bounds the view, but for its doors and windows
NARROWEST = 200.0  # millimetres: the standard deviation across a plane. A person's back has less
DEVIATIONS, UNEVEN = 2.5, 12.0  # a reading may be off by this much of its noise, and by this many millimetres
ALIKE = 0.85  # the cosine between two normals of one plane
SPAN = 2  # cells to the neighbours that must be on the plane too; someone who crosses it is there in a line only


@inline
def _product(plane: Plane, table: Array, first_row: int, at: int) -> Lanes:
    x, y, z = load(table, first_row, at), load(table, first_row + 1, at), load(table, first_row + 2, at)
    return plane[0] * x + plane[1] * y + plane[2] * z


@inline
def _are_on(plane: Plane, table: Array, free: Array, at: int, noise: Noise, slack: float) -> Flags:
    """Of the features that no plane has taken yet."""
    z, length = load(table, Z, at), math.sqrt(plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2)
    tolerance = DEVIATIONS * noise_deviation(noise, z) + (UNEVEN + slack * z) * length * z
    near = abs(_product(plane, table, X, at) - 1.0) * z < tolerance
    return near & (load(free, 0, at) > 0.0) & (_product(plane, table, A, at) > ALIKE * length)


@inline
def _best_seed(table: Array, free: Array, noise: Noise) -> Plane:
    best, most = (0.0, 0.0, 0.0), 0.0
    for trial in range(SEEDS):
        seed = (2 * trial + 1) * free.shape[1] // (2 * SEEDS)
        while seed < free.shape[1] - 1 and not free[0, seed]:
            seed += 1
        a, b, c = np.float64(table[A, seed]), np.float64(table[B, seed]), np.float64(table[C, seed])
        distance = a * table[X, seed] + b * table[Y, seed] + c * table[Z, seed]
        plane, members = (a / distance, b / distance, c / distance), splat(0.0)
        for at in range(0, free.shape[1], WIDTH):
            members += count(_are_on(plane, table, free, at, noise, 0.03))
        if total(members) > most:
            best, most = plane, total(members)
    return best


@inline
def _refit(plane: Plane, table: Array, free: Array, noise: Noise, slack: float) -> Plane:
    """Least squares in inverse depth, where noise is about even."""
    n = sx = sy = sw = xx = xy = yy = xw = yw = splat(0.0)
    for at in range(0, free.shape[1], WIDTH):
        on = _are_on(plane, table, free, at, noise, slack)
        w = where(on, 1.0 / load(table, Z, at), 0.0)
        x, y = load(table, X, at) * w, load(table, Y, at) * w
        n, sx, sy, sw = n + count(on), sx + x, sy + y, sw + w
        xx, xy, yy, xw, yw = xx + x * x, xy + x * y, yy + y * y, xw + x * w, yw + y * w
    squares = total(xx), total(xy), total(yy)
    return least_squares_plane(total(n), (total(sx), total(sy), total(sw)), squares, (total(xw), total(yw)))


@inline
def _claim(plane: Plane, table: Array, free: Array, noise: Noise) -> tuple[float, float]:
    """Take a plane's features. Returns their number, and about their standard deviation in its narrower direction."""
    ones = sx = sy = sz = sxx = syy = szz = sxy = sxz = syz = splat(0.0)
    for at in range(0, free.shape[1], WIDTH):
        on = count(_are_on(plane, table, free, at, noise, 0.0))
        store(free, 0, at, load(free, 0, at) * (1.0 - on))
        x, y, z = on * load(table, X, at), on * load(table, Y, at), on * load(table, Z, at)
        ones, sx, sy, sz = ones + on, sx + x, sy + y, sz + z
        sxx, syy, szz, sxy, sxz, syz = sxx + x * x, syy + y * y, szz + z * z, sxy + x * y, sxz + x * z, syz + y * z
    n = np.float64(total(ones))
    x, y, z = total(sx) / n, total(sy) / n, total(sz) / n
    xx, yy, zz = total(sxx) / n - x * x, total(syy) / n - y * y, total(szz) / n - z * z
    xy, xz, yz = total(sxy) / n - x * y, total(sxz) / n - x * z, total(syz) / n - y * z
    minors = xx * yy - xy * xy + xx * zz - xz * xz + yy * zz - yz * yz
    return n, (minors / (xx + yy + zz)) ** 0.5


@kernel
def find_planes(table: Array, features: int, noise: Noise, free: Array, planes: Array) -> int:
    """The largest planes among the surface features. `free` comes in as their row of depths. Returns how many."""
    found = 0
    for _ in range(PLANES if features > SEEDS else 0):
        plane = _best_seed(table, free, noise)
        for slack in (0.03, 0.01, 0.0):
            plane = _refit(plane, table, free, noise, slack)
        (members, breadth), behind = _claim(plane, table, free, noise), splat(0.0)
        for at in range(0, free.shape[1], WIDTH):
            z = load(table, Z, at)
            behind += count((_product(plane, table, X, at) - (1 + STEP)) * z > DEVIATIONS * noise_deviation(noise, z))
        if members > FEWEST * features and breadth > NARROWEST and total(behind) < MOST_BEHIND * features:
            planes[found, 0], planes[found, 1], planes[found, 2] = plane
            planes[found, 3] = (plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2) ** 0.5
            found += 1
    return found


@inline
def _cells_on(plane: Array, depth: Array, rays: Rays, noise: Noise, y: int, x: int) -> Flags:
    z: Lanes = load(depth, y, x)
    off = abs(z * (plane[0] * load(rays[1], y, x) + plane[1] * load(rays[2], y, x) + plane[2]) - 1.0)
    return off * z < DEVIATIONS * noise_deviation(noise, z) + UNEVEN * plane[3] * z


@kernel
def _judge(depth: Array, known: tuple[Array, Array], rays: Rays, planes: Array, noise: Noise, weights: Array) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            open_, weight = (load(depth, y, x) > 0.0) & (load(known[0], y, x) + load(known[1], y, x) <= 0.0), splat(0.0)
            for index in range(len(planes) if any_lane(open_) else 0):
                plane = planes[index]
                on = open_ & _cells_on(plane, depth, rays, noise, y, x)
                if any_lane(on):
                    on &= _cells_on(plane, depth, rays, noise, y - SPAN, x) | _cells_on(
                        plane, depth, rays, noise, y + SPAN, x
                    )
                    on &= _cells_on(plane, depth, rays, noise, y, x - SPAN) | _cells_on(
                        plane, depth, rays, noise, y, x + SPAN
                    )
                    weight = where(on, 1.0, weight)
            store(weights, y, x, weight)


class PlaneExpert:
    def __init__(self, grid: Grid) -> None:
        self._opinion = constant_opinion(grid, -SURE)
        self._planes, self._age = np.zeros((0, 4), np.float32), REFRESH

    def judge(self, frame: Frame, fit: Fit, noise: Noise, weights: tuple[Array, Array]) -> Opinion:
        """It speaks only where the `weights` of the direct experts are 0."""
        self._age += frame.seconds
        if fit.features and (fit.motion is not None or self._age >= REFRESH):
            planes, self._age = np.zeros((PLANES, 4), np.float32), 0.0
            free = fit.features.surfaces[Z : Z + 1].copy()
            self._planes = planes[: find_planes(fit.features.table, fit.features.on_surfaces, noise, free, planes)]
        _judge(frame.cell_depth, weights, frame.rays, self._planes, noise, self._opinion[1])
        return self._opinion
