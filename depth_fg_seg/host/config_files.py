"""Finding the package's config folder, and reading the node's parameter files without ROS."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from depth_fg_seg.parameters import DECLARATIONS, refuse_unknown, zone_of

NODE_NAME = "depth_fg_seg"
_SECTION = "ros__parameters"
_LARGEST_FILE = 1 << 20  # bytes
_ZONE_TYPES: dict[str, type] = {"radius": float, "min_height": float, "max_height": float, "enabled": bool}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def config_folder() -> Path:
    """In a checkout, or under the prefix that pip or colcon installed to."""
    package = Path(__file__).resolve().parents[1]
    if (package.parent / "package.xml").exists():
        return package.parent / "config"
    installed = (prefix / "share" / NODE_NAME / "config" for prefix in package.parents)
    return next((folder for folder in installed if folder.is_dir()), package.parent / "config")


def belongs_to_ros(name: str) -> bool:
    return name in ("use_sim_time", "start_type_description_service") or name.startswith("qos_overrides")


def from_text(name: str, text: Any) -> Any:
    """A setting's value as a user typed it. What is not of its type stays as it is, for the check to refuse."""
    if name == "zones":
        return re.findall(r"[^][\s,'\"]+", text) if isinstance(text, str) else text
    if zone_of(name):
        kind = _ZONE_TYPES.get(name.partition(".")[2], str)
        if name.endswith(".points") and isinstance(text, list):
            return str(text).replace("'", "")
    else:
        refuse_unknown([name], DECLARATIONS)
        kind = type(DECLARATIONS[name].default)
    if kind is str or not isinstance(text, str):
        return text
    try:
        return _TRUTHS[text.strip().lower()] if kind is bool else float(text)
    except (KeyError, ValueError):
        return text


def decoded(content: bytes) -> str:
    """Text as editors save it: UTF-8 with or without its mark, or UTF-16."""
    return content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")


def read_small(path: Path, what: str) -> bytes:
    with path.open("rb") as file:
        if len(content := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
            raise ValueError(f"{path} is over 1 MiB, so it is not {what}")
    return content


def read_parameters(path: Path) -> dict[str, Any]:
    """The settings in a ROS parameter file, or in a plain mapping of them."""
    content = read_small(path, "a parameter file")
    try:
        tree = yaml.load(content, yaml.BaseLoader) or {}  # all text: PyYAML would not take 1e-3 for a number
        if not isinstance(tree, dict):
            raise ValueError("expected lines such as 'threshold: 0.5'")
        has_sections = "zones" not in tree and any(isinstance(each, dict) for each in tree.values())
        values = _our_values(dict(_sections(tree, ""))) if has_sections else _dotted(tree)
        return {name: from_text(name, text) for name, text in values.items() if not belongs_to_ros(name)}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}".replace(' in "<byte string>"', "")) from None


def _sections(tree: Mapping[str, Any], node: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if key == _SECTION:
            yield node, value or {}
        elif isinstance(value, dict):
            yield from _sections(value, f"{node}/{key.strip('/')}")
        else:
            raise ValueError(f"{key} is not under {_SECTION} (two underscores); check the spelling and the indentation")


def _our_values(sections: dict[str, Any]) -> dict[str, Any]:
    named = [node for node in sections if not node.endswith("*")]
    ours = [node for node in named if node.endswith(f"/{NODE_NAME}")] or (named if len(named) == len(sections) else [])
    if len(ours) > 1:
        raise ValueError(f"there are settings for several nodes ({', '.join(ours)}); keep one")
    chosen = [values for node, values in sections.items() if node in ours or node not in named]
    if not all(isinstance(values, dict) for values in chosen):
        raise ValueError(f"expected lines such as 'threshold: 0.5' under {_SECTION}")
    return {name: text for values in chosen for name, text in _dotted(values).items()}


def _dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """The block of a zone gives NAME.points and so on, as in ROS."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        is_block = isinstance(value, dict) and name not in DECLARATIONS
        flat |= {f"{name}.{key}": text for key, text in value.items()} if is_block else {name: value}
    return flat
