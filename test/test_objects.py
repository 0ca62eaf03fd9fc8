"""Objects, from the exact masks of generated drives."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.objects import ObjectStage, Zone, tracker
from depth_fg_seg.simulation import Box, Drive, Path, Person, pinhole, rooms, sensors

AZURE_KINECT = CameraModel((288, 320), 252.0, 252.0, 161.0, 166.0, (5.3, 3.4, 1e-4, -1e-4, 0.17, 5.6, 5.1, 0.93))
AHEAD, CORNER, CEILING = Path(x=-1, pitch=8), Path(x=-1.5, z=2.6, pitch=28), Path(x=2, z=3.1, pitch=90)
VIEWS = pytest.mark.parametrize("path", [AHEAD, CORNER, CEILING], ids=["ahead", "corner", "ceiling"])


def watch(drive, seconds, rate=10, poses=True, spoil=None, start=0.0, stage=None, **settings):
    """Each frame with its findings. Without poses, the fixed frame is the first optical one."""
    stage, seen = stage or ObjectStage(), []
    to_fixed = np.eye(4) if poses else np.linalg.inv(drive.at(start).pose)
    for frame in drive.frames(seconds, rate, start):
        depth, mask, unknown = frame.reading, frame.truth * np.uint8(255), np.zeros(frame.depth.shape, np.uint8)
        if spoil:
            spoil(frame, mask, unknown)
        given = {"z_up": poses, "seconds": 1 / rate, "tracking": True, "min_object_size": 0.0003, **settings}
        given |= {name: value(frame) for name, value in given.items() if callable(value)}
        seen.append((frame, stage.step(depth, mask, unknown.copy, drive.camera, to_fixed @ frame.pose, **given)))
    return seen


def ids_of(seen, person):
    """The id on most of the person's pixels, in each frame that shows them well."""
    bodies = [found.labels[frame.people == person] for frame, found in seen]
    return {int(np.bincount(body).argmax()) for body in bodies if len(body) > 800}


def counts(seen):
    return {len(found.objects) for _, found in seen}


@pytest.mark.parametrize("sensor", [sensors.STRUCTURED_LIGHT, sensors.STEREO, sensors.TIME_OF_FLIGHT])
def test_a_walker_has_their_place_speed_and_box_while_the_robot_drives(sensor):
    walker = Person(Path([-1, 4], x=[3.2, 2.2], y=[-2, 2]))
    seen = watch(Drive(path=Path([0, 3], x=[-2, -0.8], yaw=[-8, 15]), people=[walker], sensor=sensor), 2.5)
    assert counts(seen) == ids_of(seen, 1) == {1}
    assert max(np.linalg.norm(found.objects[0].position - frame.centres[1]) for frame, found in seen) < 0.08
    errors = [np.linalg.norm(found.objects[0].velocity - (-0.2, 0.8, 0)) for _, found in seen]
    assert np.median(errors) < 0.07
    assert seen[-1][1].objects[0].size[2] == pytest.approx(1.75, abs=0.1)


def test_the_velocity_follows_a_stop_within_a_second():
    seen = watch(Drive(path=AHEAD, people=[Person(Path([0, 2], x=2.5, y=[-1.2, 1.2]))]), 3.1)
    assert np.linalg.norm(seen[15][1].objects[0].velocity) == pytest.approx(1.2, abs=0.15)
    assert np.linalg.norm(seen[30][1].objects[0].velocity) < 0.15


def test_the_lens_is_undone():
    drive = Drive(people=[Person(Path(x=2.6, y=-1.7))], camera=AZURE_KINECT, sensor=sensors.TIME_OF_FLIGHT)
    ((frame, found),) = watch(drive, 0.1)
    assert found.objects[0].position == pytest.approx(frame.centres[1], abs=0.03)


def test_the_box_fits_a_turned_crate():
    crate = Box((1.4, -0.3, 0), (2.6, 0.3, 0.7), foreground=True).turned((2, 0, 0), yaw=30)
    (found,) = watch(Drive([*rooms.OFFICE, crate], CORNER, sensor=sensors.NOISELESS), 0.1)[0][1].objects
    assert found.size == pytest.approx([1.2, 0.6, 0.7], abs=0.1)
    assert found.orientation == pytest.approx([0, 0, np.sin(np.radians(15)), np.cos(np.radians(15))], abs=0.03)
    assert found.corners.mean(0) == pytest.approx([2, 0, 0.35], abs=0.04)


@pytest.mark.parametrize(
    ("posture", "cover"),
    [
        ("standing", Box((1.5, -2, 0.8), (1.55, 2, 1.1))),
        ("standing", Box((1.5, -0.04, 0), (1.55, 0.04, 3))),
        ("sitting", Box((1.9, -0.3, 0.4), (1.95, 0.3, 0.9))),
        ("lying", Box((1.9, -0.25, 0), (1.95, 0.15, 0.9))),
    ],
)
@pytest.mark.parametrize("yaw", [0, 90])
def test_someone_who_is_cut_in_the_picture_is_one_object(posture, cover, yaw):
    person = Person(Path(x=2.5, yaw=yaw - 20), posture)
    seen = watch(Drive([*rooms.OFFICE, cover], AHEAD, [person], sensor=sensors.STEREO), 0.8)[3:]
    assert counts(seen) == {1}
    assert all(np.mean(found.labels[frame.truth] == 1) > 0.97 for frame, found in seen)


@VIEWS
def test_someone_who_sits_down_and_falls_keeps_one_id(path):
    postures = {0.6: "standing", 1.2: "sitting", 1.6: "sitting", 2.2: "lying"}
    seen = watch(Drive(path=path, people=[Person(Path(x=2, yaw=60), postures, fidget=0.1)]), 2.8)
    assert counts(seen) == {1}
    assert {found.objects[0].id for _, found in seen} == {1}


@VIEWS
def test_two_who_come_shoulder_to_shoulder_stay_two(path):
    people = [Person(Path([0.5, 1.5, 2.5, 3.5], x=2, y=np.array([0.9, 0.22, 0.22, 0.9]) * side)) for side in (1, -1)]
    seen = watch(Drive(path=path, people=people), 3.5)
    assert counts(seen) == {2}
    assert sorted([*ids_of(seen, 1), *ids_of(seen, 2)]) == [1, 2]
    frame, found = seen[20]
    assert all(np.mean(found.labels[frame.people == n] == min(ids_of(seen, n))) > 0.9 for n in (1, 2))


@VIEWS
def test_two_who_walk_in_side_by_side_are_two(path):
    people = [Person(Path([-1, 2], x=[4, 1], y=y)) for y in (0.27, -0.27)]
    assert counts(watch(Drive(path=path, people=people), 1.0, start=0.5)) == {2}


@VIEWS
def test_two_who_cross_keep_their_ids(path):
    people = [Person(Path([0, 2.4], x=x, y=[side, -side])) for x, side in ((1.8, 1.2), (2.3, -1.2))]
    seen = watch(Drive(path=path, people=people, sensor=sensors.STEREO), 2.4)
    assert sorted([*ids_of(seen, 1), *ids_of(seen, 2)]) == [1, 2]


@pytest.mark.parametrize(("pause", "ids"), [(0.0, 1), (1.6, 1), (3.5, 2)])
def test_an_id_lasts_two_seconds_behind_a_screen(pause, ids):
    walker = Person(Path([0, 1.5, 1.5 + pause + 1e-3, 3 + pause], x=2.5, y=[-1.5, 0, 0, 1.5]))
    seen = watch(Drive([*rooms.OFFICE, Box((1.5, -0.4, 0), (1.55, 0.4, 3))], AHEAD, [walker]), 3 + pause)
    assert counts(seen) == {0, 1}
    assert len(ids_of(seen, 1)) == ids


def test_an_id_lasts_while_the_camera_looks_away_and_not_over_a_restart():
    stage, turn = ObjectStage(), Path([0.3, 0.8, 2.4, 2.9], yaw=[0, 90, 90, 0])
    drive = Drive(path=turn, people=[Person(Path(x=2.5))])
    seen = watch(drive, 3.2, stage=stage)
    assert sum(not found.objects for _, found in seen) >= 20
    assert ids_of(seen, 1) == {1}
    stage.restart()
    assert ids_of(watch(drive, 0.2, stage=stage), 1) == {2}


@pytest.mark.parametrize(
    "path",
    [
        AHEAD,
        CORNER,
        CEILING,
        Path(x=2, y=-1.8, z=3.1, yaw=90, pitch=90),  # a wall fills the bottom of the picture, as a floor would
        Path([0, 2], x=[-2, -1], yaw=[-10, 10], pitch=[25, -5], roll=[10, -10]),
    ],
)
def test_up_comes_from_the_floor_in_view(path):
    walker = Person(Path([0, 2], x=2, y=[-1.5, -0.5] if np.min(path.y) else [-0.5, 0.5]))
    seen = watch(Drive(path=path, people=[walker], sensor=sensors.STEREO), 2, poses=False)
    (found,) = seen[-1][1].objects
    assert (seen[0][0].pose @ found.box_pose)[2, 2] > np.cos(np.radians(2))
    assert seen[0][0].pose[:3, :3] @ found.velocity == pytest.approx([0, 0.5, 0], abs=0.15)


def test_a_wall_that_was_taken_for_the_floor_gives_way_to_the_floor():
    drive = Drive(path=Path([0.5, 1], x=1, z=1.6, pitch=[-8, 25]))
    seen = watch(drive, 2, poses=False, zones=(Zone("any", [0, 0, 1, 0, 1, 1]),))
    ups = [(seen[0][0].pose @ found.zones["any"].pose)[2, 2] for _, found in seen]
    assert ups[0] < 0.1
    assert ups[-1] > 0.999


def test_specks_and_a_spilt_outline_make_no_object():
    rng = np.random.default_rng(0)

    def spoil(frame, mask, unknown):
        mask[:] = cv2.dilate(mask, np.ones((3, 3), np.uint8))
        mask[rng.random(mask.shape) < 0.0005] = 255
        row, column = rng.integers(0, 230), rng.integers(0, 310)
        mask[row : row + 8, column : column + 8] = 255

    assert counts(watch(Drive(people=[Person(Path(x=2.5))]), 2, spoil=spoil)) == {1}


@pytest.mark.parametrize(("least", "objects"), [(0.0003, 2), (0.01, 0)])
def test_two_cups_are_two_objects_unless_they_are_too_small(least, objects):
    cups = [Box((1.2, y, 0.8), (1.28, y + 0.08, 0.9), foreground=True) for y in (0, 0.25)]
    drive = Drive([*rooms.OFFICE, Box((1, -1, 0.7), (2, 1, 0.8)), *cups], Path(pitch=20))
    found = watch(drive, 0.5, min_object_size=least)[-1][1]
    assert len(found.objects) == found.labels.max() == objects


def test_findings_stay_valid_and_repeat():
    drive = Drive(people=[Person(Path([0, 1], x=x, y=[-0.3 * x, 0.3])) for x in (2, 3)])
    first, longer = watch(drive, 0.5)[-1][1], watch(drive, 1.5)[4][1]
    assert np.array_equal(first.labels, longer.labels)
    assert [repr(each) for each in first.objects] == [repr(each) for each in longer.objects] != []


def test_without_intrinsics_there_are_no_objects():
    found = watch(Drive(people=[Person(Path(x=2))], camera=replace(pinhole(), calibrated=False)), 0.1)[0][1]
    assert found.objects == ()
    assert found.labels.shape == (240, 320)
    assert not found.labels.any()


def test_ids_wrap_round_those_in_use():
    stage, standing = ObjectStage(), Person(Path(x=2.5))
    watch(Drive(people=[standing]), 0.1, stage=stage)
    stage._tracker._last_id = 65534
    found = watch(Drive(people=[standing, *(Person(Path(x=2.5, y=y)) for y in (1, -1))]), 0.1, stage=stage)[0][1]
    assert [each.id for each in found.objects] == np.unique(found.labels)[1:].tolist() == [1, 2, 65535]


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (61, 83), (480, 640)])
def test_any_depth_under_any_mask_gives_a_bounded_answer(shape):
    rng, stage = np.random.default_rng(0), ObjectStage()
    for index, share in enumerate([1, 0.5, 0.01, 1, 0, 1]):
        depth, mask = rng.integers(0, 65535, shape, np.uint16), (rng.random(shape) < share).view(np.uint8)
        settings = {"z_up": index > 3, "seconds": index / 10, "tracking": True, "min_object_size": 0}
        found = stage.step(depth, mask, mask.copy, pinhole(shape), np.eye(4), **settings)
        assert len(found.objects) <= tracker.MOST_OBJECTS
        assert all(np.isfinite([*each.position, *each.velocity, *each.size]).all() for each in found.objects)
        assert set(np.unique(found.labels)) <= {0, *(each.id for each in found.objects)}
        assert not found.labels[mask == 0].any()


def test_after_the_warm_up_nothing_compiles():
    program = """
import sys
import numpy as np
from depth_fg_seg import objects
from depth_fg_seg.geometry.camera import CameraModel

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("depth_fg_seg.objects")]
    return {(name, s) for m in modules for name, k in vars(m).items() for s in getattr(k, "signatures", ())}

objects.warm_up()
before, stage, rng = signatures(), objects.ObjectStage(), np.random.default_rng(0)
for index, shape in enumerate([(1, 1), (40, 60), (40, 60), (480, 640)]):
    depth, mask = rng.integers(0, 5000, shape, np.uint16)[::-1], np.full(shape, index != 1, np.uint8, order="F")
    zones = (objects.Zone("a", [0, 0, 1, 0, 1, 1], frame_id="odom"),) * index
    found = stage.step(
        depth, mask, mask.copy, CameraModel(shape, 50, 50, 9, 9), np.eye(4, dtype=int).T, z_up=index > 1, seconds=1,
        tracking=True, min_object_size=0, zones=zones, frames={"odom": np.eye(4, dtype="f4")},
    )
    found.objects, found.labels
assert before and signatures() == before, signatures() - before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
