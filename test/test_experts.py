"""The kernels that read frames and model the background, against test/naive.py."""

import cv2
import naive
import numpy as np
import pytest
from staging import VGA, read, room, with_person

from depth_fg_seg.background.mixture import FORGET, HOLD, MEAN, RESTART, VARIANCE, WEIGHT, Mixture
from depth_fg_seg.background.noise import SensorNoise
from depth_fg_seg.compute.grid import Grid
from depth_fg_seg.published import mean_shift
from depth_fg_seg.simulation import scene

odd_sizes = pytest.mark.parametrize("shape", [(1, 1), (7, 19), (13, 147)])
NOISE = 3.0, 1.5e-6


def modes_at(mixture, y, x, channels):
    fields = mixture.model[y].reshape(-1, 3, MEAN + channels, 16)[x // 16, :, :, x % 16]
    return [(mode[WEIGHT], mode[VARIANCE], *mode[MEAN:]) for mode in fields if mode[WEIGHT]]


@odd_sizes
@pytest.mark.parametrize("cell", [4, 8])
@pytest.mark.parametrize("metres", [False, True])
def test_reading_a_frame(shape, cell, metres, monkeypatch):
    monkeypatch.setattr("depth_fg_seg.compute.grid.VGA_PIXELS", 1e9 if cell == 4 else 0.1)
    rng, grid = np.random.default_rng(0), Grid(shape)
    readings = rng.integers(2000, 2300, shape) + 1000 * (np.arange(shape[1]) // 6 % 2)
    junk = [0, np.nan, np.inf, -np.inf, -2, 70, 1e30] if metres else [0, 65535]
    depth = np.where(rng.random(shape) < 0.2, rng.choice(junk, shape), readings / (1000 if metres else 1))
    depth, color = depth.astype(np.float32 if metres else np.uint16), rng.integers(0, 256, (*shape, 3), np.uint8)
    frame = read(grid, depth, color)

    clean = np.zeros(grid.pixel_shape)
    for place in np.ndindex(shape):
        clean[place] = naive.millimetres(depth[place])
    assert np.array_equal(frame.depth % 65535, clean)
    assert np.array_equal(np.dstack([grid.crop(plane) for plane in frame.color.pixels]), color)
    for row, column in np.ndindex(grid.cells_used):
        lines = [np.pad(clean[row * cell + y, cell // 8 :: cell // 4], 1) for y in (cell // 4, 3 * cell // 4)]
        agreeing = [
            line[x]
            for line in lines
            for x in range(4 * column + 1, 4 * column + 5)
            if min(abs(line[[x - 1, x + 1]] - line[x])) < 0.08 * line[x]
        ]
        assert frame.valid_fraction[row, column] == len(agreeing) / 8
        nearest = [z for z in agreeing if z <= np.float32(1.12) * np.float32(min(agreeing))]
        assert frame.fill[row, column] == len(nearest) / 8
        assert frame.cell_depth[row, column] == pytest.approx(np.mean(nearest or [0]))
        block = color[row * cell : (row + 1) * cell, column * cell : (column + 1) * cell]
        assert [plane[row, column] for plane in frame.color.cells] == pytest.approx(block.sum((0, 1)) / cell**2)


@odd_sizes
@pytest.mark.parametrize("channels", [1, 3])
def test_learning(shape, channels):
    rng, grid = np.random.default_rng(1), Grid(shape)
    noise, surfaces = (NOISE, [0, 900, 2000, 2030, 5000]) if channels == 1 else ((4.0, 0.0), [20, 60, 75, 150, 220])
    mixture, literal = Mixture(grid, channels, of_pixels=True), {at: naive.Mixture(noise) for at in np.ndindex(shape)}
    planes, actions = (
        tuple(grid.pixels(np.uint16 if channels == 1 else np.uint8) for _ in range(channels)),
        grid.flags(),
    )
    for _ in range(25):
        surface, seconds = rng.choice(surfaces, shape), rng.uniform(0.03, 0.3)
        for plane in planes:
            grid.crop(plane)[:] = surface + (surface > 0) * rng.integers(-8, 9, shape)
        actions[:] = rng.choice(4, actions.shape, p=[0.8, 0.14, 0.03, 0.03])
        mixture.learn(planes, actions, noise, seconds, memory=2.0)
        for (y, x), pixel in literal.items():
            action = actions[y // 4, x // 4]
            if action in (RESTART, FORGET):
                pixel.modes = []
            if action not in (HOLD, FORGET) and surface[y, x]:
                pixel.learn([plane[y, x] for plane in planes], seconds, 2.0)
    for (y, x), pixel in literal.items():
        expected = [(mode.weight, mode.variance, *mode.mean) for mode in pixel.modes]
        assert np.allclose(sorted(modes_at(mixture, y, x, channels)), sorted(expected), rtol=1e-3)
        if channels == 1:
            assert mixture.most_probable_depth()[y, x] == pytest.approx(max(expected, default=[0] * 3)[2], abs=0.51)


def test_rows_that_take_turns_gather_the_same_weight():
    grid = Grid((8, 16))
    mixture, depth = Mixture(grid, 1, of_pixels=True), grid.pixels(np.uint16)
    depth[:] = 2000
    for _ in range(9):  # all rows learn the first frame
        mixture.learn((depth,), grid.flags(), NOISE, 0.1, memory=1e9, stride=4)
    assert [modes_at(mixture, y, 0, 1)[0][0] for y in range(8)] == pytest.approx([0.9] * 8)


@odd_sizes
@pytest.mark.parametrize("channels", [1, 3])
def test_mean_shift(shape, channels):
    rng, grid = np.random.default_rng(2), Grid(shape)
    noise, surfaces = (NOISE, [0, 2000, 2020, 3000]) if channels == 1 else ((4.0, 0.0), [40, 50, 200])
    planes, modes = (tuple(grid.cells() for _ in range(channels)) for _ in range(2))
    surface = rng.choice(surfaces, grid.cell_shape)
    for plane in planes:
        plane[:] = surface + (surface > 0) * rng.normal(0, 4, surface.shape)
    mean_shift.find_modes(planes, noise, modes)
    expected = naive.mean_shift(planes, lambda at: 3 * channels**0.5 * (noise[0] + noise[1] * at[0] ** 2), steps=2)
    assert np.allclose(np.dstack(modes), expected, atol=0.01)


def test_mean_shift_on_cells_is_near_the_plain_one_on_pixels():
    depth = scene.kinect(with_person(shape=VGA).depth, np.random.default_rng(0))[176:224, 272:336]
    frame, noise = read(grid := Grid(depth.shape), depth), (1.0, 1.425e-6)
    mean_shift.find_modes((frame.cell_depth,), noise, (modes := grid.cells(),))
    plain = naive.plain_mean_shift(depth, 6, lambda z: 3 * (noise[0] + noise[1] * z**2))
    deviations = (np.abs(grid.crop(grid.enlarge(modes)) - plain) / (noise[0] + noise[1] * plain**2))[depth > 0]
    print(f"median difference {np.median(deviations):.2f} σ; beyond 3 σ in {np.mean(deviations > 3):.1%} of pixels")
    assert np.median(deviations) < 0.5
    assert np.mean(deviations > 3) < 0.07


@pytest.mark.parametrize(("flat", "rising"), [(2, 1.4e-6), (8, 0), (1.5, 4e-6)])
def test_the_noise_curve_is_learned(flat, rising):
    rng, grid, truth = np.random.default_rng(3), Grid(VGA), cv2.resize(1000 * room().depth, VGA[::-1])
    truth *= np.linspace(0.2, 1.2, VGA[1], dtype=np.float32)
    noise = SensorNoise(grid)
    for _ in range(10):
        frame = read(grid, rng.normal(truth, flat + rising * truth**2).round().astype(np.uint16))
        noise.learn(frame, grid.flags())
    for z in 1500, 3000, 4500:
        assert noise.curve[0] + noise.curve[1] * z**2 == pytest.approx(flat + rising * z**2, rel=0.25)
