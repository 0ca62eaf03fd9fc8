"""From launch arguments to the settings of the node and the player. Imports no ROS."""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from depth_fg_seg.host.config_files import config_folder, from_text, read_parameters, read_small
from depth_fg_seg.parameters import DECLARATIONS, ZONE_SETTINGS, PairingSettings

Given = Mapping[str, str]  # an empty argument is not given

PRESETS = {path.stem: path for path in sorted(config_folder().glob("cameras/*.yaml"))}
_FOR_PLAYER = *PairingSettings.names(), "camera_namespace", "depth_topic", "color_topic"
_SIMILAR = 0.85  # from which a name is a typing error, and not an argument of an including file
# For the drivers that have no camera_link: a frame that each has with its default settings.
_FIXED_FRAMES = {
    "azure_kinect": "camera_base",
    "depthai": "oak",
    "gazebo": "rgbd_camera/link/rgbd_camera",  # model, link and sensor in Gazebo's own example
    "kinect": "kinect_depth",
    "kinect2": "kinect2_rgb_optical_frame",
    "zed": "zed_camera_link",
}


class _Taken(str):
    """An argument that an earlier include has used. To the including file it is the same text as before."""


def take(configurations: MutableMapping[str, str], defaults: Given, command_line: Iterable[str]) -> dict[str, str]:
    """The arguments of one include.

    Launch keeps them after the include, where they would become those of the next camera.
    """
    typed = _typed(command_line)
    given = {}
    for name, default in defaults.items():
        value = configurations[name]
        given[name] = typed.get(name, default) if isinstance(value, _Taken) else value
        if name != "use_sim_time":  # which holds for a whole robot
            configurations[name] = _Taken(value)
    return given


def mistakes(command_line: Iterable[str], known: Collection[str]) -> Iterator[str]:
    """Launch passes over an argument that nobody has declared, without a word."""
    for name in _typed(command_line):
        if name.partition(".")[2] in ZONE_SETTINGS:
            yield f"{name}:= is ignored: the settings of a zone go into params_file"
        elif name not in known and (nearest := get_close_matches(name, known, 1, _SIMILAR)):
            yield f"{name}:= is ignored: do you mean {nearest[0]}:=?"


def _typed(command_line: Iterable[str]) -> dict[str, str]:
    return dict(word.split(":=", 1) for word in command_line if ":=" in word)


def values_of(given: Given) -> dict[str, Any]:
    values = {name: from_text(name, given[name]) for name in DECLARATIONS if given[name]}
    return values | ({"use_sim_time": yaml.safe_load(given["use_sim_time"])} if given["use_sim_time"] else {})


def params_file(given: Given) -> Path | None:
    """Launch would only warn of one that does not exist."""
    return Path(given["params_file"]).expanduser().resolve(strict=True) if given["params_file"] else None


def fixed_frame(given: Given) -> str:
    """For RViz, which shows points only in a frame that has a transform to theirs."""
    if given["fixed_frame"]:
        return given["fixed_frame"]
    if given["camera"] == "gazebo" and _all_values(given)["camera_namespace"].strip("/") != "rgbd_camera":
        return "base_link"  # the user's own model names the sensor, and a robot has this frame (REP 105)
    return _FIXED_FRAMES.get(given["camera"], "camera_link")


def without(path: Path, names: Collection[str]) -> str:
    """The text of a parameter file, less these parameters.

    A later file does not always win: rcl merges all `/**` sections at the place of the first, so that a
    section with the node's name beats them all.
    """
    root = yaml.compose(read_small(path, "a parameter file"), yaml.BaseLoader)
    remaining = _pruned(root, names, inside=False)
    return "" if remaining is None else yaml.serialize(remaining, Dumper=yaml.BaseDumper)


def _pruned(node: Any, names: Collection[str], inside: bool) -> Any:
    """None for a section that is now empty, which rcl would refuse."""
    if not isinstance(node, yaml.MappingNode):
        return node
    if inside:
        entries = [(key, value) for key, value in node.value if key.value not in names]
    else:
        entries = [(key, _pruned(value, names, key.value == "ros__parameters")) for key, value in node.value]
    entries = [(key, value) for key, value in entries if value is not None]
    return yaml.MappingNode(node.tag, entries) if entries else None


def player_options(given: Given) -> list[str]:
    """So that the player reads from a bag what the node would take from the camera."""
    values = _all_values(given)
    return [f"--set={name}={values[name]}" for name in _FOR_PLAYER if name in values]


def _all_values(given: Given) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for path in filter(None, (PRESETS.get(given["camera"]), params_file(given))):
        values |= read_parameters(path)
    return values | values_of(given)
