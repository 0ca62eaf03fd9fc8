"""Ordinary rooms before a camera at rest, and saved models before one that has been moved a little."""

from dataclasses import replace

import numpy as np
import pytest
from staging import Run, box

from depth_fg_seg import Segmenter
from depth_fg_seg.simulation import Drive, Path, Person, rooms, sensors
from depth_fg_seg.simulation.shapes import Box

ENTERS = Person(Path([1, 3], x=2.5, y=[-2.2, 0.2]))


def door_open(since, until):
    def moving(time):
        return [rooms.door(np.interp(time, [since, since + 1, until, until + 1], [0, 90, 90, 0]))]

    return Drive(rooms.DOORWAY, moving=moving)


def fan(time):
    blade = Box((3.0, -0.4, 1.42), (3.02, 0.4, 1.58))
    return [blade.turned((3.0, 0.0, 1.5), roll=2222 * time)]


ROOMS = {  # a drive, its seconds and its frame rate
    "door": (door_open(4, 9), 13, 10),
    "door_for_minutes": (door_open(5, 300), 310, 1),
    "curtain": (Drive(moving=rooms.curtain), 45, 8),
    "fan": (Drive(moving=fan), 50, 15),
    "far_on_an_open_floor": (Drive(rooms.OPEN_FLOOR, people=[Person(Path([2, 5], x=6.5, y=[-4.5, 0]))]), 7, 10),
    "in_a_void": (Drive(rooms.OPEN_FLOOR, Path(pitch=-20), [ENTERS]), 5, 10),
    "backs_away": (Drive(people=[Person(Path([3, 4], x=[2.2, 2.8]))]), 7, 15),
    "where_another_stood": (
        Drive(people=[Person(Path([6, 8], x=2.5, y=[0, 2.4])), Person(Path([9, 11], x=2.52, y=[-2.4, 0]))]),
        15,
        10,
    ),
    "creeps_out_of_the_wall": (Drive((rooms.WALLS,), people=[Person(Path([2, 50], x=[4.8, 4.2]))]), 52, 4),
    "lingering_noise": (Drive(sensor=replace(sensors.STEREO, linger=1.5)), 10, 30),
    "sagging_mount": (Drive(path=Path([4, 12], pitch=[0, 2.5]), people=[ENTERS]), 14, 10),
}


@pytest.mark.parametrize("name", ROOMS)
def test_an_ordinary_room_ends_right(name):
    drive, seconds, rate = ROOMS[name]
    Run(drive, seconds, seconds - 1, rate, intrinsics=False).assert_right(recall=0.8)


def test_someone_who_works_at_a_desk_for_ten_minutes_is_found_throughout():
    worker = Person(Path([1, 4], x=[1.5, 3.3], y=[-2.2, 0]), {4: "standing", 5: "sitting"}, fidget=0.15)

    def cup(time):
        return [Box((3.9, -0.1, 0.75), (4.0, 0.0, 0.9), foreground=True, shift=(0, 0.4 * np.sin(time / 9), 0))] * (
            time > 6
        )

    run = Run(Drive(people=[worker], moving=cup), 600, 4, rate=2)
    run.assert_right()
    assert run.least_recall > 0.85


def test_someone_who_lies_on_the_floor_under_stereo_noise_is_found_throughout():
    fallen = Person(Path([1, 3], x=2.2, y=[-2.2, 0]), {3: "standing", 4: "lying"})
    run = Run(Drive(path=Path(z=1.6, pitch=25), people=[fallen], sensor=sensors.STEREO), 120, 3, rate=4)
    run.assert_right()
    assert run.least_recall > 0.8


def test_a_first_frame_that_comes_several_times_does_not_hide_the_noise():
    drive, segmenter = Drive(sensor=replace(sensors.STRUCTURED_LIGHT, linger=0)), Segmenter()
    for frame in drive.frames(1):
        assert not segmenter.apply((drive.at(0) if frame.stamp < 0.3 else frame).reading, stamp=frame.stamp).mask.any()


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_lingers_makes_nothing_false_in_a_new_view(seed):
    assert Run(Drive(sensor=sensors.STEREO, seed=seed), 3, 0.5, rate=30).false < 5e-4


def test_a_stream_of_people_never_becomes_background():
    run = Run(Drive(people=[Person(Path(np.arange(1, 60, 1.5), x=2.5, y=[-1.0, 1.0] * 20))]), 45, 40, rate=10)
    run.assert_right(recall=0.95)


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("move", [{"yaw": 1}, {"pitch": 3}, {"y": 0.3}, {"yaw": 12, "roll": 2}], ids=str)
def test_a_saved_model_finds_someone_after_the_camera_was_moved(move, learning, tmp_path):
    Run(Drive(), 2).segmenter.save(tmp_path / "room.model")
    segmenter = Segmenter(learning=learning)
    segmenter.load(tmp_path / "room.model")
    Run(Drive(path=Path(**move), people=[ENTERS]), 6, 4, segmenter=segmenter, start=4).assert_right()


def test_a_loaded_model_of_another_room_is_kept_and_never_tracks(tmp_path):
    Run(Drive(), 2).segmenter.save(tmp_path / "room.model")
    segmenter = Segmenter()
    segmenter.load(tmp_path / "room.model")
    run = Run(Drive(rooms.DOORWAY, Path(z=0.8, yaw=30)), 3, 0, segmenter=segmenter)
    assert run.states == {"camera_moving"}
    assert "loaded model" in run.result.cause
    Run(Drive(people=[ENTERS]), 5, 4, segmenter=segmenter, start=4).assert_right()


@pytest.mark.parametrize("path", [Path(), Path([1, 5], x=[-1, 0.5])], ids=["at_rest", "driving"])
def test_someone_who_returns_no_depth_is_unknown(path):
    run = Run(Drive(path=path, people=[replace(ENTERS, black=True)]), 4)
    body, unknown = run.frame.truth, run.result.unknown > 0
    assert run.states == {"tracking"}
    assert unknown[body].mean() > 0.8
    assert unknown[~body].mean() < 0.05


def test_space_that_is_new_is_unknown_for_a_moment_and_for_good_if_the_model_is_frozen():
    turn = Drive(path=Path([2, 2.4], yaw=[0, 20], easing=0.1))
    assert Run(turn, 2.5).result.unknown[:, :60].mean() > 200
    assert Run(turn, 4).result.unknown.mean() < 3
    frozen = Run(turn, 2).segmenter
    frozen.configure(learning=False)
    result = Run(turn, 5, segmenter=frozen, start=2).result
    assert result.state == "tracking"
    assert result.unknown[:, :60].mean() > 200
    assert result.unknown[:, 150:].mean() < 3


@pytest.mark.parametrize("rate", [2, 8, 30])
def test_a_model_that_is_frozen_from_the_start_knows_its_view(rate):
    run = Run(Drive(), 3, 2, rate, segmenter=Segmenter(learning=False))
    assert run.states == {"tracking"}
    assert run.result.unknown.mean() < 3


def test_what_is_ignored_is_unknown_and_teaches_nothing():
    arm = box((240, 320), 0.3, 1, 0.1, 0.42)

    def with_arm(arguments):
        return arguments | {"depth": np.where(arm, np.uint16(700), arguments["depth"]), "ignore": arm}

    before = Run(drive := Drive(people=[ENTERS]), 1, 0).segmenter
    run = Run(drive, 8, 7, segmenter=before, start=1, spoil=with_arm)
    assert not run.result.mask[arm].any()
    assert run.result.unknown[arm].all()
    assert run.result.mask[run.frame.truth & ~arm].mean() > 240
    assert not (run.segmenter.background() == 700).any()
