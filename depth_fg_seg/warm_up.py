"""Running every kernel of a method once, so that none compiles in mid-stream."""

import os
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from depth_fg_seg import objects
from depth_fg_seg.background.keyframes import Keyframe, View, packed
from depth_fg_seg.background.noise import FIRST_GUESS
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import cache_is_empty
from depth_fg_seg.compute.threads import default_threads
from depth_fg_seg.detection.free_space_expert import FreeSpaceExpert
from depth_fg_seg.frames.frame import FrameReader, Observation
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.poses import IDENTITY
from depth_fg_seg.odometry import search
from depth_fg_seg.odometry.alignment import Aligner
from depth_fg_seg.odometry.features import FeatureSampler
from depth_fg_seg.parameters import Settings
from depth_fg_seg.pipeline import Pipeline

SHAPE = 64, 256
_STRIPES = np.tile(np.repeat(np.array([2000, 3000], np.uint16), 32), (64, 4))
_STRIPES[8:24, 8:24] = 0
_GREY = np.full((*SHAPE, 3), 100, np.uint8)


@cache
def warm_up(method: str) -> None:
    """numba compiles on one core, so a second process fills about half of an empty cache."""
    with_object = _STRIPES.copy()
    with_object[16:48, 100:140] = 1000
    with _second_process():
        _play(method, [np.zeros_like(_STRIPES)] * 4)  # without readings there is nothing to align
    nearer = [_STRIPES - step * (_STRIPES > 0).astype(np.uint16) for step in (1, 50, 100)]
    _play(method, [_STRIPES, nearer[0], _STRIPES / 1e3, *[with_object] * 3, *nearer[1:], 2 * _STRIPES])
    objects.warm_up()


def _play(method: str, film: list[Array]) -> None:
    """The whole film has all that can happen: colour and none, an object, a camera that moves and is lost."""
    pipeline, settings = Pipeline(method, SHAPE), Settings(method=method, absorb_after=60.0)
    for index, depth in enumerate(film):
        color = _GREY if index > 1 and pipeline.method.USES_COLOR else None
        observation = Observation(depth, color, index / 5, CameraModel.guessed(SHAPE))
        _ = pipeline.step(observation, settings).unknown, pipeline.background_depth()
    pipeline.background.fixed.sway.survey(anyway=True)


def _second_process() -> AbstractContextManager[Any]:
    """If it fails, this process compiles its share too."""
    if default_threads() < 2 or not cache_is_empty():
        return nullcontext()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command, silent = [sys.executable, "-m", __name__], subprocess.DEVNULL
    # `-m` imports from the working folder, which must not be the user's.
    return subprocess.Popen(command, stdout=silent, stderr=silent, cwd=Path(__file__).parents[1], env=environment)


def _warm_up_motion() -> None:
    grid = Grid(SHAPE)
    frame = FrameReader(grid).read(Observation(_STRIPES, _GREY, None, CameraModel.guessed(SHAPE)))
    aligner = Aligner(FeatureSampler(grid).sample(frame, grid.flags(), FIRST_GUESS), frame.rays, FIRST_GUESS)
    keyframe = Keyframe(IDENTITY, 0, 0.0, *packed(frame.cell_depth, frame.fill, grid.flags()))
    search.around(IDENTITY, view := View(keyframe, grid, IDENTITY), aligner)
    FreeSpaceExpert(grid).judge(frame, [view], 0.0, FIRST_GUESS, grid.cells())


if __name__ == "__main__":
    _warm_up_motion()
    objects.warm_up()
