"""A generated room through the node, in a loop: ros2 launch depth_fg_seg demo.launch.py rviz:=true"""

from launch_ros.actions import Node

from depth_fg_seg.ros import launching
from depth_fg_seg.ros.isolation import on_this_machine
from depth_fg_seg.ros.launch_settings import Given
from launch import LaunchContext, LaunchDescription

PRIVATE_TF = [("/tf", "demo/tf"), ("/tf_static", "demo/tf_static")]  # a robot here must not get the film's poses


def start(context: LaunchContext, given: Given) -> list[Node]:
    options = {"remappings": PRIVATE_TF, "env": on_this_machine()}
    given = {**given, "fixed_frame": given["fixed_frame"] or "camera"}
    camera = launching.node(given, "depth_fg_seg", arguments=["play", "--demo", "--loop"], **options)
    return [*launching.segmenter(context, given, **options), camera]


def generate_launch_description() -> LaunchDescription:
    return launching.description(start)
