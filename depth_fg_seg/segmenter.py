"""The public API: checks the input, and keeps one model safe from concurrent calls."""

import logging
import math
import numbers
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import checked_color, checked_depth, checked_frames, checked_ignore
from depth_fg_seg.frames.frame import Observation
from depth_fg_seg.frames.units import unit_is_seen
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.poses import checked_pose
from depth_fg_seg.parameters import Settings
from depth_fg_seg.persistence import archive, conversion
from depth_fg_seg.pipeline import BY_NAME, Pipeline
from depth_fg_seg.reporting.exclusions import IgnoreMask
from depth_fg_seg.reporting.reporter import no_result
from depth_fg_seg.result import Result, State
from depth_fg_seg.warm_up import warm_up

_log = logging.getLogger("depth_fg_seg")


class Segmenter:
    """Finds the foreground in a stream of frames from one depth camera, at rest or in motion.

    Keyword arguments are the fields of `Settings`. All methods may be called from any thread.
    """

    def __init__(self, method: str = Settings.method, **settings: Any) -> None:
        self._settings = Settings().changed({"method": method, **settings})
        self._ignore_mask = IgnoreMask(self._settings.ignore_mask)
        self._pipeline: Pipeline | None = None
        self._displaced: Pipeline | None = None  # by a new image size, which may be a stray frame
        self._stream_shape: tuple[int, int] | None = None
        self._unit_seen = False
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
        depth: Array,
        color: Array | None = None,
        stamp: float | None = None,
        *,
        intrinsics: ArrayLike | None = None,
        distortion: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        ignore: Array | None = None,
        frames: Mapping[str, ArrayLike | None] | None = None,
    ) -> Result:
        """Segment a frame, and learn from it.

        `depth` is uint16 millimetres or float metres, `color` is registered BGR, and `stamp` is in seconds.
        `intrinsics` is the 3x3 camera matrix, and `distortion` has OpenCV's coefficients. `pose` is a hint, 4x4, from
        the optical frame to a fixed frame. Where `ignore` is not 0, the frame has no foreground and teaches nothing.
        `frames` has the pose of each zone's `frame_id` in the fixed frame, or None where that is not known.
        """
        depth = checked_depth(depth)
        self._unit_seen = self._unit_seen or unit_is_seen(depth)
        color = None if color is None else checked_color(color, depth.shape)
        if stamp is not None and not (isinstance(stamp, numbers.Real) and math.isfinite(stamp)):
            raise (ValueError if isinstance(stamp, float) else TypeError)(
                f"stamp must be finite seconds, not {stamp!r}"
            )
        shape = depth.shape[0], depth.shape[1]
        camera = CameraModel.checked(shape, intrinsics, distortion)
        known_pose = None if pose is None else checked_pose(pose)
        ignored = None if ignore is None else checked_ignore(ignore, shape)
        places = {} if frames is None else checked_frames(frames)
        with self._lock:
            if (always := self._ignore_mask.at_size(shape)) is not None:
                ignored = always if ignored is None else always | ignored
            self._stream_shape = shape
            if refusal := self._refusal(shape):
                return no_result(shape, refusal, self._settings)
            color, stamp = color if self.uses_color else None, None if stamp is None else float(stamp)
            observation = Observation(depth, color, stamp, camera, known_pose, ignored, places)
            result = self._pipeline_for(shape).step(observation, self._settings)
            if result.state is State.TRACKING:
                self._displaced = None
        return result

    def configure(self, **changes: Any) -> None:
        """Change settings. If one is refused, none changes. The model stays, unless `method` changes."""
        with self._lock:
            settings = self._settings.changed(changes)
            if "ignore_mask" in changes:
                ignore_mask = IgnoreMask(settings.ignore_mask)
                if self._stream_shape:
                    ignore_mask.at_size(self._stream_shape)
                self._ignore_mask = ignore_mask
            if settings.method != self._settings.method:
                self._pipeline = self._displaced = None
            self._settings = settings

    def background(self) -> Array | None:
        """The empty scene in the current view, as uint16 millimetres with 0 where unknown; None at the start."""
        with self._lock:
            return self._pipeline.background_depth() if self._pipeline else None

    def reset(self) -> None:
        """Forget the model. The next frame starts a new one."""
        with self._lock:
            self._pipeline = self._displaced = self._stream_shape = None

    def save(self, path: str | os.PathLike[str]) -> None:
        with self._lock:
            if self._pipeline is None or not self._pipeline.background.range:
                raise ValueError("there is no model to save: no frame with readings has come yet")
            saved = conversion.saved_from(self._pipeline)
        archive.write(Path(path).expanduser(), saved)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Replace the model with a saved one. If the file is refused, the running model stays."""
        saved = archive.read(Path(path).expanduser(), self._settings.method, self._stream_shape)
        pipeline = conversion.pipeline_from(saved)
        with self._lock:
            if pipeline.method_name != self._settings.method:
                raise ValueError(f"{path}: the method changed while the model was loading")
            self._pipeline, self._displaced = pipeline, None

    def warm_up(self) -> None:
        """Compile this method's kernels now, or load them from the cache, so that no frame waits."""
        warm_up(self._settings.method)

    def _refusal(self, shape: tuple[int, int]) -> str:
        """Why a frame of this size may not start a new model, if so."""
        pipeline = self._pipeline
        if pipeline is None or pipeline.grid.shape == shape:
            return ""
        if not (pipeline.status.awaits_fit or (pipeline.status.learned and not self._settings.learning)):
            return ""
        (height, width), kind = pipeline.grid.shape, "loaded" if pipeline.status.awaits_fit else "frozen"
        return f"the {kind} model is for another image size: {width}x{height}, not {shape[1]}x{shape[0]}"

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
        return self._pipeline
