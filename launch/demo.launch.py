"""A generated room through the node, in a loop: ros2 launch depth_fg_seg demo.launch.py rviz:=true"""

from launch.actions import LogInfo

from depth_fg_seg.ros import launching
from depth_fg_seg.ros.isolation import command_to_join, isolated
from depth_fg_seg.ros.launch_settings import Given
from launch import Action, LaunchContext, LaunchDescription

PRIVATE_TF = [("/tf", "demo/tf"), ("/tf_static", "demo/tf_static")]  # a robot here must not get the film's poses


def start(context: LaunchContext, given: Given) -> list[Action]:
    environment = isolated()
    options = {"remappings": PRIVATE_TF, "env": environment}
    given = {**given, "fixed_frame": given["fixed_frame"] or "odom"}
    camera = launching.node(given, "depth_fg_seg", arguments=["play", "--demo", "--loop"], **options)
    advice = f"the demo has a ROS domain of its own. To see its topics, run this first: {command_to_join(environment)}"
    return [LogInfo(msg=advice), *launching.segmenter(context, given, launching.end_launch, **options), camera]


def generate_launch_description() -> LaunchDescription:
    return launching.description(start)
