"""Each frame's pose in the map. A camera at rest is the case in which its motion is zero."""

import math
from typing import NamedTuple

import numpy as np

from depth_fg_seg.background.keyframes import Keyframe, KeyframeMap, View
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.poses import LEVER, angle_and_shift, extent, inverse, to_vector
from depth_fg_seg.odometry import search
from depth_fg_seg.odometry.alignment import INDEPENDENT, Aligner, Alignment, Guess
from depth_fg_seg.odometry.features import MASKED, SURFACE, TEXTURE, TILE, Features, FeatureSampler, Z
from depth_fg_seg.odometry.motion import LEAST_ERROR, MotionModel
from depth_fg_seg.odometry.selection import select
from depth_fg_seg.result import PoseHint

STEPS = 10  # of ICP, at most
FEWEST_FEATURES = 24  # with fewer a view says nothing of motion, as when someone fills it
LEAST_MATCHED = 0.1  # of the features; a crowd leaves this much of the room
WHOLE_SCENE = (
    0.3  # share of the picture. Fewer readings in a void are an object; more are a room that has come into view
)
SUDDEN = 0.95  # a fall of the agreement below this share of the usual calls for a search
DRASTIC = 0.65  # and below this, for a view that fixes every direction
SLIP = 0.004  # radians, or 2 pixels of a Kinect: so far a camera may turn and still be at rest
CROWD = 0.15  # the score by which a pose must beat the expected one; people who walk together can give it less
STILL = 0.7  # deviations by which a shift may move the features, at rest
NEAR_REST = 0.06  # metres from the fixed view, within which each frame must show anew that the camera has moved
WARMING = 0.015  # metres by which a sensor's depth drifts; so much may move them twice as far
CLEARLY = 0.04  # the share by which a motion must improve the fit
ONE_PLACE = 0.8  # the most of that which two columns of tiles may give; one walker spans no more
OCCLUDES = 0.45  # the gap behind an occluder, as a share of its depth
PRETENDED = 1.5  # times what noisy normals pretend to hold, from which a direction begins to count as held
FIXED = 30.0  # millimetres to which a view must fix each direction, to vouch for a large new object
SETTLING = 0.4  # seconds without motion, after which the camera is at rest
LONG_AGO = 30.0  # seconds; since then the pose may have drifted into a room that only looks alike
ANOTHER_PLACE = 0.02  # and if this share of such a keyframe's surfaces is gone, it is not used
RECHECK = 4  # frames
RESELECT = 0.25  # metres of motion after which other keyframes may serve better
COLOR_LAG = 0.02  # seconds by which colour may be older or newer than depth
IDENTITY = np.eye(4)
_TO_MILLIMETRES = np.array([*[1e-3 / LEVER] * 3, 1, 1, 1])  # for information: a turn, as the shift that it gives
_WITHOUT_MASK = (np.arange(TILE + 1) != MASKED).astype(np.float32)
UNMOVED = Guess(IDENTITY, 0.02, 0.15)


class Fit(NamedTuple):
    """What registration has found out about a frame."""

    found: bool  # whether the frame fits the map. If not, the motion is a guess
    pose: Array  # to the frame of the submap
    motion: Array  # to the last frame
    views: tuple[View, ...] = ()  # the keyframes to compare it with; the first is the reference
    at_rest: bool = False  # in the place of the fixed view
    settled: bool = False  # at rest in another place
    alignment: Alignment | None = None  # with the reference
    surfaces: Array = np.zeros((0, TILE + 1), np.float32)  # the features that its residuals belong to
    hint: PoseHint = PoseHint.NONE

    @property
    def has_moved(self) -> bool:
        return self.motion is not IDENTITY


class Registration:
    def __init__(self, grid: Grid, keyframes: KeyframeMap) -> None:
        self._grid, self._map = grid, keyframes
        self._sampler = FeatureSampler(grid)
        self._aligner = Aligner(self._sampler.capacity)
        self._motion = MotionModel()
        self.views: list[View] = []
        self._pose = IDENTITY
        self.at_rest = False
        self._mean_agreement = 1.0
        self._since_selection = math.inf  # metres
        self._since_still, self._still_for = IDENTITY, 0.0
        self._followed = False  # whether the last frame was found, in motion
        self._tries = 0

    def adopt(self, keyframe: Keyframe, at_rest: bool, pose: Array = IDENTITY) -> None:
        """Register the next frames against this keyframe. `pose` leads from the last frame to it."""
        kept = [
            view
            for view in self.views
            if view.keyframe.submap == keyframe.submap and view.keyframe in self._map.keyframes
        ]
        self.views, self.at_rest = [View(keyframe, self._grid, pose), *kept], at_rest
        self._pose, self._since_selection, self._mean_agreement = keyframe.pose @ pose, math.inf, 1.0

    def register(
        self, frame: Frame, hint: Array | None, foreground: Array, noise: Noise, fixed: Keyframe | None
    ) -> Fit:
        """`foreground` is the last frame's, and `fixed` the keyframe of the fixed view."""
        guesses = self._motion.guesses(hint, frame.seconds)
        if not self.views:
            return Fit(False, self._pose, IDENTITY, hint=self._motion.hint)
        self._frame, self._noise = frame, noise
        self._features = features = self._sampler.sample(frame, foreground, noise)
        reference = self.views[0]
        reference.refresh()
        alignment = None
        if reference.is_void and self.at_rest:
            found, motion = (
                bool(frame.valid_fraction.mean() < WHOLE_SCENE and not self._motion.told_to_move(frame.seconds)),
                IDENTITY,
            )
        elif len(features[SURFACE]) < FEWEST_FEATURES:
            found, motion = True, guesses[0].pose if self._motion.told_to_move(frame.seconds) else IDENTITY
        elif alignment := self._track(reference, guesses, fixed):
            found, motion = (
                True,
                IDENTITY if alignment.pose is reference.pose else inverse(reference.pose) @ alignment.pose,
            )
            self._mean_agreement += min(4 * frame.seconds, 1) * (alignment.agreement - self._mean_agreement)
            self._motion.note(motion, frame.seconds, None if motion is IDENTITY else _fixed_part(alignment))
        else:
            found, motion = False, guesses[0].pose if self._motion.hint is PoseHint.IN_USE else IDENTITY
            self._motion.stop()
        self._follow(motion, alignment, foreground, fixed)
        if returned := self._recognise(lost=not found):
            found, alignment, motion = True, returned, IDENTITY
            self._follow(motion, alignment, foreground, fixed)
        self._pose = self.views[0].keyframe.pose @ self.views[0].pose
        self._followed = found and not self.at_rest
        settled = self._settles(motion, alignment, found)
        surfaces, hint_state = features[SURFACE], self._motion.hint
        return Fit(
            found,
            self._pose,
            motion,
            tuple(self.views),
            found and self.at_rest,
            settled,
            alignment,
            surfaces,
            hint_state,
        )

    def _align(self, view: View, guess: Guess, steps: int = STEPS, features: Features | None = None) -> Alignment:
        lag = self._motion.speed * COLOR_LAG / LEVER
        return self._aligner.align(features or self._features, view, self._frame.rays, self._noise, guess, steps, lag)

    def _track(self, reference: View, guesses: list[Guess], fixed: Keyframe | None) -> Alignment | None:
        """The best pose to the reference, or None if the frame does not fit it."""
        staying = None
        may_rest = self.at_rest or (reference.keyframe is fixed and extent(reference.pose) < NEAR_REST)
        if may_rest and not self._motion.told_to_move(self._frame.seconds):
            staying = self._align(reference, UNMOVED, steps=0)
            # A large object may be a false one that a motion has made, so now and then we look further.
            doubted = self._tries % RECHECK == 0 and staying.counted < SUDDEN * len(self._features[SURFACE])
            if _is_slip(staying, 0.5) and staying.agreement > SUDDEN * self._mean_agreement and not doubted:
                return staying._replace(pose=IDENTITY)
            guesses = [UNMOVED]
        best = self._align(reference, guesses[0]._replace(pose=reference.pose @ guesses[0].pose))
        margin = CROWD if self._followed or len(guesses) > 1 else CLEARLY / 2
        for other in guesses[1:]:
            if extent(inverse(other.pose) @ guesses[0].pose) > 2 * (LEVER * other.radians + other.metres):
                best = _better(best, self._align(reference, other._replace(pose=reference.pose @ other.pose)), margin)
        if best.agreement < SUDDEN * self._mean_agreement or best.matched < 2 * LEAST_MATCHED:
            best = _better(best, self._search(reference, reference.pose), margin)
        if staying and (_is_slip(best) or not _widely_better(best, staying)):
            best = staying._replace(pose=IDENTITY)
        if best.counted < FEWEST_FEATURES:
            return best._replace(pose=reference.pose)
        # A large new object, or a jump that the floor does not show? A camera that is followed makes no jumps.
        explained = self._followed or best.agreement > DRASTIC * self._mean_agreement or _uncertainty(best) < FIXED
        explained = explained or _occluded(best, self._features) > DRASTIC * best.in_front > best.behind
        enough = best.matched > LEAST_MATCHED or (self._followed and best.matched * best.counted >= FEWEST_FEATURES)
        return best if explained and enough and best.matched > best.behind else None

    def _search(self, view: View, pose: Array) -> Alignment:
        guesses = search.guesses_around(pose, view.keyframe, self._features, self._frame.rays[0])
        return max((self._align(view, guess, 2 * STEPS) for guess in guesses), key=lambda each: each.score)

    def _follow(self, motion: Array, alignment: Alignment | None, foreground: Array, fixed: Keyframe | None) -> None:
        """Move the views along, align each by itself, and make the nearest the reference."""
        views, reference = self.views, self.views[0]
        if self.at_rest and motion is IDENTITY and self._since_selection < RESELECT:
            return
        for view in views if motion is not IDENTITY else ():
            view.pose = view.pose @ motion
        self._since_selection += extent(motion)
        if alignment is None:
            self.at_rest = self.at_rest and motion is IDENTITY
            return
        reference.pose, reference.misfit, old = (
            alignment.pose,
            alignment.misfit,
            {view.keyframe: view for view in views},
        )
        if self._since_selection >= RESELECT:
            chosen, self._since_selection = select(self._map, views, reference, self._frame, foreground), 0.0
            views = [old.get(keyframe) or View(keyframe, self._grid, pose) for keyframe, pose in chosen]
        surfaces, edges, texture = (np.ascontiguousarray(table[::2]) for table in self._features)
        aligned = [(reference, alignment)]
        for view in views[1:]:
            known = view.keyframe in old
            guess = Guess(view.pose, *LEAST_ERROR) if known else Guess(view.pose, 0.02, 0.05)
            own = self._align(view, guess, 0 if known else STEPS, (surfaces, edges, texture))
            if known and alignment.counted < len(self._features[SURFACE]) and view is views[self._tries % len(views)]:
                better = _better(own, self._realign(view, (surfaces, edges, texture)), CLEARLY / 4)
                own = own if better is own else self._align(view, Guess(better.pose, *LEAST_ERROR), 0)
            vanished = ANOTHER_PLACE if self._map.time - view.keyframe.made > LONG_AGO else 1.0
            if vanished * own.matched > own.behind and own.agreement > 0.5 * alignment.agreement:
                view.pose, view.misfit = own.pose, own.misfit
                aligned.append((view, own))
        aligned.sort(key=lambda each: extent(each[0].pose) + 1 - each[1].matched)
        home = next((each for each in aligned if each[0].keyframe is fixed and _is_slip(each[1])), None)
        self.at_rest = home is not None and not self._motion.told_to_move(self._frame.seconds)
        if home and self.at_rest:
            home[0].pose = IDENTITY
            aligned.sort(key=lambda each: each is not home)
        self.views = [view for view, _ in aligned]

    def _realign(self, view: View, features: Features) -> Alignment:
        """From afar, and with what is under the mask: a false object is what shows that the view is off."""
        unmasked = (table * _WITHOUT_MASK for table in features)
        return self._align(
            view, UNMOVED._replace(pose=view.pose), STEPS, (next(unmasked), next(unmasked), features[TEXTURE])
        )

    def _recognise(self, lost: bool) -> Alignment | None:
        """Go back to a known view: to any when lost, and else now and then to one of an older submap."""
        self._tries += 1
        reference = self.views[0].keyframe
        if not lost and (self._tries % (2 * RECHECK) or reference.submap == self._map.keyframes[0].submap):
            return None
        known = [each for each in self._map.keyframes if lost or each.submap < reference.submap]
        if not known or len(self._features[SURFACE]) < FEWEST_FEATURES:
            return None
        alike = search.most_alike(known, self._features, self._frame.rays[0])
        for keyframe in dict.fromkeys((alike[0], alike[self._tries % min(len(alike), 7)])):
            view = View(keyframe, self._grid, IDENTITY)
            best = self._search(view, IDENTITY)
            vanished = ANOTHER_PLACE if self._map.time - keyframe.used > LONG_AGO else 1 / 8
            if best.matched > max(best.behind / vanished, 0.4) and _uncertainty(best) < FIXED:
                self.views = []
                self.adopt(keyframe, at_rest=False, pose=best.pose)
                self._mean_agreement = best.agreement
                return best
        return None

    def _settles(self, motion: Array, alignment: Alignment | None, found: bool) -> bool:
        if self.at_rest or not found or self._motion.told_to_move(self._frame.seconds):
            self._since_still, self._still_for = IDENTITY, 0.0
            return False
        self._since_still, self._still_for = self._since_still @ motion, self._still_for + self._frame.seconds
        if alignment and _displacement(alignment, to_vector(self._since_still)) > 1:
            self._since_still, self._still_for = IDENTITY, 0.0
        return self._still_for >= SETTLING


def _better(first: Alignment, second: Alignment, margin: float) -> Alignment:
    return second if second.score > first.score + margin else first


def _displacement(alignment: Alignment, vector: Array) -> float:
    """How far a small motion moves the features from their matches, as a root mean square of standard deviations."""
    vector = vector * (1, 1, 1, 1e3, 1e3, 1e3)
    return math.sqrt(
        max(float(vector @ alignment.information @ vector), 0) / (INDEPENDENT * max(alignment.tiles[0].sum(), 1))
    )


def _is_slip(alignment: Alignment, share: float = 1.0) -> bool:
    """Whether the pose is so near to the keyframe's that a model of single cells still holds."""
    angle, shift = angle_and_shift(alignment.pose)
    if angle + shift / LEVER < 0.25 * SLIP * share:
        return True
    x, y, z = alignment.pose[:3, 3].tolist()
    sideways, ahead = (_displacement(alignment, np.array([0, 0, 0, *each])) for each in ((x, y, 0), (0, 0, z)))
    return angle / SLIP + sideways / STILL < share and ahead / (2 if abs(z) < WARMING else 1) < STILL * share


def _widely_better(moved: Alignment, staying: Alignment) -> bool:
    """Someone who walks over a bare floor looks like a camera that passes a pillar, but only in one place."""
    scored, unseen = moved.tiles - staying.tiles
    gains = np.median(
        [scored, scored + unseen, np.zeros_like(scored)], 0
    )  # entering or leaving the view proves nothing
    columns, gain = gains.sum(0), gains.sum()
    widely = np.max(columns[1:] + columns[:-1]) < ONE_PLACE * gain
    return bool(widely and gain > max(0.5 * np.abs(gains).sum(), CLEARLY * moved.tiles[0].sum()))


def _occluded(alignment: Alignment, features: Features) -> float:
    """The share of the features that are nearer than a jump could have brought them."""
    return float(np.sum(alignment.residuals < -OCCLUDES * features[SURFACE][:, Z]) / alignment.counted)


def _fixed_part(alignment: Alignment) -> Array:
    """A projection onto the directions of motion that more than the noise of the normals holds."""
    strengths, directions = np.linalg.eigh(alignment.information * _TO_MILLIMETRES * _TO_MILLIMETRES[:, None])
    kept = np.clip(strengths / max(alignment.pretended, 1e-12) - PRETENDED, 0, 1)
    lever = np.array([LEVER] * 3 + [1] * 3)
    projection: Array = (directions * kept @ directions.T) * lever / lever[:, None]
    return projection


def _uncertainty(alignment: Alignment) -> float:
    """Of the direction that the view fixes least, in millimetres."""
    information = alignment.information - np.diag([0, 0, 0, *[alignment.pretended] * 3])
    return 1 / math.sqrt(max(np.linalg.eigvalsh(information * _TO_MILLIMETRES * _TO_MILLIMETRES[:, None])[0], 1e-12))
