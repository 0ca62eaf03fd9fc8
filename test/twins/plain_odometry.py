"""The twins of the kernels in odometry/."""

import math
from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
from plain_cells import at, is_inside, nearest, sigma, transformed, twin_of

from depth_fg_seg.background.keyframes import HIDDEN
from depth_fg_seg.frames.frame import STEP
from depth_fg_seg.odometry import features, icp, rest, search, selection
from depth_fg_seg.odometry.features import FACING, MASKED, SLACK, TILES, A, B, C, Z
from depth_fg_seg.odometry.icp import TUKEY


def is_masked(foreground, y, x):
    return any(at(foreground, y + down, x + across) for down, across in ((0, 0), (0, -3), (0, 3), (-2, 0)))


def placed(depth, foreground, lens, tiled, y, x):
    """What each feature has: its point, whether it is masked, and its tile in a plane of the shape `tiled`."""
    tile = TILES * (y * TILES // tiled[0]) + x * TILES // tiled[1]
    return *(depth[y, x] * lens.rays[y, x]), is_masked(foreground, y, x), tile


@twin_of(features._sample_surfaces)
def surface_at(depth, lens, noise, y, x):
    """The normal, how much it faces the ray, and its error. None if the cell is on no plane."""
    z = at(depth, y, x)
    if not z:
        return None
    deviation, width = sigma(noise, z), z / lens.fx
    for span in min(int(2 + 3 * deviation / width), 7), 1:
        ways, slopes = [], []  # of inverse depth, between opposite cells that are in line with this one
        for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
            one, other = (at(depth, y + side * down, x + side * across) for side in (span, -span))
            if one and other and abs(2 / (1 / one + 1 / other) - z) < 3 * deviation + 0.2 * width:
                ways.append((across, down))
                slopes.append((1 / one - 1 / other) / (2 * span))
        if len(ways) >= 2:
            ray = lens.rays[y, x]
            steps = ray[0] - lens.rays[y, x - 1, 0], ray[1] - lens.rays[y - 1, x, 1]
            a, b = np.linalg.lstsq(np.array(ways), slopes, rcond=None)[0] / steps
            normal = np.array([a, b, 1 / z - a * ray[0] - b * ray[1]])
            normal /= np.linalg.norm(normal)
            return *normal, normal @ ray, min(deviation * (normal @ ray) / (2 * span * width), 1)
    return None


def _is_edge(depth, noise, y, x, down, across):
    def beside(ahead, aside=0):
        return at(depth, y + ahead * down + aside * across, x + ahead * across + aside * down)

    z = beside(0)
    step = STEP * z + 4 * sigma(noise, z)
    distance = next((ahead for ahead in range(1, features.WIDEST_SHADOW + 1) if beside(ahead)), 0)
    if not z or beside(distance) <= z + step + 2 * distance * abs(z - beside(-1)):  # more than a slope explains
        return False
    return all(abs(beside(-1, side) - z) <= step / 2 <= abs(beside(2, side) - z) for side in (-1, 1))


@twin_of(features._sample_edges)
def edges(depth, noise, stride):
    """The cells and the ways out where a surface ends in front of another, along each `stride`th row and column."""
    return [
        (y, x, down, across)
        for (y, x), (down, across) in product(np.ndindex(depth.shape), ((0, 1), (0, -1), (1, 0), (-1, 0)))
        if (x if down else y) % stride == 0 and _is_edge(depth, noise, y, x, down, across)
    ]


@twin_of(features._sample_texture)
def textured_cells(depth, foreground, brightness, stride):
    """From every second row of each block, the cell with most contrast."""

    def contrast(cell):
        (y, x), z = cell, depth[cell]
        bend = abs(at(depth, y, x - 2) + at(depth, y, x + 2) - 2 * z) + abs(
            at(depth, y - 2, x) + at(depth, y + 2, x) - 2 * z
        )
        if bend >= STEP * z or is_masked(foreground, y, x):
            return 0
        return max(abs(brightness[y, x + 1] - brightness[y, x - 1]), abs(brightness[y + 1, x] - brightness[y - 1, x]))

    corners = product(range(1, depth.shape[0] - stride, stride), range(1, depth.shape[1] - 1 - stride, stride))
    best = [max(product(range(y, y + stride, 2), range(x, x + stride)), key=contrast) for y, x in corners]
    return [cell for cell in best if contrast(cell) > features.LEAST_CONTRAST]


class Match(NamedTuple):
    index: int  # of the feature
    residual: float
    variance: float
    slope: np.ndarray  # of the residual with the point, in the frame's axes


class Pass:
    """The features' matches in a keyframe, under one pose. `table` has a row for each feature."""

    def __init__(self, table, images, lens, pose):
        self.table, (self.depth, self.fill, self.brightness), self.lens = table, images, lens
        self.rotation, self.points = pose[:3, :3], transformed(pose, table[:, :3], 1e-3)
        self.places = lens.project(table[:, :3], pose).tolist()
        self.tally, self.residuals = Counter(), np.full(len(table), np.nan)

    def surface(self, index, noise, gate, masking):
        """Point to plane. One under the mask counts only if it matches, and only once the gate has closed."""
        feature, (row, column, z, in_view) = self.table[index], self.places[index]
        masked, cell = masking and feature[MASKED], (nearest(row), nearest(column))
        if not in_view or (there := self.depth[cell]) <= 0:
            self.tally.update(unseen=1, counted=not masked)
            return None
        normal, farther = feature[A : C + 1], max(z, feature[Z])
        residual = self.rotation @ normal @ (self.points[index] - there * self.lens.rays[cell])
        if abs(z - there) > (4 * STEP + TUKEY * gate) * farther:
            residual = feature[FACING] * (z - there)
        own = (feature[FACING] * sigma(noise, farther)) ** 2 + (icp.RAY_ERROR * farther / self.lens.fx) ** 2
        variance = own + (gate * farther) ** 2
        if residual**2 < TUKEY**2 * own:
            self.tally.update(counted=1, matched=1, squares=residual**2 / own, pretended=feature[SLACK] ** 2 / variance)
        elif not masked:
            self.tally.update(["counted", "in_front" if residual < 0 else "behind"])
        self.residuals[index] = np.nan if masked else residual / feature[FACING]
        return None if masked and gate else Match(index, residual, variance, normal)

    def edge(self, index, gate, masking):
        """To the nearest place along its way out where the same surface ends."""
        feature, (row, column, z, in_view) = self.table[index], self.places[index]
        if not in_view or (gate and masking and feature[MASKED]):
            return None
        across, down, variance = int(feature[A]), int(feature[B]), icp.EDGE_ERROR**2 + (gate * self.lens.fx) ** 2
        reach = min(int(TUKEY * math.sqrt(variance)), icp.LONGEST_SEARCH)
        for ahead in sorted(range(reach, -reach - 1, -1), key=abs):
            y, x = nearest(row) + ahead * down, nearest(column) + ahead * across
            there, beyond = at(self.depth, y, x), at(self.depth, y + down, x + across)
            is_same = self._is_interior(y, x) and abs(there - z) < (STEP + 2 * gate) * z
            if is_same and (beyond == 0 or beyond > (1 + STEP) * there):
                residual = (column - x) * across + (row - y) * down + feature[C] - self.fill[y, x]
                return Match(index, residual, variance, self._slope(index, across, down))
        return None

    def texture(self, index, gate, gain):
        """To the brightness between four cells."""
        own, (row, column, z, in_view) = self.table[index, A], self.places[index]
        (y, below), (x, right) = divmod(row, 1), divmod(column, 1)
        y, x = int(y), int(x)
        if not (in_view and self._is_interior(row, column) and self.brightness[y, x]):
            return None
        if abs(self.depth[y, x] - z) >= 2 * STEP * z:
            return None
        four, rows, columns = self.brightness[y : y + 2, x : x + 2], [1 - below, below], [1 - right, right]
        value, across, down = rows @ four @ columns, rows @ four @ [-1, 1], [-1, 1] @ four @ columns
        self.tally.update(then=value, now=own)
        variance = icp.GREY_ERROR**2 + (icp.EDGE_ERROR**2 + (gate * self.lens.fx) ** 2) * (across**2 + down**2)
        return Match(index, value - gain * own, variance, self._slope(index, across, down))

    def gain(self):
        return (1 + self.tally["then"]) / (1 + self.tally["now"])

    def equations(self, matches):
        """The normal equations with Tukey's weights, and the score of each feature."""
        indices, residuals, variances, slopes = map(np.array, zip(*filter(None, matches), strict=True))
        roots, scores = np.maximum(1 - residuals**2 / variances / TUKEY**2, 0), np.zeros(len(self.table))
        jacobian = np.c_[np.cross(self.table[indices, :3], slopes), slopes]
        weighted, scores[indices] = jacobian.T * icp.INDEPENDENT * roots**2 / variances, roots**3
        return weighted @ jacobian, weighted @ residuals, scores

    def _is_interior(self, row, column):
        return 0 < row < self.depth.shape[0] - 1 and 0 < column < self.depth.shape[1] - 1

    def _slope(self, index, across, down):
        (x, y, z), fx, fy = self.points[index], self.lens.fx, self.lens.fy
        return [across, down] @ np.array([[fx, 0, -fx * x / z], [0, fy, -fy * y / z]]) / z @ self.rotation


def _reverse(step):
    """Of a small motion in radians and millimetres, by Cayley's formula."""
    pose, half = np.eye(4), np.cross(np.eye(3), step[:3] / 2)
    pose[:3, :3], pose[:3, 3] = np.linalg.solve(np.eye(3) + half, np.eye(3) - half), -step[3:] / 1e3
    return pose


@twin_of(icp.align)
def align(table, starts, images, lens, noise, guess, lag, masking, steps):
    """Gauss and Newton, with the guess as a prior. Returns the pose, and the last pass with its matrix and scores."""
    surfaces, edges, textured = (part[table[part, Z] > 0] for part in np.split(np.arange(len(table)), starts))
    pose, (axes, lengths) = guess.pose.copy(), np.linalg.qr(guess.pose[:3, :3].T)
    pose[:3, :3] = (axes * np.sign(np.diag(lengths))).T
    prior, travelled = np.diag([guess.radians**-2] * 3 + [(1e3 * guess.metres) ** -2] * 3), np.zeros(6)
    gate, last = min(guess.radians + guess.metres / 2, icp.WIDEST_GATE), Pass(table, images, lens, pose)
    for index in textured:
        last.texture(index, 0, 1)
    for done in range(steps + 1):
        if done == steps or gate * lens.fx <= 0.25:
            gate = 0
        gain, last = last.gain(), Pass(table, images, lens, pose)
        information, gradient, scores = last.equations(
            [last.surface(index, noise, gate, masking) for index in surfaces]
            + [last.edge(index, gate, masking) for index in edges]
            + [last.texture(index, max(gate, lag), gain) for index in textured]
        )
        step = np.linalg.solve(information + prior, gradient - prior @ travelled)
        pose, travelled = pose @ _reverse(step), travelled + step
        largest = max(*abs(step[:3]), *abs(step[3:]) / 2000)
        if not gate and largest < icp.CONVERGED:
            break
        gate = np.clip(4 * largest, icp.NARROWING**2 * gate, icp.NARROWING * gate)
    return pose, last, information, scores


@twin_of(rest.share_off)
def cells_off(depth, foreground, reference, noise):
    """Their number, as some of the rows tell it."""
    off = (depth > 0) & (reference > 0) & ~foreground & (abs(depth - reference) > rest.OFF * sigma(noise, reference))
    return off[:: rest._ROW_STRIDE].sum() * rest._ROW_STRIDE


@twin_of(search.best_trial)
def trial_score(points, depth, lens, pose):
    def score(row, column, z, in_view):
        there = at(depth, nearest(row), nearest(column))
        if not in_view or there in (0, HIDDEN):
            return search.UNSEEN
        return max(1 - ((z - there) / (search.TOLERANCE * there)) ** 2, 0 if z < there else -0.5)

    return sum(score(*place) for place in lens.project(points, pose).tolist())


@twin_of(selection._knowledge)
def knowledge(depth, foreground, stored, lens, pose, probed):
    """For probes along a golden spiral over a plane of the shape `probed`, how well a keyframe saw their places."""
    places, known = lens.project(lens.points(depth), pose), np.zeros(selection.PROBES**2)
    for probe in range(len(known)):
        y, x = int((probe + 0.5) / len(known) * probed[0]), int(probe * 0.618034 % 1 * probed[1])
        if is_inside(depth, y, x) and depth[y, x]:
            row, column, z, in_view = places[y, x]
            if in_view and (1 - STEP) * z < stored[nearest(row), nearest(column)] < HIDDEN:
                known[probe] = min(depth[y, x] / z, 1) * (selection.FOREGROUND_WORTH if foreground[y, x] else 1)
    return known


@twin_of(selection._pick)
def pick(known, log_ages, worth):
    """The first, and then each time the one that adds most: new places, or old ones at another age."""
    chosen = [0]

    def gain(candidate):
        covered, distinct = (known[chosen] > 0).sum(0), min(1, *abs(log_ages[chosen] - log_ages[candidate]))
        return worth[candidate] * known[candidate] @ (distinct / (1 + covered) + (covered == 0))

    while len(chosen) < selection.MOST_VIEWS:
        useful = [each for each in range(len(known)) if each not in chosen and gain(each) > 1]
        if not useful:
            break
        chosen.append(max(useful, key=gain))
    return chosen
