"""The Python API: its promises, its errors and its settings."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import cv2
import numpy as np
import pytest
from encoders import write_image
from staging import Camera, box, depths, film, masks_of, recall, room, with_person

from depth_fg_seg import Segmenter, State
from depth_fg_seg.frames.units import in_known_unit
from depth_fg_seg.parameters import METHODS
from depth_fg_seg.simulation import Drive, Path, Person

any_method = pytest.mark.parametrize("method", METHODS)
DEPTH = np.full((12, 16), 1000, np.uint16)


def test_the_core_imports_no_ros():
    program = "import sys, depth_fg_seg; depth_fg_seg.Segmenter(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "numba" in modules
    assert not {"rclpy", "sensor_msgs", "cv_bridge"} & set(modules)


@any_method
def test_results_have_the_promised_form_and_stay_valid(method):
    segmenter, frames = Segmenter(method, threshold=0.3), film(shape=(61, 83))
    results, copies = zip(*((result := segmenter.apply(*frame), result.mask.copy()) for frame in frames), strict=True)
    assert (results[0].state, results[-1].state) == ("learning", State.TRACKING)
    assert results[-1].mask.any()
    for result, copy in zip(results, copies, strict=True):
        assert (result.mask.dtype, result.probability.dtype, result.mask.shape) == (np.uint8, np.float32, (61, 83))
        assert np.array_equal(result.mask, copy)
        assert np.array_equal(result.mask, 255 * (result.probability > 0.3))


def test_stamps_may_count_from_anywhere_and_none_means_30_hz():
    frames = [frame[:2] for frame in film(30)]
    masks = masks_of(frames)
    for start in 0, 1.8e9:
        assert np.array_equal(masks, masks_of((*frame, start + i / 30) for i, frame in enumerate(frames)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([[[1000]]], "numpy array"),
        ([DEPTH.astype(np.uint8)], "uint8"),
        ([DEPTH.astype(np.int32)], "int32"),
        ([DEPTH[0]], "shape"),
        ([DEPTH[:0]], "empty"),
        ([np.dstack([DEPTH] * 3)], "shape"),
        ([np.broadcast_to(DEPTH[0, 0], (6000, 6000))], "32 megapixels"),
        ([DEPTH, np.zeros((12, 16, 3))], "color must be uint8"),
        ([DEPTH, np.zeros((12, 16), np.uint8)], "shape"),
        ([DEPTH, np.zeros((9, 16, 3), np.uint8)], "not registered"),
        ([DEPTH, 0.5], "color"),
        ([DEPTH, None, float("nan")], "stamp"),
        ([DEPTH, None, "now"], "stamp"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model(arguments, cause):
    segmenter = Segmenter()
    segmenter.apply(DEPTH)
    with pytest.raises((TypeError, ValueError), match=cause):
        segmenter.apply(*arguments)
    assert np.array_equal(segmenter.background(), DEPTH)


ROOM = depths(1)[0]
STRAYS = np.random.default_rng(0).integers(1, 9, ROOM.shape, np.uint16)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (ROOM.astype(np.float32), "floats are metres"),
        (ROOM / 8, "floats are metres"),  # a table top
        (np.full(ROOM.shape, 3000.0), "floats are metres"),
        (ROOM // 1000, "integers are millimetres"),
    ],
)
def test_a_wrong_unit_is_named_also_after_frames_without_readings(depth, cause):
    segmenter = Segmenter()
    segmenter.apply(0 * depth)
    with pytest.raises(ValueError, match=cause):
        segmenter.apply(depth)


@pytest.mark.parametrize(
    "frames",
    [
        [STRAYS * box(ROOM.shape, 0, 0.01, 0, 1)],
        [np.full(ROOM.shape, np.inf)],
        [np.full(ROOM.shape, 1000.0)],
        [ROOM / 100 + 70],
        [ROOM / 1000, ROOM + 300.0],
        [in_known_unit(ROOM + 300.0, scale=1)],
    ],
    ids=["covered", "sky", "far_plane", "landscape", "turned_to_the_hills", "stated_unit"],
)
def test_a_covered_lens_or_a_far_view_is_no_wrong_unit(frames):
    segmenter = Segmenter()
    assert [segmenter.apply(depth) for depth in frames][-1].state == State.BLIND


def test_a_hand_on_the_lens_is_no_wrong_unit_once_the_room_was_seen():
    segmenter = Segmenter()
    segmenter.apply(ROOM)
    segmenter.reset()
    assert not segmenter.apply(STRAYS).mask.any()


LENS = np.array([[13.0, 0, 8], [0, 13, 6], [0, 0, 1]])


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        ({"intrinsics": np.zeros((3, 3))}, "last row"),
        ({"intrinsics": LENS * [[0], [1], [1]]}, "focal lengths"),
        ({"intrinsics": LENS * np.nan}, "NaN"),
        ({"intrinsics": np.eye(4)}, "3x3"),
        ({"intrinsics": "lens"}, "numbers"),
        ({"distortion": np.zeros(5)}, "needs intrinsics"),
        ({"intrinsics": LENS, "distortion": [1, 2]}, "coefficients"),
        ({"intrinsics": LENS, "distortion": [1e300, 0, 0, 0]}, "no lens"),
        ({"pose": np.eye(3)}, "4x4"),
        ({"pose": np.diag([1, 1, -1, 1])}, "not a rotation"),
        ({"pose": np.eye(4) + np.eye(4, k=-3)}, "transposed"),
        ({"frames": np.eye(4)}, "map each frame_id"),
        ({"ignore": np.zeros((5, 16))}, "aspect ratio"),
        ({"ignore": [[1]]}, "numpy array"),
    ],
)
def test_bad_geometry_is_named_and_leaves_the_model(geometry, cause):
    segmenter = Segmenter()
    segmenter.apply(DEPTH)
    with pytest.raises((TypeError, ValueError), match=cause):
        segmenter.apply(2 * DEPTH, **geometry)
    assert np.array_equal(segmenter.background(), DEPTH)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "best"}, "one of fused"),
        ({"treshold": 0.4}, "nearest is 'threshold'"),
        ({"threshold": 1.5}, "from 0 to 1"),
        ({"memory": float("nan")}, "memory"),
        ({"learning": "false"}, "true or false"),
        ({"threads": 1.5}, "whole number"),
        ({"min_depth": 3, "max_depth": 2}, "below max_depth"),
        ({"ignore_mask": "missing.png"}, "missing.png"),
    ],
)
def test_bad_settings_are_named_and_none_is_taken(settings, cause):
    segmenter = Segmenter()
    with pytest.raises((TypeError, ValueError), match=cause):
        segmenter.configure(absorb_after=5, **settings)
    assert segmenter.settings == Segmenter().settings


def test_the_depth_range_takes_out_whole_people():
    camera, staged = Camera(max_depth=3.0), with_person(-0.6, 2.0)
    camera.watch(room(), 1)
    near = staged.truth.copy()
    staged.add_person(0.7, 3.3)
    result = camera.show(staged)
    assert recall(result, near) > 0.97
    assert not result.mask[:, 160:].any()
    assert not result.probability[:, 180:].any()


@pytest.mark.parametrize("name", ["grey.png", "transparent.png", "lossy.jpg"])
def test_an_ignore_mask_hides_the_robots_own_arm(tmp_path, name):
    ignored = box((120, 160), 0, 1, 0, 0.4) * np.uint8(255)
    write_image(tmp_path / name, np.dstack([0 * ignored] * 3 + [ignored]) if "trans" in name else ignored)
    camera = Camera(ignore_mask=tmp_path / name)
    camera.watch(room(), 1)
    staged = with_person(0.5)
    person = staged.truth.copy()
    staged.paint(box(person.shape, 0, 1, 0, 0.39), 0.5, (0, 0, 0))
    result = camera.show(staged)
    assert result.state == State.TRACKING
    assert not result.mask[:, :128].any()
    assert recall(result, person) > 0.97


def test_colour_of_another_size_is_scaled():
    frames = film()
    doubled = [(depth, cv2.resize(color, None, fx=2, fy=2, interpolation=0), time) for depth, color, time in frames]
    assert np.array_equal(masks_of(doubled), masks_of(frames))


@any_method
def test_two_segmenters_in_two_threads_give_the_masks_of_one(method):
    frames = film(9, shape=(480, 640))
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda threads: masks_of(frames, method=method, threads=threads), [2, 5]))
    assert np.array_equal(both, [masks_of(frames, method=method, threads=1)] * 2)


def test_reset_save_and_load_are_safe_while_frames_stream(tmp_path):
    segmenter, frames = Segmenter(), depths(10)
    for depth in frames:
        segmenter.apply(depth)
    segmenter.save(path := tmp_path / "room.model")
    with ThreadPoolExecutor(1) as pool:
        streaming = pool.submit(lambda: [segmenter.apply(depth).mask.any() for depth in frames * 60])
        while not streaming.done():
            segmenter.reset()
            segmenter.load(path)
            segmenter.save(tmp_path / "again.model")
    assert not any(streaming.result())


def test_a_new_model_is_learning_for_half_a_second():
    segmenter = Segmenter()
    states = [segmenter.apply(depth, stamp=index / 10).state for index, depth in enumerate(depths(8))]
    assert states == ["learning"] * 5 + ["tracking"] * 3


@pytest.mark.parametrize("method", ["fused", "bayesnet"])
def test_what_is_read_late_is_what_would_have_been_read_at_once(method):
    people = [Person(Path([0.6, 2], x=x, y=[side * 2.4, side * -0.3])) for x, side in ((2.0, 1), (2.7, -1))]
    eager, lazy, buffer, pairs = Segmenter(method), Segmenter(method), np.zeros((240, 320), np.uint16), []
    read = attrgetter("probability", "unknown", "labels")
    for frame in Drive(people=people).frames(2):
        buffer[:] = frame.reading  # as a driver that reuses its memory
        arguments = frame.inputs() | {"depth": buffer}
        pairs.append(([each.copy() for each in read(eager.apply(**arguments))], lazy.apply(**arguments)))
    buffer[:] = 0
    assert len(np.unique(pairs[-1][0][2])) > 2
    assert all(all(map(np.array_equal, at_once, read(result))) for at_once, result in pairs)


COMPILES_NOTHING = """
import sys
import numpy as np
from staging import film
from depth_fg_seg import Segmenter
from depth_fg_seg.parameters import METHODS
from depth_fg_seg.simulation import Drive, Path, Person

def signatures():
    modules = [each for name, each in sys.modules.items() if name.startswith("depth_fg_seg.") and "simul" not in name]
    return {(name, s) for m in modules for name, k in vars(m).items() for s in getattr(k, "signatures", ())}

for method in METHODS:
    Segmenter(method).warm_up()
before = signatures()
core = [each for name, each in sys.modules.items() if name.startswith("depth_fg_seg.") and "simul" not in name]
unused = [k for m in core for k in vars(m).values() if getattr(k, "signatures", None) == []]
assert not (kernels := [k for k in unused if "forceinline" not in k.targetoptions]), kernels
for method in METHODS:
    for shape in (1, 1), (5, 300), (32, 64), (61, 83), (720, 1280):
        segmenter = Segmenter(method, absorb_after=1, threshold=1, memory=10)
        for index, (depth, color, stamp) in enumerate(film(12, shape)):
            depth = [depth, depth / 1e3, np.asfortranarray(depth), depth.astype(">u2"), np.roll(depth, 40)][index % 5]
            depth.flags.writeable = index % 2
            segmenter.configure(learning=index != 9)
            segmenter.apply(depth, color[..., ::-1] if index % 3 else None, index).unknown
        segmenter.background()
driven, walker = Segmenter(), Person(Path([1, 3], x=3, y=[-2, 0]))
for frame in Drive(path=Path([1, 3], x=[0, 1], yaw=[0, 30]), people=[walker]).frames(4):
    result = driven.apply(**frame.inputs(color=True, odometry=True))
    result.unknown, result.objects, driven.background()
assert before and signatures() == before, signatures() - before
"""


def test_after_the_warm_up_no_input_compiles_anything(request):
    subprocess.run([sys.executable, "-c", COMPILES_NOTHING], check=True, cwd=request.path.parent)
