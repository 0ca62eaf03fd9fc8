"""ignore/mask, paired with depth by stamp, in the node and from a bag."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import cv2

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import same_aspect
from depth_fg_seg.geometry.transforms import JUMP, SECOND
from depth_fg_seg.sources.frameset import Capture
from depth_fg_seg.sources.messages import color_capture
from depth_fg_seg.sources.pairing import MOST_HELD, SILENCE

IGNORE_TOPIC = "ignore/mask"
STAND_IN = SECOND // 5  # a mask this near in stamp serves a frame that has none of its own

_log = logging.getLogger("depth_fg_seg")


class IgnoreMasks:
    def __init__(self, live: bool) -> None:
        self.problem = ""  # why the last frame had no mask, though one was expected
        self._live = live
        self._masks: deque[Capture] = deque(maxlen=MOST_HELD[live])
        self._expected = False
        self._arrival = self._depth_stamp = -math.inf

    @property
    def status(self) -> str:
        return f"not in use: {self.problem}" if self.problem else "in use" if self._expected else "no publisher"

    def add(self, message: Any) -> None:
        self._arrival = time.monotonic()
        self._masks.append(color_capture(message))

    def awaits(self, stamp: int, has_publisher: bool, take: Callable[[], Any]) -> bool:
        """Whether this frame's mask may still come. `take` gives the next message or None.

        A replay takes no more masks than it needs.
        """
        self._expected |= has_publisher
        if stamp < self._depth_stamp - JUMP:
            seam = (stamp + self._depth_stamp) / 2
            self._masks = deque((mask for mask in self._masks if mask.stamp < seam), self._masks.maxlen)
        self._depth_stamp = stamp
        while (self._live or not self._has_reached(stamp)) and (message := take()):
            self.add(message)
        flowing = not self.problem or time.monotonic() - self._arrival < SILENCE
        return has_publisher and flowing and not self._has_reached(stamp)

    def partner(self, stamp: int) -> Capture | None:
        nearest = min(reversed(self._masks), key=lambda mask: abs(mask.stamp - stamp), default=None)
        if nearest and abs(nearest.stamp - stamp) <= STAND_IN:
            return nearest
        if nearest is None:
            if self._expected:
                self._complain("none has arrived")
        elif time.monotonic() - self._arrival > SILENCE:
            self._complain("it has stopped")
        else:
            apart = abs(nearest.stamp - stamp) / SECOND
            self._complain(f"it has stopped or is late: the nearest stamp is {apart:.3f} s from that of depth")
        return None

    def decode(self, mask: Capture | None, shape: tuple[int, ...]) -> Array | None:
        """At the size of depth. None, with a line in the log, for one that cannot be used."""
        if mask is None:
            return None
        try:
            if mask.encoding not in ("mono8", "8UC1"):
                raise ValueError(f"its encoding is {mask.encoding!r}, not mono8")
            pixels = cv2.extractChannel(mask.decode(), 0)
            if not same_aspect(pixels.shape, shape):
                raise ValueError(f"it is {pixels.shape[1]}x{pixels.shape[0]} and depth is {shape[1]}x{shape[0]}")
        except ValueError as error:
            self._complain(str(error))
            return None
        self.problem, self._expected = "", True
        return cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_NEAREST)

    def _has_reached(self, stamp: int) -> bool:
        return bool(self._masks) and self._masks[-1].stamp >= stamp

    def _complain(self, problem: str) -> None:
        self.problem = problem
        _log.warning(f"going on without {IGNORE_TOPIC}: {problem}")
