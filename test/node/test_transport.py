"""How frames reach the node: QoS, encodings, compression, stamps and overload."""

import signal
import time

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from encoders import compressed_depth, image_fields
from rclpy.duration import Duration
from rig import image, pixels_of, seconds_of
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage
from staging import depths, film, masks_of

from depth_fg_seg.ros.context import build


def test_masks_flow_from_either_qos_whichever_starts_first_and_after_a_restart(rig):
    rig.depth = rig.publisher(reliable=False)
    rig.start().matched(rig.depth)
    rig.exchange(image(depths(1)[0], 1))
    for reliable in True, False, True:
        rig.node.destroy_publisher(rig.depth)
        rig.until(lambda: rig.log.count("depth/image (reliable)") >= rig.log.count("depth/image (best-effort)"))
        assert rig.camera(reliable=reliable).show(*depths(2)).shape == (120, 160)


def test_a_reliable_and_a_best_effort_publisher_at_once(rig):
    rig.start().camera()
    second = rig.matched(rig.publisher(reliable=False))
    rig.matched(rig.depth)
    for publisher in rig.depth, second:
        rig.exchange(image(depths(1)[0], 1), publisher)


def test_all_encodings_of_one_scene_give_one_mask(rig):
    frames = [(depth, None, seconds) for depth, _, seconds in film(16)]
    background = rig.listen("background/depth")
    rig.start().camera()
    for index, (depth, _, seconds) in enumerate(frames):
        no_reading = np.float32([np.nan, np.inf, -np.inf, 0][index // 4])
        pixels, encoding = [
            (depth, "mono16"),
            (np.where(depth, depth / np.float32(1000), no_reading), "32FC1"),
            (depth, "16UC1"),
            (np.where(depth, depth, np.uint16(65535)), "16UC1"),
        ][index % 4]
        fields = image_fields(pixels, encoding, padding=index % 5, big_endian=index % 3 == 0)
        rig.exchange(build("sensor_msgs/msg/Image", header=image(depth, seconds).header, **fields))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(frames))
    rig.until(lambda: len(background) == 16)
    assert pixels_of(background[-1]).max() < 6000


@pytest.mark.parametrize("topic", ["depth/image/compressedDepth", "depth/image"])
def test_compressed_depth_is_found_and_gives_the_same_masks(rig, topic):
    frames = [(depth, None, seconds) for depth, _, seconds in film(12)]
    rig.start().camera(topic=topic, kind=CompressedImage)
    for index, (depth, _, seconds) in enumerate(frames):
        text, data = compressed_depth(depth, ["png", "rvl", ""][index % 3])
        rig.exchange(build("sensor_msgs/msg/CompressedImage", data, header=image(depth, seconds).header, format=text))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(frames))


def test_bad_frames_are_named_once_and_leave_the_model_alone(rig):
    frames = [(depth, None, seconds) for depth, _, seconds in film(12)]
    rig.start(replay=True).camera()
    for depth, _, seconds in frames:
        unknown, short, empty, huge = (image(depth, seconds - 0.05) for _ in range(4))
        unknown.encoding, huge.height, huge.width = "rgb8", 60000, 60000
        del short.data[100:], empty.data[:]
        for message in unknown, short, empty, huge:
            rig.depth.publish(message)
        rig.exchange(image(depth, seconds))
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(frames))
    for cause in "encoding 'rgb8'", "short buffer", "32 megapixels":
        assert 1 <= rig.log.count(cause) <= 3
    assert rig.diagnostics()["bad_frames"] == "48"


def test_a_new_size_or_frame_is_logged_and_a_stray_frame_loses_nobody(rig):
    rig.start().camera().show(*depths())
    rig.exchange(image(depths(1, shape=(90, 160))[0], 101, frame_id="unaligned"))
    assert rig.show(*depths(1, person=True)).any()
    assert not rig.show(*depths(10, person=True, shape=(60, 80))).any()
    rig.until(lambda: rig.valid)
    for news in "160x120 to 160x90; starting a new model", "'camera' to 'unaligned'":
        assert news in rig.log


@pytest.mark.parametrize(
    "stamps",
    [[0] * 4, [100.9] * 4, [90, 80, 70, 60], [3.2e7, 3.2e7 + 0.1, 5, 5.1]],
    ids=["zero", "repeated", "backwards", "a_year"],
)
def test_odd_stamps_keep_the_background(rig, stamps):
    rig.start().camera().show(*depths())
    for stamp, depth in zip(stamps, depths(4, person=True), strict=True):
        mask = rig.exchange(image(depth, stamp))
        assert pixels_of(mask).any()
        assert seconds_of(mask) == stamp
    rig.until(lambda: rig.valid)


def test_simulated_time_stamps_the_diagnostics_and_may_stand_still(rig):
    clock = rig.publisher("/clock", Clock, reliable=False)
    rig.start(use_sim_time=True).camera().matched(clock)
    message = Clock()
    message.clock.sec = 42
    clock.publish(message)
    rig.diagnostics(lambda values: (values["stamp"], values["valid"]) == (42, "true"), showing=depths())
    assert rig.diagnostics(lambda values: values["valid"] == "false")["stamp"] == 42
    rig.until(lambda: not rig.valid)


@pytest.mark.parametrize(("replay", "sent", "kept"), [(False, 4, 4), (False, 5, 1), (True, 60, 60)])
def test_a_long_backlog_is_dropped_and_counted_live_and_kept_in_replay(rig, replay, sent, kept):
    frames = [(depth, None, seconds) for depth, _, seconds in film(sent, shape=(60, 80))]
    rig.start(replay=replay).camera()
    with rig.busy():
        for depth, _, seconds in frames:
            rig.depth.publish(image(depth, seconds))
        assert rig.depth.wait_for_all_acked(Duration(seconds=60))
    rig.until(lambda: rig.masks and seconds_of(rig.masks[-1]) == frames[-1][2])
    if replay:
        assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(frames))
    assert (int(rig.diagnostics()["dropped_frames"]), len(rig.masks)) == (sent - kept, kept)


def test_a_flood_is_dropped_and_memory_stays_flat(rig):
    rig.start().camera(depth=5).show(*(frames := depths(10, shape=(480, 640))))
    rig.listen("foreground/overlay"), rig.listen("foreground/probability")
    message, memory = image(frames[0], 0), []
    for count in range(1, 1501):
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(200 * 10**9 + count * 10**7, 10**9)
        rig.depth.publish(message)
        if count % 500 == 0:
            memory.append(psutil.Process(rig.process.pid).memory_info().rss)
    rig.until(lambda: seconds_of(rig.masks[-1]) == 215)
    assert int(rig.diagnostics()["dropped_frames"]) > 0
    assert memory[-1] - memory[0] < 60e6


def test_a_stalled_subscriber_holds_nobody_up(new_rig):
    rig, stalled = new_rig(), new_rig()
    # Another node is a convenient reliable subscriber: it takes our probability for its depth.
    stalled.start(depth_topic=f"{rig.namespace}/foreground/probability", replay=True)
    rig.start().camera()
    frames = depths(10, shape=(240, 320))
    rig.until(lambda: rig.show(frames[0]) is not None and stalled.masks)
    stalled.process.send_signal(signal.SIGSTOP)
    times = [rig.show(depth) is not None and time.monotonic() for depth in frames * 10]
    rig.until(lambda: rig.valid)
    assert np.diff(times[-20:]).min() < 0.09  # a writer that blocks would take 0.1 s for each
