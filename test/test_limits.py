"""The limits that the README and the troubleshooting page state, each with its way out."""

from dataclasses import replace

import numpy as np
import pytest
from staging import Run

from depth_fg_seg import Segmenter
from depth_fg_seg.simulation import Drive, Path, Person, rooms
from depth_fg_seg.simulation.shapes import Box

DRIVING = Path([0.5, 5], x=[-2, -0.5], pitch=15)
RESTING = Path(x=-1, pitch=15)


def appears(low, high, color=(20, 20, 220)):
    return lambda time: [Box(low, high, color, foreground=True)] * (time > 2)


def found_share(run):
    return np.mean(run.result.mask[run.frame.truth] > 0)


def test_a_camera_that_drives_needs_intrinsics():
    assert Run(Drive(path=DRIVING), 4, 3, intrinsics=False).states == {"camera_moving"}
    assert Run(Drive(path=DRIVING), 4, 3).states == {"tracking"}


@pytest.mark.parametrize(("path", "color", "found"), [(RESTING, True, 1), (RESTING, False, 0), (DRIVING, True, 0)])
def test_a_screen_that_lights_up_is_found_only_by_colour_at_rest(path, color, found):
    run = Run(Drive(path=path, moving=appears((4.595, -2.0, 1.3), (4.6, -1.0, 1.9))), 4, color=color)
    assert run.states == {"tracking"}
    assert found_share(run) == pytest.approx(found, abs=0.1)


@pytest.mark.parametrize(("height", "found"), [(0.02, 0), (0.15, 1)])
def test_in_motion_a_very_low_thing_is_missed(height, found):
    run = Run(Drive(path=DRIVING, moving=appears((1.2, -0.3, 0.0), (1.6, 0.3, height))), 4)
    assert found_share(run) == pytest.approx(found, abs=0.25)


def test_someone_is_background_until_they_move_unless_a_saved_model_knows_the_place(tmp_path):
    drive = Drive(people=[Person(Path([3, 4], x=2.5, y=[0, 0.7]))])
    assert Run(drive, 2.5).recall == 0
    Run(drive, 6, 4).assert_right()
    Run(Drive(), 1.5).segmenter.save(tmp_path / "room.model")
    (segmenter := Segmenter()).load(tmp_path / "room.model")
    Run(drive, 2.5, 0, segmenter=segmenter).assert_right()


@pytest.mark.parametrize(("given", "followed"), [(None, False), ("odometry", True), ("color", True)])
def test_depth_cannot_show_the_way_along_a_bare_corridor(given, followed):
    corridor = Box((-5.0, -1.0, 0.0), (60.0, 1.0, 2.5), pattern=0.3, hollow=True)
    run = Run(Drive([corridor], Path([1, 5], x=[0, 3])), 5.5, **({given: True} if given else {}))
    assert run.states == {"tracking"}
    start = run.frame.drive.at(0).odometry[:3, 3] if given == "odometry" else 0
    assert (abs(np.linalg.norm(run.result.pose[:3, 3] - start) - 3) < 0.5) == followed


def test_someone_who_returns_no_depth_is_unknown_only_in_front_of_a_surface():
    drive = Drive(rooms.OPEN_FLOOR, people=[Person(Path([1, 3], x=3, y=[-2.6, 0]), black=True)])
    run, behind = Run(drive, 4), replace(drive, people=()).at(0).reading > 0
    assert run.result.unknown[run.frame.truth & behind].mean() > 150
    assert run.result.unknown[run.frame.truth & ~behind].mean() < 10


def test_a_moved_chair_is_foreground_until_a_reset_or_absorb_after():
    drive = Drive(path=RESTING, moving=appears((1.5, -0.3, 0.0), (2.0, 0.2, 0.9)))
    run = Run(drive, 200, 190, rate=1)
    run.assert_right()
    run.segmenter.reset()
    assert Run(drive, 203, 202, segmenter=run.segmenter, start=200).recall == 0
    assert Run(drive, 9, 8, segmenter=Segmenter(absorb_after=4)).recall == 0


def test_a_curtain_is_in_the_mask_until_it_has_swung_often_enough():
    run = Run(drive := Drive(moving=rooms.curtain), 4, rate=8)
    assert run.false > 0.005
    Run(drive, 60, 55, rate=8, segmenter=run.segmenter, start=4).assert_right()


def test_a_start_behind_someone_who_then_leaves_a_void_is_blind_until_a_reset():
    drive = Drive(rooms.OPEN_FLOOR, Path(pitch=-12), [Person(Path([2, 3], x=0.9, y=[0, 1.5]))])
    run = Run(drive, 5, 4)
    assert run.states == {"blind"}
    run.segmenter.reset()
    assert Run(drive, 7, 6, segmenter=run.segmenter, start=5).states == {"tracking"}
