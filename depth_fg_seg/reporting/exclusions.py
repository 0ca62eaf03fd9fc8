"""What the user has ruled out: depths outside a range, and the pixels of an ignore mask."""

from pathlib import Path

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.checks import same_aspect
from depth_fg_seg.frames.frame import NO_READING
from depth_fg_seg.frames.image_files import read_image
from depth_fg_seg.parameters import Settings

_WHOLE_RANGE = Settings.min_depth, Settings.max_depth
_HOLE_RADIUS = 15  # pixels at VGA: a hole this near to an excluded reading goes with it


def read_ignore_mask(name: str) -> Array:
    try:
        image = read_image(Path(name).expanduser())
    except OSError as error:
        raise ValueError(f"ignore_mask: cannot read {name}: {error.strerror}") from None
    image = image.reshape(*image.shape[:2], -1)
    if image.shape[2] == 4 and image[..., 3].min() == 0:  # painted on a transparent layer
        image = image[..., 3:]
    # An eighth of the brightest value, so that the ripples of a JPEG count as black.
    brightness = image[..., :3].max(axis=2)
    ignored: Array = brightness > brightness.max() // 8
    return ignored


class IgnoreMask:
    """The setting `ignore_mask`, at the size of depth."""

    def __init__(self, name: str) -> None:
        self._mask = self._scaled = read_ignore_mask(name) if name else None

    def at_size(self, shape: tuple[int, int]) -> Array | None:
        if self._mask is not None and self._scaled is not None and self._scaled.shape != shape:
            if not same_aspect(self._mask.shape, shape):
                raise ValueError(
                    f"ignore_mask has the shape {self._mask.shape} and depth {shape}: another aspect ratio"
                )
            self._scaled = cv2.resize(self._mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        return self._scaled


def excluded_pixels(grid: Grid, depth: Array, mask: Array, ignored: Array | None, settings: Settings) -> Array | None:
    """Where nothing may be foreground, or None for nowhere."""
    if (settings.min_depth, settings.max_depth) == _WHOLE_RANGE:
        return ignored
    depth, radius = grid.crop(depth), max(round(_HOLE_RADIUS * grid.scale), 1)
    holes = (depth == 0) | (depth == NO_READING)
    outside: Array = (
        (depth < 1000 * settings.min_depth) | (depth > min(1000 * settings.max_depth, NO_READING))
    ) & ~holes
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[top : top + height, left : left + width]
    if width and (excluded := outside[box] & (mask[box] > 0)).any():
        outside[box] |= holes[box] & (cv2.blur(excluded * np.uint8(255), (2 * radius + 1,) * 2) > 0)
    return outside if ignored is None else outside | ignored
