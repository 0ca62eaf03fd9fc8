"""Running every kernel of a method once, so that none compiles in mid-stream."""

from functools import cache

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.frame import Observation
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.parameters import Settings
from depth_fg_seg.pipeline import Pipeline

SHAPE = 64, 256


@cache
def warm_up(method: str) -> None:
    """Play a tiny film with all that can happen: colour and none, an object, a camera that moves and is lost."""
    pipeline, settings = Pipeline(method, SHAPE), Settings(method=method, absorb_after=60.0)
    stripes = np.tile(np.repeat(np.array([2000, 3000], np.uint16), 32), (64, 4))
    with_object = stripes.copy()
    with_object[16:48, 100:140] = 1000
    color = np.full((*SHAPE, 3), 100, np.uint8) if pipeline.method.USES_COLOR else None
    frames: list[Array] = [
        stripes,
        stripes + 1,
        stripes / 1e3,
        *[with_object] * 3,
        stripes - 50,
        stripes - 100,
        2 * stripes,
    ]
    for index, depth in enumerate(frames):
        observation = Observation(depth, color if index > 1 else None, index / 5, CameraModel.guessed(SHAPE))
        _ = pipeline.step(observation, settings).unknown, pipeline.background_depth()
    pipeline.background.fixed.sway.survey(anyway=True)
