"""The camera's pose at each depth frame's stamp, from the TF messages of a robot or a bag."""

import logging
import math
import re
from collections import deque

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import JUMP, NotConnectedError, NotYetError, TransformTree
from depth_fg_seg.sources.tf_messages import TfMessage

MOST_UNREAD = 100_000  # messages; 8 minutes at 200 Hz
MOST_COMPLAINTS = 16

_log = logging.getLogger("depth_fg_seg")


class RobotPoses:
    """A replay may be far behind its TF. Then messages enter the tree only as a frame needs them."""

    def __init__(self, may_fall_behind: bool = False) -> None:
        self.tree = TransformTree()
        self._may_fall_behind = may_fall_behind
        self._unread: deque[TfMessage] = deque(maxlen=MOST_UNREAD)
        self._stamp = -math.inf  # of the last frame
        self._seam = math.inf  # after a jump back, later transforms are from before the jump
        self._complaints: set[str] = set()

    def add(self, message: TfMessage) -> None:
        if self._may_fall_behind and not message.static:
            self._unread.append(message)
        else:
            self._read(message)

    def pose(self, odom_frame: str, frame_id: str, stamp: int) -> Array:
        """Raises NoTransformError with the cause."""
        if stamp < self._stamp - JUMP:
            self._seam = (stamp + self._stamp) / 2
            self.tree.forget_frames_after(round(self._seam))
        elif stamp > self._seam:
            self._seam = math.inf
        self._stamp = stamp
        while True:
            try:
                return self.tree.lookup(odom_frame, frame_id, stamp)
            except (NotYetError, NotConnectedError):
                if not self._unread:
                    raise
            while self._unread:
                self._read(message := self._unread.popleft())
                if any(transform.stamp >= stamp for transform in message.transforms):
                    break

    def complain(self, error: ValueError) -> None:
        """Once for each cause, as a bad publisher repeats itself."""
        cause = re.sub(r"[\d.]+", "", str(error))
        if cause not in self._complaints and len(self._complaints) < MOST_COMPLAINTS:
            self._complaints.add(cause)
            _log.warning(str(error))

    def _read(self, message: TfMessage) -> None:
        for transform in message.transforms:
            if not message.static:
                if transform.stamp > self._seam:
                    continue
                self._seam = math.inf
            try:
                self.tree.add(transform, message.static)
            except ValueError as error:
                self.complain(error)
