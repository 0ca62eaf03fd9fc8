"""Recordings of cameras' own tools and labs' scripts: units, registration, transports and names."""

import gzip
import struct

import cv2
import numpy as np
import pytest
from encoders import BagWriter, K, compressed_depth, compressed_message, write_image, zstd_image
from test_readers import FRAMES, assert_same, read

from depth_fg_seg.parameters import NodeSettings, PairingSettings
from depth_fg_seg.sources.messages import decode_depth

DEPTH, COLOR = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"


@pytest.fixture
def bag(tmp_path):
    pytest.importorskip("rosbags")
    return tmp_path / "in.bag"


def packed(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


@pytest.mark.parametrize(
    ("kind", "appended", "option"),
    [
        ("ros1", struct.pack("<f", 0.00025), ("Float32", 0.001)),
        ("ros1", struct.pack("<f", 0), ("Float32", 0.00025)),
        ("ros1", b"", ("Float32", 0.00025)),
        ("ros1", struct.pack("<fQQ", 0.5, 7, 8), ("Float32", 0.00025)),
        ("sqlite3", b"", ("String", "0.000250")),
    ],
)
def test_a_realsense_recording_has_the_unit_that_it_states(bag, kind, appended, option):
    with BagWriter(path := bag if kind == "ros1" else bag.with_suffix(""), kind) as file:
        file.appended = appended
        file.add_value("/device_0/sensor_2/option/Depth_Units/value", "Float32", 0.01)
        file.add_value("/device_0/sensor_0/option/Depth_Units/value", *option)
        for depth, color, seconds in FRAMES:
            file.add_image(f"{DEPTH}/image/data", depth * np.uint16(4), "mono16", seconds)
            file.add_image("/device_0/sensor_0/Infrared_1/image/data", depth, "mono16", seconds)
            file.add_image(f"{COLOR}/image/data", color, "bgr8", seconds)
    assert_same(read(path))
    assert np.array_equal(read(path, depth_scale=2000)[0].depth, FRAMES[0][0] * 2)


@pytest.mark.parametrize(("zoom", "shift", "registered"), [(1, 0, True), (1.1, 0, False), (1, 8, False)])
@pytest.mark.parametrize("frame_id", ["camera", ""])
def test_two_lenses_under_one_frame_id_are_not_registered(bag, zoom, shift, registered, frame_id, caplog):
    depth, color, _ = FRAMES[0]
    with BagWriter(bag, "ros1") as file:
        doubled = K * [[2 * zoom, 0, 2], [0, 2 * zoom, 2], [0, 0, 1]] + [[0, 0, shift], [0] * 3, [0] * 3]
        file.add_info(f"{COLOR}/info/camera_info", (240, 320), 0, doubled, frame_id)
        file.add_info(f"{DEPTH}/info/camera_info", (120, 160), 0, K, frame_id)
        file.add_image(f"{DEPTH}/image/data", depth, "mono16", 0)
        file.add_image(f"{COLOR}/image/data", color, "bgr8", 0)
    (frameset,) = read(bag)
    assert frameset.calibration.fields["k"][0] == K[0, 0]
    assert (frameset.color is not None) == registered == ("two lenses" not in caplog.text)
    assert read(bag, pairing=PairingSettings(trust_color_registration=True))[0].color is not None


@pytest.mark.parametrize(
    ("pixels", "encoding", "scale"),
    [(FRAMES[0][0].astype("f4"), "32FC1", 1000), (FRAMES[0][0] // 1000, "16UC1", 1)],
)
def test_a_wrong_unit_is_named_and_can_be_given(bag, pixels, encoding, scale):
    with BagWriter(bag, "ros1") as file:
        file.add_image("/depth", pixels, encoding, 0)
    write_image(bag.parent / "folder/1.npy", pixels)
    for path in bag, bag.parent / "folder":
        with pytest.raises(ValueError, match=f"--depth-scale {scale},"):
            read(path)
        (frameset,) = read(path, pairing=PairingSettings(depth_scale=scale))
        assert np.allclose(frameset.depth / (1 if encoding == "32FC1" else 1000), pixels / scale)


@pytest.mark.parametrize(
    "encode",
    [
        lambda depth: ("png", packed(".png", depth)),
        lambda depth: ("16UC1; png compressed", packed(".png", depth)),
        lambda depth: ("16UC1; tiff compressed", packed(".tif", depth)),
        lambda depth: zstd_image(depth, "16UC1", gzip.compress),
        lambda depth: zstd_image(depth, "16UC1", pytest.importorskip("backports.zstd").compress),
    ],
)
def test_compressed_depth_beside_compressed_colour(bag, encode):
    with BagWriter(bag, "ros1") as file:
        for depth, color, seconds in FRAMES:
            file.add_compressed("/a/compressed", *encode(depth), seconds)
            file.add_compressed("/image_ir/compressed", *encode(depth // 2), seconds)
            file.add_compressed("/b/compressed", "png", packed(".png", color), seconds)
    assert_same(read(bag))


def test_zstd_copies_are_no_second_camera_and_keep_far_depth(bag):
    with BagWriter(bag, "ros1") as file:
        for depth, color, seconds in FRAMES:
            file.add_compressed("/a/compressedDepth", *compressed_depth(depth * (depth < 2000)), seconds)
            file.add_compressed("/a/zstd", *zstd_image(depth, "16UC1", gzip.compress), seconds)
            file.add_compressed("/b/zstd", *zstd_image(color[..., ::-1], "rgb8", gzip.compress), seconds)
    assert_same(read(bag))


def test_what_cannot_be_unpacked_is_named(bag):
    text, data = zstd_image(FRAMES[0][0], "16UC1", gzip.compress)
    for message, cause in [
        ((text, data[:100]), "short buffer"),
        ((text, data[:22] + bytes(50)), "damaged"),
        ((text, struct.pack("<II", 9000, 9000) + data[8:]), "32 megapixels"),
        (("h264", data), "ffmpeg are not supported"),
    ]:
        with pytest.raises(ValueError, match=cause):
            decode_depth(compressed_message(*message))
    with BagWriter(bag, "ros1") as file:
        kind = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
        file.bag.write(file.bag.add_connection("/depth/ffmpeg", kind, msgdef="uint8 a", md5sum="0"), 1, b"0")
    with pytest.raises(ValueError, match="ffmpeg are not supported"):
        read(bag)


def test_the_topics_of_a_preset_choose_among_those_of_a_bag(bag):
    with BagWriter(bag, "ros1") as file:
        for number, topic in enumerate(["/left/raw", "/left/aligned", "/right/raw", "/right/aligned"], 1):
            file.add_image(topic, np.full((8, 8), 1000 * number, np.uint16), "16UC1", 0)
    for space, names, expected in ("/left", "aligned, raw", 2000), ("/right", "absent, raw", 3000):
        assert read(bag, node=NodeSettings(camera_namespace=space, depth_topic=names))[0].depth.max() == expected
    with pytest.raises(ValueError, match=r"\(/left/aligned, /right/aligned\).*bag_depth_topic:="):
        read(bag, node=NodeSettings(depth_topic="aligned, raw"))


def write_named(folder, depth_name, color_name):
    for index, (depth, color, _) in enumerate(FRAMES):
        write_image(folder / depth_name(index), depth)
        write_image(folder / color_name(index), color)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda ms: f"{ms / 1000:.3f}",
        lambda ms: f"{ms}",
        lambda ms: f"{ms}.25",
        lambda ms: f"{ms * 1000}_cam1",
        lambda ms: f"{ms * 10**6}",
        lambda ms: f"{ms // 1000}_{ms % 1000 * 10**6:09}",
    ],
)
def test_times_in_names_give_the_pairs_and_the_stamps(tmp_path, stamp):
    start = 1700000000123
    write_named(
        tmp_path, lambda i: f"depth_{stamp(start + 100 * i)}.png", lambda i: f"color_{stamp(start + 100 * i - 7)}.png"
    )
    assert_same(read(tmp_path))


@pytest.mark.parametrize(
    ("depth_name", "color_name"),
    [
        (lambda i: f"{i:04}_cam0", lambda i: f"{i:04}_cam0"),
        (lambda i: f"d16_{i}_640", lambda i: f"c{i:05}"),
        (lambda i: f"take{i // 5}_{i % 5}", lambda i: f"rgb{i // 5}_{i % 5}"),
        (lambda i: f"1700000000_{i:06}", lambda i: f"1700000000_{i:06}"),
        (lambda i: f"{i}_{5000 + 33 * i}", lambda i: f"{i}_{5033 + 33 * i}"),
        (lambda i: f"{5000 + 33 * i}", lambda i: f"{5004 + 33 * i}"),
    ],
)
def test_files_pair_by_their_whole_names(tmp_path, depth_name, color_name, caplog):
    write_named(tmp_path, lambda i: f"depth/{depth_name(i)}.png", lambda i: f"rgb/{color_name(i)}.png")
    for index in 2, 7:
        write_image(tmp_path / f"gt/{depth_name(index)}.png", np.zeros((24, 32), np.uint8))
    assert_same(framesets := read(tmp_path, fps=10, labels=True))
    assert [index for index, frameset in enumerate(framesets) if frameset.labels is not None] == [2, 7]
    assert not caplog.text


def test_colour_with_two_candidates_is_left_out(tmp_path, caplog):
    for side in "left", "right":
        write_named(tmp_path, lambda i: f"depth/{i}.png", lambda i, side=side: f"rgb/{side}_{i}.png")
    assert all(frameset.color is None for frameset in read(tmp_path))
    assert "left out of 12 of 12 frames" in caplog.text


def test_two_cameras_in_one_folder_are_not_one_film(tmp_path):
    for index, (depth, _, _) in enumerate(FRAMES):
        write_image(tmp_path / f"one/camera_{index}.png", depth)
        write_image(tmp_path / f"two/{index // 2}_cam{index % 2}.png", depth)
    assert_same(read(tmp_path / "one", fps=10), color=False)
    with pytest.raises(ValueError, match="several cameras"):
        read(tmp_path / "two")


def test_lists_give_each_frame_its_own_name_and_name_what_is_missing(tmp_path, caplog):
    write_named(tmp_path, lambda i: f"depth/{i // 6}/{i % 6}.png", lambda i: f"rgb/{i // 6}/{i % 6}.png")
    for stream in "depth", "rgb":
        (tmp_path / f"{stream}.txt").write_text("".join(f"{i} {stream}/{i // 6}/{i % 6}.png\n" for i in range(12)))
    (tmp_path / "rgb/1/2.png").unlink()
    assert len({frameset.name for frameset in read(tmp_path)}) == 12
    assert "rgb.txt lists missing files (1 of 12)" in caplog.text
    (tmp_path / "depth/1/2.png").unlink()
    with pytest.raises(ValueError, match=r"depth.txt lists missing .*1/2\.png"):
        read(tmp_path)
