"""Bringing depth to millimetres or metres, and noticing when its unit cannot be the one assumed."""

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.frame import NO_READING

NEAREST, FARTHEST = 0.02, NO_READING / 1000  # metres; no depth camera works outside these
_LANDSCAPE, _FAR_PLANE = 200.0, 1000.0  # metres up to which a simulator's floats are believed
_STRIDE = 8  # pixels between those that are looked at
_NEARLY_ALL = 0.99
_ADVICE = "pass --depth-scale {0}, or set depth_scale to {0}"


def in_known_unit(pixels: Array, scale: float | None, what: str = "depth") -> Array:
    """uint16 millimetres or float32 metres. `scale` is units a metre. Raises ValueError if the unit is wrong."""
    is_float = pixels.dtype.kind == "f"
    readings, per_metre = _readings(pixels), scale or (1 if is_float else 1000)
    if _nearly_all(readings < NEAREST * per_metre):
        raise ValueError(f"{what} reads nearer than {NEAREST} m; if it is in metres, {_ADVICE.format(1)}")
    if _nearly_all(readings > FARTHEST * per_metre):
        if not (is_float and scale == 1):
            raise ValueError(f"{what} reads beyond {int(FARTHEST)} m; if it is in millimetres, {_ADVICE.format(1000)}")
        pixels = np.where(pixels > FARTHEST, np.inf, pixels)  # the user has stated the unit, so the view is far
    if is_float:
        with np.errstate(over="ignore"):
            return (pixels / scale if scale else pixels).astype(np.float32, copy=False)
    if pixels.dtype == np.uint16 and (scale or 1000) == 1000:
        return pixels
    millimetres = np.rint(pixels * (1000 / (scale or 1000)))
    measured = (pixels != NO_READING) & (millimetres > 0) & (millimetres < NO_READING)
    return np.where(measured, millimetres, 0).astype(np.uint16)


def unit_is_seen(depth: Array) -> bool:
    """Whether a caller's frame has readings in range. Raises ValueError if only a wrong unit explains them.

    A simulator gives the distance of a landscape, or of its far plane, where a camera gives no reading.
    """
    readings = _readings(depth)
    if depth.dtype.kind != "f":
        if _nearly_all(readings < NEAREST * 1000):
            raise ValueError(f"depth reads nearer than {NEAREST} m: integers are millimetres, so pass metres as floats")
        return bool(len(readings))
    if _nearly_all(readings > _LANDSCAPE) and not readings.min() == readings.max() <= _FAR_PLANE:
        raise ValueError(f"depth reads beyond {int(FARTHEST)} m: floats are metres, so divide millimetres by 1000")
    return bool(len(readings)) and not _nearly_all(readings > FARTHEST)


def _readings(pixels: Array) -> Array:
    """A sample of them. It is empty for a covered lens, which gives a few stray values."""
    sample = pixels[::_STRIDE, ::_STRIDE]
    readings: Array = sample[np.isfinite(sample) & (sample > 0) & (sample != NO_READING)]
    return readings if len(readings) >= sample.size / 10 else readings[:0]


def _nearly_all(flags: Array) -> bool:
    return bool(np.count_nonzero(flags) > _NEARLY_ALL * len(flags))
