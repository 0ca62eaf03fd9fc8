"""Giving each frame of a bag its pose, its ignore/mask, and the TF messages that are to go out before it."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import MOST_FRAMES, NotConnectedError, NoTransformError, NotYetError, Transform
from depth_fg_seg.sources.frameset import Capture
from depth_fg_seg.sources.ignore_masks import IgnoreMasks
from depth_fg_seg.sources.pairing import LONGEST_LAG, MOST_HELD, Pair
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.tf_messages import TfMessage, read_transforms

_log = logging.getLogger("depth_fg_seg")


class BagFrame(NamedTuple):
    pair: Pair
    pose: Array | None
    tf: list[TfMessage]
    ignore: Capture | None


class BagSideInputs:
    def __init__(self, odom_frame: str, has_masks: bool) -> None:
        self._odom_frame, self._poses = odom_frame, RobotPoses()
        self.ignore, self._has_masks = IgnoreMasks(live=False), has_masks
        self._unread_masks: deque[Any] = deque(maxlen=MOST_HELD[False])
        self._unsent: list[TfMessage] = []
        self._static: dict[str, Transform] = {}
        self._why_none = ""
        self._any_pose = False

    def add_mask(self, message: Any) -> None:
        self._unread_masks.append(message)

    def add_tf(self, data: bytes, static: bool, ros1: bool) -> None:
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

    def frames(self, batches: Iterable[list[Pair]]) -> Iterator[BagFrame]:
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

    def _settled(self, batches: Iterable[list[Pair]]) -> Iterator[BagFrame]:
        waiting: deque[Pair] = deque()
        for pairs in batches:
            waiting += pairs
            while pairs and waiting:
                lag = waiting[-1][0].stamp - waiting[0][0].stamp
                frame = self._settle(waiting[0], 0 <= lag <= LONGEST_LAG and len(waiting) <= MOST_HELD[False])
                if frame is None:
                    break
                waiting.popleft()
                yield frame
        yield from filter(None, (self._settle(pair, may_wait=False) for pair in waiting))

    def _settle(self, pair: Pair, may_wait: bool) -> BagFrame | None:
        pose = None
        if self.ignore.awaits(pair[0].stamp, self._has_masks, self._take_mask) and may_wait:
            return None
        if self._odom_frame:
            try:
                pose, self._any_pose = self._poses.pose(self._odom_frame, pair[0].frame_id, pair[0].stamp), True
            except NoTransformError as error:
                if may_wait and isinstance(error, NotYetError | NotConnectedError):
                    return None
                self._why_none = str(error)
        tf, self._unsent = self._unsent, []
        return BagFrame(pair, pose, tf, self.ignore.partner(pair[0].stamp))

    def _take_mask(self) -> Any:
        return self._unread_masks.popleft() if self._unread_masks else None
