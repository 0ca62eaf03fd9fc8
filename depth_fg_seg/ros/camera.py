"""The node's inputs: subscriptions in, and frames out with their colour, calibration and pose."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.parameters import Configuration
from depth_fg_seg.ros import depth_limit
from depth_fg_seg.ros.color_lens import ColorLens
from depth_fg_seg.ros.side_inputs import PendingFrame, SideInputs
from depth_fg_seg.ros.subscription import Follower
from depth_fg_seg.sources.message_types import COMPRESSED, IMAGE, VIDEO_TYPES
from depth_fg_seg.sources.messages import (
    COLOR_TRANSPORTS,
    DEPTH_TRANSPORTS,
    NO_VIDEO,
    color_capture,
    depth_capture,
)
from depth_fg_seg.sources.pairing import Pairer

QUEUE = 16  # frames that may wait in DDS, so that we can count those we drop
CATCH_UP = 4  # late frames that are all still segmented, if the node is mostly idle
BUSY = 0.5  # share of the time
FIRST_COMPLAINT, NEXT_COMPLAINT = 2.0, 30.0  # seconds of silence
_CUT = "loses the scene beyond 10 m, and its publisher does not let us raise depth_max"

_log = logging.getLogger("depth_fg_seg")


class Camera:
    """Calls `deliver` with each frame that is to be segmented, from the executor's thread."""

    def __init__(self, node: Node, configuration: Configuration, deliver: Callable[[PendingFrame], None]) -> None:
        self.configuration = configuration
        self.pairer = Pairer(configuration.pairing, live=not configuration.node.replay)
        self.received = self.dropped = 0
        self.silence = ""  # why no depth arrives
        self._node, self._deliver = node, deliver
        queue = None if configuration.node.replay else QUEUE
        self._depth = Follower(node, (IMAGE, COMPRESSED), queue, lambda message: self._receive(message, None))
        self._color = Follower(node, (IMAGE, COMPRESSED), queue, lambda message: self._receive(None, message))
        live = not configuration.node.replay
        self._side_inputs = SideInputs(node, configuration, live, lambda: self._receive(None, None))
        self.ignore = self._side_inputs.ignore
        self._color_lens, self._wants_color = ColorLens(node), False
        self._limit = depth_limit.DepthLimit(node, lambda: self.follow_publishers(self._wants_color))
        self._alarm = node.create_timer(
            1.0, lambda: self._receive(None, None), clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._alarm.cancel()
        self._idle_since = time.monotonic()
        self._complain_at = self._idle_since + FIRST_COMPLAINT
        self._load = self._switched_at = 0.0

    @property
    def color_status(self) -> str:
        if not self._color.topic:
            return "not in use: turned off, or the method has no use for it"
        if not self._color.has_publisher:
            return f"not in use: no publisher on {self._color.topic}"
        return f"not in use: {self.pairer.why_no_color}" if self.pairer.why_no_color else "in use"

    @property
    def depth_topic(self) -> str:
        return self._depth.topic

    @property
    def depth_problem(self) -> str:
        cut = self._limit.cuts_scene and self._depth.topic.endswith(depth_limit.TRANSPORT)
        return f"{self._depth.topic} {_CUT}; raise it in the driver, or offer raw or zstd depth" if cut else ""

    def follow_publishers(self, wants_color: bool) -> None:
        """Follow the publishers, and explain a silence. Call this a few times a second."""
        settings, self.pairer.settings = self.configuration.node, self.configuration.pairing
        self._wants_color = wants_color
        self._follow_depth()
        if self._limit.asking:
            return
        wants_color = wants_color and self.pairer.settings.use_color
        self._color.follow(self._image_topics(settings.color_topic, COLOR_TRANSPORTS) if wants_color else [])
        self.pairer.expects_color = self._color.has_publisher or self._awaits_discovery(wants_color)
        infos = [*self._resolved(settings.camera_info_topic), _info_beside(self._depth.topic)]
        self._side_inputs.configuration = self.configuration
        self._side_inputs.follow_publishers(infos, self._depth.topic)
        self._color_lens.follow_publishers(_info_beside(self._color.topic) if self._color.topic else "", infos)
        self._side_inputs.tidy()
        if (now := time.monotonic()) > self._complain_at:
            self._complain_at, self.silence = now + NEXT_COMPLAINT, self._explain_silence()
            _log.warning(self.silence)

    def close(self) -> None:
        for follower in self._depth, self._color, self._color_lens, self._side_inputs, self._limit:
            follower.close()
        self._node.destroy_timer(self._alarm)

    def accepts(self, frame: PendingFrame, depth: Array) -> bool:
        """False for a frame that its transport has cut, if another transport has taken over."""
        self._limit.check(depth)
        if self.depth_problem:
            _log.warning(self.depth_problem)
        return frame.pair[0].arrival >= self._switched_at

    def _follow_depth(self) -> None:
        topics = self._image_topics(self.configuration.node.depth_topic, DEPTH_TRANSPORTS)
        best = self._depth.first_offered(topics)
        self._limit.follow_publisher(best if best.endswith(depth_limit.TRANSPORT) else "")
        if self._limit.asking:
            topics = []
        elif self._limit.cuts_scene:
            topics.sort(key=lambda each: each[0] == best)
        before = self._depth.topic
        self._depth.follow(topics)
        if self._limit.cuts_scene and before == best != self._depth.topic:
            self._switched_at = time.monotonic()
            _log.warning(f"{best} {_CUT}, so {self._depth.topic} is used instead")

    def _awaits_discovery(self, wants_color: bool) -> bool:
        """A replay's first depth frames may come before we have seen its colour publisher."""
        return wants_color and not self.received

    def _receive(self, depth: Any, color: Any) -> None:
        """Take in all that waits, so that the newest frame is known before any is segmented."""
        pairer, began = self.pairer, time.monotonic()
        depth, color = depth or self._depth.take(), color or self._color.take()
        for remaining in reversed(range(QUEUE)):
            if color:
                pairer.add_color(color_capture(color, began))
            if depth:
                pairer.add_depth(depth_capture(depth, began, pairer.settings.depth_scale))
                self.received, self.silence, self._complain_at = self.received + 1, "", began + FIRST_COMPLAINT
            if not (remaining and (depth or color)):
                break
            depth, color = self._depth.take(), self._color.take()
        if frames := self._side_inputs.settle(pairer.take(time.monotonic())):
            self._deliver_newest(frames, began)
        if (deadline := min(pairer.deadline(), self._side_inputs.deadline)) < math.inf:
            self._alarm.timer_period_ns = max(round((deadline - time.monotonic()) * 1e9), 1)
            self._alarm.reset()
        else:
            self._alarm.cancel()

    def _deliver_newest(self, frames: list[PendingFrame], began: float) -> None:
        if not self.configuration.node.replay and (len(frames) > CATCH_UP or self._load > BUSY):
            self.dropped += len(frames) - 1
            frames = frames[-1:]
        for frame in frames:
            self.pairer.lens_problem = self._color_lens.problem(frame.calibration)
            self._deliver(frame)
        now = time.monotonic()
        self._load += 0.3 * ((now - began) / (now - self._idle_since) - self._load)
        self._idle_since = now

    def _resolved(self, names: str) -> list[str]:
        space = self.configuration.node.camera_namespace.rstrip("/.")
        listed = filter(None, map(str.strip, names.split(",")))
        return [
            self._node.resolve_topic_name(f"{space}/{name}" if space and name[0] not in "/~" else name)
            for name in listed
        ]

    def _image_topics(self, names: str, transports: tuple[str, ...]) -> list[tuple[str, str]]:
        topics = []
        for topic in self._resolved(names):
            raw, compressed = [(topic, IMAGE)], [(f"{topic}/{each}", COMPRESSED) for each in transports]
            topics += compressed + raw if self.configuration.node.prefer_compressed else raw + compressed
        return topics

    def _explain_silence(self) -> str:
        topic = self._depth.topic
        if self._depth.has_publisher:
            return f"{topic} has a publisher, but no depth arrives; check the camera, its driver and the network"
        images = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if {IMAGE, COMPRESSED} & set(kinds)
            and not {"foreground", "background", "static", "ignore"} & set(name.split("/"))
            and self._node.count_publishers(name)
        ]
        depths = [name for name in images if "depth" in name.lower()]
        others = (
            f"these depth topics exist: {', '.join(depths)}"
            if depths
            else f"these image topics exist: {', '.join(images) or 'none'}"
        )
        for name, kinds in self._node.get_topic_names_and_types():
            if set(VIDEO_TYPES) & set(kinds) and not depths:
                return f"no publisher on {topic}; {others}. There is {name}, but {NO_VIDEO}"
        return f"no publisher on {topic}; {others}. Set depth_topic, or remap depth/image"


def _info_beside(topic: str) -> str:
    base, _, last = topic.rpartition("/")
    return f"{base.rpartition('/')[0] if last in DEPTH_TRANSPORTS else base}/camera_info"
