"""`fused`: experts give likelihoods, the Bayesian network the prior, and the mixture of experts the probability."""

from typing import NamedTuple

from depth_fg_seg.background.color import HOLD_TIME
from depth_fg_seg.background.fixed_view import SETTLED
from depth_fg_seg.background.mixture import RESTART, Noise, stride_for
from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.detection.absorption import Absorption
from depth_fg_seg.detection.color_expert import ColorExpert, InColor
from depth_fg_seg.detection.free_space_expert import FreeSpaceExpert
from depth_fg_seg.detection.fusion import Opinion, fuse
from depth_fg_seg.detection.growth import Growth
from depth_fg_seg.detection.history import History, MovementExpert, warp
from depth_fg_seg.detection.method import Detection, Method
from depth_fg_seg.detection.outline import Outliner
from depth_fg_seg.detection.plane_expert import PlaneExpert
from depth_fg_seg.detection.regions import Regions
from depth_fg_seg.detection.surface_expert import SurfaceExpert, Surfaces
from depth_fg_seg.detection.void_expert import VoidExpert
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.parameters import Settings
from depth_fg_seg.predictors.bayes_net import BayesNet

CREEPING = 3.0  # seconds after a camera has come to rest, in which it may still creep
FEWEST_CELLS = 5  # however small the picture, fewer than this may be noise
# The pixel experts only draw outlines, so their rows take turns to learn: each once in twice the view's age,
# within these seconds.
ROW_PERIODS = 0.25, 4.0


class _Notes(NamedTuple):
    departure: Array
    in_color: InColor


class Fused(Method):
    USES_COLOR = FOLLOWS_MOTION = True
    CELL_PERIOD = 0.2

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self._last, self._moved, self._now = (History.empty(grid) for _ in range(3))
        self._predictor = BayesNet(grid, training_period=0.1)
        self._surfaces, self._free_space, self._planes = SurfaceExpert(grid), FreeSpaceExpert(grid), PlaneExpert(grid)
        self._void, self._movement, self._color = VoidExpert(grid), MovementExpert(grid), ColorExpert(grid)
        self._fused = grid.flags(), grid.flags(), grid.flags(), grid.cells(), grid.cells()
        self._regions, self._growth, self._outliner = Regions(grid), Growth(grid), Outliner(grid)
        self._absorption = Absorption(grid)

    def detect(self, frame: Frame, background: Background, fit: Fit, settings: Settings) -> Detection:
        fixed, noise, last = background.fixed, background.cell_noise(fit.at_rest), self._history(frame, fit)
        cell_worth = min(self.grid.cell_share / max(settings.min_object_size, 1e-9), 1 / FEWEST_CELLS)
        behind = fixed.background_depth if fit.at_rest else fit.views[0].depth
        prior = self._predictor.predict(
            frame.cell_depth, last.depth, last.objects, behind, background.range, frame.seconds
        )

        surfaces = self._surfaces.judge(frame, fixed, noise, prior) if fit.at_rest else self._surfaces.silent
        direct = surfaces.opinion, self._ask_map(frame, background, fit, surfaces)
        movement = self._movement.judge(frame, last, noise, surfaces.contrast, self._now)
        indirect = movement, *self._in_unseen_space(frame, background, fit, noise, direct)
        fuse(direct, indirect, prior, frame.cell_depth, self._fused)
        doubtful, likely, seen, proof, signs = self._fused

        proven = self._regions.keep(likely, (proof,), cell_worth)
        cells = frame.cell_depth, doubtful, proof, signs, proven, last.depth, last.objects, prior
        areas = self._growth.grow(cells, noise, cell_worth, self._now.objects)
        areas, in_color = self._regions.fill_holes(frame, areas), self._color.nothing
        if fit.at_rest and frame.color and frame.color.age < HOLD_TIME:
            # In a bare corridor a drive can pass for rest, and then only colour changes.
            rested = background.seconds_at_rest
            worth = cell_worth * (rested > SETTLED)
            in_color = self._color.find(frame, fixed.color_model(), areas, surfaces.departure, worth, rested < CREEPING)
        outline = self._outliner.draw(
            frame, fixed, background.pixel_noise(), areas, surfaces.contrast, in_color, settings.threshold
        )

        actions = self._surfaces.actions(surfaces, outline.actions)
        if settings.absorb_after and settings.learning and fit.at_rest:
            actions = self._absorption.mark(
                frame.cell_depth, outline.foreground, frame.seconds, settings.absorb_after, actions
            )
            self._now.objects[actions == RESTART] = 0
        notes = _Notes(surfaces.departure, in_color)
        return Detection(outline.mask, outline.probability, outline.foreground, actions, seen, frame.cell_depth, notes)

    def remember(self, frame: Frame, found: Detection) -> None:
        if found.notes:
            self._last, self._now = self._now, self._last
        else:
            self._last.depth[:] = 0
        self._color.remember(found.notes.in_color if found.notes else self._color.nothing)

    def learn(self, frame: Frame, background: Background, found: Detection, memory: float) -> None:
        fixed, noise = background.fixed, background.pixel_noise()
        stride = stride_for(min(max(2 * fixed.age, ROW_PERIODS[0]), ROW_PERIODS[1]), frame.seconds)
        fixed.pixels.learn((frame.depth,), found.actions, noise, frame.seconds, memory, stride=stride)
        fixed.sway.learn(frame.cell_depth, fixed.background_depth, fixed.deviation, frame.seconds)
        departure, in_color = found.notes or _Notes(self._surfaces.silent.departure, self._color.nothing)
        if frame.color and not frame.color.age and not in_color.too_dark:
            actions = self._color.actions(found.actions, departure, restart=not in_color.usable)
            strides = stride, fixed.cell_stride(self.CELL_PERIOD, frame.seconds)
            fixed.color_model().learn(*frame.color[:2], actions, frame.seconds, memory, in_color.factors, strides)

    def _history(self, frame: Frame, fit: Fit) -> History:
        if fit.motion is None:
            return self._last
        warp(tuple(self._last), frame.cell_depth, frame.rays, fit.motion, tuple(self._moved))
        return self._moved

    def _ask_map(self, frame: Frame, background: Background, fit: Fit, surfaces: Surfaces) -> Opinion:
        """At rest the fixed view knows better, so keyframes are asked only about what it has not seen."""
        views, noise = fit.views[fit.at_rest :], background.residual_noise.curve
        return self._free_space.judge(frame, views, background.map.time, noise, surfaces.opinion[1])

    def _in_unseen_space(
        self, frame: Frame, background: Background, fit: Fit, noise: Noise, direct: tuple[Opinion, Opinion]
    ) -> tuple[Opinion, Opinion]:
        void = self._void.judge(frame, background.fixed, noise) if fit.at_rest else self._surfaces.silent.opinion
        return void, self._planes.judge(frame, fit, noise, (direct[0][1], direct[1][1]))
