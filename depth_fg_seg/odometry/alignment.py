"""ICP of a frame's features against one keyframe, with Tukey's weights, a gate that narrows, and a prior."""

import math
from typing import NamedTuple

import numpy as np

from depth_fg_seg.background.keyframes import View
from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, load, splat
from depth_fg_seg.compute.maths import total
from depth_fg_seg.frames.frame import STEP
from depth_fg_seg.geometry.projection import (
    FX,
    FY,
    LAST_COLUMN,
    LAST_ROW,
    Point,
    Rays,
    Rigid,
    moved,
    project,
    rigid,
    turned_back,
)
from depth_fg_seg.odometry.features import FACING, MASKED, SLACK, TILE, TILES, A, B, C, Features, X, Y, Z

TUKEY = 4.0  # standard deviations beyond which a residual has no weight
INDEPENDENT = 0.25  # the share of the features that count: depth is bent, so neighbours err together
RAY_ERROR = 0.15  # cells by which a reading may lie beside its ray
EDGE_ERROR = 0.5  # cells
GREY_ERROR = 3.0  # levels
LONGEST_SEARCH = 10  # cells to each side, for an edge
UNSEEN_SCORE = 0.3  # of a feature that the keyframe did not see; one that matches has about 0.8
NARROWING = 0.5  # of the gate, with each step
CONVERGED = 2e-4  # radians

# What a pass counts. All but the last three are numbers of surface features.
# Those under the last mask count only if they match: so a false object cannot hide the error that made it.
# They have no say while the gate is wide, or people would drag the pose along.
COUNTED, MATCHED, IN_FRONT, BEHIND, SQUARES, SLACK_INFORMATION, GAIN, SCORE = range(8)

Images = tuple[Array, Array, Array]  # a keyframe's depth, fill and brightness
Work = tuple[Array, Array, Array, Array]  # the rows of the system, the tally, each tile's score, and the residuals


class Guess(NamedTuple):
    """A pose from the frame to a keyframe, and its standard deviations."""

    pose: Array
    radians: float
    metres: float


class Alignment(NamedTuple):
    pose: Array  # from the frame to the keyframe
    counted: int  # surface features
    matched: float  # shares of them; the keyframe did not see the rest
    in_front: float
    behind: float
    misfit: float  # the root mean square of the near residuals, in standard deviations
    score: float  # of all features, from 0 for none that fits; it compares poses
    tiles: Array  # the score in each tile, and its number of unseen features
    information: Array  # 6 x 6, in radians and millimetres
    pretended: float  # the part of it, along each axis, that comes from the noise of the normals
    residuals: Array  # for each surface feature, in millimetres of depth; NaN where unseen

    @property
    def agreement(self) -> float:
        """Of the features that the keyframe saw, the share that fits."""
        return self.matched / max(self.matched + self.in_front + self.behind, 1e-6)


@inline
def _add(work: Work, row: int, table: Array, index: int, slope: Point, residual: float, deviation: float) -> int:
    """One equation. `slope` is the residual's gradient with the point, in the frame's axes."""
    rows, _, tiles, _ = work
    root = 1 - (residual / (TUKEY * deviation)) ** 2  # of Tukey's weight
    if root <= 0:
        return row
    tiles[int(table[index, TILE])] += root**3
    x, y, z, scale = table[index, X], table[index, Y], table[index, Z], root / deviation
    a, b, c = slope[0] * scale, slope[1] * scale, slope[2] * scale
    rows[0, row], rows[1, row], rows[2, row] = y * c - z * b, z * a - x * c, x * b - y * a
    rows[3, row], rows[4, row], rows[5, row], rows[6, row] = a, b, c, residual * scale
    return row + 1


@inline
def _match_surfaces(table: Array, depth: Array, rays: Rays, m: Rigid, noise: Noise, gate: float, work: Work) -> int:
    (lens, right, down), (_, tally, tiles, residuals), rows = rays, work, 0
    for index in range(len(table)):
        point = moved(m, table[index, X], table[index, Y], table[index, Z])
        column, row, inside = project(lens, point)
        residuals[index], unmasked = np.nan, 1 - table[index, MASKED]
        tally[COUNTED] += unmasked
        y, x = (int(row + 0.5), int(column + 0.5)) if inside else (0, 0)
        z = depth[y, x]
        if z <= 0 or not inside:
            tiles[TILES * TILES + int(table[index, TILE])] += 1
            continue
        normal, facing = (table[index, A], table[index, B], table[index, C]), table[index, FACING]
        gap = turned_back(m, point[0] - z * right[y, x], point[1] - z * down[y, x], point[2] - z)
        residual = normal[0] * gap[0] + normal[1] * gap[1] + normal[2] * gap[2]
        farther = max(point[2], table[index, Z])
        variance = (facing * noise_deviation(noise, farther)) ** 2 + (RAY_ERROR * farther / lens[FX]) ** 2
        if abs(point[2] - z) > (4 * STEP + TUKEY * gate) * farther:  # a far point in the same plane is no match
            residual = facing * (point[2] - z)
        residuals[index] = residual / facing if unmasked else np.nan
        squared, variance = residual**2 / variance, variance + (gate * farther) ** 2
        if squared < TUKEY**2:
            tally[MATCHED], tally[COUNTED] = tally[MATCHED] + 1, tally[COUNTED] + 1 - unmasked
            tally[SQUARES] += squared
            tally[SLACK_INFORMATION] += table[index, SLACK] ** 2 / variance
        else:
            tally[IN_FRONT if residual < 0 else BEHIND] += unmasked
        if unmasked or not gate:
            rows = _add(work, rows, table, index, normal, residual, math.sqrt(variance))
    return rows


@inline
def _along_picture(lens: Array, m: Rigid, point: Point, across: float, down: float) -> Point:
    """A gradient in the keyframe's picture, as one with the point."""
    x, y = across * lens[FX] / point[2], down * lens[FY] / point[2]
    return turned_back(m, x, y, -(x * point[0] + y * point[1]) / point[2])


@inline
def _match_edges(table: Array, images: Images, lens: Array, m: Rigid, gate: float, work: Work, rows: int) -> int:
    """Each edge looks along its way out for the nearest place where the same surface ends in the keyframe."""
    depth, fill, _ = images
    deviation = math.sqrt(EDGE_ERROR**2 + (gate * lens[FX]) ** 2)
    for index in range(len(table)):
        point = moved(m, table[index, X], table[index, Y], table[index, Z])
        column, row, inside = project(lens, point)
        inside = inside and not (gate and table[index, MASKED])
        across, down, step = int(table[index, A]), int(table[index, B]), (STEP + 2 * gate) * point[2]
        for trial in range(2 * min(int(TUKEY * deviation), LONGEST_SEARCH) + 1 if inside else 0):
            ahead = (trial + 1) // 2 * (1 if trial % 2 else -1)
            y, x = int(row + 0.5) + ahead * down, int(column + 0.5) + ahead * across
            if 0 < y < lens[LAST_ROW] and 0 < x < lens[LAST_COLUMN] and abs(depth[y, x] - point[2]) < step:
                beyond = depth[y + down, x + across]
                if beyond == 0 or beyond > (1 + STEP) * depth[y, x]:
                    residual = (column - x) * across + (row - y) * down + table[index, C] - fill[y, x]
                    slope = _along_picture(lens, m, point, across, down)
                    rows = _add(work, rows, table, index, slope, residual, deviation)
                    break
    return rows


@inline
def _match_texture(table: Array, images: Images, lens: Array, m: Rigid, gate: float, work: Work, rows: int) -> int:
    """Brightness, after the gain that the last pass found."""
    (depth, _, brightness), tally, then, now = images, work[1], 1.0, 1.0
    for index in range(len(table)):
        point = moved(m, table[index, X], table[index, Y], table[index, Z])
        column, row, inside = project(lens, point)
        if not (inside and 0 < column < lens[LAST_COLUMN] and 0 < row < lens[LAST_ROW]):
            continue
        y, x = int(row), int(column)
        if abs(depth[y, x] - point[2]) < 2 * STEP * point[2] and brightness[y, x] > 0:
            upper, lower = brightness[y, x + 1] - brightness[y, x], brightness[y + 1, x + 1] - brightness[y + 1, x]
            above, below = brightness[y, x] + (column - x) * upper, brightness[y + 1, x] + (column - x) * lower
            across, down = upper + (row - y) * (lower - upper), below - above
            value = above + (row - y) * down
            then, now = then + value, now + table[index, A]
            shift = EDGE_ERROR**2 + (gate * lens[FX]) ** 2
            deviation = math.sqrt(GREY_ERROR**2 + shift * (across**2 + down**2))
            slope = _along_picture(lens, m, point, across, down)
            rows = _add(work, rows, table, index, slope, value - tally[GAIN] * table[index, A], deviation)
    tally[GAIN] = then / now
    return rows


@inline
def _normal_equations(rows: Array, used: int, system: Array) -> None:
    for field in range(7):
        for row in range(used, used + WIDTH):
            rows[field, row] = 0
    for first in range(6):
        for second in range(first, 7):
            summed = splat(0.0)
            for row in range(0, used, WIDTH):
                summed += load(rows, first, row) * load(rows, second, row)
            system[first, second] = INDEPENDENT * total(summed)
            system[second, first] = system[first, second]


@inline
def _solve(system: Array) -> None:
    """Gauss and Jordan; the prior makes the matrix positive definite. The solution is left in the last column."""
    for pivot in range(6):
        for row in range(6):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(7):
                system[row, column] -= factor * system[pivot, column]
    for row in range(6):
        system[row, 6] /= system[row, row]


@inline
def _step_back(pose: Array, step: Array) -> None:
    """Follow the pose by the reverse of a small motion. Cayley's formula keeps the rotation exact."""
    a, b, c = -0.5 * step[0], -0.5 * step[1], -0.5 * step[2]
    scale = 2 / (1 + a * a + b * b + c * c)
    for row in range(3):
        x, y, z = pose[row, 0], pose[row, 1], pose[row, 2]
        pose[row, 3] -= 1e-3 * (x * step[3] + y * step[4] + z * step[5])
        p, q, r = y * c - z * b, z * a - x * c, x * b - y * a
        pose[row, 0] = x + scale * (p + q * c - r * b)
        pose[row, 1] = y + scale * (q + r * a - p * c)
        pose[row, 2] = z + scale * (r + p * b - q * a)


@inline
def _orthonormalise(pose: Array) -> None:
    """Each pose is the guess for the next, so rounding errors would grow."""
    for row in range(3):
        for earlier in range(row + 1):
            product = (
                pose[row, 0] * pose[earlier, 0] + pose[row, 1] * pose[earlier, 1] + pose[row, 2] * pose[earlier, 2]
            )
            for column in range(3):
                pose[row, column] -= pose[earlier, column] * (product if earlier < row else 1 - product**-0.5)


@kernel
def _align(
    features: Features,
    images: Images,
    rays: Rays,
    noise: Noise,
    schedule: tuple[float, float, float, float, int],
    work: Work,
    system: Array,
    pose: Array,
) -> None:
    """Improve the pose in place. The work arrays and the upper 6 x 6 of the system describe the last pass."""
    (gate, radians, metres, lag, steps), (rows, tally, tiles, _) = schedule, work
    solved, travelled, least_gate = system[7:13], system[13], 0.25 / rays[0][FX]
    tally[GAIN] = 1.0
    _orthonormalise(pose)
    _match_texture(features[2], images, rays[0], rigid(pose), 0.0, work, 0)  # for its gain: the light may have changed
    for step in range(steps + 1):
        gate = gate if gate > least_gate and step < steps else 0.0
        for entry in range(GAIN):
            tally[entry] = 0
        for tile in range(len(tiles)):
            tiles[tile] = 0
        m = rigid(pose)
        used = _match_surfaces(features[0], images[0], rays, m, noise, gate, work)
        used = _match_edges(features[1], images, rays[0], m, gate, work, used)
        used = _match_texture(features[2], images, rays[0], m, max(gate, lag), work, used)
        _normal_equations(rows, used, system)
        for row in range(6):
            for column in range(7):
                solved[row, column] = system[row, column]
            prior = 1 / (radians if row < 3 else 1e3 * metres) ** 2
            solved[row, row] += prior
            solved[row, 6] -= prior * travelled[row]
        _solve(solved)
        largest = 0.0
        for row in range(6):
            travelled[row] += solved[row, 6]
            largest = max(largest, abs(solved[row, 6]) * (1.0 if row < 3 else 5e-4))
        _step_back(pose, solved[:, 6])
        if gate == 0 and largest < CONVERGED:
            break
        gate = min(NARROWING * gate, max(4 * largest, NARROWING**2 * gate))
    for tile in range(len(tiles)):
        tally[SCORE] += tiles[tile] * (1.0 if tile < TILES * TILES else UNSEEN_SCORE)


class Aligner:
    def __init__(self, capacity: int) -> None:
        self._rows = np.zeros((7, capacity + 2 * WIDTH), np.float32)

    def align(
        self, features: Features, view: View, rays: Rays, noise: Noise, guess: Guess, steps: int, lag: float = 0.0
    ) -> Alignment:
        """With no steps it judges the guess, and still returns a better pose. `lag` is colour's, in radians."""
        pose, system, surfaces = guess.pose.copy(), np.zeros((14, 7)), len(features[0])
        tally, tiles, residuals = np.zeros(SCORE + 1), np.empty(2 * TILES * TILES), np.empty(surfaces, np.float32)
        schedule = min(guess.radians + guess.metres / 2, 0.06), guess.radians, guess.metres, lag, steps
        _align(features, view.images, rays, noise, schedule, (self._rows, tally, tiles, residuals), system, pose)
        counted, matched, in_front, behind, squares, slack, _, score = tally.tolist()
        share, misfit = 1 / max(counted, 1), math.sqrt(squares / max(matched, 1))
        shares, score = (matched * share, in_front * share, behind * share), score / max(sum(map(len, features)), 1)
        return Alignment(
            pose,
            int(counted),
            *shares,
            misfit,
            score,
            tiles.reshape(2, TILES, TILES),
            system[:6, :6],
            INDEPENDENT * slack,
            residuals,
        )
