"""depth_fg_seg play."""

import signal
import time
from argparse import Namespace

import rclpy

from depth_fg_seg.cli import common
from depth_fg_seg.ros import context
from depth_fg_seg.ros.player import Player
from depth_fg_seg.simulation.film import demo_film
from depth_fg_seg.sources.readers import open_recording


def main(arguments: Namespace) -> int:
    if arguments.demo == bool(arguments.input):
        raise ValueError("give either INPUT or --demo")
    options = common.read_options(arguments, common.configuration(arguments))
    recording = demo_film() if arguments.demo else open_recording(arguments.input, options)
    try:
        context.start(arguments.ros_args)
    except RuntimeError as error:
        raise ValueError(error) from None
    node, frames = rclpy.create_node("depth_fg_seg_player"), 0
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _stop)
    try:
        player = Player(node, recording, options.pairing.odom_frame)
        if not arguments.no_wait:
            player.wait_for_subscriber()
        time.sleep(arguments.delay)
        while not frames or arguments.loop:
            with common.progress(player.play(arguments.rate), recording.length) as framesets:
                for _ in framesets:
                    frames += 1
        player.flush()
    except KeyboardInterrupt:
        pass  # the usual way to end a loop
    finally:
        node.destroy_node()
        rclpy.shutdown()
    print(f"played {frames} frames")
    return 0


def _stop(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # under ros2 launch, Ctrl-C comes twice
    raise KeyboardInterrupt
