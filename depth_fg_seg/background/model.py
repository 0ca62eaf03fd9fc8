"""The whole background model: the map, the view of a camera at rest, and the sensor's noise."""

import math
from collections.abc import Sequence

import numpy as np

from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.background.keyframes import HIDDEN, Keyframe, KeyframeMap, View, packed, packed_brightness, rendered
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.background.noise import ResidualNoise, SensorNoise
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.poses import extent
from depth_fg_seg.geometry.projection import Rays
from depth_fg_seg.odometry.registration import Fit

KEYFRAME_SPACING = 0.2  # metres, or 6 degrees
YOUNG = 1.5  # seconds in which a fixed view has not yet seen where it is noisy, and allows up to half as much more
OWN_SHARE = 0.9  # of a residual that is the reading's noise; the rest is that of the surface which it is measured from
NEW_SPACE = 0.04  # share of the picture that no keyframe knows, which calls for a new one
KEYFRAME_PERIOD = 0.55  # seconds before that can do so again; until then the last keyframe's space is still new


class Background:
    def __init__(self, grid: Grid, lasting: bool) -> None:
        self.map = KeyframeMap()
        self.fixed = FixedView(grid, lasting)
        self.fixed_keyframe: Keyframe | None = None  # the fixed view's place in the map
        self.sensor_noise, self.residual_noise = SensorNoise(grid), ResidualNoise()
        self.range = 0.0  # the depth of the far end of the scene
        self._grid = grid

    @property
    def seconds_at_rest(self) -> float:
        """Infinite for a camera that has never moved."""
        return self.fixed.age if self.fixed_keyframe and self.fixed_keyframe.made > 0 else math.inf

    def cell_noise(self, at_rest: bool) -> Noise:
        if not at_rest:
            return self.residual_noise.curve
        (a, c), margin = self._louder(self.sensor_noise.cell_curve), 1 + 0.5 * max(1 - self.fixed.age / YOUNG, 0)
        return margin * a, margin * c

    def pixel_noise(self) -> Noise:
        return self._louder(self.sensor_noise.curve)

    def learn_noise(self, frame: Frame, fit: Fit, foreground: Array) -> None:
        if fit.at_rest or not fit.found:
            self.sensor_noise.learn(frame, foreground)
        # A driver may send its first frame several times, which would show no noise at all.
        if fit.alignment and (self.sensor_noise.made or not fit.at_rest):
            depths, residuals = fit.alignment.residuals
            # At rest what is in front may be a faint object. In motion it is mostly the pose's error, which counts.
            self.residual_noise.learn(depths, residuals if fit.at_rest else np.abs(residuals), self.map.time)

    def start_fixed_view(self, frame: Frame, pose: Array, submap: int, hidden: Array) -> Keyframe:
        self.fixed.forget()
        self.fixed_keyframe = self.add_keyframe(frame, pose, submap, hidden)
        return self.fixed_keyframe

    def resume(self, fixed: Keyframe | None, current: Keyframe, age: float) -> None:
        """Derive what a saved model leaves out."""
        self.fixed_keyframe, self.fixed.age = fixed, age
        self.range = _far_end(current.depth * (current.depth < HIDDEN))
        self.fixed.survey(self._grid.cells(), self._grid.flags(), self.cell_noise(at_rest=True))
        self.fixed.sway.survey(anyway=True)

    def learn_fixed_view(self, frame: Frame, depth: Array, actions: Array, memory: float, period: float) -> None:
        if self.fixed.learn(frame, depth, actions, self.cell_noise(at_rest=True), memory, period):
            self.describe_fixed_view()

    def describe_fixed_view(self) -> None:
        """Bring its keyframe up to date."""
        fixed, keyframe = self.fixed, self.fixed_keyframe
        assert keyframe
        keyframe.depth, keyframe.fill = packed(fixed.background_depth, fixed.fill, fixed.unseen)
        keyframe.front, self.range = fixed.front.astype(np.uint16), _far_end(fixed.background_depth)

    def wants_keyframe(self, frame: Frame, fit: Fit, seen: Array, hidden: Array) -> bool:
        if min(extent(view.pose) for view in fit.views) > KEYFRAME_SPACING:
            return True
        if self.map.time - self.map.keyframes[-1].made < KEYFRAME_PERIOD:
            return False
        return bool(np.mean(((frame.cell_depth > 0) & (seen + hidden <= 0))[::2, ::2]) > NEW_SPACE)

    def add_keyframe(self, frame: Frame, pose: Array, submap: int, hidden: Array) -> Keyframe:
        depth, fill = packed(frame.cell_depth, frame.fill, hidden)
        keyframe = Keyframe(pose, submap, self.map.time, depth, fill, brightness=packed_brightness(frame, hidden))
        self.map.add(keyframe)
        self.range = _far_end(frame.cell_depth)
        return keyframe

    def depth(self, views: Sequence[View], at_rest: bool, rays: Rays) -> Array:
        """The empty scene in the current view, in whole millimetres."""
        grid = self._grid
        depth = (
            grid.crop(self.fixed.pixels.most_probable_depth()).copy() if at_rest else np.zeros(grid.shape, np.uint16)
        )
        if keyframes := [(view.keyframe.depth, view.pose) for view in views[at_rest:]]:
            cells = rendered(keyframes, rays).clip(0, HIDDEN - 1)
            np.copyto(depth, grid.crop(grid.enlarge(np.rint(cells).astype(np.uint16))), where=depth == 0)
        return depth

    def _louder(self, between_frames: Noise) -> Noise:
        """Changes between frames underrate noise that lingers, and residuals that of a sensor which reads in steps."""
        (a, c), squared = self.residual_noise.curve, (0.7 * self.range) ** 2
        residual = OWN_SHARE * a, OWN_SHARE * c
        is_louder = residual[0] + residual[1] * squared > between_frames[0] + between_frames[1] * squared
        return residual if is_louder and self.fixed.age else between_frames  # a first guess would stay for seconds


def _far_end(depth: Array) -> float:
    sample = depth[::6, ::6].flatten()
    sample.sort()
    return float(sample[-1 - np.count_nonzero(sample) // 100])
