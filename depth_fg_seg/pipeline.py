"""A frame's path through all stages. The pipeline owns the state: stages return values, and the model changes last."""

from functools import partial

import numpy as np

from depth_fg_seg.background.mixture import HOLD
from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.threads import default_threads
from depth_fg_seg.detection.fused import Fused
from depth_fg_seg.detection.method import Detection, Method
from depth_fg_seg.frames.frame import Frame, FrameReader, Observation
from depth_fg_seg.geometry.poses import extent, inverse
from depth_fg_seg.odometry.registration import Fit, Registration
from depth_fg_seg.parameters import Settings
from depth_fg_seg.published.product import BayesNetMethod, MogMethod
from depth_fg_seg.published.regpre import RegPre
from depth_fg_seg.reporting.reporter import Reporter
from depth_fg_seg.reporting.visibility import ExpectedReadings
from depth_fg_seg.result import Result
from depth_fg_seg.status import Signs, Status

BY_NAME: dict[str, type[Method]] = {"fused": Fused, "bayesnet": BayesNetMethod, "regpre": RegPre, "mog": MogMethod}
SMALL_MOTION = 0.15  # metres from the fixed view, up to which a guessed focal length is as good as the true one


class Pipeline:
    """One model, for one method and one image size."""

    def __init__(self, method: str, shape: tuple[int, int]) -> None:
        self.method_name, self.grid = method, Grid(shape)
        self.method = BY_NAME[method](self.grid)
        self.background = Background(self.grid, lasting=self.method.FOLLOWS_MOTION)
        self.status, self._default_threads = Status(), default_threads()
        self.registration = Registration(self.grid, self.background.map)
        self._reader, self._readings = FrameReader(self.grid), ExpectedReadings(self.grid)
        self._reporter = Reporter(self.grid)
        self._foreground, self._actions, self._nowhere = (self.grid.flags() for _ in range(3))

    def step(self, observation: Observation, settings: Settings) -> Result:
        background, self.grid.threads = self.background, settings.threads or self._default_threads
        frame = self._reader.read(observation)
        noise = background.cell_noise(self.registration.at_rest)
        fit = self.registration.register(frame, observation.pose, self._foreground, noise, background.fixed_keyframe)
        verdict = self.status.update(self._signs(frame, fit, settings))
        found = self.method.detect(frame, background, fit, settings) if verdict.detect else self._nothing(frame)
        result = self._reporter.report(observation, frame, background.fixed, fit, verdict, found, settings)

        self.method.remember(frame, found)
        if verdict.detect or verdict.start_anew:
            self._foreground[:] = found.foreground
        if verdict.learn:
            self._learn(frame, fit, found, verdict.start_anew, settings.memory)
        return result

    def background_depth(self) -> Array:
        return self.background.depth(self.registration.views, self.registration.at_rest, self._reader.rays)

    def _signs(self, frame: Frame, fit: Fit, settings: Settings) -> Signs:
        home = self.background.fixed_keyframe
        blind, void = self._readings.check(frame, fit, self.background.fixed)
        has_model = bool(fit.views) and (fit.found or not fit.views[0].is_void)
        fits = fit.found and (fit.at_rest or self.method.FOLLOWS_MOTION)
        sure = frame.camera.calibrated or fit.at_rest or fit.settled
        sure = sure or (home is not None and extent(inverse(home.pose) @ fit.pose) < SMALL_MOTION)
        return Signs(frame.seconds, blind, void, has_model, fits, sure, not settings.learning)

    def _nothing(self, frame: Frame) -> Detection:
        shape, nowhere = self.grid.pixel_shape, self._nowhere
        zeros = partial(np.zeros, shape, np.float32)
        return Detection(np.zeros(shape, np.uint8), zeros, nowhere, nowhere, nowhere, frame.cell_depth)

    def _learn(self, frame: Frame, fit: Fit, found: Detection, start_anew: bool, memory: float) -> None:
        background = self.background
        if frame.has_ignored:
            self._actions[:] = np.where(frame.watched, found.actions, HOLD)
            found = found._replace(actions=self._actions)
        submap = background.map.new_submap() if start_anew else fit.views[0].keyframe.submap
        background.learn_noise(frame, fit, found.foreground)
        if start_anew and not self.method.FOLLOWS_MOTION:
            background.map.keyframes.clear()
        if start_anew or fit.settled:
            self.registration.adopt(background.start_fixed_view(frame, fit.pose, submap, found.actions), at_rest=True)
        if start_anew or fit.settled or fit.at_rest:
            self.method.learn(frame, background, found, memory)
            background.learn_fixed_view(frame, found.regions, found.actions, memory, self.method.CELL_PERIOD)
        elif background.wants_keyframe(frame, fit, found.seen, found.actions):
            self.registration.adopt(background.add_keyframe(frame, fit.pose, submap, found.actions), at_rest=False)
        background.map.advance(frame.seconds, fit.views)
