"""Publishing a recording as a camera would."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from depth_fg_seg.frames.clock import ASSUMED_PERIOD, LONGEST_PERIOD
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.parameters import PairingSettings
from depth_fg_seg.ros.context import build, has_tf, message_type
from depth_fg_seg.sources.frameset import SECOND, Frameset
from depth_fg_seg.sources.ignore_masks import IGNORE_TOPIC
from depth_fg_seg.sources.message_types import IMAGE, INFO, TF
from depth_fg_seg.sources.recording import Recording
from depth_fg_seg.sources.tf_messages import STATIC_TOPIC, TF_TOPIC

QUEUE, TF_QUEUE = 100, 5000  # messages kept for a subscriber that is behind
SETTLING = 1.0  # seconds for a subscriber's other topics, and its side of the match
CATCH_UP = 0.2  # seconds; further behind than this, the film is delayed instead of hurried

_log = logging.getLogger("depth_fg_seg")


class Player:
    def __init__(self, node: Node, recording: Recording, odom_frame: str = PairingSettings.odom_frame) -> None:
        self._recording, self._odom_frame = recording, odom_frame
        self._tf: dict[bool, Any] = {}  # by whether they are static
        if recording.has_poses and has_tf():
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._tf[False] = node.create_publisher(message_type(TF), TF_TOPIC, TF_QUEUE)
            self._tf[True] = node.create_publisher(message_type(TF), STATIC_TOPIC, latched)

        def publisher(kind: str, topic: str, wanted: bool) -> Any:
            return node.create_publisher(message_type(kind), topic, QUEUE) if wanted else None

        self._info = publisher(INFO, "depth/camera_info", recording.has_calibration)
        self._color = publisher(IMAGE, "color/image", recording.has_color)
        self._ignore = publisher(IMAGE, IGNORE_TOPIC, recording.has_ignore)
        self._depth = node.create_publisher(message_type(IMAGE), "depth/image", QUEUE)

    @property
    def has_subscriber(self) -> bool:
        return bool(self._depth.get_subscription_count())

    def wait_for_subscriber(self) -> None:
        """So that the first frames, from which the background is learned, are not lost."""
        _log.info(f"waiting for a subscriber on {self._depth.topic_name}")
        while not self.has_subscriber:
            time.sleep(0.02)
        time.sleep(SETTLING)

    def play(self, rate: float) -> Iterator[Frameset]:
        """Once through, at this multiple of the recorded speed. Yields each frameset when it has gone out."""
        epoch = 0 if self._recording.stamped else time.time_ns()
        due, last_stamp = time.monotonic(), None
        for frameset in self._recording:
            step = ASSUMED_PERIOD if last_stamp is None else (frameset.stamp - last_stamp) / SECOND
            last_stamp, frameset.stamp = frameset.stamp, frameset.stamp + epoch
            due = max(
                due + (step if 0 < step <= LONGEST_PERIOD else ASSUMED_PERIOD) / rate, time.monotonic() - CATCH_UP
            )
            time.sleep(max(due - time.monotonic(), 0))
            self._publish(frameset)
            yield frameset

    def flush(self) -> None:
        for publisher in filter(None, (self._depth, self._color, self._info, self._ignore, *self._tf.values())):
            publisher.wait_for_all_acked(Duration(seconds=5))

    def _publish(self, frameset: Frameset) -> None:
        new = Messages(build, frameset)
        for message in frameset.tf_messages(self._odom_frame) if self._tf else ():
            self._tf[message.static].publish(new.tf(message))
        if frameset.calibration:
            self._info.publish(new.camera_info(frameset.calibration.unambiguous()))
        if frameset.color is not None:
            self._color.publish(new.image(frameset.color, "bgr8"))
        if self._ignore:  # one for each frame, so that the node lets no other stand in
            ignore = np.zeros(frameset.depth.shape, np.uint8) if frameset.ignore is None else frameset.ignore
            self._ignore.publish(new.image(ignore, "mono8"))
        self._depth.publish(new.depth(frameset.depth))
