"""Giving each depth frame the colour frame that is nearest in time, if it is registered."""

import logging
import math
from collections import deque

from depth_fg_seg.frames.checks import same_aspect
from depth_fg_seg.parameters import PairingSettings
from depth_fg_seg.sources.frameset import SECOND, Capture, Frameset
from depth_fg_seg.sources.messages import UnusableColorError

Pair = tuple[Capture, Capture | None]

SILENCE = 0.5  # seconds without colour, after which live depth no longer waits
PATIENCE = 2.0  # seconds without any frame, after which a replay has ended
LONGEST_LAG = SECOND  # of colour behind depth
MOST_HELD = {True: 16, False: 128}  # frames of each stream, live and replayed
MOST_MISSES = 10  # frames in a row without a partner, before colour counts as out of use

_ALIGN = "have the driver register depth to colour"
_log = logging.getLogger("depth_fg_seg")


class Pairer:
    """Every depth frame comes out once, in order.

    Live, it waits only while a better partner may be about to arrive. Otherwise it waits until the
    partner is certain, so that the pairs do not depend on the order of arrival.
    """

    def __init__(self, settings: PairingSettings, live: bool, expects_color: bool = False) -> None:
        self.settings = settings
        self.expects_color = expects_color  # when not live: wait even before the first colour frame
        self.why_no_color = "no colour has arrived"  # empty while colour is in use
        self.lens_problem = ""  # what the calibrations say against registration
        self._live = live
        self._depths: deque[Capture] = deque()
        self._colors: deque[Capture] = deque()
        self._pairs: list[Pair] = []
        self._color_periods: deque[int] = deque(maxlen=8)
        self._color_arrival = -math.inf
        self._depth_stamp = -math.inf
        self._misses = 0
        self._logged: set[str] = set()

    def add_depth(self, depth: Capture) -> None:
        if depth.stamp < self._depth_stamp:
            self._release_all()
            seam = (depth.stamp + self._depth_stamp) / 2  # colour may have jumped already
            self._colors = deque(color for color in self._colors if color.stamp < seam)
        self._depth_stamp = depth.stamp
        self._depths.append(depth)

    def add_color(self, color: Capture) -> None:
        if self._colors and color.stamp < self._colors[-1].stamp:
            self._release_all()
            self._colors.clear()
        if self._colors:
            self._color_periods.append(color.stamp - self._colors[-1].stamp)
        self._color_arrival = color.arrival
        self._colors.append(color)

    def take(self, now: float = 0.0) -> list[Pair]:
        """The pairs that are settled. Pass infinity at the end of the input."""
        while self._depths and (now >= self.deadline() or self._settled(self._depths[0])):
            self._release()
        while len(self._colors) > MOST_HELD[self._live]:
            self._colors.popleft()
        pairs, self._pairs = self._pairs, []
        return pairs

    def deadline(self) -> float:
        """When the oldest depth frame stops waiting; infinity if there is none."""
        if not self._depths:
            return math.inf
        if self._live:
            return min(self._depths[0].arrival + self.settings.color_wait, self._color_arrival + SILENCE)
        return max(self._depths[-1].arrival, self._color_arrival) + PATIENCE

    def decode(self, pair: Pair) -> Frameset:
        """Raises ValueError if depth is unusable. Unusable colour is left out."""
        depth, color = pair
        frameset = Frameset(depth.stamp, depth.frame_id, depth.decode(), encoding=depth.encoding)
        if color and self.lens_problem and not self.settings.trust_color_registration:
            self._explain("lens", f"{self.lens_problem}, so they are not registered; {_ALIGN}")
            return frameset
        try:
            pixels = color.decode() if color else None
        except UnusableColorError as error:
            self._explain("decoding", str(error))
            return frameset
        if pixels is not None and same_aspect(pixels.shape, frameset.depth.shape):
            frameset.color, self.why_no_color = pixels, ""
        elif pixels is not None:
            sizes = "colour is {1}x{0} and depth is {3}x{2}".format(*pixels.shape[:2], *frameset.depth.shape)
            self._explain("aspect", f"{sizes}, another aspect ratio, so they are not registered; {_ALIGN}")
        return frameset

    def _settled(self, depth: Capture) -> bool:
        latest = self._colors[-1] if self._colors else None
        if latest and (latest.stamp >= depth.stamp or self._header_problem(depth, latest)):
            return True
        if not self._live:
            lag = self._depths[-1].stamp - depth.stamp
            return not self.expects_color or lag > LONGEST_LAG or len(self._depths) > MOST_HELD[False]
        if latest is None:
            return False
        behind = depth.stamp - latest.stamp
        next_ahead = 0.95 * min(self._color_periods, default=0) - behind
        return behind > LONGEST_LAG or next_ahead > min(behind, self.settings.color_tolerance * SECOND)

    def _release_all(self) -> None:
        while self._depths:
            self._release()

    def _release(self) -> None:
        depth, colors = self._depths.popleft(), self._colors
        while len(colors) > 1 and abs(colors[1].stamp - depth.stamp) <= abs(colors[0].stamp - depth.stamp):
            colors.popleft()
        self._pairs.append((depth, colors[0] if colors and self._accepts(depth, colors[0]) else None))

    def _accepts(self, depth: Capture, color: Capture) -> bool:
        if problem := self._header_problem(depth, color):
            self._explain(*problem)
            return False
        apart = abs(color.stamp - depth.stamp) / SECOND
        self._misses = self._misses + 1 if apart > self.settings.color_tolerance else 0
        if self._misses >= MOST_MISSES and depth.arrival - self._color_arrival > SILENCE:
            self.why_no_color = "colour has stopped"
        elif self._misses >= MOST_MISSES and (self._live or len(self._colors) > 1 or color.stamp > depth.stamp):
            advice = "stamp both from one clock, or raise color_tolerance"
            self._explain("stamps", f"the nearest colour stamp is {apart:.3f} s from that of depth; {advice}")
        return not self._misses

    def _header_problem(self, depth: Capture, color: Capture) -> tuple[str, str] | None:
        if not color.stamp and not color.frame_id:
            return "header", f"colour has an empty header; {_ALIGN} and stamp it, or set use_color to false"
        if color.frame_id.lstrip("/") != depth.frame_id.lstrip("/") and not self.settings.trust_color_registration:
            frames = (
                f"colour has the frame_id {color.frame_id!r} and depth {depth.frame_id!r}, so they are not registered"
            )
            return "frame", f"{frames}; {_ALIGN}, or set trust_color_registration if only the labels differ"
        return None

    def _explain(self, cause: str, text: str) -> None:
        self.why_no_color = text
        if cause not in self._logged:
            self._logged.add(cause)
            _log.warning(f"colour is left out: {text}")
