"""Bringing depth to millimetres or metres, and noticing when its unit cannot be the one assumed."""

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.frame import NO_READING

NEAREST, FARTHEST = 0.02, NO_READING / 1000  # metres; no depth camera works outside these
_STRIDE = 8  # pixels between those that are looked at
_NEARLY_ALL = 0.99
_ADVICE = "pass --depth-scale {0}, or set depth_scale to {0}"


def in_known_unit(pixels: Array, scale: float | None, what: str = "depth") -> Array:
    """uint16 millimetres or float32 metres. `scale` is units a metre. Raises ValueError if the unit is wrong."""
    is_float = pixels.dtype.kind == "f"
    _check_range(pixels[::_STRIDE, ::_STRIDE], scale or (1 if is_float else 1000), is_float and scale == 1, what)
    if is_float:
        with np.errstate(over="ignore"):
            return (pixels / scale if scale else pixels).astype(np.float32, copy=False)
    if pixels.dtype == np.uint16 and (scale or 1000) == 1000:
        return pixels
    millimetres = np.rint(pixels * (1000 / (scale or 1000)))
    measured = (pixels != NO_READING) & (millimetres > 0) & (millimetres < NO_READING)
    return np.where(measured, millimetres, 0).astype(np.uint16)


def _check_range(sample: Array, scale: float, may_be_far: bool, what: str) -> None:
    readings = sample[np.isfinite(sample) & (sample > 0) & (sample != NO_READING)]
    if len(readings) < sample.size / 10:  # a covered lens gives a few stray values
        return
    if np.count_nonzero(readings > FARTHEST * scale) > _NEARLY_ALL * len(readings) and not may_be_far:
        raise ValueError(f"{what} reads beyond {int(FARTHEST)} m; if it is in millimetres, {_ADVICE.format(1000)}")
    if np.count_nonzero(readings < NEAREST * scale) > _NEARLY_ALL * len(readings):
        raise ValueError(f"{what} reads nearer than {NEAREST} m; if it is in metres, {_ADVICE.format(1)}")
