"""compressedDepth's limit of 10 m. The rig's node has the plugin's parameter, and cuts depth as the plugin does."""

import itertools

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from diagnostic_msgs.msg import DiagnosticStatus
from encoders import compressed_depth
from rig import image, pixels_of
from sensor_msgs.msg import CompressedImage
from staging import depths, masks_of

from depth_fg_seg.ros.context import build
from depth_fg_seg.sources.message_types import COMPRESSED

NAME, TOPIC = ".depth.image.compressedDepth.depth_max", "depth/image/compressedDepth"
ROOM = depths() + depths(2, person=True)
FLOOR = np.broadcast_to(np.linspace(12_000, 4_000, 40)[:, None], (40, 160))
HALL = [np.vstack([depth[:80] * 4.5, FLOOR]).astype(np.uint16) for depth in ROOM]  # the person is beyond 10 m


def packed(depth, index, limit=10.0):
    text, data = compressed_depth(depth * (depth <= 1000 * limit))
    return build(COMPRESSED, data, header=image(depth, index / 10).header, format=text)


def assert_masks_of_the_hall(rig):
    assert pixels_of(rig.masks[-1]).any()
    expected = masks_of((depth, None, index / 10) for index, depth in enumerate(HALL))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], expected)


@pytest.mark.parametrize(("given", "used"), [(10.0, 65.5), (40.0, 40.0)])
def test_the_default_limit_is_raised_before_the_first_frame(rig, given, used):
    other = rig.node.declare_parameter(".other.image.compressedDepth.depth_max", 10.0).name
    rig.node.declare_parameter(NAME, given)
    publisher = rig.publisher(TOPIC, CompressedImage)
    rig.start()
    rig.until(publisher.get_subscription_count)
    assert [rig.node.get_parameter(name).value for name in (NAME, other)] == [used, 10.0]
    rig.matched(publisher)
    for index, depth in enumerate(HALL):
        rig.exchange(packed(depth, index, rig.node.get_parameter(NAME).value), publisher)
    assert_masks_of_the_hall(rig)


def test_a_limit_that_stands_gives_way_to_raw_depth_once_the_scene_reaches_it(rig):
    raw = rig.publisher()
    rig.start(prefer_compressed=True).camera(topic=TOPIC, kind=CompressedImage)
    rig.exchange(packed(ROOM[0], 0))
    assert not raw.get_subscription_count()
    assert rig.call("reset").success
    del rig.masks[:]
    rig.depth.publish(packed(HALL[0], 0))
    rig.matched(raw)
    for index, depth in enumerate(HALL):
        rig.exchange(image(depth, index / 10), raw)
    assert_masks_of_the_hall(rig)


def test_a_limit_that_cannot_be_avoided_is_a_warning(rig):
    rig.start().camera(topic=TOPIC, kind=CompressedImage)
    frames = (packed(HALL[0], index) for index in itertools.count())
    report = rig.diagnostics(lambda values: values["valid"] == "true", meanwhile=lambda: rig.exchange(next(frames)))
    assert (report["level"], "beyond 10 m" in report["message"]) == (DiagnosticStatus.WARN, True)
