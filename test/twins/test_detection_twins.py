"""The kernels of detection/, against their twins."""

from dataclasses import replace

import naive
import numpy as np
import plain_detection as plain
import pytest
from plain_cells import around
from twin_inputs import (
    NOISE,
    SECONDS,
    Bench,
    assert_close,
    assert_reached,
    both_widths,
    look_at_room,
    motion,
)

from depth_fg_seg.background.color import PIXEL_NOISE, REGION_NOISE, ColorModel
from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.mixture import FORGET, HOLD, LEARN, RESTART
from depth_fg_seg.detection import color_expert, free_space_expert, fusion, history, light, plane_expert
from depth_fg_seg.detection.absorption import Absorption
from depth_fg_seg.detection.calibration import TOP, probabilities
from depth_fg_seg.detection.color_expert import ColorExpert, InColor
from depth_fg_seg.detection.free_space_expert import FreeSpaceExpert
from depth_fg_seg.detection.fusion import SURE
from depth_fg_seg.detection.growth import Growth
from depth_fg_seg.detection.history import JOINED, PROVEN, History, MovementExpert
from depth_fg_seg.detection.outline import RELIABLE, Outliner
from depth_fg_seg.detection.regions import Regions
from depth_fg_seg.detection.surface_expert import ESTABLISHED, QUIET, SurfaceExpert
from depth_fg_seg.detection.void_expert import VoidExpert
from depth_fg_seg.frames.frame import FAR, NO_READING, ColorImage
from depth_fg_seg.odometry.features import A, C, FeatureSampler, Z
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.result import PoseHint


@both_widths
def test_the_surface_expert(shape):
    bench = Bench(shape)
    view, scene = FixedView(bench.grid, lasting=True), bench.surfaces(1500, 2500)
    view.cells.set_modes(modes := bench.depth_modes(scene))
    depth = np.maximum(scene, 1500) + bench.pick(0, 0, -40, -90, -500, 600) + bench.uniform(-25, 25)
    depth[2:5] = scene[2:5] + 3 * (scene[2:5] > 0)  # quiet rows
    depth, seen_for, swings = np.where(bench.chance(0.9), depth, 0), bench.pick(0.3, 2, size=3), bench.chance(0.2)
    seen_for[2:4] = 2
    known = {
        "background_depth": scene,
        "deviation": bench.uniform(6, 14),
        "near": scene - bench.uniform(0, 100),
        "far": scene + bench.uniform(0, 100),
        "edge": bench.chance(0.3),
        "steady": bench.uniform(0, 1) * bench.chance(0.7),
    }
    sway = {"low": np.where(swings, scene - 70, FAR), "high": np.where(swings, scene - 30, 0)}
    bench.put(view, seen_for=seen_for, **known)
    bench.put(view.sway, **sway)
    valid_fraction, prior, expert = bench.uniform(0.3, 1), bench.pick(1e-6, 0.3, 0.9), SurfaceExpert(bench.grid)
    found = expert.judge(bench.frame(depth, valid_fraction=valid_fraction), view, NOISE, bench.plane(prior))

    expected = plain.judge_surface(
        depth, valid_fraction, prior, modes, np.dstack([*known.values(), *sway.values()]), NOISE
    )
    planes, (evidence, weight, contrast, _) = (*found.opinion, found.contrast, found.departure), expected
    in_front = (scene - depth) / known["deviation"]
    quiet = (in_front < QUIET) & (in_front > -fusion.EVEN) & (seen_for >= ESTABLISHED)
    bench.assert_same(planes, expected, where=(depth > 0) & ~quiet)
    bench.assert_same(found.opinion[1] > 0, (weight > 0) & (depth > 0), where=~quiet)
    # A quiet cell is either judged like the others, or plainly background without a look at its mixture.
    results = np.array([bench.crop(plane)[quiet] for plane in planes]).T
    judged, skipped = np.isclose(results, expected[:, quiet].T, atol=1e-3).all(1), (results == (-SURE, 1, 0, 0)).all(1)
    assert (judged | skipped).all()
    assert_reached(
        skipped=~judged, sways=contrast < 0, had_gone=weight[evidence > 0] == 0, slipped=evidence == -SURE / 2
    )

    actions = bench.pick(LEARN, LEARN, HOLD, RESTART)
    expected = plain.hold_suspects(bench.crop(found.contrast), actions)
    bench.assert_same(expert.actions(found, bench.flags(actions)), expected)
    assert_reached(held=expected != actions)


def votes_of(bench, depth, views):
    empty, occupied = np.zeros((2, *bench.shape))
    for view in views:
        turn = np.arccos(min((np.trace(view.pose) - 2) / 2, 1))
        bent = free_space_expert.BENT + (0 if bench.camera.calibrated else free_space_expert.GUESSED_LENS * turn)
        places, noise = (
            bench.lens.project(bench.lens.points(depth), view.pose),
            [max(view.misfit, 1) * each for each in NOISE],
        )
        votes = plain.vote(depth, places, (view.depth, view.near), bench.lens, noise, bent)
        votes *= occupied < free_space_expert.SETTLED * (1 + empty)
        empty += votes[0]
        occupied += votes[1] * (free_space_expert.RECENT if view.keyframe.made else 1)
    return empty, occupied


@both_widths
@pytest.mark.parametrize("calibrated", [True, False])
def test_the_free_space_expert(shape, calibrated):
    bench, views = Bench(shape), []
    bench.camera, expert = replace(bench.camera, calibrated=calibrated), FreeSpaceExpert(bench.grid)
    depth, settled = bench.surfaces(600, 1200, 4500, 4800, 5000, size=4, rough=150), bench.chance(0.05)
    for made, side in (9.9, 1), (0.0, -1), (0.0, 0.3):
        stored = bench.surfaces(0, 0, 4700, 5100, 5600, 5600, 7000, rough=200, holes=0.02)
        views.append(
            bench.view(
                stored, motion(*side * np.array([0.02, 0.05, 0.03, 0.03, 0.01, 0.1])), bench.chance(0.05), made=made
            )
        )
        views[-1].misfit = 1 + side / 2
    empty, occupied = votes_of(bench, depth * ~settled, views)
    expected = plain.count_votes(empty, occupied, depth)
    for _ in range(2):  # no vote is left over for the next frame
        bench.assert_same(expert.judge(bench.frame(depth), views, 10.0, NOISE, bench.plane(settled)), expected)
    assert_reached(whole=expected[1] == free_space_expert.TRUST, sliver=expected[1] == free_space_expert.SLIVER)
    assert_reached(surface=expected[1] == 1, disputed=empty * occupied)


def test_two_keyframes_settle_a_surface():
    bench = Bench()
    depth, expert = np.full(bench.shape, 2000.0), FreeSpaceExpert(bench.grid)
    views = [bench.view(wall, np.eye(4)) for wall in (2000, 2000, 3000)]
    for order, evidence in (views, -SURE), (views[::-1], -SURE / 3):
        found = expert.judge(bench.frame(depth), order, 10.0, NOISE, bench.plane(0))
        bench.assert_same(found, plain.count_votes(*votes_of(bench, depth, order), depth))
        assert found[0][5, 5] == pytest.approx(evidence)


def test_a_settled_surface_stays_so_beside_an_object():
    bench = Bench()
    depth, views = np.full(bench.shape, 2000.0), [bench.view(wall, np.eye(4)) for wall in (2000, 2000, 3000)]
    depth[5, 14] = 1000
    found = FreeSpaceExpert(bench.grid).judge(bench.frame(depth), views, 10.0, NOISE, bench.plane(0))
    bench.assert_same(found, plain.count_votes(*votes_of(bench, depth, views), depth))


def history_of(bench, depth, objects, strides):
    return History(bench.plane(depth), bench.flags(objects), bench.plane(strides))


@both_widths
def test_the_last_frame_moves_with_the_camera(shape):
    bench, pose = Bench(shape), motion(0.05, -0.1, 0.03, 0.05, 0.02, 0.1)
    depth, moved = bench.surfaces(1000, 2000, rough=60, holes=0.1), History.empty(bench.grid)
    last = bench.surfaces(70, 1000, 2000), bench.pick(0, JOINED, PROVEN), bench.uniform(-3, 3)
    history.warp(tuple(history_of(bench, *last)), bench.plane(depth), bench.rays, pose, tuple(moved))
    places = bench.lens.project(bench.lens.points(depth), pose)
    bench.assert_same(moved, plain.warp(around(depth), places, last[1], last), atol=2e-3)
    assert_reached(in_view=places[depth > 0, 3])


@both_widths
def test_the_movement_expert(shape):
    bench = Bench(shape)
    depth, strides, contrast = bench.surfaces(1000, 4000, rough=70), bench.uniform(-4, 4), bench.pick(-1, 0, 0, 5)
    then = (np.maximum(depth, 1000) + bench.uniform(-1, 1) * bench.pick(50, 500)) * bench.chance(0.9)
    now, last = History.empty(bench.grid), history_of(bench, then, 0, strides)
    _, weight = MovementExpert(bench.grid).judge(bench.frame(depth), last, NOISE, bench.plane(contrast), now)
    expected = plain.judge_movement(around(depth), then, strides, contrast, NOISE, SECONDS)
    bench.assert_same((now.strides, weight, now.depth), [*expected, depth], atol=1e-3)
    assert_reached(moves=expected[1] == 1)


@both_widths
def test_the_void_expert(shape):
    bench = Bench(shape)
    view, depth, valid_fraction = FixedView(bench.grid, True), bench.surfaces(2000, rough=300), bench.uniform(0, 1)
    known = {
        "background_depth": bench.pick(0, 0, 3000),
        "watched_for": bench.uniform(0, 1),
        "nearest": bench.pick(2300, NO_READING),
    }
    bench.put(view, **known)
    _, weight = VoidExpert(bench.grid).judge(bench.frame(depth, valid_fraction=valid_fraction), view, NOISE)
    bench.assert_same(weight, expected := plain.judge_void(depth, valid_fraction, *known.values(), NOISE))
    assert_reached(stands_out=expected[(known["background_depth"] == 0) & (known["nearest"] == 2300) & (depth > 0)])


@pytest.mark.parametrize(
    "board", [(-1500, 300, -2000, 700, 2000), (-1500, 1900, -1200, -560, 3720)], ids=["with_much_behind_it", "narrow"]
)
def test_the_plane_expert(board):
    """It finds the floor and two walls, and not the board."""
    bench = Bench((131, 179))
    depth = (look_at_room(bench, motion(-0.1, 0.1, 0, 0, 0, 0), [board])[0] + bench.uniform(-5, 5)) * bench.chance(0.95)
    features = FeatureSampler(bench.grid).sample(bench.frame(depth), bench.flags(0), NOISE)
    depth += bench.uniform(-150, 150) * bench.chance(0.3) * (depth > 0)
    expert, fit = plane_expert.PlaneExpert(bench.grid), Fit(True, np.eye(4), PoseHint.NONE, features=features)
    known = bench.chance(0.1), bench.chance(0.1)
    _, weight = expert.judge(bench.frame(depth), fit, NOISE, tuple(map(bench.plane, known)))
    table = features.surfaces.T.astype(float)
    planes = plain.find_planes(table[:, : Z + 1], np.nan_to_num(table[:, A : C + 1]), NOISE)
    assert_close(expert._planes[:, :3], planes, atol=1e-7)
    assert len(planes) == 3
    bench.assert_same(weight, plain.on_planes(bench.lens.points(depth), planes, NOISE) & ~known[0] & ~known[1])


@both_widths
def test_the_mixture_of_experts(shape):
    bench = Bench(shape)
    opinions = np.array(
        [(bench.uniform(-SURE, SURE), bench.uniform(0, 1) * bench.pick(0, 0, 0.002, 1, size=2)) for _ in range(5)]
    )
    prior, depth, planes = (
        bench.uniform(0, 0.9),
        bench.surfaces(2000),
        [tuple(map(bench.plane, each)) for each in opinions],
    )
    found = bench.flags(0), bench.flags(0), bench.flags(0), bench.plane(0), bench.plane(0)
    fusion.fuse(tuple(planes[:2]), tuple(planes[2:]), bench.plane(prior), bench.plane(depth), found)
    opinions = opinions.transpose(2, 3, 0, 1)
    bench.assert_same(found, expected := plain.fuse(opinions[..., :2, :], opinions[..., 2:, :], prior, depth))
    assert_reached(in_doubt=expected[0] * expected[2] > expected[1], likely=expected[1] > 0)


def assert_grows_alike(bench, cells, cell_worth=0.9):
    types = np.float32, np.uint8, np.float32, np.float32, np.uint16, np.float32, np.uint8, np.float32
    cells, kinds = [np.broadcast_to(each, bench.shape) for each in cells], bench.flags(0)
    areas = Growth(bench.grid).grow(tuple(map(bench.plane, cells, types)), NOISE, cell_worth, kinds)
    bench.assert_same((areas, kinds), expected := plain.grow(cells, NOISE, cell_worth))
    return expected


@pytest.mark.parametrize("shape", [(131, 139), (132, 128)])
@pytest.mark.parametrize("size", [2, 3, 4, 6])
def test_growth(shape, size):
    bench = Bench(shape)
    depth = bench.surfaces(1500, 2000, 2000, 2070, 2105, 2350, size=size, rough=2)
    verdicts = bench.pick(0, 1, 1, 2, size=3) * (depth > 0)
    kept = (verdicts == 2) * bench.pick(0, 1, 3, 40, size=3)
    signs, prior = bench.uniform(0, 1) * bench.pick(0, 0, 0.5, 1, size=2), bench.pick(1e-6, 0.4, 0.6, 0.9)
    last = depth + bench.pick(0, 200, 350), bench.pick(*[0] * 12, JOINED, PROVEN)
    proof = bench.uniform(0, 1) * np.where(kept > 0, 1, 0.08)
    _, kinds = assert_grows_alike(bench, (depth, verdicts, proof, signs, kept, *last, prior))
    assert set(kinds[(verdicts > 0) & (kept == 0)]) == {0, JOINED, PROVEN}


def test_someone_on_a_wide_unseen_surface_gets_a_second_chance():
    bench = Bench()
    person, floor = np.zeros((2, *bench.shape))
    person[3:13, 10:15], floor[13:20, 2:32] = 1, 1
    areas, _ = assert_grows_alike(bench, (3000 - 1000 * (person + floor), person + floor, 0, 0.6 * person, 0, 0, 0, 0))
    assert np.array_equal(areas, 50 * person)


def test_the_right_border_is_no_outline():
    bench = Bench()
    depth, piece = np.full(bench.shape, 2000.0), np.zeros(bench.shape)
    piece[:, -3:], depth[:14, -4] = 1, 1000
    assert_grows_alike(bench, (depth, piece, 0, piece, 0, 0, 0, 0))


def test_a_hole_at_the_top_is_an_outline():
    bench = Bench()
    depth, piece = np.full(bench.shape, 2000.0), np.zeros(bench.shape)
    piece[1:4, 5:25], depth[0], depth[:5, [4, 25]] = 1, 0, 3000
    assert_grows_alike(bench, (depth, piece, 0, piece, 0, 0, 0, 0))


def test_an_object_that_is_not_expected_is_no_sign():
    bench = Bench()
    piece = np.zeros(bench.shape)
    piece[5:15, 2:10] = 1
    depth, prior = 3000 - 1000 * piece, 0.4 * piece
    prior[:, 15] = 0.6
    assert_grows_alike(bench, (depth, piece, 0, 0, 0, depth, PROVEN * piece, prior))


@pytest.mark.parametrize("shape", [(191, 139), (192, 128)])
def test_the_blind_band(shape):
    bench = Bench(shape)
    columns, (left, right) = np.arange(bench.shape[1]), bench.rng.integers(0, 8, (2, bench.shape[0], 1))
    depth = bench.uniform(500, 2000) * (columns >= left) * (columns[::-1] >= right)
    depth[3] = 0
    objects = bench.pick(0, 7, 9) * (depth > 0)
    found = Regions(bench.grid).fill_holes(bench.frame(depth), bench.plane(objects, np.uint16))
    bench.assert_same(found, expected := plain.fill_blind_band(depth, objects, bench.lens.fx))
    assert_reached(left=(expected != objects)[:, 0], right=(expected != objects)[:, -1])


@both_widths
def test_absorption(shape):
    bench = Bench(shape)
    absorption, actions, speed = Absorption(bench.grid), bench.pick(LEARN, HOLD), bench.uniform(0, 200)
    depths = np.dstack([(2000 + speed * index) * bench.chance(0.8) for index in range(8)])
    objects = bench.uniform(0, 1, 8) < 0.8
    for depth, is_object in zip(depths.T, objects.T, strict=True):
        found = absorption.mark(bench.plane(depth.T), bench.flags(is_object.T), SECONDS, 0.45, bench.flags(actions))
    bench.assert_same(found, expected := plain.absorb(depths, objects, actions, SECONDS, 0.45))
    assert_reached(absorbed=expected == RESTART)


def colors(rng, shape, size, gains):
    """Mixtures, and a picture of their heaviest modes under these gains, with shadows and other things in patches."""

    def patches(*values):
        rows, columns = np.indices(shape) // size
        return np.array(values)[rng.integers(len(values), size=shape)[rows, columns]]

    usual = patches(
        (60, 90, 70), (70, 100, 85), (140, 120, 60), (250, 200, 160), (225, 150, 100), (10, 12, 14)
    ) + rng.uniform(-3, 3, (*shape, 3))
    modes = rng.uniform((0.1, 4, 20, 20, 20), (2, 40, 230, 230, 230), (*shape, 3, 5))
    modes[..., 1, 0], modes[..., 1, 2:] = 3, usual
    modes[rng.random(shape) < 0.02] = 0
    color = usual * patches(*[1] * 8, 0.9, 0.6, 0.35, 1.5, 1.9)[..., None] + patches(
        *[(0, 0, 0)] * 6, (0, 15, 0), (50, -9, 30)
    )
    return modes.astype(np.float32), np.clip(color * gains + rng.normal(0, 3, color.shape), 0, 255).astype(
        np.float32
    ).astype(float)


@both_widths
@pytest.mark.parametrize("gains", [(0.7, 0.8, 0.75), (1.3, 1.25, 1.35)])
def test_the_colour_expert(shape, gains, monkeypatch):
    bench = Bench(shape)
    expert, model, (modes, color) = (
        ColorExpert(bench.grid),
        ColorModel(bench.grid),
        colors(bench.rng, bench.shape, 4, gains),
    )
    model.regions.set_modes(modes)
    in_depth, last = bench.pick(*[0] * 7, 9, size=3), bench.pick(0, 0, 0, 1, 50, size=3)
    valid_fraction, watched, departure = bench.uniform(0.2, 1), bench.chance(0.95), bench.uniform(0, 7.1)
    frame = bench.frame(0, 1, valid_fraction, watched)._replace(
        color=ColorImage((), tuple(map(bench.plane, color.transpose(2, 0, 1))), 0.0)
    )
    expert.remember(InColor(bench.plane(last, np.uint16), *expert.nothing[1:4]))
    inputs = frame, model, bench.plane(in_depth, np.uint16), bench.plane(departure), 0.2
    found = expert.find(*inputs, settling=False)

    usual, color = plain.usual_color(modes), color.transpose(2, 0, 1)
    measured = plain.gains(usual, color, in_depth + last > 0, bench.grid.cell_shape)
    assert_close(1 / np.array(found.factors) - 1e-3, measured, atol=1e-3)  # it is rounded up to a step of 0.002
    factor = max(found.factors)
    changed, unlike_light = plain.color_change(modes, np.dstack(color), found.factors, REGION_NOISE * max(factor, 1))
    bench.assert_same(found.changed, changed)
    near = naive.closeness(in_depth, bench.grid.cells_across(color_expert.FRINGE)) > 0.1
    bench.assert_same(found.agreement, plain.agreement(changed, in_depth > 0), where=near)
    edges = plain.gradient(color), plain.gradient(usual)
    cells = np.dstack([unlike_light, valid_fraction, near, last * bench.grid.cell_share, watched, *edges])
    windows = map(around, (changed, in_depth, departure, usual[1]))
    members, *scores = plain.score_color(cells, *windows, factor, (0.2, 0.2 * color_expert.RIM))
    bench.assert_same(expert._members, members)
    bench.assert_same(expert._scores, scores, where=members > 0)
    assert_reached(only_light=changed > unlike_light, outline=scores[2][members > 0] == 1)
    for more in -0.5, 0.5:
        share = (unlike_light[in_depth == 0].sum() + more) * bench.grid.cell_share
        monkeypatch.setattr(color_expert, "RESTART_SHARE", share)
        assert expert.find(*inputs, settling=False).outdated == (more < 0)


def test_the_gains_are_1_where_objects_hide_the_light():
    bench = Bench()
    model, (modes, color), objects = ColorModel(bench.grid), colors(bench.rng, bench.shape, 4, 0.5), bench.chance(0.99)
    model.regions.set_modes(modes)
    planes, hidden = tuple(map(bench.plane, color.transpose(2, 0, 1))), bench.plane(objects, np.uint16)
    expected = plain.gains(plain.usual_color(modes), color.transpose(2, 0, 1), objects, bench.grid.cell_shape)
    assert list(light.gains(model.regions.model, planes, hidden, hidden)) == expected == [1, 1, 1]


@pytest.mark.parametrize("restart", [False, True])
def test_what_colour_learns(restart):
    bench = Bench()
    actions, departure = bench.pick(LEARN, HOLD, RESTART), bench.uniform(0, 7.5)
    found = ColorExpert(bench.grid).actions(bench.flags(actions), bench.plane(departure), restart)
    bench.assert_same(found, expected := plain.color_action(actions, around(departure), restart))
    assert_reached(forgotten=expected == FORGET)


@pytest.mark.parametrize(("shape", "scale"), [((47, 107), 1), ((67, 128), 2)])
@pytest.mark.parametrize("with_color", [False, True])
def test_the_outline(shape, scale, with_color):
    bench, factors = Bench(shape, scale), (1.2, 1.1, 1.3)
    grid, rng, view = bench.grid, bench.rng, FixedView(bench.grid, lasting=True)

    def enlarged(cells):
        return cells.repeat(grid.cell, 0).repeat(grid.cell, 1)[: shape[0], : shape[1]]

    in_depth, in_color = bench.pick(0, 1, 40, size=4), bench.pick(0, 0, 0, 0, 1, 20, size=3) * with_color
    depth = np.where(in_depth, bench.surfaces(1500, 1920, rough=30), bench.surfaces(1400, 2000, size=2, rough=60))
    fill, contrast = bench.uniform(0.1, 1) * (depth > 0), bench.uniform(1, 1.5) * bench.pick(0, 3, 8, 12, 40, size=4)
    changed, agreement = bench.chance(0.7), bench.uniform(0, 0.7) * bench.chance(0.7) * with_color
    pixels = np.maximum(enlarged(depth), 1400) + rng.uniform(-1, 1, shape) * rng.choice([30, 30, 200], shape)
    pixels = np.where(rng.random(shape) < 0.1, rng.choice([0, NO_READING], shape), pixels).astype(np.uint16)
    view.pixels.set_modes(modes := bench.depth_modes(enlarged(bench.surfaces(1200, 2000, 2000, size=3))))
    color_modes, color = colors(rng, shape, 3, 1 / np.array(factors))
    view.color_model().pixels.set_modes(color_modes)
    color, planes = color.round(), tuple(grid.pixels(np.uint8) for _ in range(3))
    for channel, plane in enumerate(planes):
        grid.crop(plane)[:] = color[..., channel]
    frame = bench.frame(depth, fill)._replace(depth=grid.padded(pixels, np.uint16), color=ColorImage(planes, (), 0.0))
    by_color = InColor(
        bench.plane(in_color, np.uint16), bench.flags(changed), bench.plane(agreement), factors, not with_color
    )
    found = Outliner(grid).draw(
        frame, view, NOISE, bench.plane(in_depth, np.uint16), bench.plane(contrast), by_color, 0.4
    )

    near = around(in_depth + in_color).any((2, 3))
    bench.assert_same((found.foreground, found.actions), (in_depth + in_color > 0, np.where(near, HOLD, LEARN)))
    windows = map(around, (in_depth, in_color, contrast, depth))
    solid, *cells = plain.gather(*windows, fill, ~changed & (agreement > RELIABLE), NOISE, grid.cell_share)
    solid = np.reshape([naive.enlarged(solid, grid.cell, *pixel) for pixel in np.ndindex(shape)], shape)
    changes = None
    if with_color:
        changes = plain.color_change(color_modes, color, factors, PIXEL_NOISE * max(factors))
        changes = np.dstack([*changes, color_modes.any((2, 3)), enlarged(agreement)])
    expected = plain.draw(pixels % NO_READING, solid, modes, enlarged(np.dstack(cells)), changes, NOISE)
    levels, probability = TOP * expected * enlarged(near), grid.crop(found.probability())
    # Halfway between two levels, either is right.
    lower, upper = (probabilities(with_color)[np.rint(levels + error).astype(int)] for error in (-0.05, 0.05))
    assert_close(probability, probability.clip(lower, upper))
    assert_close(grid.crop(found.mask), 255 * (probability > np.float32(0.4)))
    assert_reached(near=near, certain=expected == 1)
