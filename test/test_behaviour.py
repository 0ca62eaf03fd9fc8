"""What the default method does in each situation that the manual promises, on generated scenes."""

import cv2
import numpy as np
import pytest
from staging import HD, QVGA, SENSORS, VGA, Camera, box, f_measure, recall, room, with_person

from depth_fg_seg import State
from depth_fg_seg.simulation import scene

both_streams = pytest.mark.parametrize("color", [False, True], ids=["depth", "rgbd"])
any_rate = pytest.mark.parametrize("rate", [3, 30])
any_sensor = pytest.mark.parametrize("sensor", SENSORS)


def trained(shape=QVGA, seconds=3, **options):
    camera = Camera(**options)
    camera.watch(room(shape), seconds)
    return camera


def assert_clean(results):
    assert [(str(r.state), np.count_nonzero(r.mask)) for r in results] == [("tracking", 0)] * len(results)


@any_rate
@pytest.mark.parametrize("method", ["fused", "bayesnet", "regpre", "mog"])
def test_newcomers_are_found_within_three_frames(method, rate):
    camera = trained(rate=rate, seconds=8, method=method)
    staged = with_person(-0.6, 2.0)
    first = staged.truth.copy()
    assert recall([camera.show(staged) for _ in range(3)][-1], first) > 0.9
    staged.add_person(0.7, 3.2)
    result = [camera.show(staged) for _ in range(3)][-1]
    assert recall(result, staged.truth & ~first) > 0.9
    assert recall(result, first) > 0.9


@both_streams
def test_someone_still_stays_foreground(color):
    camera, staged = trained(rate=3, color=color), with_person()
    assert min(f_measure(r, staged.truth) for r in camera.watch(staged, 200)) > 0.95
    assert_clean(camera.watch(room(), 2))


@both_streams
def test_absorb_after_takes_in_what_is_still_but_not_what_walks(color):
    camera, staged = trained(color=color, absorb_after=2), with_person(1.0)
    assert camera.watch(lambda t: with_person(2 * t - 1), 4)[-1].mask.any()
    results = camera.watch(staged, 4)
    assert recall(results[15], staged.truth) > 0.9
    assert_clean(results[-20:])
    assert_clean(camera.watch(room(), 1)[7:])


@both_streams
@any_rate
@pytest.mark.parametrize(("stay", "gone"), [(0.4, 3), (6, 3), (6, 1)])
def test_someone_there_at_the_start_leaves_no_ghost(color, rate, stay, gone):
    camera = Camera(rate=rate, color=color)
    camera.watch(with_person(), stay)
    assert_clean(camera.watch(room(), gone)[round(0.5 * rate) :])
    staged = with_person(0.1, 3.2)  # behind where the first one stood
    assert f_measure(camera.watch(staged, 1)[-1], staged.truth) > 0.93


@both_streams
def test_furniture_taken_away_leaves_no_ghost(color):
    assert_clean(trained(color=color).watch(room(furniture=scene.FURNITURE[:2] + scene.FURNITURE[3:]), 4)[7:])


def test_a_flat_thing_taken_away_leaves_no_ghost():
    camera, poster = Camera(color=True), room()
    poster.paint(box(QVGA, 0.1, 0.4, 0.66, 0.8), poster.depth, (20, 20, 220))
    camera.watch(poster, 3)
    assert_clean(camera.watch(room(), 3)[7:])


@both_streams
@pytest.mark.parametrize("seconds", [0.07, 1, 5])
def test_a_door_that_opens_and_closes_is_background(color, seconds):
    camera, opened = trained(seconds=4, color=color), room()
    door = box(QVGA, 0.1, 0.55, 0.6, 0.8)
    opened.depth[door], opened.color[door] = 7.0, (40, 90, 30)
    assert_clean(camera.watch(opened, seconds) + camera.watch(room(), 2))


@pytest.mark.parametrize("blur", [0, 5])
def test_a_shadow_is_not_foreground(blur):
    camera, shaded = trained(color=True), room()
    shadow = cv2.blur(box(QVGA, 0.2, 0.9, 0.3, 0.55).astype(np.float32), (2 * blur + 1,) * 2)
    shaded.color = (shaded.color * (1 - 0.45 * shadow[..., None])).astype(np.uint8)
    assert_clean(camera.watch(shaded, 2) + camera.watch(room(), 1))


@pytest.mark.parametrize("gains", [(1, 0.5, 0.02, 1.3), (0.02, 1, 0.3, 1), (1, (0.6, 0.85, 1.1), 0.2, 1)])
def test_lights_change_nothing_and_people_are_found_in_the_dark(gains):
    def lit(staged, gain):
        staged.color = (staged.color * np.float32(gain)).clip(0, 255).astype(np.uint8)
        return staged

    camera = Camera(color=True)
    camera.watch(lit(room(), gains[0]), 2)
    for gain in gains[1:]:
        assert_clean(camera.watch(lit(room(), gain), 1))
        staged = lit(with_person(), gain)
        assert f_measure(camera.watch(staged, 0.3)[-1], staged.truth) > 0.95


@pytest.mark.parametrize(("row", "column"), [(80, 240), (190, 30), (120, 290)])
def test_a_lamp_in_one_corner_is_not_foreground(row, column):
    camera, lit = trained(color=True), room()
    y, x = np.mgrid[: QVGA[0], : QVGA[1]]
    glow = np.exp(-((y - row) ** 2 + (x - column) ** 2) / 60**2)[..., None]
    lit.color = (lit.color * (1 + glow * [0.0, 0.2, 0.45])).clip(0, 255).astype(np.uint8)
    assert_clean(camera.watch(lit, 2))


def test_colour_finds_what_is_flat_on_a_surface():
    camera, staged = trained(color=True), room()
    staged.paint(box(QVGA, 0.85, 0.95, 0.4, 0.55), staged.depth, (30, 200, 230))
    assert min(f_measure(r, staged.truth) for r in camera.watch(staged, 20)) > 0.95


def test_a_flat_thing_is_kept_when_the_lights_dim():
    camera, staged = trained(color=True), room()
    staged.paint(box(QVGA, 0.85, 0.95, 0.4, 0.55), staged.depth, (30, 200, 230))
    camera.watch(staged, 1)
    staged.color = (0.33 * staged.color).astype(np.uint8)
    assert min(f_measure(r, staged.truth) for r in camera.watch(staged, 2)) > 0.9


def test_colour_finds_what_is_out_of_range():
    camera, staged, no_depth = Camera(color=True), with_person(), box(QVGA, 0, 1, 0.3, 0.7)
    camera.watch(room(), 2, no_depth)
    assert f_measure(camera.watch(staged, 1, no_depth)[-1], staged.truth) > 0.95


def test_depth_finds_someone_where_there_were_no_readings():
    camera, staged, void = Camera(), with_person(), box(QVGA, 0, 0.75, 0.1, 0.9)
    camera.watch(room(), 2, void)
    assert min(f_measure(r, staged.truth) for r in camera.watch(staged, 3, void & ~staged.truth)) > 0.9


@pytest.mark.parametrize("pattern", [(True, False), (True, False, False, False), (True,) * 5 + (False,) * 15])
def test_colour_may_come_and_go_without_a_flash(pattern):
    camera, staged = trained(), with_person()
    for scene_now in room(), staged, room():
        for index in range(40):
            camera.color = pattern[index % len(pattern)]
            result = camera.show(scene_now)
            assert f_measure(result, staged.truth) > 0.95 if scene_now is staged else not result.mask.any()


@both_streams
def test_holes_in_an_object_are_filled(color):
    camera, staged = trained(VGA, color=color), with_person(shape=VGA)
    hole = box(VGA, 0.46, 0.56, 0.475, 0.525)
    assert staged.truth[hole].all()
    assert recall(camera.show(staged, hole), hole) > 0.99


def test_the_outline_follows_colour_where_depth_is_ragged():
    scores = {}
    for color in False, True:
        camera, staged = trained(VGA, color=color), with_person(shape=VGA)
        wobble = cv2.resize(camera.rng.uniform(-5, 5, (60, 80, 2)).astype(np.float32), VGA[::-1])
        grid = np.dstack(np.meshgrid(np.arange(640), np.arange(480))).astype(np.float32)
        staged.depth = np.minimum(
            room(VGA).depth, cv2.remap(np.where(staged.truth, staged.depth, 9), grid + wobble, None, 0, borderValue=9)
        )
        scores[color] = f_measure(camera.watch(staged, 0.3)[-1], staged.truth)
    assert 1 - scores[True] < 0.5 * (1 - scores[False])


@any_sensor
@pytest.mark.parametrize("shape", [QVGA, VGA, HD])
def test_a_thousandth_of_the_picture_is_found(sensor, shape):
    camera, staged = trained(shape, 2, sensor=sensor, rate=8), room(shape)
    staged.paint(box(shape, 0.2, 0.236, 0.7, 0.727), 3.0, (0, 0, 0))
    assert f_measure(camera.watch(staged, 0.4)[-1], staged.truth) > 0.8


@pytest.mark.parametrize(
    ("sensor", "deviation"), [("kinect", 1.425e-3 * 4.6**2), ("time_of_flight", 0.006), ("stereo", 0.088)]
)
def test_four_deviations_in_front_of_a_wall_is_found(sensor, deviation):
    camera, staged = trained(VGA, sensor=sensor), room(VGA)
    staged.paint(box(VGA, 0.1, 0.45, 0.66, 0.8), staged.depth - 4 * deviation, (0, 0, 0))
    assert min(f_measure(r, staged.truth) for r in camera.watch(staged, 2)[2:]) > 0.85


@any_sensor
@pytest.mark.parametrize("size", [0.15, 1, 2.2], ids=["table_top", "room", "hall"])
def test_any_sensor_at_any_range_needs_no_tuning(sensor, size):
    camera, empty, staged = Camera(sensor=sensor, color=True), room(), with_person()
    empty.depth *= size
    staged.depth *= size
    results = camera.watch(empty, 14)[10:]
    assert np.mean([r.mask.any() or r.state != State.TRACKING for r in results]) <= 0.01
    camera.color = False
    assert f_measure(camera.watch(staged, 1)[-1], staged.truth) > 0.9


@any_rate
@pytest.mark.parametrize("shape", [QVGA, VGA, HD])
def test_size_and_rate_change_nothing(shape, rate):
    camera = Camera(rate=rate)
    results = camera.watch(room(shape), 1.4)
    assert results[0].state == State.LEARNING
    assert_clean(results[round(0.7 * rate) :])
    for step in range(1, 5):
        staged = with_person(step / rate - 1, shape=shape)
        assert f_measure(camera.show(staged), staged.truth) > 0.95


def shifted(staged, right, down=0):
    move = np.float32([[1, 0, right], [0, 1, down]])
    staged.depth, staged.color = (
        cv2.warpAffine(layer, move, layer.shape[1::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        for layer in (staged.depth, staged.color)
    )
    return staged


MOVEMENTS = {
    "knock": (0.03, lambda t: room(turn=0.04)),
    "shift": (0.03, lambda t: shifted(room(), 10)),
    "swing": (0.03, lambda t: room(turn=1.2)),
    "jump": (0.03, lambda t: room(forward=0.8)),
    "turn": (2, lambda t: scene.room(QVGA, turn=0.5 * t)),
    "creep": (3, lambda t: scene.room(QVGA, turn=0.15 * t)),
    "drive": (2, lambda t: scene.room(QVGA, forward=1.0 * t)),
    "reverse": (2, lambda t: scene.room(QVGA, forward=-1.0 * t)),
}


@pytest.mark.parametrize(
    ("method", "sensor", "rate"),
    [("fused", "kinect", 30), ("fused", "stereo", 3), ("fused", "time_of_flight", 8), ("bayesnet", "kinect", 8)],
)
@pytest.mark.parametrize("movement", MOVEMENTS)
def test_without_intrinsics_a_moving_camera_is_followed_or_says_so(movement, method, sensor, rate):
    seconds, view = MOVEMENTS[movement]
    camera = trained(rate=rate, sensor=sensor, color=True, method=method, seconds=2)
    results = camera.watch(view, seconds) + camera.watch(staged := view(1), 2)
    assert max(np.mean(r.mask > 0) * (r.state == State.TRACKING) for r in results) < (
        0.005 if method == "fused" else 0.1
    )
    assert {r.state for r in results[-rate + 1 :]} == {State.TRACKING}
    assert method == "fused" or State.CAMERA_MOVING in {r.state for r in results}
    staged.add_person(0.0, 1.5)
    assert f_measure(camera.watch(staged, 0.4)[-1], staged.truth) > 0.9


def test_someone_still_is_not_lost_to_a_knock():
    camera = trained(color=True)
    camera.watch(with_person(), 1)
    staged = with_person(-0.1, turn=0.04)
    results = camera.watch(staged, 4)
    assert {r.state for r in results} == {State.TRACKING}
    assert f_measure(results[-1], staged.truth) > 0.9
    assert_clean(camera.watch(room(turn=0.04), 2)[7:])


@pytest.mark.parametrize("sensor", ["kinect", "time_of_flight"])
@pytest.mark.parametrize("place", ["on_the_floor", "at_the_wall"])
def test_someone_close_to_the_background_is_not_lost_to_a_knock(place, sensor):
    camera, staged = trained(VGA, 2.2, sensor=sensor, rate=8), room(VGA)
    if place == "on_the_floor":
        staged.paint(box(VGA, 0.88, 0.95, 0.3, 0.55), 0.88 * staged.depth, (60, 60, 200))
    else:
        staged.paint(box(VGA, 0.1, 0.45, 0.72, 0.82), staged.depth - 0.25, (60, 60, 200))
    camera.watch(staged, 0.5)
    staged, empty = shifted(staged, 12), shifted(room(VGA), 12)
    results = camera.watch(staged, 3.5)
    assert results[-1].state == State.TRACKING
    assert f_measure(results[-1], staged.depth < empty.depth) > 0.85
    assert_clean(camera.watch(empty, 1)[4:])


@both_streams
@any_sensor
def test_a_slip_of_two_pixels_changes_nothing(color, sensor):
    assert_clean(trained(VGA, 2, color=color, sensor=sensor).watch(shifted(room(VGA), 2, -2), 1))


NUDGES = {
    "tilt": lambda staged: shifted(staged(), 0, -3),
    "larger_tilt": lambda staged: shifted(staged(), 0, -6),
    "sideways": lambda staged: shifted(staged(), 4),
    "turn": lambda staged: staged(turn=0.007),
    "forward": lambda staged: staged(forward=0.05),
}


@both_streams
@pytest.mark.parametrize("nudge", NUDGES)
def test_a_nudge_leaves_nothing_false_and_loses_nobody(nudge, color):
    def with_someone_lying(**view):
        staged = room(VGA, **view)
        staged.paint(box(VGA, 0.9, 0.95, 0.3, 0.5), 0.93 * staged.depth, (60, 60, 200))
        return staged

    camera = trained(VGA, 2, color=color, rate=8)
    camera.watch(with_someone_lying(), 0.5)
    staged, empty = NUDGES[nudge](with_someone_lying), NUDGES[nudge](lambda **view: room(VGA, **view))
    for result in camera.watch(staged, 1.5):
        assert result.state == State.TRACKING
        assert f_measure(result, staged.depth < empty.depth) > 0.85
    assert_clean(camera.watch(empty, 1)[4:])


@pytest.mark.parametrize(("bottom", "right"), [(0.936, 0.427), (0.96, 0.6)], ids=["small", "large"])
def test_what_is_put_on_the_floor_after_a_slip_is_not_taken_for_a_nudge(bottom, right):
    camera, staged = trained(VGA, 2, sensor="time_of_flight", rate=8), shifted(room(VGA), 0, -2)
    camera.watch(staged, 0.8)
    staged.paint(box(VGA, 0.9, bottom, 0.4, right), 0.95 * staged.depth, (0, 0, 0))
    assert min(recall(r, staged.truth) for r in camera.watch(staged, 1)) > 0.9


@both_streams
@pytest.mark.parametrize("kind", ["person", "crowd", "at_the_wall"])
def test_a_filled_view_is_foreground_and_not_motion(color, kind):
    camera, staged = trained(color=color), room()
    if kind == "crowd":
        for index, right in enumerate(np.linspace(-0.8, 0.8, 7)):
            staged.add_person(right, 1.1 + 0.2 * (index % 3))
    else:
        staged.paint(box(QVGA, 0, 1, 0.15, 0.87), 0.8 if kind == "person" else 3.2, (60, 60, 200))
    assert staged.truth.mean() > 0.6
    for result in camera.watch(staged, 3):
        assert result.state == State.TRACKING
        assert f_measure(result, staged.truth) > 0.95
    assert_clean(camera.watch(room(), 1))


@pytest.mark.parametrize("sensor", ["kinect", "time_of_flight", "stereo"])
def test_people_beside_furniture_are_not_motion(sensor):
    camera, staged = trained(sensor=sensor), with_person(-2.1, 3.5)
    staged.add_person(1.5, 3.3)
    results = camera.watch(staged, 2)
    assert {r.state for r in results} == {State.TRACKING}
    assert recall(results[-1], staged.truth) > 0.9


def passing_the_lens(time):
    staged = with_person()
    staged.paint(box(QVGA, 0, 1, max(3 * time - 2, 0), min(3 * time, 1)), 0.45, (60, 60, 200))
    return staged


UPSETS = {
    "bad_frame": (0.03, lambda t: shifted(with_person(), 40)),
    "shake": (1, lambda t: shifted(with_person(), round(12 * np.cos(40 * t)) | 8)),
    "look_away": (4, lambda t: room(turn=1.2)),
    "passer_by": (2, passing_the_lens),
}


@both_streams
@pytest.mark.parametrize("upset", UPSETS)
def test_someone_still_is_found_again_when_the_old_view_returns(upset, color):
    camera, staged, (seconds, view) = trained(color=color), with_person(), UPSETS[upset]
    camera.watch(staged, 1)
    camera.watch(view, seconds)
    result = camera.watch(staged, 1)[-1]
    assert result.state == State.TRACKING
    assert f_measure(result, staged.truth) > 0.9
    assert_clean(camera.watch(room(), 2))


def test_someone_who_walks_back_to_where_they_stood_at_the_start_is_kept():
    camera, staged = Camera(), with_person()
    camera.watch(staged, 5)
    camera.watch(room(), 10)
    camera.watch(lambda t: with_person(1.5 - 1.5 * t), 2)
    assert recall(camera.watch(staged, 5)[-1], staged.truth) > 0.95


def test_people_who_walk_from_the_first_frame_are_not_motion():
    def two_walkers(t):
        staged = with_person(-1.3 + 2 * t, furniture=())
        staged.add_person(1.5 - 2.5 * t, 3.2)
        return staged

    assert State.CAMERA_MOVING not in {r.state for r in Camera().watch(two_walkers, 3)}


@both_streams
def test_a_covered_lens_is_blind_and_keeps_the_model(color):
    camera, dark = trained(color=color, rate=3), room()
    dark.color[:] = 3
    results = camera.watch(dark, 100, box(QVGA, 0, 1, 0, 0.9))
    assert {r.state for r in results} == {State.BLIND}
    staged = with_person()
    result = camera.show(staged)
    assert result.state == State.TRACKING
    assert f_measure(result, staged.truth) > 0.95


def test_a_start_with_the_lens_covered_is_never_tracking():
    camera = Camera()
    assert {r.state for r in camera.watch(room(), 2, box(QVGA, 0, 1, 0, 1))} == {State.BLIND}
    assert_clean(camera.watch(room(), 2)[10:])


def test_a_frozen_model_waits_for_its_view_to_return():
    camera = trained()
    camera.segmenter.configure(learning=False)
    before = camera.segmenter.background()
    assert {r.state for r in camera.watch(room(turn=2.0), 3)} == {State.CAMERA_MOVING}
    assert_clean(camera.watch(room(), 1))
    assert np.array_equal(camera.segmenter.background(), before)


@both_streams
def test_accuracy_on_a_walk_with_two_people(color):
    camera, scores = trained(VGA, 2, color=color), []
    for step in range(30):
        staged = room(VGA)
        staged.add_person(-1.2 + step / 15, 2.6 - step / 50, stride=step / 2)
        staged.add_person(1.0 - step / 20, 3.3, (40, 160, 60), stride=step / 2)
        scores.append(f_measure(camera.show(staged), staged.truth))
    assert np.mean(scores) > (0.99 if color else 0.975)
