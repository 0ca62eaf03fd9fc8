"""What holds for any stream, and after a long one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import f_measure, film, room, with_person

from depth_fg_seg import Segmenter
from depth_fg_seg.geometry.poses import from_vector
from depth_fg_seg.objects import ObjectStage, Zone, tracker
from depth_fg_seg.parameters import METHODS
from depth_fg_seg.persistence.conversion import saved_from
from depth_fg_seg.simulation import pinhole, scene

any_method = pytest.mark.parametrize("method", METHODS)
LAYOUTS = [np.array, np.asfortranarray, lambda a: a[::-1, ::-1].copy()[::-1, ::-1], lambda a: a.repeat(2, 1)[:, ::2]]
EVENTS = ["nothing", "nothing", "person", "poster", "turn", "dark", "bright", "covered", "static", "no_color"]


@st.composite
def streams(draw):
    shape = draw(st.tuples(st.integers(1, 70), st.integers(1, 90)))
    rng, holes = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([0, 0.05, 0.5]))
    metres, layout = draw(st.booleans()), draw(st.sampled_from(LAYOUTS))
    frames, stamp = [], 0.0
    for event, count in draw(st.lists(st.tuples(st.sampled_from(EVENTS), st.integers(1, 6)), min_size=2, max_size=7)):
        staged = with_person(shape=shape) if event == "person" else room(shape, turn=0.3 * (event == "turn"))
        staged.color[: shape[0] // 3 * (event == "poster"), : shape[1] // 3] = 20, 20, 220
        staged.color = (staged.color * {"dark": 0.05, "bright": 3.0}.get(event, 1.0)).clip(0, 255).astype(np.uint8)
        for _ in range(count):
            depth = rng.integers(0, 65536, shape, np.uint16) if event == "static" else scene.kinect(staged.depth, rng)
            depth = depth / np.float32(1000) if metres else depth
            missing = rng.random(shape) < (1 if event == "covered" else holes)
            depth[missing] = rng.choice([0, np.nan, np.inf, -np.inf, -1] if metres else [0, 65535], missing.sum())
            color = None if event == "no_color" else layout(scene.color_camera(staged.color, rng))
            stamp += rng.choice([0.1, 0.1, 0.3, 0.033, 0, -50, 3e7])
            frames.append((layout(depth), color, stamp))
    return frames


def assert_healthy(segmenter):
    pipeline = segmenter._pipeline
    for name, values in saved_from(pipeline).arrays.items() if pipeline.registration.views else ():
        assert np.isfinite(values).all(), name
        assert not ((values != 0) & (np.abs(values * 1.0) < np.finfo(np.float32).tiny)).any(), name


@any_method
@given(frames=streams())
def test_probabilities_are_sound_and_inputs_unchanged(method, frames):
    segmenter = Segmenter(method)
    for frame in frames:
        before = [np.asarray(image).tobytes() for image in frame[:2]]
        probability = segmenter.apply(*frame).probability
        assert probability.shape == frame[0].shape
        assert ((probability >= 0) & (probability <= 1)).all()
        assert before == [np.asarray(image).tobytes() for image in frame[:2]]
    assert_healthy(segmenter)


@any_method
@given(frames=streams(), threads=st.integers(2, 7))
def test_the_number_of_threads_changes_nothing(method, frames, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("depth_fg_seg.compute.threads._PIXELS_PER_THREAD", 1)  # so that small pictures are shared too
        one, many = Segmenter(method, threads=1), Segmenter(method, threads=threads)
        for frame in frames:
            assert np.array_equal(one.apply(*frame).probability, many.apply(*frame).probability)


@any_method
@given(frames=streams())
def test_any_model_is_saved_and_loaded_whole(method, frames, tmp_path):
    first, second = Segmenter(method, absorb_after=1), Segmenter(method)
    for frame in frames:
        first.apply(*frame)
    if not first._pipeline.background.range:
        return
    first.save(tmp_path / "room.model")
    second.load(tmp_path / "room.model")
    before, after = (saved_from(each._pipeline) for each in (first, second))
    assert before.header == after.header
    changed = {name for name, array in before.arrays.items() if not np.allclose(array, after.arrays[name])}
    # The first is taken anew from the mixtures, of which the published methods save only the heavy modes.
    assert all(name == "view.depth" or (method != "fused" and name.startswith(("pixel", "cell"))) for name in changed)
    assert second.apply(*frames[-1]).mask.shape == frames[-1][0].shape


@given(frames=streams(), seed=st.integers(0, 999), scale=st.sampled_from([0, 0.01, 1, 1e4]))
def test_any_poses_and_lenses_leave_the_model_sound(frames, seed, scale):
    segmenter, rng = Segmenter(), np.random.default_rng(seed)
    for frame in frames:
        height, width = frame[0].shape
        focal_length = np.hypot(height, width) * rng.choice([0.2, 0.7, 0.7, 30])
        lens = {"intrinsics": [[focal_length, 0, width / 2], [0, focal_length, height / 2], [0, 0, 1]]}
        lens["distortion"] = rng.normal(0, min(scale, 3), 8)
        result = segmenter.apply(*frame, **lens, pose=from_vector(rng.normal(0, scale, 6)))
        assert np.isfinite(result.pose).all()
        assert np.isfinite(result.probability).all()
        assert not (result.unknown & result.mask).any() or result.state != "tracking"
    assert_healthy(segmenter)


@st.composite
def bad_geometries(draw):
    """One argument of `apply` with a value that is not finite, or a matrix that is singular."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    given = {"intrinsics": pinhole((48, 64)).matrix, "distortion": np.zeros(8)}
    given |= {name: from_vector(rng.normal(0, 1, 6)) for name in ("pose", "frames")}
    values = given[name := draw(st.sampled_from(list(given)))]
    if name == "distortion" or draw(st.booleans()):
        values.flat[rng.integers(values.size)] = draw(st.sampled_from([np.nan, np.inf, -np.inf]))
    else:
        row = draw(st.integers(0, len(values) - 1))
        values[row] = draw(st.sampled_from([0, 1, -2.5])) * values[row - 1]
    return name, given | {"frames": {"dock": given["frames"]}}


@given(geometry=bad_geometries())
def test_nan_or_singular_geometry_is_named_and_the_next_frames_are_as_without_it(geometry):
    (name, arguments), frames = geometry, film(shape=(48, 64))
    disturbed, plain = Segmenter(), Segmenter()
    for index, frame in enumerate(frames):
        if index == len(frames) // 2:
            with pytest.raises(ValueError, match="dock" if name == "frames" else name):
                disturbed.apply(frame[0] // 2, None, 99.0, **arguments)
        assert np.array_equal(disturbed.apply(*frame).probability, plain.apply(*frame).probability)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("coefficient", [1, 50, -1e9])
def test_a_lens_that_cannot_be_undone_has_finite_rays(coefficient):
    camera = replace(pinhole((48, 64)), distortion=(0, 0, coefficient, 0, 0, 0, 0, 0))
    assert np.isfinite(np.square(camera.rays(*np.indices(camera.shape)), dtype=np.float32)).all()


def test_objects_past_the_limit_get_no_id_and_leave_no_zone_clear():
    camera, places = pinhole((480, 640)), [(0.6 * x - 3.3, 0.6 * y - 3.9) for x in range(12) for y in range(14)]
    depth, mask = np.full(camera.shape, 8000, np.uint16), np.zeros(camera.shape, np.uint8)
    pixels = [(int(camera.cy + camera.fy * x / 7.5), int(camera.cx + camera.fx * y / 7.5)) for x, y in places]
    for row, column in pixels:
        depth[(part := np.s_[row - 8 : row + 8, column - 8 : column + 8])], mask[part] = 7500, 255
    from_above = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 8], [0, 0, 0, 1.0]])
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])

    def findings(zones):
        settings = {"z_up": True, "seconds": 0.1, "tracking": True, "min_object_size": 0, "zones": zones}
        stage, given = ObjectStage(), (depth, mask, lambda: 0 * mask, camera, from_above)
        return [stage.step(*given, **settings, frames={"map": np.eye(4)}) for _ in range(5)][-1]

    found = findings(())
    assert len(found.objects) == tracker.MOST_OBJECTS < len(places)
    left_out = next(place for place, pixel in zip(places, pixels, strict=True) if not found.labels[pixel])
    assert findings((Zone("cell", left_out + 0.2 * square, frame_id="map"),)).zones["cell"].state != "clear"


@any_method
def test_hours_leave_the_model_healthy_and_as_accurate(method):
    rng, shape, segmenter, scores = np.random.default_rng(0), (60, 80), Segmenter(method), []
    scenes = [room(shape)] * 40 + [with_person(step / 5 - 1, shape=shape) for step in range(10)]
    films = [[(scene.kinect(s.depth, rng), scene.color_camera(s.color, rng)) for s in scenes] for _ in range(3)]
    for lap in range(60):
        for index, (staged, frame) in enumerate(zip(scenes, films[lap % 3], strict=True)):
            result = segmenter.apply(*frame, 1.8e9 + 4 * (50 * lap + index) * (1 if lap % 2 else 0.1))
            if staged.truth.any():
                scores.append(f_measure(result, staged.truth))
    assert_healthy(segmenter)
    assert np.mean(scores[-60:]) > np.mean(scores[:60]) - 0.02
