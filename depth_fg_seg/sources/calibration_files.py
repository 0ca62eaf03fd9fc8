"""Calibrations that a user gives: a camera_info YAML file, or four numbers."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from depth_fg_seg.host.config_files import decoded, read_small
from depth_fg_seg.sources.calibration import Calibration

# The names in a file of camera_calibration. Those of `ros2 topic echo` are the message's own.
_FIELDS = {
    "camera_matrix": "k",
    "distortion_coefficients": "d",
    "rectification_matrix": "r",
    "projection_matrix": "p",
    "image_height": "height",
    "image_width": "width",
}
_SIZES = {"k": 9, "r": 9, "p": 12}


def from_numbers(numbers: Any, distortion: Any = None) -> Calibration:
    """fx, fy, cx and cy, or the camera matrix. Raises TypeError or ValueError."""
    values = np.array(numbers, float).ravel()
    if values.size == 4:
        fx, fy, cx, cy = values
        values = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    if values.size != 9 or values[6:].tolist() != [0, 0, 1]:
        raise ValueError("intrinsics must be fx, fy, cx and cy, or the 3x3 camera matrix, whose last row is 0, 0, 1")
    return Calibration.from_matrix(values) if distortion is None else Calibration.from_matrix(values, distortion)


def read_camera_info(path: Path) -> Calibration:
    text = re.sub(r"\A%YAML:.*", "", decoded(read_small(path, "a camera_info file")))  # OpenCV's first line is not YAML
    try:
        tree = next(yaml.load_all(text, yaml.BaseLoader), None)
        given = (
            {_FIELDS.get(name, name.lower()): value for name, value in tree.items()} if isinstance(tree, dict) else {}
        )
        if "k" not in given:
            raise ValueError("it has neither camera_matrix nor k")
        calibration = Calibration.from_matrix(_numbers("k", given["k"]), _numbers("d", given.get("d", [])))
        calibration.fields |= {name: _numbers(name, given[name]) for name in given.keys() & {"r", "p"}}
        sizes = {"height", "width", "binning_x", "binning_y"}
        calibration.fields |= {name: _count(name, given[name]) for name in given.keys() & sizes}
        if isinstance(model := given.get("distortion_model"), str):
            calibration.fields["distortion_model"] = model
        if isinstance(region := given.get("roi"), dict):
            places = calibration.region.keys() & region.keys() - {"do_rectify"}
            calibration.region |= {name: _count(name, region[name]) for name in places}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a camera_info file: {' '.join(str(error).split())}") from None
    return calibration


def _numbers(name: str, value: Any) -> tuple[float, ...]:
    values = value.get("data") if isinstance(value, dict) else value
    if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
        raise ValueError(f"{name.upper()} must be one list of numbers")
    if len(values) != _SIZES.get(name, len(values)):
        raise ValueError(f"{name.upper()} has {len(values)} numbers, not {_SIZES[name]}")
    return tuple(map(float, values))


def _count(name: str, value: Any) -> int:
    if not (isinstance(value, str) and re.fullmatch(r"\d{1,9}", value)):
        raise ValueError(f"{name} must be a whole number")
    return int(value)
