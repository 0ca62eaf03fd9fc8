"""What drivers and containers do differently: units, lenses, transports and the choice of DDS transport."""

import gzip
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from encoders import zstd_image
from rig import image, pixels_of
from sensor_msgs.msg import CameraInfo, CompressedImage
from staging import film, masks_of

from depth_fg_seg.ros.context import build
from depth_fg_seg.ros.isolation import on_this_machine

FRAMES = [(depth, None, seconds) for depth, _, seconds in film(12)]


def test_depth_comes_in_a_declared_unit_as_a_plain_picture_and_rather_over_zstd(rig):
    rig.start(depth_scale=2000)
    for transport, frames in ("compressed", FRAMES[:6]), ("zstd", FRAMES[6:]):
        rig.camera(topic=f"depth/image/{transport}", kind=CompressedImage)
        for depth, _, seconds in frames:
            plain = "png", cv2.imencode(".png", 2 * depth)[1].tobytes()
            text, data = zstd_image(2 * depth, "16UC1", gzip.compress) if transport == "zstd" else plain
            header = image(depth, seconds).header
            rig.exchange(build("sensor_msgs/msg/CompressedImage", data, header=header, format=text))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(FRAMES))


def test_colour_from_another_lens_and_float_millimetres_are_named(rig):
    color, infos = rig.publisher("color/image"), {}
    for stream, focal in ("depth", 97.0), ("color", 153.0):
        infos[stream] = rig.publisher(f"{stream}/camera_info", CameraInfo, latched=True)
        infos[stream].publish(CameraInfo(height=120, width=160, k=[focal, 0.0, 80.0, 0.0, focal, 60.0, 0.0, 0.0, 1.0]))
    rig.start().camera().matched(color, *infos.values())
    frames = iter(film(60))

    def shown_until_noticed():
        depth, picture, seconds = next(frames)
        color.publish(image(picture, seconds))
        rig.exchange(image(depth, seconds))
        return "colour is left out: the calibrations of depth and colour show two lenses" in rig.log

    rig.until(shown_until_noticed)
    rig.depth.publish(image(FRAMES[0][0].astype(np.float32), 50))
    rig.until(lambda: "set depth_scale to 1000" in rig.log)


@pytest.mark.parametrize(("transports", "loaded"), [("", True), ("UDPv4", False)])
def test_our_shared_memory_yields_to_the_users_choice_of_transport(transports, loaded):
    """Images cannot show it here, as ROS adds shared memory of its own wherever it is kept to localhost."""
    code = "import os; from depth_fg_seg.ros import context; context.start([])"
    code += "; print([os.getenv(name) for name in context.PROFILE_VARIABLES])"
    environment = on_this_machine() | {"FASTDDS_BUILTIN_TRANSPORTS": transports}
    assert (b"large_images.xml" in subprocess.check_output([sys.executable, "-c", code], env=environment)) == loaded
