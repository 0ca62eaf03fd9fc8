"""Masks that another program has written, scored as one more method."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.image_files import read_image
from depth_fg_seg.sources.file_names import partners
from depth_fg_seg.sources.folders import images_of
from depth_fg_seg.sources.frameset import Frameset


class SavedMasks:
    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        """`names` are those of the clip's frames. `folder` may also be the output of `run`."""
        self._folder = folder / "mask" if (folder / "mask").is_dir() else folder
        pairs = partners([Path(f"{name}.png") for name in names], images_of(self._folder))
        self._files = {frame.stem: file for frame, file in pairs.items()}

    def probability(self, frameset: Frameset) -> Array:
        """8-bit. A file of only 0 and 1 is a plain mask."""
        if (file := self._files.get(frameset.name)) is None:
            raise ValueError(f"{self._folder} has no mask, or several, for the labelled frame {frameset.name}")
        pixels: Array = read_image(file, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
        if pixels.shape != frameset.depth.shape:
            sizes = (*pixels.shape[::-1], *frameset.depth.shape[::-1])
            raise ValueError("{} is {}x{}, and depth is {}x{}".format(file, *sizes))
        top = float(pixels.max())
        full = 1 if top <= 1 else 255 if top <= 255 else np.iinfo(np.uint16).max
        return cv2.convertScaleAbs(pixels, alpha=255 / full)
