"""camera_info and TF in the node."""

import importlib.util
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

import robot
from diagnostic_msgs.msg import DiagnosticStatus
from rig import image, pixels_of
from sensor_msgs.msg import CameraInfo, PointCloud2
from staging import depths

from depth_fg_seg import Segmenter
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.ros.context import build, message_type
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.message_types import TF
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import ReadOptions
from depth_fg_seg.sources.tf_messages import TfMessage

needs_tf = pytest.mark.skipif(not importlib.util.find_spec("tf2_msgs"), reason="tf2_msgs is not built: make setup")

FRAMES, ODOMETRY = robot.frames(), robot.odometry()
NEW = Messages(build, Frameset(0, "camera", FRAMES[0][0]))


def info_of(camera):
    return NEW.camera_info(Calibration.from_matrix(camera.matrix, camera.distortion, camera.shape))


def tf(*transforms):
    return NEW.tf(TfMessage(transforms))


def frame_message(depth, seconds):
    return image(depth, robot.EPOCH + seconds)


def start_robot(rig, space="/", **parameters):
    """Returns the publisher of /tf. The static transforms come from two drivers that were there first."""
    latched = [rig.publisher(f"{space}tf_static", message_type(TF), latched=True) for _ in robot.STATIC]
    latched.append(rig.publisher("depth/camera_info", CameraInfo, latched=True))
    for publisher, message in zip(latched, [*map(tf, robot.STATIC), info_of(robot.CAMERA)], strict=True):
        publisher.publish(message)
    moving = rig.publisher(f"{space}tf", message_type(TF), depth=5000)
    rig.start(**parameters).camera().matched(moving, *latched)
    return moving


def masks_of(rig, number):
    rig.until(lambda: len(rig.masks) >= number)
    return [pixels_of(mask) for mask in rig.masks]


@needs_tf
def test_a_drive_with_late_tf_at_200_hz_gives_the_results_of_the_api(rig):
    unknown = rig.listen("foreground/unknown")
    moving, frames = start_robot(rig, pose_wait=1), list(FRAMES)
    moving.publish(tf(ODOMETRY[0]))
    rig.state()
    for transform in ODOMETRY[1:]:
        if frames and robot.stamp_at(frames[0][1] - 0.03) < transform.stamp:
            masks_of(rig, len(FRAMES) - len(frames))  # so that none is dropped on a slow machine
            rig.depth.publish(frame_message(*frames.pop(0)))
            rig.state()  # depth is there first
        moving.publish(tf(transform))
    results = robot.results(FRAMES, robot.poses(FRAMES, ODOMETRY))
    assert np.array_equal(masks_of(rig, len(FRAMES)), [result.mask for result in results])
    rig.until(lambda: len(unknown) == len(FRAMES))
    assert np.array_equal([pixels_of(each) for each in unknown], [result.unknown for result in results])
    values = rig.diagnostics()
    assert (values["frames_with_pose"], values["poses"].partition(":")[0]) == ("20", results[-1].pose_hint)


@needs_tf
def test_depth_does_not_wait_for_tf_that_is_wrong_or_has_stopped(rig):
    moving = start_robot(rig, pose_wait=1)

    def reported(seconds):
        rig.depth.publish(frame_message(FRAMES[0][0], seconds))
        values = rig.diagnostics(lambda values: float(values["output_rate_hz"]) > 0)
        return values["poses"], float(values["latency_ms"]) >= 1000

    for _ in range(3):
        moving.publish(tf(ODOMETRY[0]._replace(motion=(0.0,) * 7)))
    rig.state()
    poses, waited = reported(0)
    assert ("the tree of 'camera' ends at 'base'" in poses, waited) == (True, False)
    assert rig.log.count("the quaternion has the length 0") == 1
    moving.publish(tf(ODOMETRY[0]))
    rig.state()
    assert reported(0.5) == ("none: the transforms of base end 0.500 s earlier", True)
    assert reported(1.5) == ("none: the transforms of base end 1.500 s earlier", False)


@needs_tf
def test_poses_that_the_camera_contradicts_are_a_warning_and_can_be_turned_off(rig):
    markers = rig.listen("foreground/markers", pytest.importorskip("visualization_msgs.msg").MarkerArray)
    moving, steps = start_robot(rig, space="", pose_wait=1), count()  # with TF in the namespace

    def stand_still_while_odometry_runs():
        step = next(steps)
        motion = ODOMETRY[0].motion
        moving.publish(tf(ODOMETRY[0]._replace(stamp=robot.stamp_at(step / 10), motion=(step / 5, *motion[1:]))))
        rig.exchange(frame_message(FRAMES[step % 4][0], step / 10))

    def report(condition):
        return rig.diagnostics(condition, meanwhile=stand_still_while_odometry_runs)

    values = report(lambda values: values["valid"] == "true" and values["poses"].startswith("distrusted"))
    assert (values["level"], "they disagree" in values["message"]) == (DiagnosticStatus.WARN, True)
    rig.until(lambda: len(markers) == len(rig.masks))
    assert [markers[each].markers[0].header.frame_id for each in (1, -1)] == ["odom", "camera"]
    assert rig.set("odom_frame", "").successful
    report(lambda values: values["poses"] == "none: odom_frame is empty")


@needs_tf
def test_a_replay_far_behind_a_looped_bag_finds_each_pose(rig):
    frames, odometry = robot.frames(24, rate=2), robot.odometry(12, rate=20)
    moving = start_robot(rig, replay=True)
    with rig.busy():
        for _ in range(2):
            for transform in odometry:
                moving.publish(tf(transform))
            for frame in frames:
                rig.depth.publish(frame_message(*frame))
    assert np.array_equal(masks_of(rig, 48), robot.masks(frames * 2, list(robot.poses(frames, odometry)) * 2))
    assert rig.diagnostics()["frames_with_pose"] == "48"


@needs_tf
def test_play_carries_a_bags_tf_to_the_node(rig, tmp_path):
    pytest.importorskip("rosbags")
    heard = rig.listen("/tf", message_type(TF), 1000)
    player = rig.play(robot.write_bag(tmp_path / "bag"), "--rate", "10")
    rig.start(replay=True, autostart=False).transition("configure")
    rig.until(lambda: rig.node.count_publishers("/tf"))  # the player waits for the node, but not for us
    assert rig.transition("activate")
    assert player.wait(60) == 0
    assert np.array_equal(masks_of(rig, len(FRAMES)), robot.masks(FRAMES, robot.poses(FRAMES, ODOMETRY)))
    assert rig.diagnostics()["frames_with_pose"] == "20"
    rig.until(lambda: heard and heard[-1] == tf(ODOMETRY[-1]))
    assert heard == [tf(transform) for transform in ODOMETRY]


def test_without_tf2_msgs_and_with_an_uncalibrated_camera_masks_flow(rig, request):
    if importlib.util.find_spec("tf2_ros"):
        pytest.skip("a sourced ROS has tf2_msgs")
    info = rig.publisher("depth/camera_info", CameraInfo)
    rig.start(environment={"PYTHONPATH": str(request.config.rootpath)}).camera().matched(info)
    for depth in depths() + depths(2, person=True):
        info.publish(CameraInfo())
        mask = rig.show(depth)
    assert mask.any()
    values = rig.diagnostics()
    assert values["poses"] == "none: tf2_msgs is not installed"
    assert "not calibrated" in values["intrinsics"]
    assert rig.log.count("tf2_msgs is not installed") == rig.log.count("not calibrated") == 1


def test_a_replay_waits_for_its_first_camera_info_and_undoes_the_lens(rig):
    camera = replace(robot.CAMERA, distortion=(-0.2, 0.05, *[0.0] * 6))
    infos, clouds = rig.listen("foreground/camera_info", CameraInfo), rig.listen("foreground/points", PointCloud2)
    info = rig.publisher("depth/camera_info", CameraInfo)
    rig.start(replay=True).camera().matched(info)
    frames = [(depth, index / 10) for index, depth in enumerate(depths() + depths(2, person=True))]
    for frame in frames:
        rig.depth.publish(frame_message(*frame))
    rig.state()
    info.publish(info_of(camera))
    masks = masks_of(rig, len(frames))
    assert np.array_equal(masks, robot.masks(frames, camera=camera))
    rig.until(lambda: len(infos) == len(frames) and clouds and clouds[-1].header == infos[-1].header)
    x, y, z = np.frombuffer(clouds[-1].data, "<f4").reshape(-1, 3).T
    assert len(z) > 500
    assert np.allclose((x / z, y / z), camera.rays(*np.nonzero((masks[-1] > 0) & (frames[-1][0] > 0))), atol=1e-5)


@pytest.mark.parametrize(("setting", "kind"), [("auto", "rectified"), ("raw", "raw")])
def test_camera_info_is_found_beside_the_first_depth_topic_that_exists_and_may_change(rig, setting, kind):
    info, infos = rig.publisher("left/camera_info", CameraInfo), rig.listen("foreground/camera_info", CameraInfo)
    rig.start(camera_namespace="left", depth_topic="absent,image_rect", depth_lens=setting)
    rig.camera(topic="left/image_rect").matched(info)
    for fx in 130.0, 150.0:
        info.publish(info_of(replace(robot.CAMERA, fx=fx, distortion=(-0.2, *[0.0] * 7))))
        rig.until(lambda fx=fx: rig.show(FRAMES[0][0]) is not None and infos and infos[-1].k[0] == fx)
    assert rig.diagnostics()["intrinsics"] == f"in use, for {kind} depth"


def test_a_handheld_recording_with_camera_info_alone_gives_the_masks_of_the_api(rig, walkers):
    info = rig.publisher("depth/camera_info", CameraInfo)
    rig.start(replay=True, use_color=False).camera().matched(info)
    segmenter, found = Segmenter(), 0
    for frameset in islice(open_recording(walkers, ReadOptions()), 95, 135):
        new = Messages(build, frameset)
        info.publish(new.camera_info(frameset.calibration))
        mask = pixels_of(rig.exchange(new.depth(frameset.depth)))
        intrinsics = np.reshape(frameset.calibration.fields["k"], (3, 3))
        assert np.array_equal(mask, segmenter.apply(frameset.depth, None, frameset.seconds, intrinsics=intrinsics).mask)
        found += mask.any()
    assert found
    assert rig.diagnostics()["intrinsics"].startswith("in use")
