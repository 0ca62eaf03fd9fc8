"""The published methods' last step, against test/naive.py, and the regions of `fused`."""

import cv2
import naive
import numpy as np
import pytest
from staging import read

from depth_fg_seg import Settings
from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Grid
from depth_fg_seg.detection.regions import Regions
from depth_fg_seg.pipeline import BY_NAME
from depth_fg_seg.published import regpre

odd_sizes = pytest.mark.parametrize("shape", [(1, 1), (7, 19), (13, 67)])
NOISE = 3.0, 1.5e-6


class Bench:
    """A method's pixel experts beside literal ones, with a known noise."""

    def __init__(self, name, shape):
        self.rng, self.shape, self.grid = np.random.default_rng(0), shape, Grid(shape)
        self.method, self.background = BY_NAME[name](self.grid), Background(self.grid, lasting=False)
        self.background.sensor_noise.restore((*NOISE, 1))
        self.background.residual_noise.restore(*NOISE)
        self.background.fixed.age, self.method.CELL_PERIOD = 10.0, 0.0
        self.literal = {at: naive.Mixture(NOISE) for at in np.ndindex(shape)}

    def detect(self):
        self.found = self.method.detect(self.frame, self.background, None, Settings())
        self.outputs = self.found.probability(), self.found.mask

    def learn(self):
        self.method.learn(self.frame, self.background, self.found, Settings.memory)
        self.background.fixed.learn(self.frame, self.found.regions, self.found.actions, NOISE, Settings.memory)

    def next_frame(self, chances=(0.1, 0.55, 0.25, 0.1)):
        surface = self.rng.choice([np.nan, 2.0, 2.04, 0.9], self.shape, p=chances)
        color = self.rng.choice([50, 70, 200], (*self.shape, 1)) + self.rng.integers(-6, 7, (*self.shape, 3))
        depth = (surface + self.rng.integers(-12, 13, self.shape) / 1000).astype(np.float32)
        self.frame = read(self.grid, depth, color.astype(np.uint8), self.rng.uniform(0.05, 0.15))

    def teach_literal(self):
        for at, pixel in self.literal.items():
            if self.frame.depth[at]:
                pixel.learn(self.frame.depth[at], self.frame.seconds, Settings.memory)


@odd_sizes
@pytest.mark.parametrize("neutral", [True, False], ids=["mog", "bayesnet"])
def test_the_product_of_the_mixture_and_a_prior(shape, neutral):
    bench = Bench("mog", shape)
    prior = bench.method.prior(None, None)
    for _ in range(15):
        bench.next_frame()
        prior[:] = 0.5 if neutral else bench.rng.uniform(0.01, 0.9, prior.shape)
        bench.detect()
        bench.learn()
        for at, pixel in bench.literal.items():
            z = bench.frame.depth[at]
            expected = pixel.posterior(z, naive.enlarged(prior, 4, *at)) if z and pixel.modes else 0
            assert bench.outputs[0][at] == pytest.approx(expected, abs=2e-3)
        bench.teach_literal()
    assert np.array_equal(bench.outputs[1] > 0, bench.outputs[0] > 0.5)


def test_skipping_quiet_pixels_changes_little():
    bench, worst, skipped = Bench("mog", (16, 64)), 0, []
    bench.method.prior(None, None)[:] = 1e-6
    for index in range(120):
        bench.next_frame((0.1, 0.9, 0, 0) if index < 119 else (0.1, 0.8, 0, 0.1))
        bench.detect()
        bench.learn()
        skipped.append((bench.outputs[0] == 0).mean())
        for at, pixel in bench.literal.items() if index > 20 else ():
            if z := bench.frame.depth[at]:
                worst = max(worst, abs(bench.outputs[0][at] - pixel.posterior(z, 1e-6)))
        bench.teach_literal()
    assert np.mean(skipped) > 0.9
    assert bench.outputs[1].any()
    assert worst < 1e-3
    weights = bench.background.fixed.pixels.model.reshape(16, 4, 3, 3, 16)[:, :, :, 0].sum() / 1024
    assert weights == pytest.approx(np.mean([sum(m.weight for m in p.modes) for p in bench.literal.values()]), rel=0.05)


@odd_sizes
def test_the_mixture_of_experts(shape):
    bench = Bench("regpre", shape)
    method, grid, prior = bench.method, bench.grid, bench.grid.cells()
    prior[:] = bench.rng.uniform(0.1, 0.9, prior.shape)
    method.predictor.predict = lambda *_: prior
    grid.cell_share = 0  # these random colours are no change of light
    noises = {"depth": NOISE, "color": (3.0, 0.0)}
    colors, hits = {at: naive.Mixture((4.0, 0.0)) for at in bench.literal}, np.zeros(shape)
    regions = {name: {at: naive.Mixture(noise) for at in np.ndindex(grid.cell_shape)} for name, noise in noises.items()}

    def next_regions():
        bench.next_frame()
        bench.detect()
        color_modes = np.dstack(method._find_color_modes(bench.frame.color))
        return bench.frame, {"depth": bench.found.regions[..., None], "color": color_modes}

    for _ in range(12):
        frame, modes = next_regions()
        bench.learn()
        bench.teach_literal()
        hits = np.clip(hits + np.where(grid.crop(frame.depth), frame.seconds, -frame.seconds), 0, 1)
        for at, pixel in colors.items():
            pixel.learn([plane[at] for plane in frame.color.pixels], frame.seconds, Settings.memory / 4)
        for name, memory in ("depth", Settings.memory), ("color", Settings.memory / 4):
            for at, cell in regions[name].items():
                if name == "color" or modes[name][at].any():
                    cell.learn(modes[name][at], frame.seconds, memory)

    frame, modes = next_regions()

    def edge_closeness(planes, least):
        values = np.pad(np.pad(np.dstack(planes), ((1, 1), (0, 0), (0, 0)), "edge"), ((0, 0), (1, 1), (0, 0)))
        steps = np.maximum(abs(values[2:, 1:-1] - values[:-2, 1:-1]), abs(values[1:-1, 2:] - values[1:-1, :-2]))
        return naive.closeness(steps.max(2) > least, grid.cells_across(regpre.EDGE_DEVIATION))

    edges = edge_closeness([frame.cell_depth], 0.06 * frame.cell_depth) * edge_closeness(frame.color.cells, 40)
    for (y, x), pixel in bench.literal.items():
        here, cell = naive.enlarged(prior, 4, y, x), (y // 4, x // 4)
        of_region = {
            name: [each[cell].posterior(modes[name][cell], prior[cell])]
            if each[cell].modes and modes[name][cell].any()
            else []
            for name, each in regions.items()
        }
        by_depth = [pixel.posterior(frame.depth[y, x], here), *of_region["depth"]] if frame.depth[y, x] else []
        by_color = [colors[y, x].posterior([plane[y, x] for plane in frame.color.pixels], here), *of_region["color"]]
        expected = naive.mixture_of_experts(by_depth, by_color, naive.enlarged(edges, 4, y, x), hits[y, x])
        assert bench.outputs[0][y, x] == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("shape", [(1, 1), (50, 70), (90, 260)])
@pytest.mark.parametrize("share", [0.3, 0.6, 1])
def test_regions_are_kept_by_their_summed_score(shape, share):
    rng, grid = np.random.default_rng(1), Grid(shape)
    members, score = grid.flags(), grid.cells()
    members[:], score[:] = rng.random(grid.cell_shape) < share, rng.uniform(-0.1, 0.4, grid.cell_shape)
    _, labels = cv2.connectedComponents(members.astype(np.uint8), connectivity=4)
    areas = np.bincount(labels.ravel()) * (np.bincount(labels.ravel(), score.ravel()) >= 1)
    expected = areas[labels] * members
    assert np.array_equal(Regions(grid).keep(members, (score,), 1.0), expected)


def test_a_hole_is_filled_if_there_is_an_object_on_all_four_sides():
    rng, grid = np.random.default_rng(2), Grid((90, 260))
    valid_fraction, objects = grid.cells(), grid.cells(np.uint16)
    valid_fraction[:] = rng.random(grid.cell_shape) < 0.6
    objects[:] = valid_fraction * (rng.random(grid.cell_shape) < 0.8)
    expected = objects.copy()
    for y, x in np.argwhere(valid_fraction == 0):
        rays = np.s_[y, x::-1], np.s_[y, x:], np.s_[y::-1, x], np.s_[y:, x]
        expected[y, x] = all(objects[ray][valid_fraction[ray] > 0][:1].any() for ray in rays)
    assert expected.sum() > objects.sum()
    frame = read(grid, np.full(grid.shape, 2000, np.uint16))._replace(valid_fraction=valid_fraction)
    assert np.array_equal(Regions(grid).fill_holes(frame, objects), expected)
