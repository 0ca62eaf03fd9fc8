"""From what was found in a frame to its `Result`: in the fixed frame, less what the user excludes, with objects."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.detection.method import Detection
from depth_fg_seg.frames.frame import Frame, Observation
from depth_fg_seg.geometry.poses import extent, inverse
from depth_fg_seg.objects import Findings, ObjectStage
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.parameters import Settings
from depth_fg_seg.reporting.exclusions import excluded_pixels
from depth_fg_seg.reporting.visibility import UnknownPixels
from depth_fg_seg.result import PoseHint, Result, State
from depth_fg_seg.status import Verdict

JUMP = 0.5  # metres by which the fixed frame may move under the tracked objects in one frame


class Reporter:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._objects = grid, ObjectStage()
        self._to_fixed_frame, self._has_poses = np.eye(4), False

    def report(
        self,
        observation: Observation,
        frame: Frame,
        fixed: FixedView,
        fit: Fit,
        verdict: Verdict,
        found: Detection,
        settings: Settings,
    ) -> Result:
        grid, tracking = self._grid, verdict.state is State.TRACKING
        mask = np.ascontiguousarray(grid.crop(found.mask))
        excluded = excluded_pixels(grid, frame.depth, mask, observation.ignored, settings)
        if excluded is not None:
            mask = mask * ~excluded
        unknown: Callable[[], Array] = partial(np.full, grid.shape, 255, np.uint8)
        if tracking:
            unknown = UnknownPixels(grid, frame, fixed, fit, found, mask, observation.ignored)
        pose = self._in_fixed_frame(fit, observation.pose)
        findings = self._objects.step(
            grid.crop(frame.depth),
            mask,
            unknown,
            frame.camera,
            pose,
            z_up=self._has_poses,
            seconds=frame.seconds,
            tracking=tracking,
            min_object_size=settings.min_object_size,
            zones=settings.zones,
            frames=_moved_frames(observation, pose),
        )
        probability = partial(_probability, grid, found.probability, excluded)
        return Result(mask, verdict.state, pose, fit.hint, verdict.cause, findings, probability, unknown)

    def _in_fixed_frame(self, fit: Fit, given: Array | None) -> Array:
        """Where poses stop or are distrusted, our own odometry goes on from the last one."""
        if given is not None and (fit.hint is PoseHint.IN_USE or not self._has_poses):
            if not self._has_poses or extent(inverse(given) @ self._to_fixed_frame @ fit.pose) > JUMP:
                self._objects.restart()
            self._to_fixed_frame, self._has_poses = given @ inverse(fit.pose), True
        pose: Array = self._to_fixed_frame.dot(fit.pose)
        return pose


def no_result(shape: tuple[int, int], cause: str, settings: Settings) -> Result:
    """For a frame that cannot be compared with the model at all."""
    findings, mask = Findings(shape, settings.zones, cause=cause), np.zeros(shape, np.uint8)
    images = lambda: mask.astype(np.float32), lambda: ~np.zeros_like(mask)
    return Result(mask, State.CAMERA_MOVING, np.eye(4), PoseHint.NONE, cause, findings, *images)


def _moved_frames(observation: Observation, pose: Array) -> Mapping[str, Array | None]:
    """A zone's frame keeps its place beside the camera, also when the given pose is not the one in use."""
    frames = observation.frames or {}
    if observation.pose is None or not frames:
        return frames
    correction = pose @ inverse(observation.pose)
    return {name: None if each is None else correction @ each for name, each in frames.items()}


def _probability(grid: Grid, padded: Callable[[], Array], excluded: Array | None) -> Array:
    probability = np.ascontiguousarray(grid.crop(padded()))
    return probability if excluded is None else probability * ~excluded
