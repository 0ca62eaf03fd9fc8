"""The twins of the kernels in detection/."""

import math
from collections import Counter

import naive
import numpy as np
from plain_background import surfaces_of
from plain_cells import around, at, clip, each_cell, is_inside, nearest, rise, sigma, twin_of

from depth_fg_seg.background.fixed_view import GLIMPSE
from depth_fg_seg.background.mixture import FORGET, HOLD, LEARN, RESTART
from depth_fg_seg.background.noise import QUIETER
from depth_fg_seg.compute.lanes import WIDTH
from depth_fg_seg.detection import (
    absorption,
    color_expert,
    free_space_expert,
    fusion,
    growth,
    history,
    light,
    outline,
    plane_expert,
    regions,
    surface_expert,
    void_expert,
)
from depth_fg_seg.detection.calibration import SUREST
from depth_fg_seg.detection.fusion import EVEN, SURE
from depth_fg_seg.detection.history import JOINED, PROVEN
from depth_fg_seg.detection.outline import DEEP, EVIDENCE, RELIABLE
from depth_fg_seg.detection.regions import LONGEST_BASELINE
from depth_fg_seg.detection.surface_expert import ESTABLISHED, QUIET
from depth_fg_seg.frames.frame import STEP


def _farthest(surfaces, lasting):
    """Of those that are more than a glimpse."""
    known = [each for each in surfaces if each.weight > min(lasting, GLIMPSE)]
    return max(known, key=lambda each: each.depth, default=None)


@twin_of(surface_expert._judge)
@each_cell
def judge_surface(z, valid_fraction, prior, modes, view, noise):
    """Evidence, weight, contrast and departure of a cell that has a reading."""
    background, deviation, near, far, edge, steady, sway_low, sway_high = view
    departure = max(near - z, z - far, 0) / deviation if background else 0
    if sway_low - QUIET * deviation < z < sway_high + QUIET * deviation:
        return -SURE, 1, -1, departure
    surfaces, lasting = surfaces_of(modes, noise)
    farthest = _farthest(surfaces, lasting)
    contrast = min(farthest.distance(z), abs(background - z) / deviation) if farthest and z < farthest.depth else 0
    evidence = clip(fusion.PER_DEVIATION * (contrast - EVEN), -SURE, SURE if departure or edge else -SURE / 2)
    matching = max((each.weight for each in surfaces if each.distance(z) < EVEN), default=0)
    if contrast > EVEN and matching > 0.99 * lasting:  # a surface that had gone
        weight = 0
    elif evidence > 0:
        weight = min(max(steady + prior, surface_expert.UNSTEADY) * valid_fraction, 1)
        weight *= max(rise(departure, surface_expert.SLIPPED, surface_expert.CLEAR), surface_expert.EXPLAINED)
    else:
        weight = matching >= ESTABLISHED or contrast > EVEN
    return evidence, weight, contrast, departure


@twin_of(surface_expert._hold_suspects)
def hold_suspects(contrast, actions):
    suspect = contrast > QUIET
    return np.where(suspect & (around(suspect).mean((2, 3)) > 0.5), HOLD, actions)


@twin_of(free_space_expert._vote)
@each_cell
def vote(z, place, view, lens, noise, bent):
    """One keyframe's vote that a cell's point was empty, and whether it saw a surface there."""
    (row, column, depth, in_view), (depths, nears) = place, view
    if not (z and in_view):
        return 0, False
    there, near = (at(plane, nearest(row), nearest(column)) for plane in (depths, nears))
    in_blind_band = min(column, lens.shape[1] - 1 - column) <= LONGEST_BASELINE * lens.fx / depth
    if there < 0 or (there == 0 and (in_blind_band or depth <= free_space_expert.TOO_NEAR)):
        return 0, False
    strength, near, farther = 1 if near > 0 else free_space_expert.BESIDE_HOLE, abs(near), max(z, depth)
    deviation = sigma(noise, math.sqrt(farther * max(farther, near))) + bent * farther / EVEN
    in_front, slope = (near - depth) / deviation, min(there - near, STEP * there)
    on_surface = there > 0 and (abs(in_front) < EVEN or abs(there - depth) < EVEN * deviation + slope)
    return strength * rise(in_front, EVEN, free_space_expert.CLEAR), on_surface


@twin_of(free_space_expert._count_votes)
def count_votes(empty, occupied, depth):
    evidence = SURE * (empty - occupied) / np.maximum(empty + occupied, 1)
    weight = free_space_expert.TRUST * np.minimum(empty, 1) * np.minimum(depth / free_space_expert.MAGNIFIED, 1) ** 2
    weight[(around(evidence) <= 0).any((2, 3))] = free_space_expert.SLIVER
    return evidence, np.where(evidence > 0, weight, occupied >= 1)


@twin_of(history.warp)
@each_cell
def warp(depths, place, object_here, last):
    """The last frame's depth, object and strides for a cell, as the camera would see them from here."""
    z, (row, column, moved, in_view) = depths[1, 1], place
    if not (z and in_view):
        return 0, 0 if z else object_here, 0
    then, kind, strides = (plane[nearest(row), nearest(column)] for plane in last)
    for position, line in (row, depths[:, 1]), (column, depths[1]):
        slope = np.median([0, *np.diff(line)])  # an edge is no slope
        moved -= (position - nearest(position)) * slope
    return max(then + z - moved, 0) if then else 0, kind, strides


@twin_of(history._judge)
@each_cell
def judge_movement(depths, then, strides, contrast, noise, seconds):
    """The strides that a surface has made, and their weight."""
    above, z, below = depths[:, 1]
    stride = max(3 * sigma(noise, z), history.LEAST_STRIDE, min(abs(z - above), abs(z - below)))
    if not (z and then) or contrast < 0 or abs(z - then) >= history.FASTEST * seconds + 2 * stride:
        return 0, 0
    strides = strides * math.exp(-seconds / history.MEMORY) + clip((z - then) / stride, -1, 1)
    return strides, rise(abs(strides), *history.STRIDES)


@twin_of(void_expert._judge)
@each_cell
def judge_void(z, valid_fraction, background, watched_for, surroundings, noise):
    stands_out = z < (1 - 2 * STEP) * (surroundings - surface_expert.CLEAR * sigma(noise, z))
    return min(watched_for / ESTABLISHED, 1) * valid_fraction if z and not background and stands_out else 0


def _are_near(plane, points, noise, slack=0.0):
    """A plane's product with each point on it is 1."""
    z = points[..., 2]
    uneven = (plane_expert.UNEVEN + slack * z) * np.linalg.norm(plane) * z
    return abs(points @ plane - 1) * z < plane_expert.DEVIATIONS * sigma(noise, z) + uneven


@twin_of(plane_expert.find_planes)
def find_planes(points, normals, noise):
    """Of features, where a depth of 0 is none. Each round takes the largest plane, whether it is kept or not."""
    free, planes, z = points[:, 2] > 0, [], points[:, 2]

    def members(plane, slack):
        return (
            free
            & _are_near(plane, points, noise, slack)
            & (normals @ plane > plane_expert.ALIKE * np.linalg.norm(plane))
        )

    for _ in range(plane_expert.PLANES):
        starts = (np.arange(plane_expert.SEEDS) + 0.5) * len(points) // plane_expert.SEEDS
        seeds = [each for start in starts for each in np.flatnonzero(free & (np.arange(len(free)) >= start))[:1]]
        if not seeds:
            break
        tangents = [normals[each] / (normals[each] @ points[each]) for each in seeds]
        plane = max(tangents, key=lambda each: members(each, 0.03).sum())
        for slack in 0.03, 0.01, 0:
            on = members(plane, slack)
            plane = np.linalg.lstsq(points[on] / z[on, None], 1 / z[on], rcond=None)[0]
        on = members(plane, 0)
        free &= ~on
        behind = (points @ plane - 1 - STEP) * z > plane_expert.DEVIATIONS * sigma(noise, z)
        if on[z > 0].mean() > plane_expert.FEWEST and behind[z > 0].mean() < plane_expert.MOST_BEHIND:
            a, b, c = np.linalg.eigvalsh(np.cov(points[on].T, bias=True))
            if (a * b + b * c + c * a) / (a + b + c) > plane_expert.NARROWEST**2:
                planes.append(plane)
    return planes


@twin_of(plane_expert._judge)
def on_planes(points, planes, noise):
    """The cells on a plane, unless it is left on both sides in their row or their column. A hole does not leave it."""
    found, span = np.zeros(points.shape[:2], bool), plane_expert.SPAN
    for plane in planes:
        off = around(~_are_near(plane, points, noise), span) > 0
        found |= ~(off[..., span, span] | off[..., span, [0, -1]].all(2) | off[..., [0, -1], span].all(2))
    return found & (points[..., 2] > 0)


@twin_of(fusion._fuse)
@each_cell
def fuse(direct, indirect, prior, depth):
    """From each expert's evidence and weight: three flags, the proof and the signs."""
    prior, (evidence, weights) = max(prior, 0.5), np.r_[direct, indirect].T
    posteriors = naive.sigmoid(evidence + math.log(prior / (1 - prior)))
    probability, seen = np.average([*posteriors, prior], weights=[*weights, fusion.SILENT]), direct[:, 1].any()
    doubtful, likely = bool(depth) and probability > fusion.DOUBT, bool(depth) and seen and probability > 0.5
    proofs = np.where(evidence > 0, weights * np.interp(evidence, (0, SURE), (0.4, 1)), 0)
    return doubtful, likely, seen, proofs[: len(direct)].max(), proofs[len(direct) :].max()


def _piece(start, undecided, depth, kept, noise):
    """The undecided cells on one surface, the lengths of their borders, and the areas of the objects they touch."""
    piece, borders, touched = [start], Counter(), []
    for y, x in piece:
        z = depth[y, x]
        joint = growth.JOINT * z + 3 * sigma(noise, z)
        for down, across in (0, -1), (0, 1), (-1, 0), (1, 0):
            other = y + down, x + across
            if not is_inside(depth, *other) or other in piece:
                continue
            if not depth[other]:  # a speck without readings is no outline
                borders["occluding"] += abs(at(depth, y + 3 * down, x + 3 * across) - z) >= joint
            elif depth[other] > z + joint:
                borders["occluding"] += 1
            elif depth[other] < z - joint:
                borders["occluded"] += not (kept[other] or undecided[other])
            elif undecided[other]:
                piece.append(other)
            elif kept[other]:
                touched.append(kept[other])
            else:
                borders["background"] += 1
    return tuple(np.transpose(piece)), borders, touched


@twin_of(growth._grow)
def grow(cells, noise, cell_worth):
    """The area of each cell's object, and how it came to be one."""
    depth, verdicts, proof, signs, kept, last_depth, last, prior = cells
    z = depth[..., None, None]
    expected = (prior > 0.5) & ((around(last) == PROVEN) & (abs(around(last_depth) - z) < 2 * STEP * z)).any((2, 3))
    signs, undecided = np.maximum(signs, prior * expected), (verdicts > 0) & (kept == 0)
    areas, kinds = kept.copy(), np.where(np.maximum(proof, signs) > 0.8, PROVEN, JOINED) * (kept > 0)
    signs = np.maximum(signs, growth.FEWEST_SIGNS * proof)
    for _ in range(2):
        left = undecided.copy()
        while left.any():
            piece, borders, touched = _piece(tuple(np.argwhere(left)[0]), undecided, depth, kept, noise)
            left[piece], area, own = False, len(piece[0]), borders["occluding"] + len(touched)
            stands = own > max(borders["background"], growth.FREE_STANDING * (borders.total() + len(touched)))
            alone = stands and signs[piece].sum() > max(growth.SUPPORTED * area, growth.FEWEST_SIGNS / cell_worth)
            joins = len(touched) > borders["background"] and area < growth.LARGEST_GROWTH * max(touched)
            if alone or joins:
                areas[piece], kinds[piece] = area + max(touched, default=0), PROVEN if alone else JOINED
        undecided &= (areas == 0) & (signs > 0.5)  # these get a second chance, by themselves
    return areas, kinds


@twin_of(regions._fill_blind_band)
def fill_blind_band(depth, objects, fx):
    objects = objects.copy()
    for row, areas in [*zip(depth, objects, strict=True), *zip(depth[:, ::-1], objects[:, ::-1], strict=True)]:
        width = np.argmax(row > 0)
        if width and areas[width] and width - 1 < LONGEST_BASELINE * fx / row[width]:
            areas[:width] = areas[width]
    return objects


@twin_of(absorption._absorb)
def absorb(depths, objects, actions, seconds, limit):
    """The actions after a film, which has time as its last axis."""

    @each_cell
    def still_for(depths, objects):
        held = time = 0
        for z, is_object in zip(depths, objects, strict=True):
            if is_object and (not z or not held or abs(z - held) <= STEP * z):
                held, time = held or z, time + seconds
            else:
                held, time = z, 0
        return time

    return np.where((around(still_for(depths, objects)) > limit).any((2, 3)), RESTART, actions)


@twin_of(color_expert._describe)
@each_cell
def usual_color(modes):
    return modes[modes[:, 0].argmax(), 2:]


@twin_of(light._measure_gains)
def gains(usual, color, objects, probed):
    """The median for each channel, over short runs of cells in a plane of the shape `probed`."""
    probes = np.arange(light._PROBES)
    corners = zip(
        probed[0] * probes // len(probes), (probes * 0.618034 % 1 * probed[1] // WIDTH).astype(int), strict=True
    )
    runs = [np.s_[y, x * WIDTH : (x + 1) * WIDTH] for y, x in corners]

    def gain(then, now):
        usable = ~objects & (then > 0) & (then + now > 30) & (then < light.SATURATED)
        usable &= (now < light.SATURATED) | (then < 100)
        ratios = np.concatenate([now[run][usable[run]] / then[run][usable[run]] for run in runs])
        return np.sort(ratios)[(len(ratios) - 1) // 2] if len(ratios) >= WIDTH else 1

    return list(map(gain, usual, color))


@twin_of(color_expert._find_changes)
@each_cell
def color_change(modes, color, factors, deviation):
    """Whether the colour has changed, and whether light cannot explain that."""
    mixture, sample, usual = naive.Mixture((deviation, 0)), color * factors, modes[modes[:, 0].argmax(), 2:]
    mixture.modes = [naive.Mode(mode[0], mode[2:], mode[1]) for mode in modes if mode[0]]
    if not mixture.modes or mixture.posterior(sample, 0.5) <= 0.5:
        return False, False

    def is_explained(lowest, highest):
        lit = usual * clip(sample @ usual / (usual @ usual + 1), lowest, highest)
        # A saturated value may in truth be higher.
        error = np.clip(
            sample - lit, np.where(color > light.SATURATED, 0, -np.inf), np.where(usual > light.SATURATED, 0, np.inf)
        )
        return error @ error < (3 * deviation) ** 2 + light.TINT**2 * (lit @ lit)

    changed = not is_explained(1 - light.FLICKER, 1 + light.FLICKER)
    return changed, changed and not is_explained(light.DARKEST_SHADOW, light.BRIGHTEST_PATCH)


def gradient(planes):
    """The largest difference between opposite neighbours, in any channel."""
    values = np.pad(np.pad(planes, ((0, 0), (1, 1), (0, 0)), "edge"), ((0, 0), (0, 0), (1, 1)))
    return np.maximum(
        abs(values[:, 2:, 1:-1] - values[:, :-2, 1:-1]), abs(values[:, 1:-1, 2:] - values[:, 1:-1, :-2])
    ).max(0)


@twin_of(color_expert._score_cells)
@each_cell
def score_color(cell, changed, in_depth, departure, usual, factor, worths):
    """Whether a cell may be in an object of colour, and what it adds to that one's area, substance and outline."""
    unlike_light, valid_fraction, near_depth, last_share, watched, edge, usual_edge = cell
    blind, followed, inside = valid_fraction < 0.5, last_share > 0, changed.all()
    if not (changed[1, 1] and watched) or in_depth[1, 1] or departure.max() >= color_expert.OTHER_SURFACE:
        return False, 0, 0, 0
    if near_depth and not (blind and unlike_light) and last_share <= color_expert.OWN_RIGHT:  # a fringe
        return False, 0, 0, 0
    substance = unlike_light - (color_expert.STILL_UNLIKE_LIGHT if followed else color_expert.UNLIKE_LIGHT)
    if blind and in_depth.any():
        return True, 1, substance, 1
    gained = (edge * factor - usual_edge) / max(factor, 1)
    if inside or not usual.all():
        vote = 0
    elif gained > color_expert.NEW_EDGE + color_expert.RELIT_EDGE * usual_edge:
        vote = 1
    else:
        vote = -0.25 if followed else -1 if gained < -color_expert.NEW_EDGE else -0.5
    return True, worths[0 if inside else 1] * (2 if followed else 1), substance, vote


def agreement(changed, in_depth):
    """Of the cells around that are an object in depth, the share that has changed in colour."""
    return around(changed * in_depth, 2).sum((2, 3)) / np.maximum(around(in_depth, 2).sum((2, 3)), 1)


@twin_of(color_expert._choose_actions)
@each_cell
def color_action(action, departures, restart):
    if restart:
        return FORGET if action == HOLD else RESTART
    return FORGET if action == LEARN and departures.max() > color_expert.OTHER_SURFACE else action


@twin_of(outline._gather)
@each_cell
def gather(in_depth, in_color, contrast, depths, fill, unseen_by_color, noise, cell_share):
    """From the cells around: how solid this one is, and what `draw` needs to judge its pixels."""
    objects = (in_depth + in_color) > 0
    inside, bulk = objects.all(), min(in_depth.max() * cell_share / outline.LARGE, 1)
    if inside:
        solid = 1
    elif not objects[1, 1] or unseen_by_color:
        solid = 0
    else:
        solid = 1 if in_color[1, 1] else fill or (1 + bulk) / 2
    stands_out = contrast[1, 1] if inside else contrast.max()
    half = max(clip(QUIETER * stands_out / 2, 1.5, 4), 0.15 * QUIETER * stands_out)
    own, others = depths[(in_depth > 0) & (depths > 0)], depths[(in_depth == 0) & (depths > 0)]
    if not len(own):
        return solid, half, bulk, 0, 0, 0, in_color.max() * cell_share
    low, high = own.min(), own.max()
    margin, apart = STEP * high + 3 * sigma(noise, high), ((others < low) | (others > high)).all()
    near = ((others > low - 2 * margin) & (others < high + 2 * margin)).any()
    low -= np.min((low - others[others < low]) / 2, initial=margin)
    high += np.min((others[others > high] - high) / 2, initial=margin)
    consulted = stands_out > EVEN and (near or (contrast[in_depth > 0] <= outline.FAINT).any())
    return solid, half * consulted, bulk, low, high, EVIDENCE * apart, in_color.max() * cell_share


def _depth_evidence(z, modes, cell, inside, noise):
    half, bulk, low, high, within, _ = cell
    if not z:
        return outline.GRAZING * (2 * bulk - 1)
    surfaces, lasting = surfaces_of(modes, noise)
    farthest = _farthest(surfaces, lasting)
    if not (half and farthest and farthest.depth > low) or 0 < high <= z:
        return within if low < z < high else -EVIDENCE
    explaining = [farthest] + [each for each in surfaces if each.weight > lasting and not inside]
    deviations = min(each.distance(z) for each in explaining) if z < farthest.depth else 0
    return clip(half * (deviations - half), -EVIDENCE, EVIDENCE)


def _believed(log_odds, seen):
    return log_odds if seen or log_odds < 0 else outline.UNSEEN * log_odds


def _belief(log_odds, seen):
    return naive.sigmoid(_believed(log_odds, seen))


def _with_color(z, prior, by_depth, area, color):
    changed, unlike_light, known, agreement = color
    trust, belief = 1 if area else rise(agreement, RELIABLE - 0.125, RELIABLE + 0.125), _belief(prior + by_depth, z)
    if not (known and trust):
        return belief
    alone, in_front = area and (not agreement or area > color_expert.OWN_RIGHT), bool(z and by_depth > 0)
    if changed and (unlike_light or alone or in_front):
        by_color = EVIDENCE
    elif changed and not z:
        by_color = 0
    else:
        by_color = -outline.CAMOUFLAGE if prior > DEEP else -EVIDENCE
    weight = clip(1 - in_front if alone else trust, 0.1, 0.9) if z else 1
    return (1 - weight) * belief + weight * _belief(prior + trust * by_color, z or changed)


@twin_of(outline._draw)
@each_cell
def draw(z, solid, modes, cell, color, noise):
    """The level, from 0 to 1, of a pixel near an object. `cell` is the rest from `gather`; `color` may be None."""
    (half, _, low, high, within, color_area), prior = cell, outline.PRIOR * (2 * solid - 1)
    if within and low < z < high and prior >= DEEP and not half:
        return 1
    evidence = _depth_evidence(z, modes, cell, prior > 0, noise)
    if color is None:
        return rise(_believed(prior + evidence, z), -SUREST, SUREST)
    return _with_color(z, prior, evidence, color_area, color)
