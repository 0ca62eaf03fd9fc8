"""Colour in the node."""

import random

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from rig import image, pixels_of, seconds_of
from sensor_msgs.msg import CompressedImage
from staging import film, masks_of

from depth_fg_seg.ros.context import build

FRAMES = [(depth, color, round(50 + index / 30, 6)) for index, (depth, color, _) in enumerate(film(48))]
KEPT = random.Random(0).choices([True, False], k=48)

# For each frame, how much later its colour is stamped, or None for no colour.
STREAMS = {
    "15_ms_late": lambda i: 0.015,
    "15_ms_early": lambda i: -0.015,
    "half_rate": lambda i: None if i % 2 else 0.0,
    "random_drops": lambda i: 0.004 if KEPT[i] else None,
    "stops": lambda i: 0.0 if i < 24 else None,
}


def stream(rig, color, offset_of, loops=1, encoding="rgb8", frame_id="camera", live=True):
    for sent, (index, (depth, picture, seconds)) in enumerate(list(enumerate(FRAMES)) * loops, 1):
        messages = [(seconds, rig.depth, image(depth, seconds))]
        if (offset := offset_of(index)) is not None:
            messages.append((seconds + offset, color, image(picture[..., ::-1], seconds + offset, encoding, frame_id)))
        for _, publisher, message in sorted(messages, key=lambda each: each[0]):
            publisher.publish(message)
        if live:  # so that none is dropped on a slow machine
            rig.until(lambda sent=sent: len(rig.masks) >= sent)
    rig.until(lambda: len(rig.masks) >= loops * len(FRAMES))
    assert [seconds_of(mask) for mask in rig.masks] == [seconds for _, _, seconds in FRAMES] * loops


def start(rig, **parameters):
    color = rig.publisher("color/image")
    rig.start(**parameters).camera().matched(color)
    return color


@pytest.mark.parametrize(("name", "loops"), [*((name, 1) for name in STREAMS), ("15_ms_late", 2)])
def test_each_depth_frame_gets_one_mask_live(rig, name, loops):
    stream(rig, start(rig), STREAMS[name], loops)
    if name != "stops":
        assert pixels_of(rig.masks[-1])[14:34, 108:126].all()  # the poster


@pytest.mark.parametrize("name", STREAMS)
def test_replayed_masks_equal_those_of_the_python_api(rig, name):
    stream(rig, start(rig, replay=True), STREAMS[name], live=False)
    paired = [
        (depth, None if STREAMS[name](i) is None else color, seconds)
        for i, (depth, color, seconds) in enumerate(FRAMES)
    ]
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(paired))


def test_colour_in_another_frame_is_left_out_until_it_is_vouched_for(rig):
    color = start(rig)
    stream(rig, color, lambda i: 0.0, frame_id="rgb_frame")
    assert np.array_equal(
        [pixels_of(mask) for mask in rig.masks], masks_of((depth, None, time) for depth, _, time in FRAMES)
    )
    assert rig.log.count("trust_color_registration") == 1
    assert "rgb_frame" in rig.diagnostics()["color"]
    assert rig.set("trust_color_registration", True).successful
    del rig.masks[:]
    stream(rig, color, lambda i: 0.0, frame_id="rgb_frame")
    assert rig.diagnostics()["color"] == "in use"


def test_colour_on_another_clock_is_explained_and_depth_goes_on(rig):
    stream(rig, start(rig), lambda i: -30.0)
    assert "color_tolerance" in rig.diagnostics()["color"]


def test_compressed_colour_at_twice_the_size(rig):
    color = rig.publisher("color/image/compressed", CompressedImage)
    rig.start(replay=True).camera().matched(color)
    for depth, picture, seconds in FRAMES:
        data = cv2.imencode(".png", picture.repeat(2, 0).repeat(2, 1))[1].tobytes()
        message = image(depth, seconds)
        color.publish(
            build("sensor_msgs/msg/CompressedImage", data, header=message.header, format="rgb8; png compressed bgr8")
        )
        rig.exchange(message)
    assert np.array_equal([pixels_of(mask) for mask in rig.masks], masks_of(FRAMES))
