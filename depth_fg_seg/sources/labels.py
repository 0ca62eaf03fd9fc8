"""Ground truth in the layout of SBM-RGBD and changedetection.net."""

from pathlib import Path

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.image_files import read_image

BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND = 0, 50, 85, 170, 255


class LabelReader:
    """Reads a clip's labels, with all that is outside its ROI picture and temporalROI.txt left unscored."""

    def __init__(self, entries: dict[str, Path]) -> None:
        """`entries` has the clip's files by their names in lower case."""
        region = entries.get("roi.bmp") or entries.get("roi.png")
        self._region = read_image(region, cv2.IMREAD_GRAYSCALE) > 0 if region else None  # type: ignore[operator]
        self._first, self._last = 0.0, np.inf
        if span := entries.get("temporalroi.txt"):
            try:
                self._first, self._last = map(float, span.read_text("utf-8-sig").split())
            except ValueError:
                raise ValueError(f"{span} must hold two numbers: the first and the last frame to score") from None

    def read(self, path: Path, number: int, shape: tuple[int, ...]) -> Array | None:
        if not self._first <= number <= self._last:
            return None
        labels: Array = read_image(path, cv2.IMREAD_GRAYSCALE)
        for name, image in (path, labels), ("the ROI picture", self._region):
            if image is not None and image.shape != shape:
                raise ValueError(f"{name} is {image.shape[1]}x{image.shape[0]}, and depth is {shape[1]}x{shape[0]}")
        values = set(np.flatnonzero(cv2.calcHist([labels], [0], None, [256], [0, 256])).tolist())
        if values <= {0, 1}:
            labels *= FOREGROUND
        elif unknown := values - {BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND}:
            raise ValueError(f"{path} has the value {min(unknown)}; labels are 0, 50, 85, 170 or 255")
        return labels if self._region is None else np.where(self._region, labels, np.uint8(OUTSIDE))
