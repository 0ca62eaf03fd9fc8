"""Precision against recall, over all thresholds, as a picture."""

from collections.abc import Mapping

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.sources.labels import FOREGROUND, SHADOW

LEVELS = 256
_SIDE, _MARGIN, _LEGEND = 600, 70, 220  # pixels
_COLORS = (178, 114, 0), (0, 94, 213), (115, 158, 0), (167, 121, 204), (0, 159, 230), (233, 180, 86), (0, 0, 0)


def histograms(probability: Array, labels: Array) -> Array:
    """Of 8-bit probability: one row for the background's pixels, and one for the foreground's."""
    classes = labels <= SHADOW, labels == FOREGROUND
    return np.array([np.bincount(probability[each], minlength=LEVELS) for each in classes])


def curve(counts: Array) -> Array:
    """Rows of recall and precision, for each threshold that finds something. A plain mask gives one row."""
    false_alarms, hits = np.cumsum(counts[:, :0:-1], axis=1)[:, counts[:, :0:-1].any(axis=0)]
    return np.column_stack((hits / max(counts[1].sum(), 1), hits / (hits + false_alarms)))


def curve_picture(counts: Mapping[str, Array]) -> Array:
    picture = np.full((_SIDE + 2 * _MARGIN, _SIDE + 2 * _MARGIN + _LEGEND, 3), 255, np.uint8)

    def at(recall: float, precision: float, right: int = 0, down: int = 0) -> tuple[int, int]:
        return _MARGIN + round(recall * _SIDE) + right, _MARGIN + round((1 - precision) * _SIDE) + down

    def write(text: str, place: tuple[int, int], color: tuple[int, int, int] = (0, 0, 0)) -> None:
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, 1, cv2.LINE_AA)

    for tick in np.linspace(0, 1, 11):
        for start, end in ((tick, 0), (tick, 1)), ((0, tick), (1, tick)):
            cv2.line(picture, at(*start), at(*end), (220, 220, 220))
        write(f"{tick:.1f}", at(tick, 0, -12, 22))
        write(f"{tick:.1f}", at(0, tick, -35, 5))
    write("recall", at(0.5, 0, -20, 50))
    write("precision", at(0, 1, -35, -20))
    for place, (method, each) in enumerate(counts.items()):
        color, points = _COLORS[place % len(_COLORS)], [at(*point) for point in curve(each)]
        if len(points) > 1:
            cv2.polylines(picture, [np.array(points, np.int32)], False, color, 2, cv2.LINE_AA)
        elif points:
            cv2.circle(picture, points[0], 5, color, cv2.FILLED, cv2.LINE_AA)
        write(method, at(1, 1, 25, 10 + 24 * place), color)
    return picture
