"""Presets, launch files, and the commands that start or feed the node."""

import importlib.util
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from encoders import BagWriter, K, write_bag, write_clip
from rig import pixels_of
from robot import calibrated_masks
from staging import depths, film, masks_of

CONFIG = Path(__file__).parents[2] / "config"

# The depth and colour topics of each driver.
DRIVERS = {
    "azure_kinect": ("depth_to_rgb/image_raw", "rgb/image_raw"),
    "depthai": ("/oak/stereo/image_raw", "/oak/rgb/image_raw"),
    "gazebo": ("/rgbd_camera/depth_image", "/rgbd_camera/image"),
    "kinect": ("/kinect/depth/image_raw", None),
    "kinect2": ("/kinect2/qhd/image_depth_rect", "/kinect2/qhd/image_color_rect"),
    "openni2": ("/camera/depth/image_raw", "/camera/rgb/image_raw"),
    "orbbec": ("/camera/depth/image_raw", "/camera/color/image_raw"),
    "realsense": ("/camera/camera/depth/image_rect_raw", "/camera/camera/color/image_raw"),
    "zed": ("/zed/zed_node/depth/depth_registered", "/zed/zed_node/rgb/color/rect/image"),
}


@pytest.mark.parametrize("preset", sorted(CONFIG.glob("cameras/*.yaml")), ids=lambda path: path.stem)
def test_a_preset_finds_its_driver_under_the_commented_file(rig, preset):
    depth, color = DRIVERS[preset.stem]
    rig.start("--params-file", preset, "--params-file", CONFIG / "segmenter.yaml").camera(topic=depth)
    rig.show(*depths(1))
    if color:
        rig.matched(rig.publisher(color))
    assert "unknown setting" not in rig.log


def test_a_bag_played_into_the_node_gives_the_masks_of_the_python_api(rig, tmp_path):
    pytest.importorskip("rosbags")
    rig.start(replay=True).state()
    frames = film()
    assert rig.play(write_bag(tmp_path / "bag", frames, codec="rvl"), "--rate", "50").wait(60) == 0
    rig.until(lambda: len(rig.masks) == len(frames))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], calibrated_masks(frames, K))


def test_the_demo_writes_its_animation(ros, tmp_path):
    done = subprocess.run([sys.executable, "-m", "depth_fg_seg", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"F-measure of (\d\.\d+)", done.stdout)[1]) > 0.97
    assert Image.open(tmp_path / "demo.gif").n_frames > 90


@pytest.fixture
def launch(rig):
    if not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")):
        pytest.skip("launch_ros and ros2cli are not installed")
    if subprocess.run(["ros2", "pkg", "prefix", "depth_fg_seg"], capture_output=True).returncode:
        pytest.skip("the package is not in a sourced workspace")

    def start(name, *arguments):
        command = ["ros2", "launch", "depth_fg_seg", f"{name}.launch.py", f"namespace:={rig.namespace}", *arguments]
        rig.process = rig.spawn(command)
        return rig.process

    yield start
    rig.process.send_signal(signal.SIGINT)  # on SIGTERM, launch leaves its children running
    rig.process.wait(60)


def test_segmenter_launch(rig, launch):
    launch("segmenter", "camera:=orbbec", f"camera_namespace:={rig.namespace}/astra")
    assert rig.camera(topic="astra/depth/image_raw").show(*depths(), *depths(1, person=True)).any()


def test_an_argument_beats_a_file_that_names_the_node(rig, launch, tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        f"{rig.namespace}/depth_fg_seg:\n  ros__parameters: {{threshold: 1.0, depth_topic: z, camera_namespace: far}}"
    )
    launch("segmenter", "camera:=orbbec", f"params_file:={file}", "threshold:=0.5", "camera_namespace:=near")
    assert rig.camera(topic="near/z").show(*depths(), *depths(1, person=True)).any()


def test_replay_launch_lets_the_preset_choose(rig, launch, tmp_path):
    pytest.importorskip("rosbags")
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        for depth, _, seconds in (frames := film()):
            bag.add_image("/camera/camera/depth/image_rect_raw", depth[::2, ::2], "16UC1", seconds)
            bag.add_image("/camera/camera/aligned_depth_to_color/image_raw", depth * 2, "16UC1", seconds)
    assert launch("replay", f"bag:={tmp_path / 'bag'}", "camera:=realsense", "depth_scale:=2000").wait(120) == 0
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of((d, None, t) for d, _, t in frames))


def test_replay_launch(rig, launch, tmp_path):
    assert launch("replay", f"bag:={write_clip(tmp_path / 'a clip', frames := film())}").wait(120) == 0
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(frames))


@pytest.mark.parametrize("name", ["replay", "demo"])
def test_a_node_that_cannot_start_ends_its_player(rig, launch, tmp_path, name):
    launch(name, f"bag:={write_clip(tmp_path / 'clip', film())}", "threshold:=7", "lerning:=false").wait(120)
    assert "threshold must be from 0 to 1" in rig.log
    assert "do you mean learning" in rig.log


WATCHER = """
import sys, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("watcher")
node.create_subscription(Image, sys.argv[1], lambda mask: any(mask.data) and sys.exit(), 1)
rclpy.spin(node)
"""


def test_the_demo_is_seen_as_it_advises_and_not_in_the_shells_domain(rig, launch):
    launch("demo")
    advice = rig.until(lambda: re.search(r"run this first: (.*)\n", rig.log))[1]
    mask = f"{rig.namespace}/foreground/mask"
    assert rig.spawn(["sh", "-c", f'{advice}; exec "$@"', "sh", sys.executable, "-c", WATCHER, mask]).wait(120) == 0
    assert not rig.node.count_publishers(mask)
