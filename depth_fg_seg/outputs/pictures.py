"""Pictures for people to look at, all BGR."""

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import has_reading, millimetres
from depth_fg_seg.outputs.drawing import Annotations
from depth_fg_seg.outputs.segmented import Segmented, around
from depth_fg_seg.result import State
from depth_fg_seg.sources.frameset import Frameset

_HALF_BRIGHT = 3.0  # metres; a fixed curve, so that the picture does not pulse
_REDDEN = np.array([[0.4, 0, 0, 0], [0, 0.4, 0, 0], [0, 0, 0.4, 153]])
_METRES = np.arange(65536) / 1000
_SHADES = np.where(has_reading(_METRES), 1 + 254 / (1 + (_METRES / _HALF_BRIGHT) ** 2), 0).astype(np.uint8)


def depth_picture(depth: Array) -> Array:
    """Near is bright, and holes are black."""
    return cv2.cvtColor(_SHADES.take(millimetres(depth) if depth.dtype.kind == "f" else depth), cv2.COLOR_GRAY2BGR)


def captioned(picture: Array, text: str) -> Array:
    size = max(picture.shape[1] / 800, 0.4)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(picture, (0, 0), (width + 8, height + below + 6), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (4, height + 4), cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)
    return picture


def overlay(frame: Segmented) -> Array:
    """The foreground in red over the camera's picture, with boxes and zones, and the state if it is not tracking."""
    frameset, result = frame.frameset, frame.result
    picture = (
        depth_picture(frameset.depth)
        if frameset.color is None
        else cv2.resize(frameset.color, frameset.depth.shape[::-1])
    )
    part = around(result.mask)
    cv2.copyTo(cv2.transform(picture[part], _REDDEN), result.mask[part], picture[part])
    if annotations := frame.annotations():
        annotations.draw(picture)
    return picture if result.state is State.TRACKING else captioned(picture, result.state.value)


def side_by_side(
    frameset: Frameset,
    probability: Array,
    mask: Array,
    size: tuple[int, int],
    with_color: bool,
    note: str = "",
    annotations: Annotations | None = None,
) -> Array:
    """Colour if asked for, depth, probability and mask, each of this width and height."""
    panels = (
        {"colour": np.zeros((1, 1, 3), np.uint8) if frameset.color is None else frameset.color} if with_color else {}
    )
    shades = depth_picture(frameset.depth)
    panels["depth"] = cv2.applyColorMap(shades, cv2.COLORMAP_TURBO) * (shades > 0)
    panels["probability"] = cv2.applyColorMap(cv2.convertScaleAbs(probability, alpha=255), cv2.COLORMAP_VIRIDIS)
    panels[f"mask {note}".strip()] = cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)
    scaled = [cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels.values()]
    if annotations:
        annotations.draw(scaled[0 if with_color else -1])  # lines would not show on the colours of depth
    return np.hstack(list(map(captioned, scaled, panels)))
