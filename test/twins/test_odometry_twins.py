"""The kernels of odometry/, against their twins."""

import math

import numpy as np
import plain_odometry as plain
import pytest
from twin_inputs import NOISE, Bench, assert_close, assert_reached, both_widths, look_at_room, motion

from depth_fg_seg.frames.frame import ColorImage
from depth_fg_seg.odometry import icp, rest, search, selection
from depth_fg_seg.odometry.alignment import UNSEEN_SCORE, Aligner, Guess
from depth_fg_seg.odometry.features import EDGES, FACING, MASKED, SLACK, TILE, A, B, C, FeatureSampler, X, Y, Z

PLACED = [X, Y, Z, MASKED, TILE]
BOARDS = (-700, -200, -450, 300, 2000), (300, 1000, -700, -100, 2900)


def sample(bench, depth, foreground, brightness=None, fill=1.0, noise=NOISE):
    frame, sampler = bench.frame(depth, fill), FeatureSampler(bench.grid)
    if brightness is not None:
        frame = frame._replace(color=ColorImage((), (bench.plane(brightness),) * 3, 0.0))
    return sampler.sample(frame, bench.flags(foreground), noise), sampler


def assert_placed(bench, table, depth, foreground, cells):
    expected = [plain.placed(depth, foreground, bench.lens, bench.grid.cell_shape, y, x) for y, x, *_ in cells]
    assert_close(table[PLACED].T, expected, atol=1e-3)
    assert_reached(masked=table[MASKED])


@both_widths
@pytest.mark.parametrize("noise", [NOISE, (3.0, 2e-5)], ids=["quiet", "noisy"])
def test_features_on_surfaces(shape, noise):
    bench = Bench(shape)
    depth = (look_at_room(bench, np.eye(4), BOARDS)[0] + bench.uniform(-40, 40)) * bench.chance(0.9)
    found, sampler = sample(bench, depth, foreground := bench.chance(0.1), noise=noise)
    sites = [(int(y), int(x)) for y, x, *_, step in sampler._sites.T if step]
    expected = {cell: each for cell in sites if (each := plain.surface_at(depth, bench.lens, noise, *cell))}
    table = found.surfaces[:, found.surfaces[Z] > 0]
    assert found.on_surfaces == len(expected) < len(sites)
    assert_placed(bench, table, depth, foreground, expected)
    assert_close(table[[A, B, C, FACING, SLACK]].T, list(expected.values()))


@pytest.mark.parametrize(("shape", "size", "stride"), [((91, 139), 6, 1), ((52, 128), 4, 1), ((229, 275), 3, 2)])
def test_features_on_edges(shape, size, stride):
    bench = Bench(shape)
    depth, fill = bench.surfaces(0, 1000, 1200, 2000, 2200, 4000, size=size, rough=45), bench.uniform(0, 1)
    found, sampler = sample(bench, depth, foreground := bench.chance(0.1), fill=fill)
    table, expected = found.table[:, found.starts[0] : found.starts[1]], plain.edges(depth, NOISE, stride)
    table = table[:, table[Z] > 0]
    places = bench.lens.project(table[: Z + 1].T.astype(float), np.eye(4))[:, :2].round()
    edges = [tuple(each) for each in np.c_[places, table[B], table[A]].astype(int).tolist()]
    assert sampler._strides[1] == stride
    assert (len(expected) > EDGES) == (stride > 1)
    assert len(set(edges) & set(expected)) == found.in_all - found.on_surfaces == min(len(expected), EDGES)
    # Of too many, an even choice is taken.
    assert [y for y, *_ in edges] == [expected[each * len(expected) // len(edges)][0] for each in range(len(edges))]
    assert_placed(bench, table, depth, foreground, edges)
    assert_close(table[C], [fill[y, x] for y, x, *_ in edges])


@pytest.mark.parametrize("shape", [(52, 128), (157, 179)])
def test_features_on_texture(shape):
    bench = Bench(shape)
    depth, foreground = bench.surfaces(2000, 3000, size=9, rough=50, holes=0.02), bench.chance(0.1)
    brightness = 100 + bench.uniform(0, 1) * bench.pick(5, 40, size=5)
    found, sampler = sample(bench, depth, foreground, brightness)
    table = found.table[:, found.starts[1] :]
    table, cells = table[:, table[Z] > 0], plain.textured_cells(depth, foreground, brightness, sampler._strides[2])
    expected = [plain.placed(depth, foreground, bench.lens, bench.grid.cell_shape, *cell) for cell in cells]
    assert len(cells) > 20
    assert_close(table[PLACED].T, expected, atol=1e-3)
    assert_close(table[A], [brightness[cell] for cell in cells])


@pytest.mark.parametrize(
    ("shape", "error", "steps", "lag", "masking"),
    [
        ((91, 139), 0.002, 0, 0.02, True),
        ((52, 128), 0.05, 1, 0.0, False),
        ((52, 128), 0.02, 2, 0.0, True),
        ((75, 107), 0.05, 10, 0.0, True),
    ],
)
def test_alignment(shape, error, steps, lag, masking):
    """Since the keyframe, one board has gone and another has come, and the light is brighter."""
    bench, truth = Bench(shape), motion(0.01, 0.08, -0.02, 0.1, -0.02, 0.15 if masking else -0.3)
    depth, brightness = look_at_room(bench, np.eye(4), [*BOARDS, (100, 500, 0, 400, 2400)])
    hidden = bench.chance(0.04)
    brightness = np.ascontiguousarray(bench.flags(brightness * bench.chance(0.9) * ~hidden))
    view = bench.view(depth * bench.chance(0.96), np.eye(4), hidden, bench.uniform(0.5, 1), brightness=brightness)
    depth, brightness = look_at_room(
        bench, truth, [*BOARDS, (-100, 200, -400, -50, 1700), (1150, 1900, -300, 300, 2000)]
    )
    depth += bench.uniform(-12, 12)
    features, _ = sample(bench, depth, bench.chance(0.06), 1.1 * brightness, bench.uniform(0.5, 1))
    guess = Guess(truth @ motion(*error * np.array([0.3, -0.6, 0.2, 0.5, 0.3, -0.7])).round(4), error, error)

    found = Aligner(features, bench.rays, NOISE, lag).align(view, guess, steps, masked_too=not masking)
    table, images = features.table.T.astype(float), [bench.crop(each).astype(float) for each in view.images]
    pose, last, information, scores = plain.align(
        table, features.starts, images, bench.lens, NOISE, guess, lag, masking, steps
    )
    tally, scale = last.tally, np.sqrt(np.outer(np.diag(information), np.diag(information)))
    assert_close(found.pose, pose, atol=2e-6)
    assert_close(found.information / scale, information / scale)
    assert_close(found.outcomes[icp.SCORE], scores, atol=1e-3)
    assert_close(
        found.residuals[1][table[: features.starts[0], Z] > 0],
        last.residuals[np.flatnonzero(features.surfaces[Z])],
        atol=0.05,
    )
    shares = [tally[name] / tally["counted"] for name in ("matched", "in_front", "behind")]
    assert_close([found.counted, found.matched, found.in_front, found.behind], [tally["counted"], *shares])
    assert found.misfit == pytest.approx(math.sqrt(tally["squares"] / tally["matched"]), rel=1e-4)
    assert found.pretended == pytest.approx(icp.INDEPENDENT * tally["pretended"], rel=1e-4)
    assert found.score == pytest.approx((scores.sum() + UNSEEN_SCORE * tally["unseen"]) / features.in_all, rel=1e-4)
    assert min(*shares, tally["unseen"], *map(np.count_nonzero, np.split(scores, features.starts))) > 0


@both_widths
def test_the_share_that_is_off_the_fixed_view(shape):
    bench = Bench(shape)
    depth, foreground = bench.surfaces(2000, rough=60), bench.chance(0.2)
    reference = np.where(bench.chance(0.1), -1, bench.surfaces(2000))  # -1 is hidden
    planes = bench.plane(depth), bench.flags(foreground), bench.plane(reference)
    expected = plain.cells_off(depth, foreground, reference, NOISE)
    assert rest.share_off(*planes, NOISE) * planes[0].size == pytest.approx(expected)
    assert expected > 50


@both_widths
def test_the_best_of_many_poses(shape):
    bench, truth = Bench(shape), motion(0.02, 0.2, 0, 0.1, 0, 0.1)
    depth = look_at_room(bench, np.eye(4), BOARDS)[0] * bench.chance(0.9)
    stored = bench.view(depth, np.eye(4), bench.chance(0.1)).keyframe.depth
    features, _ = sample(bench, look_at_room(bench, truth, BOARDS[:1])[0], False)
    probes = search._probes(features)
    trials = np.array([truth @ motion(0, pan, 0, 0, 0, 0.03) for pan in (-1.2, -0.2, 0.01, 0.1, 0.5, 3)])
    expected = [plain.trial_score(probes.T.astype(float), bench.crop(stored), bench.lens, pose) for pose in trials]
    assert_close([search.best_trial(probes, stored, bench.rays[0], pose[None])[1] for pose in trials], expected, 1e-4)
    assert search.best_trial(probes, stored, bench.rays[0], trials)[0] == np.argmax(expected) == 2


@both_widths
@pytest.mark.parametrize("ahead", [-0.3, 0.3])
def test_what_a_keyframe_knows_of_the_view(shape, ahead):
    bench, pose, known = Bench(shape), motion(0.02, 0.1, 0, 0.1, 0, ahead), np.zeros(selection.PROBES**2)
    depth, foreground = bench.surfaces(2000, rough=300), bench.chance(0.2)
    stored = bench.view(bench.surfaces(2000 + 1e3 * ahead, rough=300), pose, bench.chance(0.1)).keyframe.depth
    selection._knowledge((bench.plane(depth), bench.flags(foreground)), bench.rays, stored, pose, known)
    assert_close(known, plain.knowledge(depth, foreground, stored, bench.lens, pose, bench.grid.cell_shape))
    assert_reached(known=known, on_an_object=known > 1)


def test_the_choice_of_keyframes():
    rng, lengths = np.random.default_rng(0), set()
    for candidates in range(1, selection.CANDIDATES + 1):
        known = rng.uniform(0.2, 1, (candidates, 20)) * (rng.random((candidates, 20)) < 0.4)
        log_ages, worth = rng.uniform(0, candidates / 2, candidates), rng.choice([1, selection.LOYALTY], candidates)
        chosen, expected = np.zeros(selection.MOST_VIEWS, np.int64), plain.pick(known, log_ages, worth)
        assert chosen[: selection._pick(known, log_ages, worth, np.zeros(20), chosen)].tolist() == expected
        lengths.add(len(expected))
    assert {1, 4, selection.MOST_VIEWS} <= lengths
