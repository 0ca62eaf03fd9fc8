"""A camera on a robot that drives and turns."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from staging import Run

from depth_fg_seg import Segmenter
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.poses import angle_and_shift, from_vector, inverse
from depth_fg_seg.odometry.alignment import Alignment
from depth_fg_seg.simulation import Drive, Path, Person, rooms, sensors

STANDS = Person(Path([0.7, 2.5], x=2.6, y=[-2.2, 0.6]))
PAST = Drive(path=Path([2.5, 6], x=[-2, 1], yaw=[0, 15]), people=[STANDS])
AZURE_KINECT = CameraModel((288, 320), 252.0, 252.0, 162.0, 150.0, (5.2, 3.5, 1e-4, -1e-4, 0.18, 5.53, 5.2, 0.96))
DRIVES = {
    "past_someone": PAST,
    "through_a_wide_lens": replace(PAST, camera=AZURE_KINECT, sensor=sensors.TIME_OF_FLIGHT),
    "away_and_back": Drive(path=Path([2.5, 4.3, 4.7, 6.5], yaw=[0, 110, 110, 0]), people=[STANDS]),
    "creeping": Drive(path=Path([2.5, 8], x=[0, 0.2], yaw=[0, 5]), people=[STANDS], sensor=sensors.STEREO),
    "following": Drive(
        rooms.suite(2), Path([2, 8], x=[0, 5]), [Person(Path([0.7, 2, 8], x=[0.5, 2.2, 7.2], y=[-1.1, 0, 0]))]
    ),
}


@pytest.mark.parametrize("given", ["nothing", "odometry", "color"])
@pytest.mark.parametrize("name", DRIVES)
def test_people_are_found_while_the_robot_drives(name, given):
    Run(DRIVES[name], 8, 2.5, odometry=given == "odometry", color=given == "color").assert_right()


def test_no_velocity_is_kept_in_a_direction_that_only_noise_holds():
    """Along a bare corridor it would soon be that of the one person in it."""
    corridor = SimpleNamespace(information=np.diag([4e7, 4e7, 4e7, 10, 10, 1.2]), pretended=1.0)
    assert np.allclose(Alignment.fixed_part(corridor) @ np.ones(6), [1, 1, 1, 1, 1, 0])


def test_the_floor_at_the_end_of_the_range_does_not_seem_to_move():
    run = Run(Drive(rooms.suite(4), rooms.patrol(4, 30)), 20, rate=7.5)
    assert run.states == {"tracking"}
    assert run.false < 5e-5


def test_our_own_odometry_gives_the_pose_and_the_background_follows_it():
    run = Run(PAST, 5.5)
    angle, shift = angle_and_shift(inverse(inverse(PAST.at(0).pose) @ run.frame.pose) @ run.result.pose)
    assert angle < 0.01
    assert shift < 0.05
    empty = 1000 * replace(PAST, people=()).at(run.frame.stamp).depth
    right = np.abs(run.segmenter.background() - empty) < 0.05 * empty
    assert right.mean() > 0.85
    assert right[run.frame.truth].mean() > 0.5


def test_with_poses_the_fixed_frame_is_theirs():
    run = Run(PAST, 4, odometry=True)
    assert run.result.pose_hint == "in use"
    assert np.allclose(run.result.pose, run.frame.odometry)


BODY = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
BAD_POSES = {  # from the right pose and the time; and whether diagnostics must say so at the end
    "body_frame": (lambda pose, time: pose @ BODY, True),
    "spinning_wheels": (lambda pose, time: from_vector(np.r_[0, 0, 0, time, 0, 0]) @ pose, True),
    "stuck": (lambda pose, time: np.eye(4), True),
    "jumping": (lambda pose, time: from_vector(np.r_[0, 0, time // 2, 3 * (time // 2), 0, 0]) @ pose, False),
    "stopping": (lambda pose, time: pose if time < 4 else None, False),
}


@pytest.mark.parametrize("fault", BAD_POSES)
def test_bad_poses_do_no_harm(fault):
    spoiled, noticed = BAD_POSES[fault]
    run = Run(PAST, 5.8, odometry=True, spoil=lambda given: given | {"pose": spoiled(given["pose"], given["stamp"])})
    run.assert_right(recall=0.95)
    assert (run.result.pose_hint == "distrusted") == noticed


def test_a_saved_map_knows_each_place_that_the_camera_has_looked_at(tmp_path):
    Run(Drive(path=Path([1, 4], yaw=[0, 120])), 5).segmenter.save(tmp_path / "map.model")
    segmenter = Segmenter(learning=False)
    segmenter.load(tmp_path / "map.model")
    Run(Drive(people=[STANDS]), 4, 3.5, segmenter=segmenter, start=3).assert_right()


def test_a_lost_camera_starts_anew_within_a_second_and_knows_the_old_view_again():
    segmenter, here = Segmenter(), Drive(people=[STANDS])
    Run(here, 3, segmenter=segmenter)
    elsewhere = Drive(rooms.DOORWAY, Path(z=0.8, yaw=30))
    assert "camera_moving" in Run(elsewhere, 4, 3, segmenter=segmenter, start=3).states
    Run(elsewhere, 6, 4, segmenter=segmenter, start=4).assert_right()
    Run(here, 7, 6.2, segmenter=segmenter, start=6).assert_right()


def test_a_full_map_stays_full_and_right(monkeypatch):
    monkeypatch.setattr("depth_fg_seg.background.keyframes.MOST_KEYFRAMES", 14)
    run = Run(DRIVES["following"], 8, 2.5)
    run.assert_right()
    assert len(run.segmenter._pipeline.background.map.keyframes) == 14
