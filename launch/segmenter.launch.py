"""The node, on a camera's topics: ros2 launch depth_fg_seg segmenter.launch.py camera:=realsense"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

CONFIG = Path(get_package_share_directory("depth_fg_seg"), "config")
CAMERAS = sorted(preset.stem for preset in (CONFIG / "cameras").glob("*.yaml"))

# The node's parameters that are also arguments. An empty one leaves the preset or the file in force.
PARAMETERS = {
    "camera_namespace": (str, "the driver's namespace, if it is not the usual one"),
    "depth_topic": (str, "instead of depth/image"),
    "color_topic": (str, "instead of color/image"),
    "camera_info_topic": (str, "instead of depth/camera_info"),
    "prefer_compressed": (bool, "take compressed images, as over a wireless link"),
    "odom_frame": (str, "the fixed frame of the robot's odometry, instead of odom"),
    "method": (str, "fused, bayesnet, regpre or mog"),
    "model_path": (str, "a saved model"),
    "autostart": (bool, "false waits for a lifecycle manager"),
    "replay": (bool, "drop no frames"),
    "use_sim_time": (bool, "stamp diagnostics from /clock"),
}


def segmenter(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    files = [CONFIG / "cameras" / f"{given['camera']}.yaml"] if given["camera"] else []
    if given["params_file"]:
        files.append(Path(given["params_file"]).expanduser().resolve(strict=True))  # launch would only warn
    values = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in PARAMETERS.items()
        if given[name]
    }
    return [
        Node(
            package="depth_fg_seg",
            executable="segmenter_node",
            namespace=given["namespace"] or None,
            parameters=[*files, values],
            output="screen",
        )
    ]


def generate_launch_description() -> LaunchDescription:
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=LaunchConfiguration("namespace"),
        arguments=["-d", str(CONFIG / "segmenter.rviz"), "-f", LaunchConfiguration("fixed_frame")],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="", choices=["", *CAMERAS], description="a preset"),
            DeclareLaunchArgument("namespace", default_value="", description="of the node and its outputs"),
            DeclareLaunchArgument("params_file", default_value="", description="YAML, as config/segmenter.yaml"),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, (_, text) in PARAMETERS.items()
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="open RViz on the outputs"),
            DeclareLaunchArgument("fixed_frame", default_value="camera_link", description="for RViz's points"),
            rviz,  # first: if it is not installed, launch ends without stopping what it has started
            OpaqueFunction(function=segmenter),
        ]
    )
