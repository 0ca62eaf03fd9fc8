"""A saved model on disk: a zip of .npy arrays with a JSON header, and no pickle."""

import json
import math
import zipfile
import zlib
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.limits import check_size
from depth_fg_seg.geometry.poses import checked_pose
from depth_fg_seg.host.disk import replacing
from depth_fg_seg.parameters import METHODS
from depth_fg_seg.persistence import format_1
from depth_fg_seg.persistence.schema import FORMAT, MOST_KEYFRAMES, Header, SavedModel, layout

_HEADER = "depth_fg_seg.json"
_LONGEST_HEADER = 4096
_LARGEST_VALUE = 1e12  # above any variance in square millimetres, and any age in seconds
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    RuntimeError,
    SyntaxError,
    TokenError,
    OSError,
)


def write(path: Path, saved: SavedModel) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_HEADER, json.dumps({"format": FORMAT, **saved.header._asdict()}))
        for name, (kind, _) in layout(saved.header).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(saved.arrays[name], kind, "C"), (1, 0), allow_pickle=False)


def read(path: Path, method: str, shape: tuple[int, int] | None) -> SavedModel:
    """A model of any format, for this method and, if given, this image size. Raises ValueError with the cause."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive, np.errstate(all="ignore"):
                with archive.open(_HEADER) as member:
                    facts = json.loads(member.read(_LONGEST_HEADER))
                _check(facts, method, shape)
                if facts["format"] == 1:
                    size = facts["height"], facts["width"]
                    return _sound(format_1.migrate(method, *size, bool(facts["color"]), partial(_read_array, archive)))
                header = _header(facts)
                arrays = {name: _read_array(archive, name, *form) for name, form in layout(header).items()}
                return _sound(SavedModel(header, arrays))
        except (*_DAMAGE, json.JSONDecodeError, UnicodeError) as error:
            raise ValueError(f"{path} is damaged, or is not a depth_fg_seg model ({error})") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _check(facts: dict[str, Any], method: str, shape: tuple[int, int] | None) -> None:
    if facts["format"] > FORMAT:
        raise ValueError(f"the model has format {facts['format']}, from a newer release; this one reads {FORMAT}")
    size = facts["height"], facts["width"]
    if facts["method"] not in METHODS or any(type(side) is not int for side in size):
        raise TypeError("bad header")
    check_size(*size, "the model")
    if facts["method"] != method:
        raise ValueError(f"the model is for the method {facts['method']}, not {method}")
    if shape and size != shape:
        raise ValueError(f"the model is for another image size: {size[1]}x{size[0]}, not {shape[1]}x{shape[0]}")


def _header(facts: dict[str, Any]) -> Header:
    header = Header(*(facts[name] for name in Header._fields))
    if any(type(each) is not int for each in header[-3:]) or header.cell != Grid((header.height, header.width)).cell:
        raise TypeError("bad header")
    if not (0 <= header.current < header.keyframes <= MOST_KEYFRAMES and -1 <= header.fixed < header.keyframes):
        raise TypeError("bad header")
    return header


def _sound(saved: SavedModel) -> SavedModel:
    """Some values would pass for now, and break a later frame."""
    for name, array in saved.arrays.items():
        if not np.abs(array).max() <= _LARGEST_VALUE or (name.endswith(".age") and array.min() < 0):
            raise TypeError(f"bad values in {name}")
    turns = saved.arrays["keyframes.pose"].copy()
    turns[:, :3, 3] = 0  # a map may reach further than one pose of a caller
    try:
        for turn in turns:
            checked_pose(turn)
    except ValueError:
        raise TypeError("bad values in keyframes.pose") from None
    return saved


def _read_array(archive: zipfile.ZipFile, name: str, kind: str, shape: tuple[int, ...]) -> Array:
    """Exactly the array that is expected, whatever size the file claims."""
    with archive.open(f"{name}.npy") as member:
        try:
            np.lib.format.read_magic(member)
            form = np.lib.format.read_array_header_1_0(member)
            array = np.frombuffer(member.read(math.prod(shape) * np.dtype(kind).itemsize + 1), kind).reshape(shape)
        except ValueError:
            raise TypeError(f"cannot read {name}") from None
    if form != (shape, False, array.dtype) or not np.isfinite(array).all():
        raise TypeError(f"bad values in {name}")
    return array
