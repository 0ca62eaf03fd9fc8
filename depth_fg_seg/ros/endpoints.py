"""Publishers and subscriptions without handlers for QoS events, each of which the executor would poll on each frame."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from depth_fg_seg.ros.context import message_type

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks


def advertise(node: Node, kind: str, topic: str, qos: QoSProfile | int) -> Any:
    no_events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type(kind), topic, qos, event_callbacks=no_events)


def subscribe(node: Node, kind: str, topic: str, callback: Callable[[Any], None], qos: QoSProfile, **more: Any) -> Any:
    no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(message_type(kind), topic, callback, qos, event_callbacks=no_events, **more)
