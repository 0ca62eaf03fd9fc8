"""ICP of a frame's features against one keyframe, with Tukey's weights, a gate that narrows, and a prior."""

import math

import numpy as np

from depth_fg_seg.background.mixture import Noise, noise_deviation
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Flags,
    Lanes,
    any_lane,
    floor,
    load,
    look_up,
    maximum,
    splat,
    sqrt,
    store,
    where,
)
from depth_fg_seg.compute.maths import count, total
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
    nearest_cell,
    project,
    rigid,
    row_step,
    turned_back,
)
from depth_fg_seg.odometry.features import FACING, MASKED, SLACK, A, B, C, X, Y, Z

TUKEY = 4.0  # standard deviations beyond which a residual has no weight
INDEPENDENT = 0.25  # the share of the features that count: depth is bent, so neighbours err together
RAY_ERROR = 0.15  # cells by which a reading may lie beside its ray
EDGE_ERROR = 0.5  # cells
GREY_ERROR = 3.0  # levels
LONGEST_SEARCH = 10  # cells to each side, for an edge
WIDEST_GATE = 0.06  # radians
NARROWING = 0.5  # of the gate, with each step
CONVERGED = 2e-4  # radians

# For each feature: from 0 to 1 how well it fits, 1 if the keyframe did not see it, and a surface's residual.
SCORE, UNSEEN, RESIDUAL = range(3)
EQUATION = 7  # numbers in one: its slopes with the turn and the shift, and its residual

Images = tuple[Array, Array, Array]  # a keyframe's depth, fill and brightness
Work = tuple[Array, Array]  # the equations, and the outcome of each feature
# The surface features that are counted, that match, that are in front and that are behind; the sum of the squared
# residuals of those that match; and the information that the noise of their normals pretends.
# Those under the last mask count only if they match: so a false object cannot hide the error that made it.
# They have no say while the gate is wide, or people would drag the pose along.
Tally = tuple[float, float, float, float, float, float]


@inline
def _point(table: Array, at: int) -> Point:
    return load(table, X, at), load(table, Y, at), load(table, Z, at)


@inline
def _add(work: Work, table: Array, at: int, used: Flags, slope: Point, residual: Lanes, variance: Lanes) -> None:
    """The features' equations. `slope` is the residual's gradient with the point, in the frame's axes."""
    (equations, outcomes), (x, y, z), precision = work, _point(table, at), 1.0 / variance
    root = 1.0 - residual * residual * precision * TUKEY**-2.0  # of Tukey's weight
    used &= root > 0.0
    store(outcomes, SCORE, at, where(used, root * root * root, 0.0))
    scale = root * sqrt(precision)
    a, b, c = slope[0] * scale, slope[1] * scale, slope[2] * scale
    for entry, value in enumerate((y * c - z * b, z * a - x * c, x * b - y * a, a, b, c, residual * scale)):
        store(equations, entry, at, where(used, value, 0.0))


@inline
def _match_surfaces(
    table: Array, stop: int, depth: Array, rays: Rays, m: Rigid, noise: Noise, gate: float, masking: float, work: Work
) -> Tally:
    lens, right, down = rays
    counted = matched = in_front = behind = squares = pretended = splat(0.0)
    for at in range(0, stop, WIDTH):
        own, facing, slack = _point(table, at), load(table, FACING, at), load(table, SLACK, at)
        point, exists = moved(m, *own), own[2] > 0.0
        column, row, inside = project(lens, point)
        index = nearest_cell(depth, column, row, inside)
        z, unmasked = look_up(depth, index), exists & (masking * load(table, MASKED, at) <= 0.0)
        seen, normal = exists & inside & (z > 0.0), (load(table, A, at), load(table, B, at), load(table, C, at))
        gap = turned_back(m, point[0] - z * look_up(right, index), point[1] - z * look_up(down, index), point[2] - z)
        residual, farther = normal[0] * gap[0] + normal[1] * gap[1] + normal[2] * gap[2], maximum(point[2], own[2])
        far_off = abs(point[2] - z) > (4 * STEP + TUKEY * gate) * farther  # a far point in the same plane is no match
        residual = where(far_off, facing * (point[2] - z), residual)
        along_ray, beside_ray = facing * noise_deviation(noise, farther), RAY_ERROR / lens[FX] * farther
        variance = along_ray * along_ray + beside_ray * beside_ray
        squared, variance = residual * residual / variance, variance + gate**2 * farther * farther
        matches = seen & (squared < TUKEY**2)
        counted, matched = counted + count(unmasked | matches), matched + count(matches)
        in_front += count(seen & unmasked & ~matches & (residual < 0.0))
        behind += count(seen & unmasked & ~matches & (residual > 0.0))
        squares += where(matches, squared, 0.0)
        pretended += where(matches, slack * slack / variance, 0.0)
        store(work[1], UNSEEN, at, count(exists & ~seen))
        store(work[1], RESIDUAL, at, where(seen & unmasked, residual / facing, np.nan))
        _add(work, table, at, seen & unmasked if gate else seen, normal, residual, variance)
    return total(counted), total(matched), total(in_front), total(behind), total(squares), total(pretended)


@inline
def _along_picture(lens: Array, m: Rigid, point: Point, across: Lanes, down: Lanes) -> Point:
    """A gradient in the keyframe's picture, as one with the point."""
    inverse = 1.0 / point[2]
    x, y = across * lens[FX] * inverse, down * lens[FY] * inverse
    return turned_back(m, x, y, (0.0 - x * point[0] - y * point[1]) * inverse)


@inline
def _is_interior(lens: Array, column: Lanes, row: Lanes) -> Flags:
    return (column > 0.0) & (column < lens[LAST_COLUMN]) & (row > 0.0) & (row < lens[LAST_ROW])


@inline
def _match_edges(
    table: Array, at: int, images: Images, lens: Array, m: Rigid, gate: float, masking: float, work: Work
) -> None:
    """Each edge looks along its way out for the nearest place where the same surface ends in the keyframe."""
    (depth, fill, _), point = images, moved(m, *_point(table, at))
    column, row, inside = project(lens, point)
    searching = wanted = inside & (load(table, Z, at) > 0.0) & (gate * masking * load(table, MASKED, at) <= 0.0)
    across, down, variance = load(table, A, at), load(table, B, at), EDGE_ERROR**2 + (gate * lens[FX]) ** 2
    found = residual = splat(0.0)
    for trial in range(2 * min(int(TUKEY * math.sqrt(variance)), LONGEST_SEARCH) + 1):
        if not any_lane(searching):
            break
        ahead = (trial + 1) // 2 * (1 if trial % 2 else -1)
        x, y = floor(column + 0.5) + ahead * across, floor(row + 0.5) + ahead * down
        ends = searching & _is_interior(lens, x, y)
        index = nearest_cell(depth, x, y, ends)
        z, beyond = look_up(depth, index), look_up(depth, where(ends, index + down * row_step(depth) + across, 0.0))
        ends &= (abs(z - point[2]) < (STEP + 2 * gate) * point[2]) & ((beyond == 0.0) | (beyond > (1 + STEP) * z))
        found, residual = where(ends, index, found), where(ends, (column - x) * across + (row - y) * down, residual)
        searching &= ~ends
    residual += load(table, C, at) - look_up(fill, found)
    _add(work, table, at, wanted & ~searching, _along_picture(lens, m, point, across, down), residual, splat(variance))


@inline
def _match_texture(
    table: Array, start: int, stop: int, images: Images, lens: Array, m: Rigid, gate: float, gain: float, work: Work
) -> float:
    """Brightness, after the gain that the last pass found. Returns this pass's."""
    (depth, _, brightness), then, now = images, splat(1 / WIDTH), splat(1 / WIDTH)
    for at in range(start, stop, WIDTH):
        point, own = moved(m, *_point(table, at)), load(table, A, at)
        column, row, used = project(lens, point)
        used &= (load(table, Z, at) > 0.0) & _is_interior(lens, column, row)
        index, right = nearest_cell(depth, floor(column), floor(row), used), column - floor(column)
        upper, lower = look_up(brightness, index), look_up(brightness, index + row_step(depth))
        used &= (abs(look_up(depth, index) - point[2]) < 2 * STEP * point[2]) & (upper > 0.0)
        upper_slope = look_up(brightness, index + 1.0) - upper
        lower_slope = look_up(brightness, index + (row_step(depth) + 1)) - lower
        upper, lower, below = upper + right * upper_slope, lower + right * lower_slope, row - floor(row)
        across, down = upper_slope + below * (lower_slope - upper_slope), lower - upper
        value = upper + below * down
        then, now = then + where(used, value, 0.0), now + where(used, own, 0.0)
        variance = GREY_ERROR**2 + (EDGE_ERROR**2 + (gate * lens[FX]) ** 2) * (across * across + down * down)
        _add(work, table, at, used, _along_picture(lens, m, point, across, down), value - gain * own, variance)
    return total(then) / total(now)


@inline
def _normal_equations(equations: Array, used: int, system: Array) -> None:
    for first in range(6):
        for second in range(first, EQUATION):
            summed = splat(0.0)
            for at in range(0, used, WIDTH):
                summed += load(equations, first, at) * load(equations, second, at)
            system[first, second] = system[second, first] = INDEPENDENT * total(summed)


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
def align(
    table: Array,
    starts: tuple[int, int],
    images: Images,
    rays: Rays,
    noise: Noise,
    schedule: tuple[float, float, float, float, int],
    work: Work,
    system: Array,
    pose: Array,
) -> tuple[Tally, float, float]:
    """Improve the pose in place. Returns the tally, and the sums of the scores and of the unseen.

    These, the outcomes and the upper 6 x 6 of the system describe the last pass. The outcomes come in as zeros.
    """
    (radians, metres, lag, masking, steps), (edges, texture), lens = schedule, starts, rays[0]
    gate, solved, travelled, stop = min(radians + metres / 2, WIDEST_GATE), system[7:13], system[13], texture
    while stop < table.shape[1] and table[Z, stop] > 0:
        stop += WIDTH
    _orthonormalise(pose)
    gain = _match_texture(table, texture, stop, images, lens, rigid(pose), 0.0, 1.0, work)  # the light may have changed
    for step in range(steps + 1):
        gate, m = gate if gate > 0.25 / lens[FX] and step < steps else 0.0, rigid(pose)
        tally = _match_surfaces(table, edges, images[0], rays, m, noise, gate, masking, work)
        for at in range(edges, texture, WIDTH):
            _match_edges(table, at, images, lens, m, gate, masking, work)
        gain = _match_texture(table, texture, stop, images, lens, m, max(gate, lag), gain, work)
        _normal_equations(work[0], stop, system)
        for row in range(6):
            for column in range(EQUATION):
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
    scores = unseen = splat(0.0)
    for at in range(0, stop, WIDTH):
        scores, unseen = scores + load(work[1], SCORE, at), unseen + load(work[1], UNSEEN, at)
    return tally, total(scores), total(unseen)
