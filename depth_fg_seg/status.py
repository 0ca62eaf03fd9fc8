"""The states, and what leads from one to another."""

from typing import NamedTuple

from depth_fg_seg.result import State

LEARNING_TIME = 0.5  # seconds, and two frames, before a new model is trusted
FREEZING_TIME = 1.0  # seconds before it can be frozen; until then too few of its surfaces have lasted to count
PATIENCE = 0.3  # seconds without a fit, after which a new model starts


class Signs(NamedTuple):
    """What one frame shows."""

    seconds: float
    blind: bool  # most of the expected readings are lost
    void: bool  # there are next to no readings
    has_model: bool
    fits: bool  # the method can compare the frame with its model
    sure: bool  # and the motion is one that can be trusted
    frozen: bool


class Verdict(NamedTuple):
    state: State
    cause: str = ""
    detect: bool = False
    learn: bool = False
    start_anew: bool = False


class Status:
    def __init__(self, loaded: bool = False) -> None:
        self.awaits_fit = loaded  # a loaded model is never replaced before it has fitted once
        self._age, self._frames = (FREEZING_TIME, 2) if loaded else (0.0, 0)
        self._lost_for = 0.0

    @property
    def learned(self) -> bool:
        return self._age > LEARNING_TIME - 1e-6 and self._frames >= 2

    def update(self, signs: Signs) -> Verdict:
        if signs.blind:
            return Verdict(State.BLIND, "most of the expected readings are lost")
        verdict = self._with_readings(signs)
        # A void is learned too, so that someone who enters it is found.
        return verdict._replace(state=State.BLIND, cause="the camera has no readings") if signs.void else verdict

    def _with_readings(self, signs: Signs) -> Verdict:
        if not signs.has_model:
            return self._start(signs)
        if signs.fits:
            return self._go_on(signs)
        if self.awaits_fit:
            return Verdict(State.CAMERA_MOVING, "the view does not fit the loaded model")
        if signs.frozen and self.learned:
            return Verdict(State.CAMERA_MOVING, "the view does not fit the frozen model")
        self._lost_for += signs.seconds
        verdict = Verdict(State.CAMERA_MOVING, "the camera has moved, and the view does not fit the model")
        if self._lost_for >= PATIENCE:
            return self._start(signs)._replace(state=verdict.state, cause=verdict.cause)
        return verdict

    def _start(self, signs: Signs) -> Verdict:
        self._age, self._frames, self._lost_for = signs.seconds, 1, 0.0
        return Verdict(State.LEARNING, "the model is new", learn=True, start_anew=True)

    def _go_on(self, signs: Signs) -> Verdict:
        self._age, self.awaits_fit, self._lost_for = self._age + signs.seconds, False, 0.0
        learned, self._frames = self.learned, self._frames + 1
        if not learned:
            return Verdict(State.LEARNING, "the model is new", detect=True, learn=True)
        learn = not signs.frozen or self._age < FREEZING_TIME + 1e-6
        if not signs.sure:
            cause = "the camera moves, and without intrinsics its motion is a guess"
            return Verdict(State.CAMERA_MOVING, cause, detect=True, learn=learn)
        return Verdict(State.TRACKING, detect=True, learn=learn)
