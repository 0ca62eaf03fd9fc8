"""The public API: checks the input, and keeps one model safe from concurrent calls."""

import logging
import math
import numbers
import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depth_fg_seg import model_file, objects
from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.exclusions import Exclusions
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.poses import checked_pose
from depth_fg_seg.inputs import checked_color, checked_depth
from depth_fg_seg.methods import BY_NAME
from depth_fg_seg.parameters import Settings
from depth_fg_seg.pipeline import Pipeline
from depth_fg_seg.result import Result, State
from depth_fg_seg.warm_up import warm_up

_log = logging.getLogger("depth_fg_seg")


class Segmenter:
    """Finds the foreground in a stream of frames from one depth camera at rest.

    Keyword arguments are the fields of `Settings`. All methods may be called from any thread.
    """

    def __init__(self, method: str = Settings.method, **settings: Any) -> None:
        self._settings = Settings().changed({"method": method, **settings})
        self._exclusions = Exclusions(self._settings)
        self._pipeline: Pipeline | None = None
        self._displaced: Pipeline | None = None  # by a new image size, which may be a stray frame
        self._stream_shape: tuple[int, int] | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def shape(self) -> tuple[int, int] | None:
        """The model's (height, width), or None while there is no model."""
        pipeline = self._pipeline
        return pipeline.grid.shape if pipeline else None

    @property
    def uses_color(self) -> bool:
        return BY_NAME[self._settings.method].USES_COLOR

    def apply(
        self,
        depth: Plane,
        color: Plane | None = None,
        stamp: float | None = None,
        *,
        intrinsics: ArrayLike | None = None,
        distortion: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        ignore: Plane | None = None,
        frames: Mapping[str, ArrayLike | None] | None = None,
    ) -> Result:
        """Segment a frame, and learn from it.

        `depth` is uint16 millimetres or float metres, `color` is registered BGR, and `stamp` is in seconds.
        `frames` has the pose of each zone's `frame_id` in the fixed frame, or None where that is not known.
        """
        depth = checked_depth(depth)
        color = None if color is None else checked_color(color, depth.shape)
        if stamp is not None and not (isinstance(stamp, numbers.Real) and math.isfinite(stamp)):
            raise (ValueError if isinstance(stamp, float) else TypeError)(
                f"stamp must be finite seconds, not {stamp!r}"
            )
        camera = CameraModel.checked((depth.shape[0], depth.shape[1]), intrinsics, distortion)
        pose = None if pose is None else checked_pose(pose)
        places = {name: None if each is None else checked_pose(each) for name, each in (frames or {}).items()}
        with self._lock:
            self._exclusions.check(depth.shape)
            pipeline = self._pipeline_for((depth.shape[0], depth.shape[1]))
            self._exclusions.prepare(pipeline.frame)
            result = pipeline.apply(depth, color if self.uses_color else None, stamp, self._settings)
            self._exclusions.erase(pipeline.frame, result.mask, result.probability)
            if result.state is State.TRACKING:
                self._displaced = None
            where = result.pose if pose is None else pose
            findings = pipeline.objects.step(
                pipeline.frame.grid.crop(pipeline.frame.depth).astype(np.uint16),
                result.mask.copy(),
                lambda: result.unknown,
                camera,
                where,
                z_up=pose is not None,
                seconds=pipeline.frame.seconds,
                tracking=result.state is State.TRACKING,
                min_object_size=self._settings.min_object_size,
                zones=self._settings.zones,
                frames=places,
            )
        return replace(result, pose=where, findings=findings)

    def configure(self, **changes: Any) -> None:
        """Change settings. If one is refused, none changes. The model stays, unless `method` changes."""
        with self._lock:
            settings = self._settings.changed(changes)
            if changes.keys() & {"ignore_mask", "min_depth", "max_depth"}:
                exclusions = Exclusions(settings)
                if self._stream_shape:
                    exclusions.check(self._stream_shape)
                self._exclusions = exclusions
            if settings.method != self._settings.method:
                self._pipeline = self._displaced = None
            self._settings = settings

    def background(self) -> Plane | None:
        """The learned empty scene as uint16 millimetres, with 0 where unknown; None before the first frame."""
        with self._lock:
            return self._pipeline.method.background() if self._pipeline else None

    def reset(self) -> None:
        """Forget the model. The next frame starts a new one."""
        with self._lock:
            self._pipeline = self._displaced = self._stream_shape = None

    def save(self, path: str | os.PathLike[str]) -> None:
        with self._lock:
            if self._pipeline is None or not np.any(self._pipeline.method.backdrop.usual):
                raise ValueError("there is no model to save: no frame with readings has come yet")
            header, arrays = model_file.snapshot(self._pipeline)
        model_file.write(Path(path).expanduser(), header, arrays)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Replace the model with a saved one. If the file is refused, the running model stays."""
        pipeline = model_file.read(Path(path).expanduser(), self._settings.method, self._stream_shape)
        with self._lock:
            if pipeline.method_name != self._settings.method:
                raise ValueError(f"{path}: the method changed while the model was loading")
            self._pipeline, self._displaced = pipeline, None

    def warm_up(self) -> None:
        """Compile this method's kernels now, or load them from the cache, so that no frame waits."""
        warm_up(self._settings.method)
        objects.warm_up()

    def _pipeline_for(self, shape: tuple[int, int]) -> Pipeline:
        if self._pipeline and self._pipeline.grid.shape != shape:
            height, width = self._pipeline.grid.shape
            change = f"the image size changed from {width}x{height} to {shape[1]}x{shape[0]}"
            if self._displaced and self._displaced.grid.shape == shape:
                _log.warning(f"{change}; going on with the model of that size")
                self._pipeline, self._displaced = self._displaced, None
            else:
                _log.warning(f"{change}; starting a new model")
                self._pipeline, self._displaced = None, self._displaced or self._pipeline
        if self._pipeline is None:
            self._pipeline = Pipeline(self._settings.method, shape)
        self._stream_shape = shape
        return self._pipeline
