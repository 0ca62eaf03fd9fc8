"""Sending a recording through the real node, in a process of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import rclpy
from sensor_msgs.msg import Image

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.ros import context
from depth_fg_seg.ros.isolation import isolate
from depth_fg_seg.ros.player import Player
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.recording import Recording

PATIENCE = 300.0  # seconds; a small computer compiles slowly


def through_node(recording: Recording) -> Iterator[tuple[Frameset, Array, Array]]:
    """Each frameset with the probability and the mask that the node published for it."""
    isolate()
    namespace = f"/demo_{os.getpid()}"
    private_tf = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]  # a robot may be running here
    context.start(private_tf)
    node = rclpy.create_node("camera", namespace=namespace)
    arguments = [*private_tf, "-r", f"__ns:={namespace}", "-p", "replay:=true", "--log-level", "error"]
    process = subprocess.Popen([sys.executable, "-m", "depth_fg_seg.ros", *arguments])

    def wait_until(condition: Callable[[], Any]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                raise ValueError("the node has stopped, or does not answer; does this machine allow DDS on localhost?")
            rclpy.spin_once(node, timeout_sec=0.05)

    try:
        probabilities: list[Image] = []
        masks: list[Image] = []
        node.create_subscription(Image, "foreground/probability", probabilities.append, 10)
        node.create_subscription(Image, "foreground/mask", masks.append, 10)
        player = Player(node, recording)
        wait_until(lambda: player.has_subscriber)
        player.wait_for_subscriber()
        for frameset in player.play(rate=100):
            wait_until(lambda: probabilities and masks)
            shape = frameset.depth.shape
            yield (
                frameset,
                np.ndarray(shape, "<f4", probabilities.pop().data),
                np.ndarray(shape, np.uint8, masks.pop().data),
            )
    finally:
        process.terminate()
        process.wait()
        node.destroy_node()
        rclpy.shutdown()
