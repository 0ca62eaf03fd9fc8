"""A subscription that follows its publishers: their topic, their message type and their QoS."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from depth_fg_seg.ros import endpoints

_log = logging.getLogger("depth_fg_seg")


class Asleep(ReentrantCallbackGroup):
    """A group whose messages wake nothing, and cost nothing until `take` asks for them."""

    awake = False

    def can_execute(self, entity: Any) -> bool:
        return self.awake


def take(subscription: Any) -> Any:
    """The next waiting message, or None.

    rclpy has no public call for this. Through the executor, /tf at 200 Hz took 10% of a core with no images,
    and this way 1%.
    """
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return taken[0] if taken else None


def read_simulated_time(node: Node) -> None:
    """Take /clock only when this is called.

    rclpy has no public way to slow its own subscription, which took 40% of a core at Gazebo's 1000 Hz,
    and this way 3%.
    """
    for subscription in node.subscriptions:
        if subscription.msg_type.__name__ == "Clock":
            for entity in subscription, *subscription.event_handlers:  # with Fast DDS, each message wakes those too
                entity.callback_group = Asleep()
            while message := take(subscription):
                subscription.callback(message)


class _Link(NamedTuple):
    topic: str
    kind: str
    reliable: bool = True
    latched: bool = False


class Follower:
    def __init__(
        self,
        node: Node,
        kinds: Sequence[str],
        queue: int | None,
        callback: Callable[[Any], None],
        group: Asleep | None = None,
        raw: bool = False,
        latched: bool = False,
    ) -> None:
        """A queue of None drops nothing. With a group, it takes latched messages too; with `latched`, only those."""
        self._node, self._kinds, self._queue, self._callback = node, kinds, queue, callback
        self._group, self._raw, self._latched = group, raw, latched
        self._link: _Link | None = None
        self._subscription: Any = None
        self.has_publisher = False

    @property
    def topic(self) -> str:
        return self._link.topic if self._link else ""

    def first_offered(self, candidates: Sequence[tuple[str, str]]) -> str:
        return next((topic for topic, _ in candidates if self._offered(topic)), "")

    def follow(self, candidates: Sequence[tuple[str, str]]) -> None:
        """Subscribe to the first (topic, usual type) that has a publisher, else to the very first; or to none."""
        found = next(filter(None, (self._offered(topic) for topic, _ in candidates)), None)
        self.has_publisher = found is not None
        link = found or (_Link(*candidates[0]) if candidates else None)
        if link and self._latched:
            link = link._replace(reliable=True, latched=True)
        if link != self._link:
            self.close()
            if link:
                self._open(link)

    def take(self) -> Any:
        return take(self._subscription) if self._subscription else None

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._link = self._subscription = None

    def _offered(self, topic: str) -> _Link | None:
        publishers = [each for each in self._node.get_publishers_info_by_topic(topic) if each.topic_type in self._kinds]
        if not publishers:
            return None
        # Best-effort loses most large images, so it is used only where a publisher offers no more.
        reliable = all(each.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT for each in publishers)
        latched = all(each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in publishers)
        return _Link(topic, publishers[0].topic_type, reliable, latched and self._group is not None)

    def _open(self, link: _Link) -> None:
        qos = QoSProfile(
            history=HistoryPolicy.KEEP_LAST if self._queue else HistoryPolicy.KEEP_ALL,
            depth=self._queue or 1,
            reliability=ReliabilityPolicy.RELIABLE if link.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if link.latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = endpoints.subscribe(
            self._node, link.kind, link.topic, self._callback, qos, callback_group=self._group, raw=self._raw
        )
        self._link = link
        _log.info(f"listening on {link.topic} ({'reliable' if link.reliable else 'best-effort'})")
