"""What the launch files share: their arguments, the node and RViz."""

import atexit
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node

from depth_fg_seg.host.config_files import NODE_NAME, config_folder
from depth_fg_seg.parameters import DECLARATIONS
from depth_fg_seg.ros.launch_settings import (
    PRESETS,
    Given,
    fixed_frame,
    mistakes,
    params_file,
    take,
    values_of,
    without,
)

Arguments = Mapping[str, tuple[str | None, str]]  # each with its default and description
Start = Callable[[LaunchContext, Given], list[Any]]  # returns the actions

_ARGUMENTS: Arguments = {
    "camera": ("", "a preset"),
    "namespace": ("", "of the node and its outputs"),
    "params_file": ("", "YAML, as config/segmenter.yaml"),
    "rviz": ("false", "open RViz on the outputs"),
    "fixed_frame": ("", "for RViz's points, instead of the preset's"),
    "use_sim_time": ("", "stamp diagnostics from /clock"),
    **{name: ("", each.metadata["description"]) for name, each in DECLARATIONS.items()},
}


def description(start: Start, own: Arguments | None = None) -> LaunchDescription:
    """`start` gets the common arguments and the file's own."""
    arguments, choices = {**(own or {}), **_ARGUMENTS}, {"camera": ["", *PRESETS]}
    defaults = {name: default or "" for name, (default, _) in arguments.items()}

    def run(context: LaunchContext) -> list[Any]:
        for mistake in mistakes(context.argv, arguments):
            get_logger(NODE_NAME).warning(mistake)
        return start(context, take(context.launch_configurations, defaults, context.argv))

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices.get(name))
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=run)])


def is_true(context: LaunchContext, text: str) -> bool:
    return bool(IfCondition([TextSubstitution(text=text)]).evaluate(context))


def node(given: Given, executable: str, package: str = NODE_NAME, **options: Any) -> Node:
    return Node(
        package=package, executable=executable, namespace=given["namespace"] or None, output="screen", **options
    )


def end_launch(event: ProcessExited, context: LaunchContext, delay: float = 0.0) -> list[Any]:
    """For `on_exit`. A process that has failed ends the others at once."""
    if context.is_shutdown:
        return []
    shutdown = Shutdown(reason=f"{event.process_name} has ended")
    return [TimerAction(period=0.0 if event.returncode else delay, actions=[shutdown])]


def segmenter(context: LaunchContext, given: Given, on_exit: Any = None, **options: Any) -> list[Node]:
    """RViz is first: if it is not installed, launch ends without stopping what it has started."""
    values, file = values_of(given), params_file(given)
    if file and values:
        file = _temporary(without(file, values))
    parameters = list(filter(None, (PRESETS.get(given["camera"]), file, values)))
    view = ["-d", str(config_folder() / "segmenter.rviz"), "-f", fixed_frame(given)]
    rviz = [node(given, "rviz2", "rviz2", arguments=view, **options)] if is_true(context, given["rviz"]) else []
    return [*rviz, node(given, "segmenter_node", parameters=parameters, on_exit=on_exit, **options)]


def _temporary(text: str) -> Path | None:
    if not text:
        return None
    with NamedTemporaryFile("w", encoding="utf-8", prefix=f"{NODE_NAME}-", suffix=".yaml", delete=False) as file:
        file.write(text)
    atexit.register(os.unlink, file.name)
    return Path(file.name)
