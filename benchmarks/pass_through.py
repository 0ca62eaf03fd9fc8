"""A node that does no work: for each depth image it publishes a mask and a probability of that size."""

import sys
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from depth_fg_seg.host.process import tune_for_frames
from depth_fg_seg.ros import context

tune_for_frames()
context.start(sys.argv)
node, executor = rclpy.create_node("depth_fg_seg"), SingleThreadedExecutor()
executor.add_node(node)
OUTPUTS = [
    (node.create_publisher(Image, "foreground/mask", 5), "mono8", 1),
    (node.create_publisher(Image, "foreground/probability", 5), "32FC1", 4),
]
ZEROS = np.zeros(4 * 1920 * 1080, np.uint8)


def answer(depth):
    for publisher, encoding, size in OUTPUTS:
        image = Image(
            header=depth.header, height=depth.height, width=depth.width, encoding=encoding, step=size * depth.width
        )
        image.data.frombytes(ZEROS[: image.step * image.height])
        publisher.publish(image)


node.create_subscription(Image, "depth/image", answer, 5)
with suppress(KeyboardInterrupt):
    executor.spin()
