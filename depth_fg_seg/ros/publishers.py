"""The node's outputs. One that nobody subscribes to is not computed."""

import logging
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_msgs.msg import UInt32

from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.topics import COUNT_TOPIC, OUTPUTS
from depth_fg_seg.ros.context import build
from depth_fg_seg.ros.endpoints import advertise
from depth_fg_seg.sources.message_types import COUNT

LIVE_QUEUE, REPLAY_QUEUE = 5, 100  # messages kept for a reliable subscriber that is behind

_log = logging.getLogger("depth_fg_seg")


class Publishers:
    def __init__(self, node: Node, replay: bool, zones: Sequence[str]) -> None:
        self._node = node
        # Reliable, which both kinds of subscriber accept. A bounded history never waits for a stalled one.
        queue = REPLAY_QUEUE if replay else LIVE_QUEUE
        self._publishers: dict[str, Any] = {}
        for topic, output in OUTPUTS.items():
            try:
                self._publishers[topic] = advertise(node, output.kind, topic, queue)
            except ModuleNotFoundError as error:
                _log.info(f"{error.name} is not installed, so there is no {topic}")
        self._counts = {name: advertise(node, COUNT, COUNT_TOPIC.format(name), queue) for name in zones}

    def publish(self, frame: Segmented) -> None:
        for zone in frame.zones if frame.valid else ():
            if self._counts[zone.name].get_subscription_count():
                self._counts[zone.name].publish(UInt32(data=zone.count))
        new = Messages(build, frame.frameset)
        for topic, publisher in self._publishers.items():
            if not publisher.get_subscription_count():
                continue
            try:
                if OUTPUTS[topic].needs_calibration and frame.frameset.calibration is None and frame.valid:
                    raise ValueError("no camera_info has arrived; set camera_info_topic, or remap depth/camera_info")
                if (message := OUTPUTS[topic].make(new, frame)) is not None:
                    publisher.publish(message)
            except ValueError as error:
                _log.warning(f"nothing goes out on {topic}: {error}")

    def close(self) -> None:
        for publisher in *self._publishers.values(), *self._counts.values():
            self._node.destroy_publisher(publisher)
