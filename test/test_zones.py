"""Declaring zones, and their states in generated drives."""

from dataclasses import replace

import numpy as np
import pytest
from test_objects import AHEAD, AZURE_KINECT, CEILING, CORNER, VIEWS, watch

from depth_fg_seg.objects import Zone, checked_zones, zones_from_parameters
from depth_fg_seg.simulation import Box, Drive, Path, Person, pinhole, rooms, sensors

SQUARE = [[1.5, -0.6], [2.7, -0.6], [2.7, 0.6], [1.5, 0.6]]
CELL = Zone("cell", SQUARE, frame_id="odom")
SENSORS = pytest.mark.parametrize("sensor", [sensors.STRUCTURED_LIGHT, sensors.STEREO, sensors.TIME_OF_FLIGHT])


def statuses(drive, seconds=0.5, zone=CELL, **settings):
    seen = watch(drive, seconds, **{"zones": (zone,), "frames": {"odom": np.eye(4)}, **settings})
    return [found.zones[zone.name] for _, found in seen]


def states(*arguments, **settings):
    return {status.state for status in statuses(*arguments, **settings)}


def erase(frame, mask, unknown):
    """Only someone who sits, with their legs outside the zone, needs `unknown` to give them away."""
    mask[:] = 0
    unknown[frame.truth & (frame.reading == 0)] = 255 * (frame.drive.people[0].posture == "sitting")


@VIEWS
@SENSORS
def test_an_empty_zone_in_plain_view_is_clear(path, sensor):
    assert states(Drive(path=path, people=[Person(Path(x=2.2, y=1.3))], sensor=sensor), 1.5) == {"clear"}


@VIEWS
def test_a_zone_counts_who_is_in_it(path):
    people = [Person(Path([0, 2], x=1.8, y=[1.6, 0.3])), Person(Path([1.2, 2.4], x=2.4, y=[-1.3, -0.3]))]
    found = statuses(Drive(path=path, people=people), 2.6)
    assert [(found[index].state, found[index].count) for index in (0, 15, 25)] == [
        ("clear", 0),
        ("occupied", 1),
        ("occupied", 2),
    ]


@VIEWS
@pytest.mark.parametrize("posture", ["standing", "sitting", "lying"])
@pytest.mark.parametrize("black", [False, True])
def test_someone_whom_the_mask_misses_keeps_a_zone_unknown(path, posture, black):
    for x, y, yaw in (2.5, 0.4, 0), (1.7, -0.4, 90), (2.5, 0.0, 90):
        drive = Drive(path=path, people=[Person(Path(x=x, y=y, yaw=yaw), posture, black=black)], sensor=sensors.STEREO)
        assert states(drive, 0.1, spoil=erase) == {"unknown"}


def test_lost_readings_end_a_clear_state_by_the_third_frame():
    def lose(frame, mask, unknown):
        frame.reading[:] *= frame.stamp < 0.25

    assert [status.state for status in statuses(Drive(path=CORNER), 0.7, spoil=lose)][2:] == ["clear"] * 3 + [
        "unknown"
    ] * 2


def flag(frame, mask, unknown):
    unknown[:] = 255


@pytest.mark.parametrize(
    ("drive", "settings", "cause"),
    [
        (Drive([*rooms.OFFICE, Box((1.0, -0.2, 0), (1.1, 0.2, 1))], AHEAD), {}, "hidden"),
        (Drive(path=AHEAD, people=[Person(Path(x=0.8))]), {}, "hidden"),
        (Drive(path=replace(AHEAD, yaw=35)), {}, "out of view"),
        (Drive(path=replace(AHEAD, yaw=180)), {}, "out of view"),
        (Drive(path=replace(AHEAD, yaw=60), camera=AZURE_KINECT), {}, "out of view"),
        (Drive(path=AHEAD), {"spoil": flag}, "not known yet"),
        (Drive(path=AHEAD), {"tracking": False}, "not tracking"),
        (Drive(path=AHEAD), {"frames": {"odom": None}}, "'odom' is not known"),
        (Drive(path=AHEAD), {"frames": None}, "'odom' is not known"),
        (Drive(path=AHEAD, camera=replace(pinhole(), calibrated=False)), {}, "intrinsics"),
        (Drive(path=Path(x=2.5, z=2.5)), {"zone": Zone("cell", SQUARE), "poses": False}, "no floor"),
    ],
)
def test_an_unknown_zone_says_why(drive, settings, cause):
    for status in statuses(drive, 0.2, **settings):
        assert status.state == "unknown"
        assert cause in status.cause


def test_a_narrow_zone_fails_safe_too():
    strip = Zone("strip", [[1.5, -0.6], [1.53, -0.6], [2.53, 0.6], [2.5, 0.6]], frame_id="odom")
    assert states(Drive(path=CORNER), zone=strip) == {"clear"}
    assert states(Drive(path=replace(CORNER, yaw=-35)), zone=strip) == {"unknown"}


def test_only_the_polygon_and_its_band_count():
    corner = Zone("corner", [[1, -1], [3, -1], [3, 1], [2.6, 1], [2.6, -0.6], [1, -0.6]], frame_id="odom")
    assert states(Drive(path=replace(CEILING, z=3.15, yaw=90), people=[Person(Path(x=1.9, y=0.1))]), zone=corner) == {
        "clear"
    }
    lying = Drive(path=CORNER, people=[Person(Path(x=2), "lying")])
    assert states(lying, zone=replace(CELL, min_height=0.5)) == {"clear"}
    assert states(Drive(path=CORNER), zone=replace(CELL, min_height=-1.0)) == {"clear"}


@pytest.mark.parametrize("poses", [False, True])
@pytest.mark.parametrize(("path", "ahead"), [(AHEAD, 3.0), (CORNER, 3.5), (CEILING, 0.0)])
def test_a_zone_without_a_frame_lies_on_the_floor_under_the_camera(path, ahead, poses):
    zone = Zone("left", np.array([[-0.4, 0.3], [0.4, 0.3], [0.4, 1.1], [-0.4, 1.1]]) + np.array([ahead, 0]))
    for y, state in (0.7, "occupied"), (-0.7, "clear"):
        drive = Drive(path=path, people=[Person(Path(x=2, y=y))], sensor=sensors.STEREO)
        status = statuses(drive, 0.3, zone, poses=poses)[-1]
        assert status.state == state
    under_camera = np.eye(4)
    under_camera[0, 3] = path.x
    assert (np.eye(4) if poses else drive.at(0).pose) @ status.pose == pytest.approx(under_camera, abs=0.04)


def test_a_zone_rides_on_the_robot():
    def base(frame):
        pose = np.eye(4)
        pose[0, 3] = frame.pose[0, 3]
        return {"base_link": pose}

    drive = Drive(path=Path([0, 2], x=[-2, 0], pitch=25), people=[Person(Path(x=2.2))])
    found = statuses(drive, 2, replace(CELL, frame_id="base_link"), frames=base)
    assert {status.state for status in found[:12]} == {"clear"}
    assert {status.state for status in found[16:]} == {"occupied"}


@pytest.mark.parametrize(
    "points",
    [
        "[[1.5, -0.6], [2.7, -0.6], [2.7, 0.6], [1.5, 0.6]]",
        " [ [1.5,-.6],\n[+2.7,-6e-1] , [2.70, 0.6],[1.5, 0.6], ]\n",
        "[1.5, -0.6, 2.7, -0.6, 2.7, 0.6, 1.5, 0.6]",
        [1.5, -0.6, 2.7, -0.6, 2.7, 0.6, 1.5, 0.6],
        np.array([*SQUARE, SQUARE[0]]),
    ],
)
def test_every_way_to_write_a_polygon_gives_one_zone(points):
    nav2 = {"type": "polygon", "action_type": "stop", "min_points": 4, "enabled": True, "visualize": True}
    parameters = {f"cell.{key}": value for key, value in {**nav2, "points": points, "frame_id": "/odom"}.items()}
    assert zones_from_parameters({"zones": ["cell"], "threshold": 0.5, **parameters}) == (CELL,)
    assert checked_zones({"cell": points}) == (replace(CELL, frame_id=""),)


def test_circles_and_zones_that_are_off():
    (circle,) = zones = checked_zones({"near": {"radius": 2, "max_height": 1}, "off": {"radius": 1, "enabled": False}})
    assert np.hypot(*np.transpose(circle.points)) == pytest.approx(2)
    assert zones_from_parameters({"zones": ["near"], "near.radius": 2, "near.max_height": 1}) == zones
    assert zones_from_parameters({"zones": [""]}) == zones_from_parameters({}) == ()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ([[0, 0], [1, 1], [1, 0], [0, 1]], "crosses itself"),
        ([[0, 0], [2, 0], [2, 2], [1, 0], [0, 2]], "crosses itself"),
        ([[0, 0], [1, 1], [2, 2]], "one line"),
        ([[0, 0], [1, 1], [0, 0]], "3 to 256 different points, not 2"),
        ("[]", "not 0"),
        ([0, 0, 1, 0, 1], "pairs"),
        ([[0, 0, 0], [1, 0, 0], [1, 1, 0]], "pairs"),
        ([[0, 0], [1, 0], [1]], "points"),
        ("[[0,0], [1,5, 0], [1,1]]", "must look like"),
        ("[[0, 0], [1, 0], [1, 1]", "must look like"),
        ("[" + "1" * 20000, "must look like"),
        ([[0, 0], [1, 0], [1, float("nan")]], "number of metres"),
        ([[0, 0], [1500, 0], [1500, 900]], "in metres"),
        (list(range(10**5)), "the most is 256"),
        (None, "list of pairs"),
        ({}, "needs points"),
        ({"points": SQUARE, "max_hieght": 1}, "nearest is 'max_height'"),
        ({"points": SQUARE, "min_height": 2.5}, "below max_height"),
        ({"points": SQUARE, "max_height": "2 m"}, "number of metres"),
        ({"points": SQUARE, "type": "velocity_polygon"}, "polygon or circle"),
        ({"points": SQUARE, "type": "circle"}, "needs radius"),
        ({"radius": -1}, "above 0"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_zone_is_refused_with_its_name_and_the_cause(settings, cause):
    with pytest.raises(ValueError, match=f"zone 'cell': .*{cause}"):
        checked_zones({"cell": settings})


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ({"work cell": SQUARE}, "part of a topic"),
        ([CELL, CELL], "two zones"),
        ({f"z{number}": SQUARE for number in range(33)}, "the most is 32"),
        (SQUARE, "Zone objects"),
        ("cell", "list of Zone"),
    ],
)
def test_a_bad_list_of_zones_is_refused(zones, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        checked_zones(zones)
