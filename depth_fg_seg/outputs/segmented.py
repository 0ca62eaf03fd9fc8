"""One frame with its result, and what the outputs derive from the two."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.objects import TrackedObject, ZoneState, ZoneStatus
from depth_fg_seg.outputs.drawing import Annotations
from depth_fg_seg.result import PoseHint, Result
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.frameset import Frameset

MARGIN = 0.0125  # of the picture's longer side, round the foreground: sensors blur an outline that far


@dataclass
class Segmented:
    """A frameset and its result, while the segmenter has seen no later one."""

    frameset: Frameset
    result: Result
    segmenter: Segmenter
    valid: bool
    odom_frame: str = ""
    voxel_size: float = 0.0

    @property
    def objects(self) -> tuple[TrackedObject, ...]:
        return self.result.objects if self.valid else ()

    @cached_property
    def zones(self) -> list[ZoneStatus]:
        """A frame can be tracking and yet not valid, as with a refused model."""
        statuses = []
        for name, status in self.result.zones.items():
            if cause := self.frameset.zone_frames.problems.get(name):
                status = replace(status, cause=cause)
            if not self.valid:
                status = replace(status, state=ZoneState.UNKNOWN, count=0, cause=status.cause or "not valid")
            statuses.append(status)
        return statuses

    @cached_property
    def output_frame(self) -> tuple[str, Array]:
        """The TF frame for objects and zones, and the pose of the result's fixed frame in it."""
        if self.odom_frame and self.frameset.pose is not None and self.result.pose_hint is not PoseHint.DISTRUSTED:
            return self.odom_frame.lstrip("/"), np.eye(4)
        return self.frameset.frame_id, np.linalg.inv(self.result.pose)

    def annotations(self) -> Annotations | None:
        camera = self.frameset.camera
        return Annotations(camera, self.result.pose, self.objects, self.zones) if camera else None

    def points(self) -> Array:
        assert self.frameset.calibration
        points = self.frameset.calibration.points(self.frameset.depth, self.result.mask)
        return thinned(points, self.voxel_size) if self.voxel_size and len(points) else points

    def foreground_depth(self) -> Array:
        return cv2.copyTo(self.frameset.depth, self.result.mask, self._blank())

    def static_depth(self) -> Array:
        mask, ignore = self.result.mask, self.frameset.ignore
        moving, margin = mask if ignore is None else mask | ignore, max(round(MARGIN * max(mask.shape)), 1)
        static, part = self.frameset.depth.copy(), around(moving, margin)
        widened = cv2.dilate(moving[part], np.ones((2 * margin + 1,) * 2, np.uint8))
        cv2.copyTo(self._blank(part), widened, static[part])
        return static

    def background_depth(self) -> Array | None:
        millimetres = self.segmenter.background()
        if millimetres is None or self.frameset.depth.dtype.kind != "f":
            return millimetres
        return np.where(millimetres, millimetres / np.float32(1000), np.float32("nan"))

    def _blank(self, part: tuple[slice, ...] = ()) -> Array:
        depth = self.frameset.depth[part]
        return np.full(depth.shape, np.nan if depth.dtype.kind == "f" else 0, depth.dtype)


def around(mask: Array, margin: int = 1) -> tuple[slice, slice]:
    """The rows and columns that hold all of a mask and a margin. With a margin, they are never empty."""
    left, top, width, height = cv2.boundingRect(mask)
    return slice(max(top - margin, 0), top + height + margin), slice(max(left - margin, 0), left + width + margin)


def thinned(points: Array, voxel_size: float) -> Array:
    """The first point in each cube of this size."""
    x, y, z = np.floor(points / np.float32(max(voxel_size, 1e-3))).astype(np.int64).T
    voxels = (x << 42) + (y << 21) + z
    runs = np.flatnonzero(np.r_[True, voxels[1:] != voxels[:-1]])  # most pixels share the voxel of the one before
    kept: Array = points[runs[np.unique(voxels[runs], return_index=True)[1]]]
    return kept
