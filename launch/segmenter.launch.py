"""The node, on a camera's topics: ros2 launch depth_fg_seg segmenter.launch.py camera:=realsense"""

from depth_fg_seg.ros import launching
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launching.description(launching.segmenter)
