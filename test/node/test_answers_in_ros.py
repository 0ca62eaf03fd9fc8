"""Objects, zones and ignore/mask in the node."""

import importlib.util
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

import robot
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from encoders import BagWriter
from rig import image, pixels_of, qos, seconds_of
from sensor_msgs.msg import CameraInfo, PointCloud2
from staging import depths
from std_msgs.msg import Bool, UInt32
from test_geometry import info_of, needs_tf, tf

from depth_fg_seg import Segmenter
from depth_fg_seg.cli.main import main
from depth_fg_seg.geometry.quaternions import matrix_of, motion_of
from depth_fg_seg.geometry.transforms import Transform
from depth_fg_seg.ros.context import message_type
from depth_fg_seg.sources.message_types import DETECTIONS, MARKERS, TF

ROOT = Path(__file__).parents[2]
VISIT = robot.visit()
needs_markers = pytest.mark.skipif(not importlib.util.find_spec("visualization_msgs"), reason="no visualization_msgs")


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def send_calibration(rig):
    info = rig.publisher("depth/camera_info", CameraInfo, latched=True)
    info.publish(info_of(robot.AZURE_KINECT))
    return info


def show(rig, frames, later=0):
    for frame in frames:
        rig.exchange(image(frame.reading, 100 + later + frame.stamp))


@needs_tf
@needs_markers
@pytest.mark.skipif(not importlib.util.find_spec("vision_msgs"), reason="vision_msgs is not built: make setup")
def test_the_work_cell_recipe_gives_the_objects_of_the_api_and_zones_that_fail_safe(rig):
    objects = rig.listen("foreground/objects", message_type(DETECTIONS))
    markers = rig.listen("foreground/markers", message_type(MARKERS))
    labels, static = rig.listen("foreground/labels"), rig.listen("static/depth")
    infos, clouds = rig.listen("static/camera_info", CameraInfo), rig.listen("foreground/points", PointCloud2)
    status, counts = rig.listen("foreground/status", DiagnosticArray), rig.listen("zones/loading/count", UInt32)
    loading, approach = (rig.listen(f"zones/{name}/clear", Bool, qos(latched=True)) for name in ("loading", "approach"))
    mount, motion = rig.publisher("/tf_static", message_type(TF), latched=True), motion_of(VISIT[0].pose)
    mount.publish(tf(Transform(0, "world", "camera", motion)))
    info = send_calibration(rig)
    rig.start("--params-file", ROOT / "config/recipes/work_cell.yaml", voxel_size=0.1).camera().matched(mount, info)
    rig.until(lambda: loading and approach)
    assert not loading[-1].data
    show(rig, VISIT)
    rig.until(lambda: all(each and seconds_of(each[-1]) == 102.9 for each in (objects, labels, static, infos, clouds)))
    rig.until(lambda: len(markers) == len(status) == len(VISIT) and len(counts) == len(objects))

    segmenter, sent, errors = Segmenter(), {seconds_of(each): each for each in objects}, []
    for frame in VISIT:
        stamp = round(100 + frame.stamp, 6)
        result = segmenter.apply(**frame.inputs() | {"stamp": stamp, "pose": matrix_of(motion)})
        assert (stamp in sent) == (result.state == "tracking")
        for found, each in zip(sent[stamp].detections if stamp in sent else (), result.objects, strict=True):
            assert (found.id, found.header.frame_id) == (str(each.id), "world")
            assert xyz(found.results[0].pose.pose.position) == pytest.approx(each.position)
            assert xyz(found.bbox.center.position) == pytest.approx(each.box_pose[:3, 3])
            assert xyz(found.bbox.size) == pytest.approx(each.size)
            errors.append(np.linalg.norm(xyz(found.results[0].pose.pose.position) - frame.centres[1]))
    assert len(errors) > 12
    assert max(errors) < 0.05
    assert np.array_equal(pixels_of(labels[-1]), result.labels)
    drawn = {marker.ns: marker for marker in markers[-1].markers}
    tail, tip = map(xyz, drawn["velocities"].points)
    assert tip - tail == pytest.approx(result.objects[0].velocity)
    assert (drawn["ids"].text, drawn["zone_names"].text) == ("1", "approach:clear")

    kept = pixels_of(static[-1]) > 0
    assert not kept[frame.truth].any()
    assert not kept[cv2.dilate(result.mask, np.ones((5, 5), np.uint8)) > 0].any()  # 8 pixels at VGA are 2 here
    assert kept.mean() > 0.8
    assert np.array_equal(pixels_of(static[-1])[kept], frame.reading[kept])
    voxels = np.floor(np.frombuffer(clouds[-1].data, "<f4").reshape(-1, 3) / np.float32(0.1))
    assert 30 < len(voxels) == len(np.unique(voxels, axis=0))

    assert [each.message for each in status[0].status] == ["learning", "unknown", "unknown"]
    assert [each.message for each in status[-1].status] == ["tracking", "occupied", "clear"]
    first, last = ({each.key: each.value for each in array.status[0].values} for array in (status[0], status[-1]))
    assert (first["valid"], bool(first["cause"]), last["valid"], last["cause"]) == ("false", True, "true", "")
    assert (counts[0].data, counts[-1].data) == (0, 1)
    assert any(each.data for each in loading)
    assert not loading[-1].data
    assert any(each.data for each in approach)
    rig.until(lambda: not approach[-1].data)  # the driver is dead
    beats = len(approach)
    rig.until(lambda: len(approach) > beats)

    assert "crosses itself" in rig.set("approach.points", "[[0, 0], [1, 1], [1, 0], [0, 1]]").reason
    assert rig.set("approach.frame_id", "dock").successful
    show(rig, VISIT[-1:], later=0.1)
    rig.until(lambda: "zone 'approach': the frame 'dock' is not known" in rig.log)
    report = rig.diagnostics(lambda values: "'dock'" in values["message"], showing=[frame.reading])
    assert report["level"] == DiagnosticStatus.ERROR
    assert not any(each.data for each in approach[beats:])


@needs_markers
def test_a_zone_on_the_floor_needs_neither_tf2_msgs_nor_vision_msgs(rig):
    clear = rig.listen("zones/near/clear", Bool, qos(latched=True))
    markers, info = rig.listen("foreground/markers", message_type(MARKERS)), send_calibration(rig)
    zone = {"zones": "[near]", "near.points": "[2.3, -0.9, 3.3, -0.9, 3.3, 0.2, 2.3, 0.2]"}
    rig.start(environment={"PYTHONPATH": str(ROOT)}, **zone).camera().matched(info)
    show(rig, VISIT)
    rig.until(lambda: len(markers) == len(VISIT) and any(each.data for each in clear))
    drawn = {marker.ns: marker for marker in markers[-1].markers}
    assert (drawn["zone_names"].text, drawn["boxes"].header.frame_id) == ("near:1", "camera")


def test_the_values_of_a_zone_that_is_not_listed_are_refused(rig):
    assert rig.start(**{"zones": "[cell]", "cell.radius": 1, "cel.max_height": 1}).process.wait(60) == 1
    assert "cel.max_height is set, but 'cel' is not in zones" in rig.log


def test_each_frame_waits_for_its_ignore_mask_and_a_stop_is_reported(rig):
    static, masks = rig.listen("static/depth"), rig.publisher("ignore/mask")
    rig.start(ignore_wait=1).camera().matched(masks)
    segmenter = Segmenter()
    for index, depth in enumerate(depths() + depths(3, person=True)):
        arm, stamp = np.zeros(depth.shape, np.uint8), 99 - 1.3 + index / 10
        arm[:50, 6 * index : 6 * index + 30] = 255
        rig.depth.publish(image(depth, stamp))
        rig.state()  # depth is there first
        masks.publish(image(arm[::2, ::2] if index % 2 else arm, stamp, "mono8"))
        rig.until(lambda index=index: len(static) > index and len(rig.masks) > index)
        assert not pixels_of(static[-1])[arm > 0].any()
        assert np.array_equal(pixels_of(rig.masks[-1]), segmenter.apply(depth, None, stamp, ignore=arm).mask)
    assert "ignore/mask:" not in rig.log
    report = rig.diagnostics(lambda values: "stopped" in values["message"], showing=[depth])
    assert report["level"] == DiagnosticStatus.WARN
    assert "going on without ignore/mask: it has stopped" in rig.log
    masks.publish(image(depth, 200))
    rig.exchange(image(depth, 200))
    rig.until(lambda: "going on without ignore/mask: its encoding is '16UC1', not mono8" in rig.log)


@needs_tf
def test_a_replay_moves_a_zone_with_late_tf_and_pairs_early_masks(rig):
    status, static = rig.listen("foreground/status", DiagnosticArray), rig.listen("static/depth")
    mount, moving = rig.publisher("/tf_static", message_type(TF), latched=True), rig.publisher("/tf", message_type(TF))
    mount.publish(tf(Transform(0, "odom", "camera", motion_of(VISIT[0].pose))))
    masks, info = rig.publisher("ignore/mask"), send_calibration(rig)
    zone = {"zones": "[near]", "near.radius": 0.4, "near.frame_id": "cart"}
    rig.start(replay=True, use_color=False, **zone).camera().matched(mount, moving, masks, info)
    for index, frame in enumerate(VISIT):
        arm = np.zeros(frame.reading.shape, np.uint8)
        arm[:2, 4 * index] = 255
        masks.publish(image(arm, 100 + frame.stamp, "mono8"))

    def drive_to(y, seconds):
        moving.publish(tf(Transform(round((100 + seconds) * 1e9), "odom", "cart", (2.0, y, 0.0, 0.0, 0.0, 0.0, 1.0))))

    drive_to(1.0, -0.05)
    for index, frame in enumerate(VISIT):
        rig.depth.publish(image(frame.reading, 100 + frame.stamp))
        if frame.stamp > 2.4:
            rig.until(lambda index=index: len(status) >= index)
            rig.state()  # depth is there first
        drive_to(1.0 if frame.stamp < 2.65 else -0.5, frame.stamp + 0.05)
    rig.until(lambda: len(status) == len(static) == len(VISIT))
    states = [each.status[1].message for each in status]
    assert (set(states[10:26]), states[-2:]) == ({"clear"}, ["occupied"] * 2)
    assert not any(pixels_of(each)[:4, 4 * index : 4 * index + 3].any() for index, each in enumerate(static))


def test_run_and_a_replay_use_the_ignore_masks_of_a_bag(rig, tmp_path):
    pytest.importorskip("rosbags")
    segmenter, expected = Segmenter(), []
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        for index, depth in enumerate(depths() + depths(8, person=True)):
            bag.delay = 0
            bag.add_image("/camera/depth", depth, "16UC1", index / 10)
            if index < 12:  # the last one stands in for two more frames
                arm = np.zeros(depth.shape, np.uint8)
                arm[40:70, 4 * index : 4 * index + 60] = 255
                bag.delay = 0.25
                bag.add_image("/ignore/mask", arm, "mono8", index / 10)
            expected.append(segmenter.apply(depth, None, 1000 + index / 10, ignore=arm if index < 14 else None).mask)
    assert not expected[13][arm > 0].any()
    assert expected[14][arm > 0].any()
    assert main(["run", str(tmp_path / "bag"), "--out", str(tmp_path / "out")]) == 0
    assert np.array_equal([cv2.imread(str(path), 0) for path in sorted(tmp_path.glob("out/mask/*"))], expected)
    rig.start(replay=True).state()
    rig.play(tmp_path / "bag", "--rate", "50")
    rig.until(lambda: len(rig.masks) == len(expected))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], expected)
