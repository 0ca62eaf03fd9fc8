"""foreground/valid and zones/NAME/clear. A thread keeps them true to the facts while the executor is busy."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool

from depth_fg_seg.outputs.topics import CLEAR_TOPIC, VALID_TOPIC
from depth_fg_seg.ros.endpoints import advertise
from depth_fg_seg.sources.message_types import BOOL

HEARTBEAT = 0.5  # seconds
STALE = 0.7  # seconds without a frame
SLOW_CAMERA = 1.15  # or this many of the camera's periods, if that is longer


class Validity:
    def __init__(self, node: Node, zones: Sequence[str]) -> None:
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        topics = VALID_TOPIC, *map(CLEAR_TOPIC.format, zones)
        self._publishers = [advertise(node, BOOL, topic, qos) for topic in topics]
        self._zones = zones
        self._clear: Collection[str] = ()
        self._published = [False] * len(topics)
        self._context = node.context
        self._changed = threading.Condition()
        self._periods = deque([0.0], maxlen=5)  # the median, so that an outage is not taken for a slow camera
        self._last_frame: float | None = None
        self._expires = self._beat_due = 0.0
        self._tracking = self._closed = False
        self._thread = threading.Thread(target=self._watch, name="validity", daemon=True)
        self._thread.start()

    @property
    def fresh(self) -> bool:
        return time.monotonic() < self._expires

    @property
    def valid(self) -> bool:
        return self._tracking and self.fresh

    def note_frame(self, tracking: bool, is_new: bool, clear: Collection[str] = ()) -> None:
        """Call this before the frame's outputs go out."""
        with self._changed:
            if is_new:
                now = time.monotonic()
                if self._last_frame is not None:
                    self._periods.append(now - self._last_frame)
                self._last_frame = now
                self._expires = now + max(STALE, SLOW_CAMERA * statistics.median_low(self._periods))
            self._tracking, self._clear = tracking and not self._closed, clear
            self._publish()

    def revoke_zones(self) -> None:
        """None is clear, until the next frame says otherwise."""
        with self._changed:
            self._clear = ()
            self._publish()

    def revoke(self) -> None:
        """False, until the next frame says otherwise."""
        self.note_frame(tracking=False, is_new=False)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            self.revoke()
        self._thread.join()

    def _publish(self) -> None:
        """Those that have changed, or all when the heartbeat is due."""
        valid, now = self.valid, time.monotonic()
        if beat := now >= self._beat_due:
            self._beat_due = now + HEARTBEAT
        for index, value in enumerate([valid, *(valid and name in self._clear for name in self._zones)]):
            if beat or value != self._published[index]:
                self._published[index] = value
                self._publishers[index].publish(Bool(data=value))

    def _watch(self) -> None:
        with self._changed:
            while not self._closed and self._context.ok():
                self._publish()
                self._changed.wait(
                    (min(self._beat_due, self._expires) if self._published[0] else self._beat_due) - time.monotonic()
                )
