"""Calibrations and poses, from messages, folders and bags to the segmenter and to written bags."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import robot
from encoders import BagWriter, write_clip, write_image
from test_cli import command, pictures

from depth_fg_seg import Segmenter
from depth_fg_seg.geometry.quaternions import motion_of
from depth_fg_seg.parameters import PairingSettings
from depth_fg_seg.sources.calibration import Calibration, Calibrations, lens_of
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import ReadOptions
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.tf_messages import TfMessage

SHAPE = 120, 160
K = np.array([[130.0, 0, 78], [0, 128, 61], [0, 0, 1]])
D = (-0.2, 0.05, 0.001, -0.002, 0.01, 0.0, 0.0, 0.0)
P = (120.0, 0.0, 80.0, 0.0, 0.0, 120.0, 60.0, 0.0, 0.0, 0.0, 1.0, 0.0)
FRAMES = robot.frames()
TRUE_POSES = [robot.DRIVE.odometry.pose(seconds) for _, seconds in FRAMES]


def calibration(topic="depth/image", setting="auto", **fields):
    plain = Calibration.from_matrix(K, D, SHAPE)
    return replace(plain, fields=plain.fields | fields, lens=lens_of(topic, setting))


def read(path, **settings):
    return list(open_recording(path, ReadOptions(pairing=PairingSettings(**settings))))


@pytest.fixture
def calls(monkeypatch):
    """The geometry with which the segmenter is called."""
    noted, apply = [], Segmenter.apply

    def noting(self, *arguments, **geometry):
        noted.append(geometry)
        return apply(self, *arguments, **geometry)

    monkeypatch.setattr(Segmenter, "apply", noting)
    return noted


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip", [(depth, None, 0) for depth, _ in FRAMES], {9: np.zeros(SHAPE, np.uint8)})


@pytest.mark.parametrize(
    ("given", "fx", "distorted"),
    [
        (calibration("/depth/image_raw"), 130, True),  # Azure Kinect
        (calibration("/direct/depth/image"), 130, True),
        (calibration("/depth/image_raw/compressedDepth", p=P), 130, True),
        (calibration("/kinect2/qhd/image_depth_rect"), 130, False),
        (calibration("/depth/image_rect_raw", p=P), 120, False),
        (calibration(p=P), 120, False),
        (calibration("/depth/image_raw", p=P, d=()), 120, False),
        (calibration(p=(0.0,) * 12), 130, True),
        (calibration(k=(0.0,) * 9, p=P), 120, False),
        (calibration("/depth/image_raw", "rectified"), 130, False),
        (calibration("/depth/image_rect", "raw", p=P), 130, True),
    ],
)
def test_distortion_applies_only_to_raw_depth_also_after_play(given, fx, distorted):
    for each in given, given.unambiguous():
        camera = each.camera(SHAPE)
        assert (camera.fx, camera.distortion) == (fx, D if distorted else (0,) * 8)


def test_binning_and_a_region_move_the_principal_point():
    given = calibration(binning_x=2, binning_y=2)
    given.region |= {"x_offset": 20, "y_offset": 10, "height": 80, "width": 100}
    assert np.array_equal(given.camera((40, 50)).matrix, [[65, 0, 29], [0, 64, 25.5], [0, 0, 1]])


@pytest.mark.parametrize(
    ("model", "d"),
    [("rational_polynomial", D), ("equidistant", (0.02, -0.01, 0.003, 0.0)), ("equidistant", (0.0,) * 4)],
)
def test_points_project_back_onto_their_pixels(model, d):
    given, depth = calibration(distortion_model=model, d=d), np.full(SHAPE, 3000, np.uint16)
    given.points(depth, np.eye(*SHAPE))  # some rays are known by now
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(given.points(depth, depth).astype(float)[None], np.zeros(3), np.zeros(3), K, np.array(d))[0]
    assert np.abs(pixels.reshape(*SHAPE, 2) - np.dstack(np.indices(SHAPE)[::-1])).max() < 0.05


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"k": (0.0,) * 9, "p": (0.0,) * 12}, "not calibrated"),
        ({"height": 90}, "another camera"),
        ({"d": (math.nan,) * 5}, "NaN"),
        ({"d": (0.1,) * 3}, "coefficients"),
        ({"distortion_model": "double_sphere"}, "double_sphere"),
        ({"distortion_model": "equidistant", "d": (-0.3, 0, 0, 0)}, "too wide"),
    ],
)
def test_an_unusable_camera_info_is_named_once_and_drops_no_frame(fields, cause, caplog, calls):
    history, segmenter = Calibrations(), Segmenter()
    for stamp in range(3):
        history.add(stamp, calibration(**fields | {"d": tuple(np.array(fields.get("d", D)).tolist())}))
        Frameset(stamp, "camera", FRAMES[0][0], calibration=history.at(stamp)).segment(segmenter)
    assert [call["intrinsics"] for call in calls] == [None] * 3
    assert caplog.text.count(cause) == 1


def test_a_calibration_holds_from_its_stamp_and_the_first_also_before():
    history = Calibrations()
    for stamp, width in (10, 1), (20, 1), (30, 2), (10, 1), (30, 2):
        history.add(stamp, calibration(width=width))
    assert [history.at(stamp).fields["width"] for stamp in (0, 10, 29, 30, 99)] == [1, 1, 1, 2, 2]


CALIBRATOR = f"""image_width: 320
image_height: 240
camera_matrix: {{rows: 3, cols: 3, data: [2.6e2, 0, 156, 0, 256., 122, 0, 0, 1]}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {list(D[:5])}}}
projection_matrix: {{rows: 3, cols: 4, data: {list(P)}}}
"""
ECHO = "height: 120\nwidth: 160\nd: {}\nk:\n{}roi:\n  x_offset: 0\n  do_rectify: false\n---\n".format(
    list(D), "".join(f"- {value}\n" for value in K.ravel())
)
OPENCV = f"""%YAML:1.0
---
camera_matrix: !!opencv-matrix
   dt: d
   data: {K.ravel().tolist()}
distortion_coefficients: !!opencv-matrix
   data: {list(D)}
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clip.json", json.dumps({"intrinsics": K.tolist(), "distortion": D}).encode("utf-8-sig")),
        ("camera_info.yaml", CALIBRATOR.encode()),
        ("camera_info.yaml", ECHO.replace("\n", "\r\n").encode("utf-16")),
        ("given.yml", ECHO.replace("k:", "K:").encode()),
        ("given.yml", OPENCV.encode("utf-8-sig")),
    ],
    ids=["clip", "calibrator", "echo", "ros1_echo", "opencv"],
)
def test_run_and_eval_pass_a_folders_calibration_and_poses(clip, tmp_path, name, content, calls):
    (clip / name).write_bytes(content)
    np.savetxt(clip / "poses.txt", np.reshape(TRUE_POSES, (-1, 16)), "%.6f")
    options = ["--camera-info", clip / name] if name == "given.yml" else []
    assert command("run", clip, "--out", tmp_path / "out", *options) == 0
    assert command("eval", clip, "--methods", "fused", *options) == 0
    assert all(np.array_equal(call["intrinsics"], K) and call["distortion"] == D for call in calls)
    assert np.allclose([call["pose"] for call in calls], TRUE_POSES * 2, atol=1e-5)


def test_a_folder_prefers_clip_json_and_poses_txt_and_may_be_rectified(clip):
    (clip / "camera_info.yaml").write_text(CALIBRATOR)
    assert [read(clip, depth_lens=lens)[0].camera.fx for lens in ("auto", "rectified")] == [130, 60]
    (clip / "clip.json").write_text(json.dumps({"intrinsics": [99, 99, 80, 60]}))
    (clip / "poses.txt").write_text(IDENTITY * len(FRAMES))
    (clip / "groundtruth.txt").write_text("")
    first = read(clip)[0]
    assert (first.camera.fx, first.pose.tolist()) == (99, np.eye(4).tolist())


def test_the_option_overrides_the_folder_and_unknown_is_written(clip, tmp_path, calls):
    (clip / "camera_info.yaml").write_text(CALIBRATOR)
    assert command("run", clip, "--out", tmp_path / "out", "--intrinsics", "130, 128, 78, 61", "--unknown") == 0
    assert np.array_equal(calls[0]["intrinsics"], K)
    results = robot.results(FRAMES, camera=Calibration.from_matrix(K).camera(SHAPE))
    assert np.array_equal(pictures(tmp_path / "out/unknown"), [result.unknown for result in results])


IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("clip.json", '{"intrinsics": [1, 2, 3]}', "clip.json: intrinsics must be"),
        ("clip.json", '{"intrinsics": [0.8, 0.8, 0.5, 0.5]}', "cannot be focal lengths"),
        ("camera_info.yaml", "threshold: 1", "neither camera_matrix nor k"),
        ("camera_info.yaml", CALIBRATOR.replace("2.6e2", "260,5"), "K has 10 numbers"),
        ("camera_info.yaml", CALIBRATOR.replace("240", "180"), "another camera"),
        ("poses.txt", IDENTITY * 19, "19 poses for 20 depth images"),
        ("poses.txt", IDENTITY + "1 2 3\n", "line 2: expected the 16 numbers"),
        ("poses.txt", IDENTITY.replace("0 0 0 1\n", "1 2 3 1\n"), "transposed"),
        ("groundtruth.txt", "1.0 0 0 0 0 0 0 0", "line 1: the quaternion has the length 0"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(clip, tmp_path, name, text, cause, capsys):
    (clip / name).write_text(text)
    assert command("run", clip, "--out", tmp_path / "out") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_poses_as_a_spreadsheet_saves_them_with_a_lost_frame(clip):
    rows = [",".join(map(str, pose.ravel().tolist())) for pose in TRUE_POSES]
    rows[3] = ",".join(["-inf"] * 16)
    (clip / "poses.txt").write_bytes("\r\n".join(["r11,r12,r13,tx", *rows, "", ""]).encode("utf-8-sig"))
    poses = [frameset.pose for frameset in read(clip)]
    assert poses.pop(3) is None
    assert np.allclose(poses, TRUE_POSES[:3] + TRUE_POSES[4:])
    assert read(clip, odom_frame="")[0].pose is None


def test_tum_ground_truth_is_interpolated_but_not_across_a_gap(tmp_path, caplog):
    for depth, seconds in FRAMES:
        write_image(tmp_path / f"depth/{1305031102 + seconds:.6f}.png", depth)

    def write(epoch):
        times = [tick / 100 for tick in range(200) if not 50 < tick < 170]
        rows = [(epoch + time, *motion_of(robot.DRIVE.odometry.pose(time))) for time in times]
        np.savetxt(tmp_path / "groundtruth.txt", rows, "%.4f", header="timestamp tx ty tz qx qy qz qw")

    write(1305031102)
    poses = [frameset.pose for frameset in read(tmp_path)]
    assert all(pose is None for pose in poses[5:17])
    assert np.allclose(poses[:5] + poses[17:], TRUE_POSES[:5] + TRUE_POSES[17:], atol=1e-3)
    write(0)
    assert read(tmp_path)[0].pose is None
    assert "no pose at the timestamps" in caplog.text


@pytest.mark.parametrize(("kind", "space", "loops"), [("ros1", "", 1), ("sqlite3", "/robot", 1), ("mcap", "", 2)])
def test_run_takes_a_bags_tf_and_carries_it_through(tmp_path, kind, space, loops, calls):
    rosbag2 = pytest.importorskip("rosbags.rosbag2")
    from depth_fg_seg.outputs.bag_types import BagTypes

    bag = robot.write_bag(tmp_path / ("in.bag" if kind == "ros1" else "in"), kind, space, loops)
    out = tmp_path / ("out.mcap" if loops > 1 else "out.db3")
    assert command("run", bag, "--out", out) == 0
    assert np.allclose([call["pose"] for call in calls], TRUE_POSES * loops, atol=1e-3)
    assert all(np.array_equal(call["intrinsics"], robot.CAMERA.matrix) for call in calls)

    decode, topics = BagTypes().store.deserialize_cdr, {}
    with rosbag2.Reader(out) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(decode(data, connection.msgtype))
        offered = {each.topic: each.ext.offered_qos_profiles[0].durability.name for each in reader.connections}
    assert {topic for topic in offered if offered[topic] == "TRANSIENT_LOCAL"} == {"/foreground/valid", "/tf_static"}
    assert [each.child_frame_id for each in topics["/tf_static"][-1].transforms] == ["mast", "camera"]
    carried = [message.transforms[0].transform.translation.x for message in topics["/tf"]]
    assert carried == [transform.motion[0] for transform in robot.odometry()] * loops
    assert len(topics["/foreground/unknown"]) == len(calls)


def test_poses_from_before_a_jump_back_are_not_used_after_it():
    poses = RobotPoses()
    poses.add(TfMessage([*robot.STATIC], static=True))
    poses.add(TfMessage(robot.odometry()))
    poses.pose("odom", "camera", robot.stamp_at(1.9))
    with pytest.raises(ValueError, match="not connected"):
        poses.pose("odom", "camera", robot.stamp_at(0.1))


def test_a_bag_whose_tf_lacks_the_frame_says_so(tmp_path, caplog):
    pytest.importorskip("rosbags")
    framesets = read(robot.write_bag(tmp_path / "bag"), odom_frame="world")
    assert [frameset.pose for frameset in framesets] == [None] * len(FRAMES)
    assert "the tree of 'camera' ends at 'odom'" in caplog.text


def test_a_bags_calibration_may_come_late_and_change(tmp_path):
    pytest.importorskip("rosbags")
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        for index, (depth, seconds) in enumerate(FRAMES[:6]):
            bag.add_image("/depth/image", depth, "16UC1", seconds)
            if index > 1:
                bag.add_info("/depth/camera_info", SHAPE, seconds, K if index < 4 else robot.CAMERA.matrix)
    assert [frameset.calibration.camera(SHAPE).cx for frameset in read(tmp_path / "bag")] == [78] * 4 + [79.5] * 2


def test_a_folders_poses_go_out_as_tf(clip, tmp_path):
    pytest.importorskip("rosbags")
    np.savetxt(clip / "poses.txt", np.reshape(TRUE_POSES, (-1, 16)))
    assert command("run", clip, "--out", tmp_path / "out.mcap", "--set", "odom_frame=world") == 0
    options = ReadOptions(depth_topic="foreground/depth", pairing=PairingSettings(odom_frame="world"))
    assert np.allclose([frameset.pose for frameset in open_recording(tmp_path / "out.mcap", options)], TRUE_POSES)
