"""Depth from picture files and .npy arrays, in whatever unit they were saved."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.image_files import read_image
from depth_fg_seg.frames.limits import check_size
from depth_fg_seg.frames.units import in_known_unit


class NotDepthError(ValueError):
    """A whole picture, of something else."""


def read_depth(path: Path, scale: float | None = None) -> Array:
    """uint16 millimetres or float32 metres. `scale` is the file's units a metre."""
    pixels = _read_array(path) if path.suffix.lower() == ".npy" else read_image(path)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim != 2 or pixels.dtype.itemsize == 1:
        kind = "an 8-bit" if pixels.ndim == 2 else "a colour or colourised"
        raise NotDepthError(f"{path} is {kind} picture, not depth: depth is one channel of 16-bit or float")
    return in_known_unit(pixels, scale, str(path))


def _read_array(path: Path) -> Array:
    try:
        mapped: Array = np.lib.format.open_memmap(path, "r")  # so that the size is known before it is read
    except (ValueError, SyntaxError, TokenError, EOFError):
        raise ValueError(f"{path} is damaged, or is not a numpy array") from None
    if mapped.ndim not in (2, 3) or mapped.dtype.kind not in "uif" or mapped.shape[2:] > (4,):
        raise NotDepthError(f"{path} holds {mapped.dtype} of the shape {mapped.shape}, not one depth image")
    check_size(mapped.shape[0], mapped.shape[1], str(path))
    return np.array(mapped)
