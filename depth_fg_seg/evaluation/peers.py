"""OpenCV's MOG2 and KNN, given what a careful user would give them to work on depth."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import millimetres
from depth_fg_seg.objects import Findings
from depth_fg_seg.result import PoseHint, Result, State
from depth_fg_seg.segmenter import Segmenter

MEDIAN = 7  # pixels, of the filter that cleans the mask

Subtract = Callable[[Array], Any]


def _mog2() -> tuple[Subtract, Subtract]:
    on_depth = cv2.createBackgroundSubtractorMOG2(varThreshold=9, detectShadows=False)  # nearer would look like shadow
    return lambda grey: on_depth.apply(grey, learningRate=0.003), cv2.createBackgroundSubtractorMOG2().apply


def _knn() -> tuple[Subtract, Subtract]:
    return cv2.createBackgroundSubtractorKNN(2000, 100, False).apply, cv2.createBackgroundSubtractorKNN(2000).apply


PEERS = {"mog2": _mog2, "knn": _knn}


class Peer(Segmenter):
    """Depth is scaled to the scene, a hole keeps its last reading, and colour decides where depth has none."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._on_depth, self._on_color = PEERS[name]()
        self._last: Array = np.zeros((0, 0), np.uint16)
        self._greys_per_millimetre = 0.0

    def apply(self, depth: Array, color: Array | None = None, *_: Any, **__: Any) -> Result:
        """Only a mask: these find no objects, and never doubt once they have seen a frame."""
        state = State.TRACKING if self._last.size else State.LEARNING
        mask = self._mask(millimetres(depth), color)
        return Result(
            mask=mask,
            _probability=lambda: (mask > 0).astype(np.float32),
            state=state,
            _unknown=lambda: np.zeros_like(mask),
            pose_hint=PoseHint.NONE,
            cause="",
            pose=np.eye(4),
            findings=Findings((mask.shape[0], mask.shape[1])),
        )

    def _mask(self, depth: Array, color: Array | None) -> Array:
        measured = depth > 0
        if not self._greys_per_millimetre and measured.any():
            self._greys_per_millimetre = 255 / (1.1 * float(np.percentile(depth[measured], 99)))
        self._last = np.where(measured, depth, self._last) if self._last.shape == depth.shape else depth
        found = measured & (self._on_depth(cv2.convertScaleAbs(self._last, alpha=self._greys_per_millimetre)) == 255)
        if color is not None:
            found |= ~measured & (self._on_color(cv2.resize(color, depth.shape[::-1])) == 255)
        return cv2.medianBlur(found * np.uint8(255), MEDIAN)
