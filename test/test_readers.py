"""Folders and bags as users have them."""

import shutil

import numpy as np
import pytest
from encoders import BagWriter, write_bag, write_clip, write_image
from staging import film

from depth_fg_seg.frames.checks import millimetres
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import ReadOptions

FRAMES = film(12, (24, 32))
BAGS = [
    ("ros1", None),
    ("ros1", "bz2"),
    ("ros1", "lz4"),
    ("sqlite3", None),
    ("sqlite3", "file"),
    ("sqlite3", "message"),
    ("mcap", None),
    ("mcap", "storage"),
    ("mcap", "file"),
]


@pytest.fixture
def bag_path(tmp_path):
    pytest.importorskip("rosbags")
    return lambda kind, name="día 1": tmp_path / (f"{name}.bag" if kind == "ros1" else name)


def read(path, **options):
    return list(open_recording(path, ReadOptions(**options)))


def assert_same(framesets, frames=FRAMES, color=True):
    assert np.array_equal([millimetres(frameset.depth) for frameset in framesets], [depth for depth, _, _ in frames])
    assert np.allclose(np.diff([frameset.seconds for frameset in framesets]), 0.1, atol=1e-5)
    if color:
        assert np.array_equal([frameset.color for frameset in framesets], [picture for _, picture, _ in frames])


@pytest.mark.parametrize("name", ["{}.png", "Frame {}.PNG", "d{:04}.pgm", "{}.tif", "{}.TIFF", "depth_{}.npy"])
def test_a_plain_folder_with_strays(tmp_path, name):
    folder = tmp_path / "salón [2]"
    for number, (depth, _, _) in enumerate(FRAMES, 1):
        write_image(folder / name.format(number), depth)
    for stray in "Thumbs.db", "._1.png", ".DS_Store", "notes.txt":
        (folder / stray).write_bytes(b"\0\5\26\7")
    write_image(folder / "preview.png", FRAMES[0][1])
    assert_same(read(folder, fps=10), color=False)


@pytest.mark.parametrize(("unit", "scale"), [(np.float32(0.001), None), (1.0, 1000), (np.uint16(4), 4000)])
def test_other_units(tmp_path, unit, scale):
    for number, (depth, _, _) in enumerate(FRAMES):
        write_image(tmp_path / f"{number}.npy", depth * unit)
    assert_same(read(tmp_path, fps=10, depth_scale=scale), color=False)


def test_files_named_by_their_stamps(tmp_path):
    for depth, _, seconds in FRAMES:
        write_image(tmp_path / f"{1700000000 + seconds:.2f}.png", depth)
    assert_same(read(tmp_path), color=False)


def test_a_folders_rate_is_the_option_then_its_stamps_then_clip_json_then_30_hz(tmp_path):
    def rate(folder, **options):
        first, second = read(tmp_path / folder, **options)
        return round(1 / (second.seconds - first.seconds))

    for name in "plain/1", "plain/2", "timed/1700000000.00", "timed/1700000000.25":
        write_image(tmp_path / f"{name}.png", FRAMES[0][0])
    assert rate("plain") == 30
    for folder in "plain", "timed":
        (tmp_path / folder / "clip.json").write_text('{"fps": 15}')
    assert (rate("timed", fps=7), rate("timed"), rate("plain")) == (7, 4, 15)


def test_the_sbm_layout_with_gaps_in_colour_and_labels(tmp_path):
    write_clip(tmp_path, FRAMES, {3: np.zeros((24, 32), np.uint8), 10: np.full((24, 32), 255, np.uint8)})
    (tmp_path / "clip.json").write_bytes(b'\xef\xbb\xbf{"fps": 10}\r\n')
    assert_same(read(tmp_path))
    (tmp_path / "input/in000005.png").unlink()
    framesets = read(tmp_path, labels=True)
    assert [i for i, frameset in enumerate(framesets, 1) if frameset.color is None] == [5]
    assert {i: frameset.labels.max() for i, frameset in enumerate(framesets, 1) if frameset.labels is not None} == {
        3: 0,
        10: 255,
    }


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_tum_layout(tmp_path, encoding, newline):
    for stream, late in ("depth", 0), ("rgb", 0.012):
        lines = ["# timestamp filename"]
        for depth, color, seconds in FRAMES:
            stamp = f"{1305031102.16 + seconds + late:.6f}"
            write_image(tmp_path / f"{stream}/{stamp}.png", color if late else depth * np.uint16(5))
            lines.append(f"{stamp} {stream}/{stamp}.png")
        (tmp_path / f"{stream}.txt").write_bytes(newline.join(lines).encode(encoding))
    assert_same(read(tmp_path))
    assert_same(read(tmp_path / "depth"))


@pytest.mark.parametrize(("kind", "compression"), BAGS)
def test_each_kind_of_bag_as_its_folder_or_its_file(bag_path, kind, compression):
    path = write_bag(bag_path(kind), FRAMES, kind, compression)
    for each in path, *(path.glob("d*") if path.is_dir() else ()):
        assert_same(framesets := read(each))
        assert framesets[0].calibration.fields["k"][0] == 130


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_a_bag_of_compressed_images(bag_path, codec):
    assert_same(read(write_bag(bag_path("mcap"), FRAMES, codec=codec)))


def test_a_split_bag(bag_path, tmp_path):
    (whole := tmp_path / "whole").mkdir()
    for part, frame in enumerate(FRAMES):
        shutil.copy(next(write_bag(bag_path("mcap", f"p{part}"), [frame]).glob("*.mcap")), whole / f"run_{part}.mcap")
    assert_same(read(whole))


@pytest.mark.parametrize(
    ("kind", "compression"), [("ros1", None), ("sqlite3", None), ("mcap", None), ("mcap", "storage")]
)
def test_a_truncated_bag_gives_what_it_holds_and_says_where_it_stopped(bag_path, kind, compression, caplog):
    frames = film(30)
    path = write_bag(bag_path(kind), frames, kind, compression)
    file = next(path.glob("d*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    framesets = read(path)
    assert 17 <= len(framesets) <= 21
    assert_same(framesets[:-1], frames[: len(framesets) - 1])
    assert f"stopped after depth frame {len(framesets)}" in caplog.text


def test_topics_are_chosen_by_what_they_carry_or_listed(bag_path):
    depth, color, _ = FRAMES[0]
    with BagWriter(path := bag_path("mcap"), "mcap") as bag:
        bag.add_image("/left/z", depth, "16UC1", 0)
        bag.add_image("/right/z", depth + 1, "16UC1", 0, frame_id="right")
        bag.add_image("/left/ir", depth, "mono16", 0)
        bag.add_image("/foreground/probability", depth.astype(np.float32), "32FC1", 0)
        bag.add_image("/foreground/labels", depth, "16UC1", 0)
        bag.add_image("/static/depth", depth, "16UC1", 0)
        bag.add_image("/picture", color, "bgr8", 0, frame_id="right")
    with pytest.raises(ValueError, match=r"\(/left/z, /right/z\); choose one with --depth-topic"):
        read(path)
    assert read(path, depth_topic="/left/z")[0].color is None  # not registered
    assert np.array_equal(read(path, depth_topic="right/z")[0].color, color)


def test_each_camera_of_a_bag_gets_its_own_ignore_mask(bag_path):
    with BagWriter(path := bag_path("mcap"), "mcap") as bag:
        for camera in "left", "right":
            bag.add_image(f"/{camera}/z", FRAMES[0][0], "16UC1", 0, frame_id=camera)
        bag.add_image("/ignore/mask", np.full((24, 32), 1, np.uint8), "mono8", 0, frame_id="left")
        bag.add_image("/filter/arm", np.full((12, 16), 2, np.uint8), "mono8", 0, frame_id="right")
    assert read(path, depth_topic="/left/z")[0].ignore.min() == 1
    assert read(path, depth_topic="/right/z")[0].ignore is None
    (named,) = read(path, depth_topic="/right/z", ignore_topic="/filter/arm")
    assert (named.ignore.shape, named.ignore.min(), named.color) == ((24, 32), 2, None)
