"""Giving each frame of a bag its pose, and the TF messages that are to go out before it."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import MOST_FRAMES, NotConnectedError, NoTransformError, NotYetError, Transform
from depth_fg_seg.sources.pairing import LONGEST_LAG, MOST_HELD, Pair
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.tf_messages import TfMessage, read_transforms

_log = logging.getLogger("depth_fg_seg")


class Placed(NamedTuple):
    pair: Pair
    pose: Array | None
    tf: list[TfMessage]


class BagPoses:
    def __init__(self, odom_frame: str) -> None:
        self._odom_frame, self._poses = odom_frame, RobotPoses()
        self._unsent: list[TfMessage] = []
        self._static: dict[str, Transform] = {}
        self._why_none = ""
        self._any_pose = False

    def add(self, data: bytes, static: bool, ros1: bool) -> None:
        try:
            message = TfMessage(read_transforms(data, ros1), static)
        except ValueError as error:
            self._poses.complain(error)
            return
        self._poses.add(message)
        if static:  # a latched topic keeps only its last message, so that one must hold them all
            self._static |= {transform.child: transform for transform in message.transforms}
            message = TfMessage(list(self._static.values())[-MOST_FRAMES:], static)
        self._unsent.append(message)

    def placed(self, batches: Iterable[list[Pair]]) -> Iterator[Placed]:
        """The messages after the last frame go out with it."""
        last = None
        for frame in self._settled(batches):
            if last:
                yield last
            last = frame
        if self._why_none and not self._any_pose:
            _log.warning(f"the bag's TF gave no pose: {self._why_none}; is odom_frame right?")
        if last:
            yield last._replace(tf=last.tf + self._unsent)

    def _settled(self, batches: Iterable[list[Pair]]) -> Iterator[Placed]:
        waiting: deque[Pair] = deque()
        for pairs in batches:
            waiting += pairs
            while pairs and waiting:
                lag = waiting[-1][0].stamp - waiting[0][0].stamp
                frame = self._place(waiting[0], 0 <= lag <= LONGEST_LAG and len(waiting) <= MOST_HELD[False])
                if frame is None:
                    break
                waiting.popleft()
                yield frame
        yield from filter(None, (self._place(pair, may_wait=False) for pair in waiting))

    def _place(self, pair: Pair, may_wait: bool) -> Placed | None:
        pose = None
        if self._odom_frame:
            try:
                pose, self._any_pose = self._poses.pose(self._odom_frame, pair[0].frame_id, pair[0].stamp), True
            except NoTransformError as error:
                if may_wait and isinstance(error, NotYetError | NotConnectedError):
                    return None
                self._why_none = str(error)
        tf, self._unsent = self._unsent, []
        return Placed(pair, pose, tf)
