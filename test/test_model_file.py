"""Saved models."""

import io
import json
import multiprocessing
import resource
import signal
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from format_1 import scenes
from staging import Run, box, f_measure, film, with_person

from depth_fg_seg import Segmenter, State, simulation
from depth_fg_seg.parameters import METHODS
from depth_fg_seg.simulation.drive import pinhole

FORMAT_1 = Path(__file__).parent / "format_1"
HEADER = "depth_fg_seg.json"
TURN = simulation.Drive(path=simulation.Path([1, 3.5], yaw=[0, 70]), camera=pinhole((90, 120)))


def trained(method="fused", shape=(48, 64)):
    segmenter = Segmenter(method)
    for frame in film(shape=shape)[:6]:
        segmenter.apply(*frame)
    return segmenter


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, replacements):
    members = contents(path) | replacements
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)


def with_header(path, **changes):
    rewrite(path, {HEADER: json.dumps(json.loads(contents(path)[HEADER]) | changes)})


def scaled(path, name, factor):
    with np.load(path) as arrays:
        np.save(member := io.BytesIO(), arrays[name] * factor)
    rewrite(path, {f"{name}.npy": member.getvalue()})


def loaded_through_format_2(name, method, tmp_path):
    """The release's file as it opens now, and once more after a save. Both have the release's background."""
    segmenters, background = (Segmenter(method), Segmenter(method)), cv2.imread(str(FORMAT_1 / f"{name}.png"), -1)
    segmenters[0].load(FORMAT_1 / f"{name}.model")
    segmenters[0].save(tmp_path / "again.model")
    segmenters[1].load(tmp_path / "again.model")
    for segmenter in segmenters:
        assert np.array_equal(segmenter.background(), background)
    return segmenters


@pytest.mark.parametrize("method", METHODS)
def test_the_first_models_of_format_1_find_a_person(method, tmp_path):
    staged = with_person(shape=(48, 64))
    for segmenter in loaded_through_format_2(method, method, tmp_path):
        result = segmenter.apply(staged.depth, staged.color, stamp=0.6)
        assert result.state == State.TRACKING
        assert f_measure(result, staged.truth) > 0.8


@pytest.mark.parametrize("name", scenes.CASES)
def test_a_model_of_format_1_has_the_same_background_and_finds_a_person(name, tmp_path):
    method, with_color, kind = scenes.CASES[name]
    depth, color, body = scenes.view(kind, 0.62, knocked=kind == "knocked")
    for segmenter in loaded_through_format_2(name, method, tmp_path):
        result = segmenter.apply(depth, color if with_color else None)
        assert result.state == State.TRACKING
        assert f_measure(result, body) > (0.85 if method == "regpre" else 0.9)  # as in the release


def test_the_colour_of_a_format_1_model_is_kept():
    segmenter, (depth, color, _) = Segmenter(), scenes.view("odd")
    segmenter.load(FORMAT_1 / "fused_rgbd_odd.model")
    color[poster := box(depth.shape, 0.1, 0.4, 0.48, 0.75)] = 20, 20, 220
    assert f_measure(segmenter.apply(depth, color), poster) > 0.8


@pytest.mark.parametrize("method", ["fused", "regpre"])
def test_a_saved_model_holds_no_picture_of_who_is_in_view(method, tmp_path):
    segmenter = Segmenter(method)
    for index in range(40):
        segmenter.apply(*scenes.view("odd", 0.4 if index > 35 else None)[:2], index / 10)
    segmenter.save(tmp_path / "room.model")
    with np.load(tmp_path / "room.model") as arrays:
        assert (arrays["pixel_depth.mean"] == 4000).any()
        for name in set(arrays) - {HEADER}:
            assert not np.isin(np.rint(arrays[name]), [1800, scenes.SHIRT[0]] if "mean" in name else [1800]).any(), name


def test_a_loaded_or_frozen_model_is_not_replaced_by_frames_of_another_size(tmp_path):
    frozen, loaded = trained(), Segmenter()
    frozen.save(tmp_path / "room.model")
    frozen.configure(learning=False)
    loaded.load(tmp_path / "room.model")
    for segmenter in frozen, loaded:
        results = [segmenter.apply(*frame) for frame in film(shape=(60, 80))]
        assert {result.state for result in results} == {State.CAMERA_MOVING}
        assert "64x48, not 80x60" in results[-1].cause
        assert segmenter.shape == (48, 64)


DAMAGE = {
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
    "flipped": (lambda path: path.write_bytes((data := path.read_bytes())[:9000] + b"xx" + data[9002:]), "damaged"),
    "array_missing": (lambda path: rewrite(path, {"view.depth.npy": None}), "damaged"),
    "singular_pose": (lambda path: scaled(path, "keyframes.pose", 0), "bad values in keyframes.pose"),
    "negative_age": (lambda path: scaled(path, "keyframes.age", -1), "bad values in keyframes.age"),
    "huge_noise": (lambda path: scaled(path, "noise.registered", 1e30), "bad values in noise.registered"),
    "newer": (lambda path: with_header(path, format=3), "newer release"),
    "keyframes": (lambda path: with_header(path, keyframes=10**9), "damaged"),
    "huge": (lambda path: with_header(path, height=9000, width=9000), "32 megapixels"),
    "size": (lambda path: trained(shape=(60, 80)).save(path), "another image size: 80x60, not 64x48"),
    "method": (lambda path: trained("mog").save(path), "for the method mog"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_refused_by_name_and_the_model_stays(tmp_path, damage):
    segmenter, path, (spoil, cause) = trained(), tmp_path / "room.model", DAMAGE[damage]
    segmenter.save(path)
    spoil(path)
    before = segmenter.background()
    with pytest.raises(ValueError, match=f"room.model.*{cause}"):
        segmenter.load(path)
    assert np.array_equal(segmenter.background(), before)


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    segmenter, path = trained(), tmp_path / "room.model"
    segmenter.save(path)
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            segmenter.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [old]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_kill_during_a_save_leaves_the_old_file_whole_and_the_next_save_works(tmp_path, share):
    segmenter, path = trained(), tmp_path / "room.model"
    segmenter.save(path)
    new = contents(path)
    size = int(share * path.stat().st_size)
    path.write_bytes(b"the old model")

    def save():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # ends the process at this size, as suddenly as SIGKILL
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        segmenter.save(path)

    (process := multiprocessing.get_context("fork").Process(target=save)).start()
    process.join()
    assert process.exitcode == -signal.SIGXFSZ
    assert path.read_bytes() == b"the old model"
    segmenter.save(path)
    assert contents(path) == new


def test_a_model_that_has_seen_nothing_replaces_no_file(tmp_path):
    segmenter = Segmenter()
    segmenter.apply(np.zeros((48, 64), np.uint16))
    with pytest.raises(ValueError, match="no model to save"):
        segmenter.save(tmp_path / "room.model")


def test_a_model_of_format_2_opens_with_its_map():
    """It saw an empty `TURN` in colour for 5 s, when the format was new. Never write it again."""
    segmenter = Segmenter(learning=False)
    segmenter.load(Path(__file__).parent / "format_2/fused.model")
    drive = replace(TURN, path=simulation.Path(), people=[simulation.Person(simulation.Path(x=2.5))])
    Run(drive, 1, 0.5, segmenter=segmenter).assert_right()
