"""What goes with a frame: camera_info, /tf, /tf_static and ignore/mask, read only when a frame needs them."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import SECOND, NotConnectedError, NoTransformError, NotYetError
from depth_fg_seg.parameters import Configuration, PairingSettings
from depth_fg_seg.ros.context import has_tf, message_type
from depth_fg_seg.ros.subscription import Asleep, Follower
from depth_fg_seg.sources.calibration import Calibration, Calibrations, lens_of
from depth_fg_seg.sources.frameset import Capture
from depth_fg_seg.sources.ignore_masks import IGNORE_TOPIC, IgnoreMasks
from depth_fg_seg.sources.message_types import IMAGE, INFO, TF
from depth_fg_seg.sources.messages import stamp_of
from depth_fg_seg.sources.pairing import LONGEST_LAG, MOST_HELD, PATIENCE, Pair
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.tf_messages import STATIC_TOPIC, TF_TOPIC, TfMessage, read_transforms
from depth_fg_seg.sources.zone_frames import ZoneFrames

TF_QUEUE, STATIC_QUEUE = 250, 100  # messages that may wait in DDS; a longer queue costs CPU while it is full
MOST_TAKEN = 5000  # messages at once, so that a flood cannot hold up the frames
INFO_WAIT = 0.1  # seconds that the first live frame waits for a camera_info
_AFTER_STAMP = 12  # bytes into a serialised message with a header


@dataclass
class PendingFrame:
    """A depth image and what has been found for it, before any is decoded."""

    pair: Pair
    calibration: Calibration | None = None
    pose: Array | None = None
    why_no_pose: str = ""
    zone_frames: ZoneFrames = field(default_factory=ZoneFrames)
    ignore: Capture | None = None


class SideInputs:
    """Every pair comes out once, in order. While one waits, each message calls `wake`."""

    def __init__(self, node: Node, configuration: Configuration, live: bool, wake: Callable[[], None]) -> None:
        self.configuration, self.ignore = configuration, IgnoreMasks(live)
        self.deadline = math.inf  # when the oldest pair stops waiting
        self._node, self._live, self._wake = node, live, wake
        self._calibrations, self._poses = Calibrations(1) if live else Calibrations(), RobotPoses(not live)
        self._group, self._waiting = Asleep(), deque[PendingFrame]()
        self._info = Follower(node, (INFO,), 1 if live else None, self._waking(self._add_info), self._group, raw=True)
        queue = TF_QUEUE if live else None
        self._tf = Follower(node, (TF,), queue, self._waking(self._add_tf), self._group, raw=True)
        self._static = Follower(
            node, (TF,), STATIC_QUEUE, self._waking(self._add_static), self._group, raw=True, latched=True
        )
        queue = MOST_HELD[True] if live else None
        self._masks = Follower(node, (IMAGE,), queue, self._waking(self.ignore.add), self._group)
        self._info_topics: Sequence[str] = ()
        self._depth_topic = self._lens = ""
        self._last_info = b"", ""
        self._started = self._info_given_up = False
        self._given_up_at: float | None = None  # where the poses ended when a replay last stopped waiting

    @property
    def settings(self) -> PairingSettings:
        return self.configuration.pairing

    def follow_publishers(self, info_topics: Sequence[str], depth_topic: str) -> None:
        lens = lens_of(depth_topic, self.settings.depth_lens)
        if lens != self._lens:
            self._info.close()  # so that a latched one comes again
        self._info_topics, self._depth_topic, self._lens = info_topics, depth_topic, lens
        self._info.follow([(topic, INFO) for topic in info_topics])
        self._masks.follow([(self._node.resolve_topic_name(IGNORE_TOPIC), IMAGE)])
        for follower, topic in (self._tf, TF_TOPIC), (self._static, STATIC_TOPIC):
            names = (topic, topic.lstrip("/")) if self._uses_tf else ()  # Nav2 keeps TF in the robot's namespace
            follower.follow([(self._node.resolve_topic_name(name), TF) for name in names])

    def tidy(self) -> None:
        """Call this now and then. It empties the queues in which no message may be lost."""
        if not self._waiting:
            self._take_messages(moving=not self._live)

    def settle(self, pairs: list[Pair]) -> list[PendingFrame]:
        """Add these pairs, and take those that wait no longer."""
        if pairs and not self._started:  # the publishers may be newer than our last look
            self._started = True
            self.follow_publishers(self._info_topics, self._depth_topic)
        self._waiting.extend(map(PendingFrame, pairs))
        if self._waiting:
            self._take_messages(moving=True)
        ready = []
        while self._waiting and self._is_settled(self._waiting[0]):
            ready.append(self._waiting.popleft())
        if not self._waiting:
            self.deadline = math.inf
        self._group.awake = bool(self._waiting)
        return ready

    def close(self) -> None:
        for follower in self._info, self._tf, self._static, self._masks:
            follower.close()

    @property
    def _uses_tf(self) -> bool:
        return bool(self.settings.odom_frame) and has_tf()

    def _is_settled(self, frame: PendingFrame) -> bool:
        depth, patience = frame.pair[0], 0.0
        frame.calibration = self._calibrations.at(depth.stamp)
        if frame.calibration is None and self._info.has_publisher and not self._info_given_up:
            patience = INFO_WAIT if self._live else PATIENCE
        failure = self._find_pose(frame)
        zones, odom_frame = self.configuration.segmenter.zones, self.settings.odom_frame
        frame.zone_frames = ZoneFrames.look_up(zones, self._poses, odom_frame, depth.stamp, frame.why_no_pose)
        if failure := failure or frame.zone_frames.late:
            patience = max(patience, self._patience_for(failure, depth))
        else:
            self._given_up_at = None
        if self.ignore.awaits(depth.stamp, self._masks.has_publisher, self._masks.take):
            patience = max(patience, self.configuration.node.ignore_wait if self._live else PATIENCE)
        self.deadline = depth.arrival + patience
        if time.monotonic() < self.deadline and len(self._waiting) <= MOST_HELD[self._live]:
            return False
        frame.ignore = self.ignore.partner(depth.stamp)
        self._info_given_up |= self._info.has_publisher
        if failure and patience:
            self._given_up_at = _end_of_poses(failure)
        return True

    def _find_pose(self, frame: PendingFrame) -> NoTransformError | None:
        depth, odom_frame = frame.pair[0], self.settings.odom_frame
        if not self._uses_tf:
            frame.why_no_pose = "tf2_msgs is not installed" if odom_frame else "odom_frame is empty"
            return None
        try:
            frame.pose, frame.why_no_pose = self._poses.pose(odom_frame, depth.frame_id, depth.stamp), ""
        except NoTransformError as error:
            known = self._tf.has_publisher or self._static.has_publisher
            frame.why_no_pose = str(error) if known else f"no publisher on {self._tf.topic}"
            return error.with_traceback(None)  # which would hold the images in a cycle
        return None

    def _patience_for(self, failure: NoTransformError, depth: Capture) -> float:
        if self._live:  # transforms that are further behind than the wait is long have stopped, or will come too late
            wait = self.settings.pose_wait
            return wait if depth.stamp - _end_of_poses(failure) <= round(wait * SECOND) else 0.0
        may_come = isinstance(failure, NotYetError | NotConnectedError) and self._tf.has_publisher
        if not may_come or _end_of_poses(failure) == self._given_up_at:
            return 0.0
        return PATIENCE if self._waiting[-1].pair[0].stamp - depth.stamp <= LONGEST_LAG else 0.0

    def _take_messages(self, moving: bool) -> None:
        sources = [(self._info, self._add_info), (self._static, self._add_static), (self._tf, self._add_tf)]
        for follower, add in sources if moving else sources[:2]:
            for _ in range(MOST_TAKEN):
                if (message := follower.take()) is None:
                    break
                add(message)

    def _waking(self, add: Callable[[Any], None]) -> Callable[[Any], None]:
        def callback(message: Any) -> None:
            add(message)
            self._wake()

        return callback

    def _add_info(self, data: bytes) -> None:
        """A driver sends the same one with each frame, which needs no decoding."""
        if (content := (data[_AFTER_STAMP:], self._lens)) != self._last_info:
            self._last_info, info = content, deserialize_message(data, message_type(INFO))
            self._calibrations.add(stamp_of(info), Calibration.from_message(info, self._lens))

    def _add_tf(self, data: bytes, static: bool = False) -> None:
        try:
            self._poses.add(TfMessage(read_transforms(data), static))
        except ValueError as error:
            self._poses.complain(error)

    def _add_static(self, data: bytes) -> None:
        self._add_tf(data, static=True)


def _end_of_poses(failure: NoTransformError) -> float:
    return failure.newest if isinstance(failure, NotYetError) else -math.inf
