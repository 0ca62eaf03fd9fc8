"""A node that does no work. It takes what the real one takes, and publishes empty messages of the same size."""

import sys
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor

from depth_fg_seg.host.process import tune_for_frames
from depth_fg_seg.outputs.topics import OUTPUTS
from depth_fg_seg.ros import context
from depth_fg_seg.sources.message_types import IMAGE, INFO, TF

PIXEL_BYTES = {"mask": 1, "unknown": 1, "labels": 2, "depth": 2, "overlay": 3, "probability": 4}
ZEROS = np.zeros(4 * 1920 * 1080, np.uint8)

tune_for_frames()
context.start(sys.argv)
node, executor = rclpy.create_node("depth_fg_seg"), SingleThreadedExecutor()
executor.add_node(node)
publishers = {topic: node.create_publisher(context.message_type(out.kind), topic, 5) for topic, out in OUTPUTS.items()}


def answer(depth):
    for topic, publisher in publishers.items():
        if not publisher.get_subscription_count():
            continue
        message = publisher.msg_type()
        if size := PIXEL_BYTES.get(topic.rpartition("/")[2]):
            message.header, message.height, message.width = depth.header, depth.height, depth.width
            message.data.frombytes(ZEROS[: size * depth.height * depth.width])
        publisher.publish(message)


node.create_subscription(context.message_type(IMAGE), "depth/image", answer, 5)
for kind, topic, queue in (IMAGE, "color/image", 5), (INFO, "depth/camera_info", 1), (TF, "/tf", 100):
    node.create_subscription(context.message_type(kind), topic, lambda _: None, queue, raw=kind != IMAGE)
with suppress(KeyboardInterrupt):
    executor.spin()
