"""What the node publishes."""

import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from encoders import write_clip
from rig import image, pixels_of, qos
from sensor_msgs.msg import CameraInfo, PointCloud2
from staging import VGA, depths, film, masks_of, with_person

from depth_fg_seg import Segmenter
from depth_fg_seg.ros.player import SETTLING
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import ReadOptions

OTHER_IMAGES = "foreground/probability", "foreground/depth", "foreground/overlay", "background/depth"


@pytest.mark.parametrize("metres", [False, True], ids=["16UC1", "32FC1"])
def test_every_output_has_the_header_and_agrees_with_the_python_api(rig, metres):
    outputs = {topic: rig.listen(topic) for topic in OTHER_IMAGES}
    infos, clouds = rig.listen("foreground/camera_info", CameraInfo), rig.listen("foreground/points", PointCloud2)
    calibration = rig.publisher("depth/camera_info", CameraInfo, latched=True)
    matrix = [130.0, 0.0, 70.0, 0.0, 140.0, 60.0, 0.0, 0.0, 1.0]
    calibration.publish(CameraInfo(width=160, height=120, k=matrix))
    rig.start().camera().matched(calibration)

    segmenter = Segmenter()
    for index, depth in enumerate(depths() + depths(3, person=True)):
        depth = (depth / np.float32(1000)) if metres else depth
        message = image(depth, 7.25 + index / 10, frame_id="optical")
        result = segmenter.apply(depth, stamp=7.25 + index / 10, intrinsics=matrix)
        mask = rig.exchange(message)
    everything = [*outputs.values(), infos, clouds]
    rig.until(lambda: all(each and each[-1].header == message.header for each in everything))

    assert mask.header == message.header
    assert np.array_equal(pixels_of(mask), result.mask)
    probability, foreground, overlay, background = (messages[-1] for messages in outputs.values())
    assert np.array_equal(pixels_of(probability), result.probability)
    assert foreground.encoding == background.encoding == message.encoding
    assert np.array_equal(pixels_of(foreground), np.where(result.mask, depth, np.nan if metres else 0), equal_nan=True)
    assert np.allclose(np.nan_to_num(pixels_of(background)) * (1000 if metres else 1), segmenter.background())
    redness = pixels_of(overlay)[..., 2].astype(int) - pixels_of(overlay)[..., 0]
    assert not (redness > 100)[result.mask == 0].any()
    assert (redness > 100)[result.mask > 0].mean() > 0.7  # a box is drawn over it
    assert infos[-1].k[4] == 140

    rows, columns = np.nonzero((result.mask > 0) & (depth > 0))
    z = depth[rows, columns] / (1 if metres else 1000)
    assert len(z) > 500
    assert [(each.name, each.offset, each.datatype) for each in clouds[-1].fields] == [
        ("x", 0, 7),
        ("y", 4, 7),
        ("z", 8, 7),
    ]
    points = np.frombuffer(clouds[-1].data, "<f4").reshape(clouds[-1].width, 3)
    assert np.allclose(points, np.c_[(columns - 70) * z / 130, (rows - 60) * z / 140, z], atol=1e-5)
    assert clouds[0].width == 0  # "nobody is there", once it is tracking
    assert len(clouds) <= len(rig.masks) - 4  # and nothing while it learns


def test_points_are_tried_only_for_a_subscriber_and_a_missing_calibration_is_explained(rig):
    rig.start().camera().show(*depths())
    assert "no camera_info has arrived" not in rig.log
    clouds = rig.listen("foreground/points", PointCloud2)
    rig.until(lambda: rig.show(*depths(1)) is not None and "no camera_info has arrived" in rig.log)
    assert not clouds


def test_large_outputs_reach_reliable_and_best_effort_subscribers(rig):
    eager = rig.listen("foreground/probability", profile=qos(reliable=False))
    rig.start().camera()
    for count, depth in enumerate(depths(15, shape=VGA), 1):
        rig.show(depth)
        rig.until(lambda count=count: len(eager) == count)


def test_valid_follows_the_state_and_silence_and_beats(rig):
    rig.start().camera()
    rig.until(lambda: rig.valid is False)
    rig.show(*depths(3))
    assert rig.valid is False
    rig.show(*depths())
    rig.until(lambda: rig.valid)
    rig.diagnostics(lambda values: values["state"] == "blind" and not rig.valid, [np.zeros((120, 160), np.uint16)])
    rig.show(*depths(1))
    rig.until(lambda: rig.valid)
    rig.until(lambda: not rig.valid)
    beats = len(rig.validity)
    rig.until(lambda: len(rig.validity) >= beats + 2)
    rig.show(*depths(1))
    rig.until(lambda: rig.valid)
    rig.process.send_signal(signal.SIGINT)
    rig.until(lambda: not rig.valid)


@pytest.mark.parametrize(("reports", "seconds"), [(0, 0.7), (2, 1.0)], ids=["fast", "slow"])
def test_valid_holds_between_frames_and_longer_for_a_slow_camera(rig, reports, seconds):
    rig.start().camera()
    first, second, last = depths(3)
    for stamp, depth in (5, first), (6, second):
        rig.exchange(image(depth, stamp))
        for _ in range(reports):  # which are a second apart
            rig.diagnostics()
    sent = time.monotonic()
    rig.exchange(image(last, 7))
    rig.until(lambda: rig.valid)
    rig.until(lambda: not rig.valid)
    assert time.monotonic() - sent >= seconds


def test_a_driver_stuck_on_one_frame_is_not_valid(rig):
    rig.start().camera().show(*depths())
    unstamped, stuck = (image(depths(1, seed=1)[0], seconds) for seconds in (0, 200))
    for _ in range(3):  # a simulator without stamps or noise does this
        rig.exchange(unstamped)
    rig.until(lambda: rig.valid)
    assert "repeats" not in rig.log
    rig.until(lambda: rig.exchange(stuck) and not rig.valid)
    assert "repeats one depth image" in rig.log


def test_diagnostics_give_rates_latency_holes_and_colour(rig):
    rig.start().camera()
    depth = depths(1)[0]
    depth[:30] = 0
    rig.diagnostics()
    rig.show(*[depth] * 20)
    values = rig.diagnostics(lambda values: float(values["output_rate_hz"]) > 0)
    assert float(values["input_rate_hz"]) > 0
    assert 0 < float(values["latency_ms"]) < 1000
    assert 0.25 <= float(values["share_of_holes"]) < 0.3
    assert values["dropped_frames"] == "0"
    assert "no publisher on" in values["color"]


def test_silence_names_the_topic_and_those_that_exist(rig):
    rig.publisher("elsewhere/depth/image_raw")
    # Discovery can outlast the wait for the first complaint. A node that has answered a call has seen us.
    assert rig.start(autostart=False).transition("configure")
    assert rig.transition("activate")
    rig.until(lambda: f"no publisher on {rig.namespace}/depth/image" in rig.log)
    assert f"{rig.namespace}/elsewhere/depth/image_raw" in rig.log
    assert "no publisher" in rig.diagnostics()["message"]


def test_two_nodes_in_two_namespaces_do_not_mix(new_rig):
    left, right = new_rig().start(), new_rig().start()
    left.camera(), right.camera()
    for first, second in zip(depths() + depths(2, person=True), depths(12, turn=0.5), strict=True):
        masks = left.show(first), right.show(second)
    assert masks[0][with_person(shape=(120, 160)).truth].mean() > 230
    assert not masks[1].any()
    assert len(left.masks) == len(right.masks) == 12


def test_play_sends_a_folder_with_colour_and_loops(rig, tmp_path):
    frames = film()
    rig.start(replay=True).state()
    player = rig.play(write_clip(tmp_path / "clip", frames), "--loop", "--rate", "5")
    rig.until(lambda: len(rig.masks) >= 45)
    assert np.array_equal(
        [pixels_of(mask) for mask in rig.masks[:45]],
        masks_of([(*frame[:2], i / 10) for i, frame in enumerate(frames * 3)])[:45],
    )
    player.send_signal(signal.SIGINT)
    assert player.wait(30) == 0


def test_play_waits_for_a_subscriber_unless_told_not_to(rig, tmp_path):
    clip = write_clip(tmp_path / "clip", film(3))
    assert rig.play(clip, "--no-wait").wait(60) == 0
    player = rig.play(clip, "--rate", "0.1", "--delay", "0.5")
    rig.until(lambda: rig.node.count_publishers(f"{rig.namespace}/depth/image"))
    subscribed, heard = time.monotonic(), rig.listen("depth/image")
    rig.until(lambda: len(heard) == 3)
    assert time.monotonic() - subscribed > SETTLING + 0.5 + 2 * 0.1 / 0.1
    assert player.wait(60) == 0


def test_a_real_recording_at_30_hz_gives_the_masks_of_the_python_api(rig, recordings):
    rig.start(replay=True).state()
    assert rig.play(recordings / "overhead", "--fps", "30").wait(120) == 0
    framesets = open_recording(recordings / "overhead", ReadOptions(fps=30))
    rig.until(lambda: len(rig.masks) == framesets.length)
    assert np.array_equal(
        [pixels_of(mask) for mask in rig.masks], masks_of((frameset.depth,) for frameset in framesets)
    )
