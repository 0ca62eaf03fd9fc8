"""The expert on floors and walls: they go on into space that has not been seen. Without it the floor joins everyone."""

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, splat, store, where
from depth_fg_seg.detection.fusion import SURE, Opinion
from depth_fg_seg.frames.frame import STEP, Frame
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
def _is_on(plane: tuple[float, float, float], table: Array, index: int, noise: Noise, slack: float) -> bool:
    """A plane is the points whose product with it is 1."""
    z, length = table[index, Z], (plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2) ** 0.5
    off = abs(plane[0] * table[index, X] + plane[1] * table[index, Y] + plane[2] * z - 1)
    alike = plane[0] * table[index, A] + plane[1] * table[index, B] + plane[2] * table[index, C] > ALIKE * length
    return bool(alike and off < DEVIATIONS * noise_deviation(noise, z) / z + (UNEVEN + slack * z) * length)


@inline
def _best_seed(table: Array, taken: Array, noise: Noise) -> tuple[float, float, float]:
    best, most = (0.0, 0.0, 0.0), 0
    for trial in range(SEEDS):
        seed = (2 * trial + 1) * len(table) // (2 * SEEDS)
        while seed < len(table) - 1 and taken[seed]:
            seed += 1
        a, b, c = float(table[seed, A]), float(table[seed, B]), float(table[seed, C])
        distance = a * table[seed, X] + b * table[seed, Y] + c * table[seed, Z]
        plane, members = (a / distance, b / distance, c / distance), 0
        for index in range(0, len(table), 4):
            members += not taken[index] and _is_on(plane, table, index, noise, 0.03)
        if members > most:
            best, most = plane, members
    return best


@inline
def _refit(
    plane: tuple[float, float, float], table: Array, taken: Array, noise: Noise, slack: float
) -> tuple[float, float, float]:
    """Least squares in inverse depth, where noise is about even."""
    n = sx = sy = sw = xx = xy = yy = xw = yw = 1e-30
    for index in range(len(table)):
        if not taken[index] and _is_on(plane, table, index, noise, slack):
            w = 1.0 / table[index, Z]
            x, y = table[index, X] * w, table[index, Y] * w
            n, sx, sy, sw = n + 1, sx + x, sy + y, sw + w
            xx, xy, yy, xw, yw = xx + x * x, xy + x * y, yy + y * y, xw + x * w, yw + y * w
    xx, xy, yy, xw, yw = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n, xw - sx * sw / n, yw - sy * sw / n
    a, b = (xw * yy - yw * xy) / (xx * yy - xy * xy), (yw * xx - xw * xy) / (xx * yy - xy * xy)
    return a, b, (sw - a * sx - b * sy) / n


@inline
def _claim(plane: tuple[float, float, float], table: Array, taken: Array, noise: Noise) -> tuple[float, float]:
    """Take a plane's features. Returns their number, and about their standard deviation in its narrower direction."""
    n = sx = sy = sz = xx = yy = zz = xy = xz = yz = 1e-30
    for index in range(len(table)):
        if not taken[index] and _is_on(plane, table, index, noise, 0.0):
            x, y, z, taken[index] = 1.0 * table[index, X], 1.0 * table[index, Y], 1.0 * table[index, Z], True
            n, sx, sy, sz = n + 1, sx + x, sy + y, sz + z
            xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
    xx, yy, zz = xx - sx * sx / n, yy - sy * sy / n, zz - sz * sz / n
    xy, xz, yz = xy - sx * sy / n, xz - sx * sz / n, yz - sy * sz / n
    minors = xx * yy - xy * xy + xx * zz - xz * xz + yy * zz - yz * yz
    return n, (minors / (xx + yy + zz) / n) ** 0.5


@kernel
def find_planes(table: Array, noise: Noise, taken: Array, planes: Array) -> int:
    """The largest planes among the surface features. Returns how many."""
    found = 0
    for _ in range(PLANES if len(table) > SEEDS else 0):
        plane = _best_seed(table, taken, noise)
        for slack in (0.03, 0.01, 0.0):
            plane = _refit(plane, table, taken, noise, slack)
        members, breadth = _claim(plane, table, taken, noise)
        behind = 0
        for index in range(len(table)):
            z = table[index, Z]
            ratio = plane[0] * table[index, X] + plane[1] * table[index, Y] + plane[2] * z
            behind += ratio > 1 + STEP + DEVIATIONS * noise_deviation(noise, z) / z
        if members > FEWEST * len(table) and breadth > NARROWEST and behind < MOST_BEHIND * len(table):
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
def _judge(depth: Array, known: tuple[Array, Array], rays: Rays, planes: Array, noise: Noise, opinion: Opinion) -> None:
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
            store(opinion[0], y, x, -SURE)
            store(opinion[1], y, x, weight)


class PlaneExpert:
    def __init__(self, grid: Grid) -> None:
        self._opinion = grid.cells(), grid.cells()
        self._planes, self._age = np.zeros((0, 4), np.float32), REFRESH

    def judge(self, frame: Frame, fit: Fit, noise: Noise, weights: tuple[Array, Array]) -> Opinion:
        """It speaks only where the `weights` of the direct experts are 0."""
        self._age += frame.seconds
        if fit.has_moved or self._age >= REFRESH:
            planes, self._age = np.zeros((PLANES, 4), np.float32), 0.0
            self._planes = planes[: find_planes(fit.surfaces, noise, np.zeros(len(fit.surfaces), bool), planes)]
        _judge(frame.cell_depth, weights, frame.rays, self._planes, noise, self._opinion)
        return self._opinion
