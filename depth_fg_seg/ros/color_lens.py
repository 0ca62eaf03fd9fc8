"""The colour camera's calibration, which the node reads only to see whether depth is registered to it."""

from collections.abc import Collection

from rclpy.node import Node

from depth_fg_seg.ros.subscription import Asleep, Follower
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.message_types import INFO
from depth_fg_seg.sources.registration import two_lenses


class ColorLens:
    def __init__(self, node: Node) -> None:
        self._info = Follower(node, (INFO,), 1, lambda _: None, Asleep())
        self._calibration: Calibration | None = None

    def follow_publishers(self, topic: str, depth_topics: Collection[str]) -> None:
        """A topic that depth's calibration may come from proves nothing."""
        if topic != self._info.topic:
            self._calibration = None
        self._info.follow([(topic, INFO)] if topic and topic not in depth_topics else [])
        self._read()

    def problem(self, depth: Calibration | None) -> str:
        if self._calibration is None:  # later ones are read by `follow_publishers`, which is less often
            self._read()
        return two_lenses(depth, self._calibration)

    def close(self) -> None:
        self._info.close()

    def _read(self) -> None:
        if info := self._info.take():
            self._calibration = Calibration.from_message(info)
