"""The kernels of objects/, against their twins."""

from types import SimpleNamespace

import numpy as np
import plain_objects as plain
import pytest
from twin_inputs import DISTORTION, Bench, assert_close, assert_reached, look_at_room, motion

from depth_fg_seg.frames.frame import NO_READING
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.objects import density, floor, grouping, probes, tracker
from depth_fg_seg.objects.boxes import boxes_of
from depth_fg_seg.objects.density import HILL, MOST_HILLS, Density
from depth_fg_seg.objects.labels import depth_at_borders, labels_of
from depth_fg_seg.objects.occupancy import NO_FRAME, UNCONFIRMED, Occupancy
from depth_fg_seg.objects.samples import SAMPLE, Sampler
from depth_fg_seg.objects.stage import _read_only
from depth_fg_seg.objects.tracker import TRACK
from depth_fg_seg.objects.zones import Zone

GROUND = motion(0.3, -0.2, 0.9, 1.0, -2.0, 0.5)


def records(dtype, count, **fields):
    array = np.zeros(count, dtype)
    for name, values in fields.items():
        array[name] = values
    return array


def objects_of(array):
    return [SimpleNamespace(**dict(zip(array.dtype.names, each, strict=True))) for each in array.tolist()]


def assert_same_records(array, objects, but=()):
    for name in vars(objects[0]).keys() - but:
        expected = [getattr(each, name) for each in objects]
        np.testing.assert_allclose(array[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)


def patches(rng, shape, size, *values):
    rows, columns = np.indices(shape) // size
    return rng.choice(values, shape)[rows, columns]


def small_sampler(monkeypatch, shape, cell):
    monkeypatch.setattr("depth_fg_seg.objects.samples._CELLS", shape[0] * shape[1] / cell**2)
    return Sampler(CameraModel(shape, 0.9 * shape[1], 0.87 * shape[1], 0.48 * shape[1], 0.51 * shape[0], DISTORTION))


@pytest.mark.parametrize(("shape", "cell"), [((67, 93), 5), ((64, 128), 8), ((9, 11), 1)])
def test_samples(shape, cell, monkeypatch):
    rng, sampler = np.random.default_rng(0), small_sampler(monkeypatch, shape, cell)
    mask = patches(rng, shape, cell + 4, False, True, True)
    mask[cell : 2 * cell] = False
    depth = patches(rng, shape, cell + 2, 2000, 2300, 3000) + rng.integers(-99, 99, shape)
    holes = rng.random(shape) < patches(rng, shape, 2 * cell + 1, 0.1, 0.9, 1)
    depth = np.where(holes, rng.choice([0, NO_READING], shape), depth).astype(np.uint16)
    assert not sampler.read(_read_only(depth), _read_only(np.zeros(shape, np.uint8)))
    assert sampler.read(_read_only(depth), _read_only(mask * np.uint8(255)))
    for y, x in np.ndindex(sampler.pixels.shape):
        block = np.s_[y * cell : (y + 1) * cell, x * cell : (x + 1) * cell]
        assert (sampler.pixels[y, x], sampler.depths[y, x]) == plain.read_cell(
            depth[block] % NO_READING, mask[block], cell
        )
    expected = list(plain.place(sampler.pixels, sampler.depths, cell, sampler.rays, GROUND))
    assert_close([each[:-1] for each in sampler.place(GROUND).tolist()], expected, atol=1e-6)


def random_samples(rng, count, side, **more):
    x, y, z = rng.uniform((-side, -side, 0), (side, side, 2), (count, 3)).T
    return records(
        SAMPLE, count, x=x, y=y, z=z, pixels=rng.uniform(1, 64, count), area=rng.uniform(1e-4, 5e-3, count), **more
    )


@pytest.mark.parametrize("side", [0.9, 5.0], ids=["a_crowd", "too_many"])
def test_hills(side):
    finder = Density(400)
    finder.hills(random_samples(np.random.default_rng(1), 400, side))  # it leaves nothing behind
    samples = random_samples(np.random.default_rng(0), 400, side)
    hills, saddles, groups = plain.hills(objects_of(samples))
    assert_same_records(finder.hills(samples), hills)
    assert_close(finder.saddles[: len(hills), : len(hills)].tolist(), saddles, atol=1e-6)
    assert samples["group"].tolist() == groups
    assert (-1 in groups) if side > 1 else saddles[..., 0].any()


def random_hills(rng, count, side, far=4.0):
    x, y = rng.uniform((far - side, -side), (far + side, side), (count, 2)).T
    sizes = {
        "area": rng.uniform(0.1, 0.6, count) ** 2,
        "pixels": rng.uniform(50, 900, count),
        "peak": rng.uniform(0.5, 1, count),
    }
    top = rng.uniform(0.5, 1, count) * rng.choice([0.5, 2], count)
    return records(HILL, count, x=x, y=y, top=top, owner=range(count), claim=-1, track=-1, **sizes)


@pytest.mark.parametrize(("only_trunks", "far", "side"), [(True, 4, 1), (False, 4, 2), (False, 12, 3)])
def test_hills_join(only_trunks, far, side):
    rng, held = np.random.default_rng(0), 0
    for _ in range(12):
        hills, saddles = random_hills(rng, 14, side, far), np.zeros((MOST_HILLS, MOST_HILLS), density._SADDLE)
        hills["claim"] = rng.choice([-1, 0], 14) | np.arange(14)
        values = np.where(rng.random((14, 14, 1)) < 0.04, rng.uniform(0, (0.7, 1.5), (14, 14, 2)), (0, -np.inf))
        values = np.maximum(values, values.swapaxes(0, 1))
        saddles["density"][:14, :14], saddles["top"][:14, :14] = values.T
        plain.join(expected := objects_of(hills), values, only_trunks)
        grouping.join(hills, saddles, only_trunks)
        assert_same_records(hills, expected)
        assert_reached(joined=hills["owner"] != range(14))
        held += hills["held"].sum()
    assert bool(held) != only_trunks


@pytest.mark.parametrize("missed", [False, True])
@pytest.mark.parametrize("count", [30, 100], ids=["too_few_tracks", "enough"])
def test_tracking(missed, count):
    rng, fewest_pixels = np.random.default_rng(0), 150.0
    hills, tracks = random_hills(rng, 60, 2), records(TRACK, count, variance=0.01, covariance=0.02, speed_variance=0.3)
    hills["owner"][:10], hills["held"] = range(10, 20), rng.random(60) < 0.3
    tracks["x"], tracks["y"], tracks["z"], _ = GROUND @ rng.uniform((2, -2, 0, 1), (6, 2, 0, 1), (count, 4)).T
    for name in "vx", "vy", "vz", "surprise_x", "surprise_y":
        tracks[name] = rng.normal(0, 0.7, count)
    for name, most in ("area", 0.4), ("pixels", 900), ("age", 0.3), ("apart", 0.8):
        tracks[name] = rng.uniform(0, most, count)
    tracks["unseen"], tracks["frames"] = rng.choice([0, 0, 0.7, 2.35, 2.45], count), rng.integers(1, 4, count)
    tracks["id"], tracks["hill"] = rng.choice([0, 1], count) * np.arange(count), rng.choice([-1, 3, 3], count)
    tracks["alive"][: count - 8] = rng.random(count - 8) < 0.9
    samples = records(SAMPLE, 61, group=range(-1, 60))
    state = plain_tracks, plain_hills, plain_samples = [objects_of(each) for each in (tracks, hills, samples)]

    tracker._predict(tracks, hills, GROUND, 0.1, missed)
    plain.predict(plain_tracks, plain_hills, GROUND, 0.1, missed)
    assert_same_records(tracks, plain_tracks)
    assert_same_records(hills, plain_hills)
    assert_reached(claimed=hills["claim"] >= 0)
    tracker._match(tracks, hills, fewest_pixels, 0.05)
    plain.match(plain_tracks, plain_hills, fewest_pixels, 0.05)
    assert_same_records(tracks, plain_tracks, but={"cost"})
    used = tracker._update(tracks, hills, GROUND, fewest_pixels)
    assert used == plain.update(plain_tracks, plain_hills, GROUND, fewest_pixels)
    assert (used == count) == (count == 30)
    last_id = tracker._name(tracks, hills, samples, 800.0, 65533)
    assert last_id == plain.name(*state, 800.0, 65533) < 65533
    assert_same_records(tracks, plain_tracks, but={"cost", "last_x", "last_y", "expected_x", "expected_y"})
    assert_same_records(hills, plain_hills)
    assert_same_records(samples, plain_samples)


def test_boxes():
    rng = np.random.default_rng(0)
    samples = random_samples(rng, 150, 1.0, group=rng.integers(-1, 12, 150))
    samples["z"][samples["group"] == 3] = 0.5  # a box is at least a cell thick
    *found, _ = zip(*boxes_of(samples, 13, 8, GROUND), strict=True)  # the last has no samples
    for group, (position, size, pose) in enumerate(found):
        own = samples[samples["group"] == group]
        expected = plain.box(np.c_[own["x"], own["y"], own["z"]].astype(float), own["pixels"], own["area"], 8, GROUND)
        assert_close([*position, *size, *pose.flat], np.concatenate(expected, None))


@pytest.mark.parametrize(("shape", "cell", "thickness"), [((37, 53), 5, 400), ((32, 64), 4, 1600)])
def test_labels(shape, cell, thickness):
    rng, cells = np.random.default_rng(0), (-(-shape[0] // cell), -(-shape[1] // cell))
    groups, tracks = patches(rng, cells, 2, -1, 0, 1, 2, 3, 4), records(TRACK, 5, id=[0, 7, 300, 65535, 2])
    depths = (1300 + 300 * groups + 4 * rng.integers(0, thickness // 4, cells)) * (rng.random(cells) < 0.9)
    rows, columns = np.nonzero(depths)
    samples = records(
        SAMPLE, len(rows), row=rows, column=columns, depth=depths[rows, columns] / 1e3, group=groups[rows, columns]
    )
    depth = np.where(rng.random(shape) < 0.1, rng.choice([0, NO_READING], shape), rng.integers(800, 3200, shape) | 1)
    mask, ids = rng.random(shape) < 0.8, np.where((groups >= 0) & (depths > 0), tracks["id"][groups], 0)
    borders = depth_at_borders(samples, cell, _read_only(depth.astype(np.uint16)))
    found = labels_of(samples, tracks, cell, borders, _read_only(mask * np.uint8(255)))
    assert np.array_equal(found, plain.paint(ids, depths, cell, depth % NO_READING, mask))


# A camera 1.2 m over the floor, which looks ahead and a little down.
CAMERA = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.2], [0, 0, 0, 1]]) @ motion(-0.4, 0, 0, 0, 0, 0)


def test_objects_in_zones(monkeypatch):
    rng, sampler = np.random.default_rng(0), small_sampler(monkeypatch, (8, 8), 1)
    zones = [
        Zone(f"zone{each}", [0, 0, 0.5, 0.1, 0.2, 0.2, 0.4, 0.6, -0.1, 0.4], min_height=0.4, max_height=1.3)
        for each in range(30)
    ]
    poses = np.array([GROUND @ motion(*rng.normal(0, (0.1, 0.1, 2, 0.3, 0.3, 0.1))) for _ in zones])
    poses[0], tracks = 0, records(TRACK, 6, id=[0, 1, 2, 3, 4, 5])
    samples, blank = random_samples(rng, 120, 0.8, group=rng.integers(-1, 6, 120)), np.zeros((8, 8), np.uint8)
    view = sampler, GROUND @ CAMERA, _read_only(blank.astype(np.uint16)), _read_only(blank)
    verdicts = Occupancy(zones).judge(poses, GROUND, samples, tracks, view)
    assert verdicts[0].tolist() == [0, NO_FRAME]
    for zone, pose, (count, doubt) in zip(zones[1:], poses[1:], verdicts[1:], strict=True):
        groups = plain.objects_in(zone, np.linalg.inv(pose) @ GROUND, objects_of(samples))
        assert count == len(groups - {0})
        assert doubt == (UNCONFIRMED if 0 in groups else probes.SEEN if groups else probes.OUT_OF_VIEW)
    assert_reached(several=verdicts[:, 0] > 1, unconfirmed=verdicts[:, 1] == UNCONFIRMED)


def test_places_to_hide_in_zones(monkeypatch):
    rng, shape = np.random.default_rng(0), (120, 160)
    sampler, zones = small_sampler(monkeypatch, shape, 2), []
    camera, (rows, columns) = sampler.camera, np.indices(shape)
    falls = np.dstack([*camera.rays(rows, columns), np.ones(shape)]) @ -CAMERA[2, :3]
    depth = 1200 / np.maximum(falls, 0.2) * patches(rng, shape, 11, *[1] * 14, 0, 0.7) * (rng.random(shape) < 0.6)
    depth, unknown = depth.astype(np.uint16), patches(rng, shape, 13, *[0] * 9, 255).astype(np.uint8)
    for low, height in zip(rng.choice([-0.3, 0.05, 0.3], 80), rng.choice([0.12, 0.9, 2.4], 80), strict=True):
        zones.append(
            Zone(f"zone{len(zones)}", [0, 0, 0.42, 0, 0.42, 0.3, 0, 0.3], min_height=low, max_height=low + height)
        )
    places = [motion(0, 0, *rng.uniform((-3, 1.3, -1.3, -0.3), (3, 3, 1.3, 0.3))) for _ in zones]
    occupancy, nobody = Occupancy(zones), (records(SAMPLE, 0), records(TRACK, 0))

    def judge(depth, unknown):
        view = sampler, GROUND @ CAMERA, _read_only(depth), _read_only(unknown)
        return occupancy.judge(GROUND @ places, GROUND, *nobody, view)[:, 1]

    sights = (plain.Sight(camera, np.linalg.inv(CAMERA) @ place, depth, unknown) for place in places)
    expected = np.array([plain.doubt(*each) for each in zip(zones, -np.array(places)[:, 2, 3], sights, strict=True)])
    assert np.array_equal(judge(depth, unknown), expected)
    assert set(expected) == {probes.SEEN, probes.NO_READING, probes.HIDDEN, probes.OUT_OF_VIEW}
    # In a zone that was clear, readings may be missing for two frames.
    excused = (judge(np.full_like(depth, 9000), 0 * unknown) == probes.SEEN) & (expected == probes.NO_READING)
    for each in excused, excused, False:
        assert np.array_equal(judge(depth, unknown), np.where(each, probes.SEEN, expected))
    assert_reached(excused=excused)


@pytest.mark.parametrize("tilt", [0.0, -0.9, -1.2, 2.0])
def test_the_ground_frame(tilt):
    pose, frames = GROUND @ CAMERA @ motion(tilt, 0.05, 0.1, 0, 0, 0), np.zeros((2, 4, 4))
    floor._ground_frames(plane := np.linalg.inv(GROUND)[2], pose, frames)
    ground = plain.ground_frame(plane, pose)
    assert_close(frames, [ground, np.linalg.inv(ground) @ pose], atol=1e-9)


@pytest.mark.parametrize(
    ("tilt", "pan", "roll", "kinds"),
    [(-0.1, 0, 0.1, [0, 1, 2]), (-1.4, 0, 0, [1, 2]), (-0.5, 0, 0.6, [2]), (-1.5, 0.4, 0, [2]), (-1.9, 0, 0, [2])],
)
def test_the_planes_that_may_be_the_floor(tilt, pan, roll, kinds, monkeypatch):
    bench, pose = Bench((192, 256)), motion(tilt, 0, 0, 0, 0, 0) @ motion(0, pan, roll, 0, 0, 0)
    sampler, up = small_sampler(monkeypatch, bench.grid.shape, 4), -pose[1, :3]
    sampler.rays[..., :2], sampler.pixels[:] = bench.lens.rays[..., :2], bench.chance(0.1)
    cells = look_at_room(bench, pose, [(-300, 300, 0, 700, 2000)])[0] * bench.uniform(0.995, 1.005) * bench.chance(0.9)
    depth, planes = cells.astype(np.uint16).repeat(4, 0).repeat(4, 1), np.zeros((3, 4))
    scratch = np.empty((3, sampler.pixels.size), np.float32)
    floor._find_planes(_read_only(depth), 4, sampler.pixels, sampler.rays, up, scratch, planes)
    lattice = np.s_[:: floor._STRIDE, :: floor._STRIDE]
    expected = list(
        plain.floors((np.floor(cells) * (sampler.pixels == 0))[lattice], bench.lens.rays[lattice][..., :2], up)
    )
    assert np.flatnonzero(planes[:, 3]).tolist() == [kind for kind in range(3) if expected[kind]] == kinds
    assert_close(planes[kinds], [expected[kind] for kind in kinds], atol=1e-6)
