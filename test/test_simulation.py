"""The scene generator, against geometry worked out in other ways."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.simulation import Box, Drive, Path, Person, Wheels, pinhole, rooms, sensors

WIDE = CameraModel((144, 160), 126.0, 126.0, 81.0, 70.0, (5.3, 3.4, 1e-4, -1e-4, 0.17, 5.6, 5.1, 0.93))
TILTED = Path(x=0.3, y=-0.4, z=1.5, yaw=12, pitch=17, roll=-25)


def world_points(frame, where):
    return frame.points(where) @ frame.pose[:3, :3].T + frame.pose[:3, 3]


def outside(box, points):
    """The distance from the surface, which is negative inside."""
    local = (points - box.pose[:3, 3]) @ box.pose[:3, :3]
    return np.maximum(box.low - local, local - box.high).max(1)


@pytest.mark.parametrize("camera", [pinhole((90, 120)), WIDE])
def test_each_pixel_shows_the_first_surface_on_its_ray(camera):
    room, person = [*rooms.DOORWAY, rooms.door(35), *rooms.curtain(1.0, 2.0, -1.0)], Person(Path(x=1.6, y=0.3, yaw=40))
    frame = Drive(room, TILTED, [person], camera=camera).at(0)

    def clearance(points):
        distances = [-outside(box, points) if box.hollow else outside(box, points) for box in room]
        for start, end, radius, *_ in person.limbs(0, 1):
            along = np.clip((points - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
            distances.append(np.linalg.norm(points - start - np.outer(along, end - start), axis=1) - radius)
        return np.min(distances, 0)

    points, eye = world_points(frame, frame.depth > 0), frame.pose[:3, 3]
    assert np.abs(clearance(points)).max() < 1e-4
    assert all(clearance(eye + share * (points[::7] - eye)).min() > 0 for share in np.linspace(0.2, 0.99, 25))
    assert 0.02 < frame.truth.mean() < 0.3


def test_a_small_box_appears_where_opencv_projects_it():
    centre = np.array([2.0, 1.0, 0.4])
    frame = Drive([Box(centre - 0.03, centre + 0.03, foreground=True)], TILTED, camera=WIDE).at(0)
    seen_at = (centre - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    pixel = cv2.projectPoints(seen_at[None], np.zeros(3), np.zeros(3), WIDE.matrix, np.array(WIDE.distortion))[0]
    assert np.argwhere(frame.truth).mean(0)[::-1] == pytest.approx(pixel.ravel(), abs=0.6)


def test_texture_goes_along_with_its_box():
    box = Box((2, -3, -2), (3, 3, 4))
    here = Drive([box], Path()).at(0).color
    there = Drive([box.turned((0, 0, 0), yaw=30).moved(1, 2)], Path(x=1, y=2, yaw=30)).at(0).color
    assert here.std((0, 1)).min() > 5
    assert np.abs(here.astype(int) - there).mean() < 0.1


def test_a_person_walks_sits_and_lies_down():
    postures = {3: "standing", 4: "sitting", 5: "sitting", 6: "lying"}
    drive = Drive(rooms.OPEN_FLOOR, people=[Person(Path([0, 2], x=4, y=[-1, 1]), postures)])
    assert drive.at(1).centres[1] == pytest.approx([3.9, 0, 0.9], abs=0.1)
    for time, top in (2.5, 1.75), (4.5, 1.37), (7, 0.24):
        heights = world_points(frame := drive.at(time), frame.people == 1)[:, 2]
        assert (heights.min(), heights.max()) == pytest.approx((0, top), abs=0.04)


@pytest.mark.parametrize("sensor", [sensors.STRUCTURED_LIGHT, sensors.STEREO, sensors.TIME_OF_FLIGHT])
def test_a_sensor_reads_all_but_black_cloth_and_what_is_out_of_range(sensor):
    people = [Person(Path(x=3, y=0.7), black=True), Person(Path(x=3, y=-0.7))]
    frame = Drive(rooms.OPEN_FLOOR, people=people, sensor=sensor).at(0.3)
    assert not frame.reading[(frame.people == 1) | (frame.depth > 1.3 * sensor.farthest)].any()
    assert 2 < np.median(np.abs(frame.reading - 1000 * frame.depth)[frame.people == 2]) < 40
    assert np.array_equal(frame.reading, frame.drive.at(0.3).reading)


def test_stereo_noise_lingers():
    drive = Drive([Box((3, -9, -9), (4, 9, 9))], sensor=sensors.STEREO)
    likeness = np.corrcoef([drive.at(time).reading.ravel() for time in (1.0, 1.07, 2.5)])[0]
    assert likeness[1] > 0.9
    assert abs(likeness[2]) < 0.2


def test_wheels_lag_stretch_and_veer():
    drive = Drive(path=Path([0, 1, 11], x=[0, 0, 10]), camera=pinhole((6, 8)), shake=0)
    assert replace(drive, wheels=Wheels(0, 0, 0)).at(6).odometry == pytest.approx(drive.at(6).pose)
    assert replace(drive, wheels=Wheels(0.1, 0.02, 0)).at(6).odometry[0, 3] == pytest.approx(4.9 * 1.02)
    veered = replace(drive, wheels=Wheels(0, 0, 1)).at(6).odometry
    assert veered[1, 2:] == pytest.approx([np.sin(np.radians(5)), 5 * np.sin(np.radians(2.5))], abs=0.003)


def test_a_patrol_passes_every_room_and_meets_no_wall():
    drive = Drive(rooms.suite(3), rooms.patrol(3, 60), camera=pinhole((24, 32)))
    frames = list(drive.frames(60, rate=1))
    places = [frame.pose[0, 3] for frame in frames]
    assert max(places) > 2 * rooms.ROOM_LENGTH
    assert min(places[30:]) < 1
    assert all(frame.depth.min() > 0.5 and frame.depth.max() < 25 for frame in frames)
