"""A bag or a folder through the node, with no frame dropped: ros2 launch depth_fg_seg replay.launch.py bag:=PATH"""

from functools import partial
from pathlib import Path

from launch_ros.actions import Node

from depth_fg_seg.ros import launching
from depth_fg_seg.ros.launch_settings import Given, fixed_frame, player_options
from launch import LaunchContext, LaunchDescription

DISCOVERY = 2.0  # seconds for the new node to find its subscribers, which would else miss the first masks
LAST_FRAMES = 3.0  # seconds for the node to finish, after the player has
FOLDER_FRAME = "camera"  # as the player names it
ARGUMENTS = {
    "bag": (None, "a ROS 2 or ROS 1 bag, or a folder of images"),
    "rate": ("1", "a multiple of the recorded speed"),
    "loop": ("false", "start again at the end"),
    "fps": ("", "of a folder without timestamps"),
    "bag_depth_topic": ("", "in a bag with several, instead of the preset's"),
    "bag_color_topic": ("", "the same, for colour"),
}
OPTIONS = {"rate": "--rate", "fps": "--fps", "bag_depth_topic": "--depth-topic", "bag_color_topic": "--color-topic"}
# The player publishes on the node's own topics and in the usual units, whichever camera the settings are for.
WIRING = {
    "replay": "true",
    "camera_namespace": ".",
    "depth_topic": "depth/image",
    "color_topic": "color/image",
    "camera_info_topic": "depth/camera_info",
    "depth_scale": "0",
}


def start(context: LaunchContext, given: Given) -> list[Node]:
    path = Path(given["bag"]).expanduser()
    arguments = ["play", str(path), f"--delay={DISCOVERY}", *player_options(given)]
    arguments += [f"{option}={given[name]}" for name, option in OPTIONS.items() if given[name]]
    if launching.is_true(context, given["loop"]):
        arguments.append("--loop")
    end = partial(launching.end_launch, delay=LAST_FRAMES)
    player = launching.node(given, "depth_fg_seg", arguments=arguments, on_exit=end)
    frame = (given["fixed_frame"] or FOLDER_FRAME) if (path / "depth").is_dir() else fixed_frame(given)
    return [*launching.segmenter(context, {**given, **WIRING, "fixed_frame": frame}, launching.end_launch), player]


def generate_launch_description() -> LaunchDescription:
    return launching.description(start, ARGUMENTS)
