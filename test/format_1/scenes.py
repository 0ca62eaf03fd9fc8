"""What the models in this folder have seen. Release 0.1.0 wrote them with this file: never write them again."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

FOLDER = Path(__file__).parent
SHAPES = {"odd": (61, 83), "large": (720, 960), "knocked": (72, 96)}  # the large one has cells of 8 x 8 pixels
STREAMS = [("fused", False), ("fused", True), ("regpre", False), ("regpre", True), ("bayesnet", False), ("mog", False)]
CASES = {
    f"{method}_{'rgbd' if color else 'depth'}_{kind}": (method, color, kind)
    for (method, color), kind in product(STREAMS, SHAPES)
}
SHIRT = 201, 13, 177  # of the person who is in view when `fused` is saved
KNOCK = 0.05  # of the picture's width


def view(kind, person=None, knocked=False):
    """Depth, colour and the person's pixels. `person` is their left side, as a share of the width."""
    height, width = SHAPES[kind]
    down, across = np.mgrid[:height, :width] / np.reshape([height, width], (2, 1, 1))
    across = across + KNOCK * knocked
    depth, color = np.full((height, width), 4000, np.uint16), np.full((height, width, 3), (170, 180, 190), np.uint8)
    for left, top, millimetres in (0.07, 0.3, 3000), (0.3, 0.1, 3400), (0.55, 0.5, 2800), (0.8, 0.2, 3200):
        cupboard = (left < across) & (across < left + 0.12) & (down > top)
        depth[cupboard], color[cupboard] = millimetres, (millimetres // 40, 120, 90)
    body = np.zeros((height, width), bool) if person is None else (abs(across - person - 0.08) < 0.08) & (down > 0.25)
    depth[body], color[body] = 1800, SHIRT
    return depth, color, body


def write(name, method, with_color, kind):
    from depth_fg_seg import Segmenter

    segmenter, person = Segmenter(method), 0.4 if method == "fused" else None
    views = [view(kind)] * 30 + [view(kind, person)] * 3 + [view(kind, person, True)] * 30 * (kind == "knocked")
    states = [
        segmenter.apply(depth, color if with_color else None, index / 10).state
        for index, (depth, color, _) in enumerate(views)
    ]
    assert states[-1] == "tracking"
    assert ("camera_moving" in states) == (kind == "knocked")
    segmenter.save(FOLDER / f"{name}.model")
    cv2.imwrite(str(FOLDER / f"{name}.png"), segmenter.background())


if __name__ == "__main__":
    for name, case in CASES.items():
        write(name, *case)
