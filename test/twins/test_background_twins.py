"""The kernels of background/, against their twins."""

import numpy as np
import plain_background as plain
import pytest
from plain_cells import around, least_within
from twin_inputs import NOISE, SECONDS, Bench, assert_close, assert_reached, both_widths, motion

from depth_fg_seg.background import keyframes, noise, sway
from depth_fg_seg.background.fixed_view import READINGS_MEMORY, FixedView
from depth_fg_seg.background.keyframes import HIDDEN
from depth_fg_seg.background.mixture import HOLD, LEARN, RESTART
from depth_fg_seg.frames.frame import NO_READING
from depth_fg_seg.geometry.poses import inverse


@both_widths
def test_the_surfaces_of_the_fixed_view(shape):
    bench = Bench(shape)
    view, scene = FixedView(bench.grid, lasting=True), bench.surfaces(1500, 2500)
    view.cells.set_modes(modes := bench.depth_modes(scene))
    before, depth = ((scene + bench.pick(0, 0, -40, -500, 600) + bench.uniform(-30, 30)) for _ in range(2))
    before, depth = before * (scene > 0) * bench.chance(0.8), depth * (scene > 0) * bench.chance(0.9)
    actions = bench.pick(LEARN, LEARN, RESTART, HOLD)
    bench.put(view, background_depth=before)
    view.survey(bench.plane(depth), bench.flags(actions), NOISE)
    expected = plain.find_surfaces(modes, before, depth, actions, NOISE)
    bench.assert_same((view.background_depth, view.deviation, view.seen_for, view.front), expected)
    assert_reached(known=expected[0], door=expected[3], not_the_heaviest=expected[2] < modes[..., 0].max(2))


@both_widths
def test_the_margins_of_the_fixed_view(shape):
    bench = Bench(shape)
    view, modes = FixedView(bench.grid, lasting=True), np.zeros((*bench.shape, 3, 3), np.float32)
    modes[..., 0, 2] = bench.surfaces(0, 0, 2000, 2100, 3000, size=7, rough=25)
    modes[..., 0, 0] = modes[..., 0, 2] > 0
    view.cells.set_modes(modes)
    depth, rate, watched_for = modes[..., 0, 2], bench.uniform(0, 1), bench.pick(0, 0.1, 5)
    bench.put(view, reading_rate=rate, watched_for=watched_for)
    view.survey(bench.plane(0), bench.flags(0), NOISE)
    expected = plain.find_margins(around(depth), around(rate), view._slip, view._step)
    bench.assert_same((view.near, view.far, view.edge, view.steady), expected)
    bench.assert_same(view.unseen, watched_for == 0)
    surroundings = least_within(np.where(depth, np.floor(depth), NO_READING), len(view._window) // 2)
    bench.assert_same(view.nearest, surroundings)
    assert_reached(edge=expected[2], steady=expected[3])


def test_how_often_a_cell_reads():
    bench = Bench()
    view, actions = FixedView(bench.grid, lasting=True), bench.pick(LEARN, HOLD, RESTART)
    rate, mean_fill, valid_fraction, fill = (bench.uniform(0.01, 1) * bench.chance(0.8) for _ in range(4))
    watched_for = bench.pick(0.2, 3, READINGS_MEMORY - SECONDS / 2, READINGS_MEMORY)
    bench.put(view, reading_rate=rate, fill=mean_fill, watched_for=watched_for)
    frame = bench.frame(0, fill, valid_fraction)
    view.learn(frame, frame.cell_depth, bench.flags(actions), NOISE, memory=60.0)
    for found, mean, value in (view.reading_rate, rate, valid_fraction), (view.fill, mean_fill, fill):
        expected = plain.count_readings(mean, watched_for, value, actions, SECONDS)
        bench.assert_same((found, view.watched_for), expected, atol=1e-6)


SENSORS = {
    "rising": (lambda z: 4 + 2e-6 * z**2, 1, (600, 6000)),
    "steeper_than_a_square": (lambda z: 1e-9 * z**3, 1, (1500, 6000)),
    "falling": (lambda z: 2e4 / z, 1, (600, 6000)),
    "rarely_in_steps": (lambda z: 2 + 0 * z, 16, (600, 6000)),
    "often_in_steps": (lambda z: 4 + 0 * z, 16, (600, 6000)),
    "noiseless": (lambda z: 0 * z, 1, (600, 6000)),
    "one_depth": (lambda z: 9 + 0 * z, 1, (2100, 2800)),
    "no_readings": (lambda z: 0 * z, 1, (0, 0)),
}


@pytest.mark.parametrize("sensor", SENSORS)
def test_the_noise_curve(sensor):
    bench, (deviation, step, limits) = Bench(), SENSORS[sensor]
    truth = step * np.round(bench.uniform(*limits) / step)
    now, before = (step * np.round(bench.rng.normal(truth, deviation(truth)) / step) for _ in range(2))
    now = (now * bench.pick(*[1] * 12, 0, 0.8, 1.25)).astype(np.uint16)  # holes, and things that move
    before, foreground = before.astype(np.uint16), bench.chance(0.1).astype(np.uint8)
    found = noise._fit_changes(now, before, foreground, noise._histogram())
    assert found == pytest.approx(plain.fit_changes(now, before, foreground), abs=1e-12)
    assert bool(found[0]) == (sensor != "no_readings")

    depths, residuals = np.float32([truth, np.where(now, now - truth, np.nan)]).reshape(2, -1)
    found = noise._fit_residuals(depths, residuals, noise._histogram())
    assert found == pytest.approx(plain.fit_residuals(depths, residuals), rel=1e-5, abs=1e-12)


@pytest.mark.parametrize("seconds", [0.1, 3.0], ids=["remembered", "forgotten"])
def test_swings_are_counted(seconds):
    bench = Bench((19, 139))
    surface, deviation = bench.surfaces(2000), bench.uniform(3, 15)
    period, width, steps = bench.uniform(5, 30), bench.pick(0, 50, 100, 250, 500), bench.chance(0.4)
    width[0], watcher, film = 0, sway.Sway(bench.grid), []  # a row at rest takes the kernel's short cut
    for index in range(80):
        wave = np.sin(2 * np.pi * index / period)
        wave = np.where(steps, -1.0 * (wave > 0) * bench.pick(1, 1, 1, 1.3), wave)
        film.append((2000 + width * wave + bench.uniform(-8, 8)) * bench.chance(0.9))
        watcher.learn(bench.plane(film[-1]), bench.plane(surface), bench.plane(deviation), seconds)
        assert watcher._familiar == (watcher.returns.max() > sway.RETURNS)
    expected = plain.watch(np.dstack(film), surface, deviation, seconds)
    bench.assert_same(watcher.returns, expected[0])
    bench.assert_same((watcher.nearest, watcher.farthest), expected[1:], where=expected[0] > sway.BY_A_STEP / 2)
    assert_reached(often=expected[0] > 1, by_steps=(expected[0] > 0) & (expected[0] < 0.2))


@both_widths
def test_swings_spread_to_the_cells_around(shape):
    bench = Bench(shape)
    watcher, nearest = sway.Sway(bench.grid), bench.uniform(1500, 2000)
    returns, farthest = bench.uniform(0, 1) * bench.pick(2, 6, 9, size=4), nearest + bench.uniform(0, 600)
    bench.put(watcher, returns=returns, nearest=nearest, farthest=farthest)
    watcher.survey(anyway=True)
    low, high = plain.spread(*(around(each, sway.SPREAD) for each in (returns, nearest, farthest)))
    bench.assert_same((watcher.low, watcher.high), (low, high))
    assert_reached(swings=high, too_wide=high == low + 2 * sway.WIDEST)


@pytest.mark.parametrize("readings", [0.003, 0.9])
def test_a_keyframe_is_packed_and_unpacked(readings):
    bench = Bench()
    depth = np.minimum(bench.uniform(1, 7e4).round() + bench.pick(0.25, 0.75), 65535) * bench.chance(readings)
    fill, hidden = bench.pick(*range(9)) / 8, bench.chance(0.2)
    view, stored = bench.view(depth, np.eye(4), hidden, fill), plain.pack(depth, fill, hidden)
    bench.assert_same((view.keyframe.depth, view.keyframe.fill), stored, rtol=0)
    bench.assert_same(view.images[:2], plain.unpack(*stored), rtol=0)
    assert view.is_void == (readings < keyframes.FEWEST_READINGS)


@both_widths
def test_the_nearest_surfaces_of_a_keyframe(shape):
    bench = Bench(shape)
    depth = bench.surfaces(0, 3000, 5000, 6000, 6000, size=6, rough=300, holes=0.03)
    depth[:, -14:], depth[:, -20:-14] = 0, bench.uniform(5000, 6000)[:, :6]
    depth[0, 0], depth[1, 1] = 3000, 0
    front = bench.plane(bench.pick(0, 4500, 7000, size=3), np.uint16)
    view = bench.view(depth, np.eye(4), hidden=bench.chance(0.03), front=np.ascontiguousarray(front))
    depth, radius = bench.crop(view.depth), len(bench.grid.window(keyframes.SURROUNDINGS)) // 2
    expected = plain.near(depth, bench.crop(front), radius)
    bench.assert_same(view.near, expected)
    assert_reached(void=expected[depth == 0], beside_hole=expected[depth > 0] < 0, door=expected == 4500)


@both_widths
@pytest.mark.parametrize("ahead", [-0.4, 0.93])
def test_a_keyframe_is_drawn_from_another_place(shape, ahead):
    bench, pose = Bench(shape), motion(0.03, -0.1, 0.05, 0.1, -0.02, ahead)
    stored = bench.view(bench.surfaces(0, 700, 1100, 1600, 4000, size=3), pose, bench.chance(0.1)).keyframe.depth
    expected = plain.render(bench.crop(stored), bench.lens, inverse(pose))
    assert_close(bench.crop(keyframes.rendered([(stored, pose)], bench.rays)), expected, atol=1e-3)
    assert_reached(drawn=expected, hidden=stored == HIDDEN)
