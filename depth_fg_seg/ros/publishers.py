"""The node's outputs. One that nobody subscribes to is not computed."""

import logging

from rclpy.node import Node

from depth_fg_seg.outputs.topics import IMAGE, OUTPUTS, Messages, Segmented
from depth_fg_seg.ros.context import build, message_type
from depth_fg_seg.ros.subscription import silence_events

LIVE_QUEUE, REPLAY_QUEUE = 5, 100  # messages kept for a reliable subscriber that is behind

_log = logging.getLogger("depth_fg_seg")


class Publishers:
    def __init__(self, node: Node, replay: bool) -> None:
        self._node = node
        # Reliable, which both kinds of subscriber accept. A bounded history never waits for a stalled one.
        queue = REPLAY_QUEUE if replay else LIVE_QUEUE
        self._publishers = {
            topic: node.create_publisher(message_type(each.kind), topic, queue) for topic, each in OUTPUTS.items()
        }
        for publisher in self._publishers.values():
            silence_events(node, publisher)

    def publish(self, frame: Segmented) -> None:
        new = Messages(build, frame.shot)
        for topic, publisher in self._publishers.items():
            if not publisher.get_subscription_count():
                continue
            try:
                if OUTPUTS[topic].kind != IMAGE and frame.shot.calibration is None and frame.valid:
                    raise ValueError("no camera_info has arrived; set camera_info_topic, or remap depth/camera_info")
                if (message := OUTPUTS[topic].make(new, frame)) is not None:
                    publisher.publish(message)
            except ValueError as error:
                _log.warning(f"nothing goes out on {topic}: {error}")

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
