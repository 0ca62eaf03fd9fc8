"""A bag or a folder through the node, with no frame dropped: ros2 launch depth_fg_seg replay.launch.py bag:=PATH"""

import os

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown, TimerAction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

SEGMENTER = os.path.join(os.path.dirname(__file__), "segmenter.launch.py")
LAST_FRAMES = 3.0  # seconds for the node to finish, after the player has
PLAYER_OPTIONS = {
    "rate": "--rate",
    "fps": "--fps",
    "params_file": "--params-file",
    "bag_depth_topic": "--depth-topic",
    "bag_color_topic": "--color-topic",
}


def player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    arguments = ["play", os.path.expanduser(given["bag"])]
    arguments += [
        f"{option}={os.path.expanduser(given[name])}" for name, option in PLAYER_OPTIONS.items() if given[name]
    ]
    if given["odom_frame"]:
        arguments.append(f"--set=odom_frame={given['odom_frame']}")
    if IfCondition(LaunchConfiguration("loop")).evaluate(context):
        arguments.append("--loop")
    namespace = given["namespace"] or None
    return [
        Node(
            package="depth_fg_seg",
            executable="depth_fg_seg",
            namespace=namespace,
            arguments=arguments,
            output="screen",
            on_exit=end,
        )
    ]


def end(event: ProcessExited, context: LaunchContext) -> list[Action]:
    if context.is_shutdown:
        return []
    return [
        TimerAction(period=0.0 if event.returncode else LAST_FRAMES, actions=[Shutdown(reason="the player has ended")])
    ]


def generate_launch_description() -> LaunchDescription:
    # The player publishes on the node's own topics, whichever camera the parameter file is for.
    wiring = {"replay": "true", "camera_namespace": ".", "depth_topic": "depth/image", "color_topic": "color/image"}
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="a ROS 2 or ROS 1 bag, or a folder of images"),
            DeclareLaunchArgument("rate", default_value="1", description="a multiple of the recorded speed"),
            DeclareLaunchArgument("loop", default_value="false", description="start again at the end"),
            DeclareLaunchArgument("fps", default_value="", description="of a folder without timestamps"),
            DeclareLaunchArgument("bag_depth_topic", default_value="", description="in a bag with several"),
            DeclareLaunchArgument("bag_color_topic", default_value="", description="in a bag with several"),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(SEGMENTER), launch_arguments=wiring.items()),
            OpaqueFunction(function=player),
        ]
    )
