"""The two predictors, against test/naive.py."""

import naive
import numpy as np
import pytest
from staging import VGA, read, room, with_person

from depth_fg_seg.compute.grid import Grid
from depth_fg_seg.compute.stencils import closeness
from depth_fg_seg.predictors import bayes_net, region
from depth_fg_seg.predictors.histograms import bin_width
from depth_fg_seg.simulation import scene

odd_sizes = pytest.mark.parametrize("shape", [(1, 1), (27, 50), (45, 131)])
WIDTH = 20.0  # of a bin


def plane(grid, values, dtype=np.float32):
    cells = grid.cells(dtype)
    cells[:] = values
    return cells


def rough_depth(grid, rng):
    surfaces = rng.choice([0, 1010, 1500, 3000, 9000], grid.cell_shape)
    return plane(grid, surfaces + (surfaces > 0) * rng.uniform(0, 60, grid.cell_shape))


@odd_sizes
@pytest.mark.parametrize("deviation", [0.4, 1.5, 4.0])
@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_the_spatial_model(shape, deviation, share):
    grid = Grid(shape)
    marked = plane(grid, np.random.default_rng(0).random(grid.cell_shape) < share)
    closeness(marked, deviation, grid.cells(), out := grid.cells())
    expected = naive.closeness(marked > 0, deviation)
    assert np.allclose(out[expected > 0.012], expected[expected > 0.012], rtol=1e-3)
    assert np.allclose(out, expected, atol=0.012)  # it is cut off beyond 3σ


@odd_sizes
def test_a_box_filter_of_weights_equals_a_classifier_of_histograms(shape):
    rng, grid = np.random.default_rng(1), Grid(shape)
    depth, theta = rough_depth(grid, rng), rng.normal(0, 5, 256).astype(np.float32)
    spatial = rng.choice([0, 0.1, 0.6, 1], grid.cell_shape)
    bayes_net.infer(depth, theta, 1 / WIDTH, grid.cells(), grid.cells(), prior := plane(grid, spatial))
    for at in np.ndindex(grid.cell_shape):
        looks, near = naive.sigmoid(theta @ naive.histogram(depth, *at, 2, WIDTH)), min(spatial[at], 0.98)
        expected = np.clip(looks * near / (looks * near + (1 - looks) * (1 - near)), 1e-6, 0.9)
        assert prior[at] == pytest.approx(expected, rel=2e-3)


def test_the_classifier_reaches_the_minimum_of_its_cost():
    rng = np.random.default_rng(2)
    bins = np.r_[rng.integers(40, 60, (20, 10)), rng.integers(55, 90, (50, 10))].astype(np.uint8)
    bins[:, 9] = rng.integers(1, 10, 70)
    bayes_net.fit(bins, 20, 70, 2000, theta := np.zeros(256, np.float32), np.zeros((3, 256), np.float32))
    histograms = np.array([np.bincount(row[: row[9]], minlength=256) / row[9] for row in bins])
    labels = np.arange(70) < 20
    weights = np.where(labels, 0.5 / 20, 0.5 / 50)
    assert np.allclose(
        theta, naive.logistic_regression(histograms, labels, weights, bayes_net.PENALTY, 10000, 50), atol=0.02
    )


def test_the_network_is_near_the_literal_one_with_200_particles():
    rng, crop = np.random.default_rng(3), np.s_[144:240, 256:384]
    scenes = with_person(0.03, 2.47, VGA), with_person(0, 2.5, VGA), room(VGA)
    images = [scene.kinect(each.depth, rng)[crop] for each in scenes]
    before, grid = scenes[1].truth[crop], Grid(images[0].shape)
    grid.scale = 1  # it is a piece of a VGA picture

    def in_cells(image):
        return read(grid, image).cell_depth

    (now, last, empty), marked = (
        map(in_cells, images),
        plane(grid, before.reshape(24, 4, 32, 4).mean((1, 3)) > 0.5, np.uint8),
    )
    network = bayes_net.BayesNet(grid)
    for _ in range(5):  # its classifier carries over from frame to frame
        ours = grid.enlarge(network.predict(now, last, marked, empty, 4600, 1 / 30))
    settings = bin_width(4600), bayes_net.DEPTH_SPEED / 30
    on_pixels = naive.bayes_net(*images[:2], before, images[2], *settings, cell=1)
    on_cells = grid.enlarge(naive.bayes_net(now, last, marked > 0, empty, *settings, cell=4))

    for name, first, second in (
        ("cells", on_cells, on_pixels),
        ("one classifier", ours, on_cells),
        ("both", ours, on_pixels),
    ):
        difference, flipped = np.abs(first - second).mean(), np.mean((first > 0.5) != (second > 0.5))
        print(f"{name}: the prior differs by {difference:.3f}, and crosses 0.5 in {flipped:.1%} of pixels")
        assert difference < 0.04
        assert flipped < 0.04
    assert (on_pixels[scenes[0].truth[crop]] > 0.5).mean() > 0.8


@odd_sizes
@pytest.mark.parametrize("k", [3, 21])
def test_the_stages_of_the_region_predictor(shape, k):
    rng, grid = np.random.default_rng(4), Grid(shape)
    last, now, empty = (rough_depth(grid, rng) for _ in range(3))
    occupied, points = np.zeros((2, 256), np.int64), rng.integers(0, grid.cell_shape, (40, 2))

    region.sample_histograms(last, points, 1 / WIDTH, histograms := np.zeros((40, 256), np.float32), occupied[0])
    assert np.allclose(histograms, [naive.histogram(last, *point, 2, WIDTH) for point in points])

    histograms += rng.uniform(0, 1e-3, histograms.shape).astype(np.float32) * (histograms > 0)  # no ties
    expected, expected_members = naive.k_means(histograms, histograms[:k], region.CLUSTER_STEPS)
    region.cluster(histograms, centres := histograms[:k].copy(), members := np.zeros(40, np.int64))
    assert np.array_equal(members, expected_members)
    assert np.allclose(centres, expected, atol=1e-6)

    shifts = rng.uniform(-3, 3, k)
    region.shift_histograms(centres, shifts, roots := np.zeros((256, 32), np.float32))
    predicted = np.array([naive.shifted([centre], shift)[0] for centre, shift in zip(centres, shifts, strict=True)])
    assert np.allclose(roots.T[:k] ** 2, predicted, atol=1e-6)

    places, prior = rng.random([-(-side // 2) for side in grid.cell_shape]) < 0.7, plane(grid, 0.5)
    region.evaluate(places, now, empty, roots, 1 / WIDTH, np.zeros((2, 256), np.float32), occupied, prior)
    for y, x in np.ndindex(grid.cell_shape):
        here, behind = (naive.histogram(depth, y - y % 2, x - x % 2, 2, WIDTH) for depth in (now, empty))
        expected = naive.region_prior(here, predicted, behind) if places[y // 2, x // 2] else 0.5
        assert prior[y, x] == pytest.approx(expected, abs=0.002)


def test_the_region_predictor_follows_constant_velocity_in_place_and_depth():
    grid = Grid(VGA)
    predictor, empty, marked = region.RegionPredictor(grid), plane(grid, 4000), grid.cells()
    for step in range(4):
        depth, body = plane(grid, 4000), np.s_[40:80, 20 + 6 * step : 40 + 6 * step]
        depth[body] = 3000 - 100 * step
        prior = predictor.predict(depth, marked, empty, 4000, 0.1)
        marked = plane(grid, depth < 4000)
    assert np.array_equal(prior != 0.5, marked > 0)
    assert prior[44:76, 42:54].min() > 0.75  # with no shift in depth it would be 0.5
