"""Each frame's pose in the map. A camera at rest is the case in which its motion is zero."""

import math
from typing import NamedTuple

from depth_fg_seg.background.keyframes import Keyframe, KeyframeMap, View
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.geometry.poses import IDENTITY, LEVER, extent, inverse
from depth_fg_seg.odometry import search
from depth_fg_seg.odometry.alignment import STEPS, Aligner, Alignment, Guess, better
from depth_fg_seg.odometry.features import Features, FeatureSampler
from depth_fg_seg.odometry.motion import LEAST_ERROR, MotionModel
from depth_fg_seg.odometry.rest import CLEARLY, DISTURBED, Settling, is_slip, is_widely_better, share_off
from depth_fg_seg.odometry.selection import select
from depth_fg_seg.result import PoseHint

FEWEST_FEATURES = 24  # with fewer a view says nothing of motion, as when someone fills it
LEAST_MATCHED = 0.1  # of the features; a crowd leaves this much of the room
WHOLE_SCENE = 0.3  # share of the picture. Fewer readings in a void are an object; more are a room that has come
SUDDEN = 0.95  # a fall of the agreement below this share of the usual calls for a search
DRASTIC = 0.65  # and below this, for a view that fixes every direction
CROWD = 0.15  # the score by which a pose must beat the expected one; people who walk together can give it less
NEAR_REST = 0.06  # metres from the fixed view, within which each frame must show anew that the camera has moved
FIXED = 30.0  # millimetres to which a view must fix each direction, to vouch for a large new object
LONG_AGO = 30.0  # seconds; since then the pose may have drifted into a room that only looks alike
ANOTHER_PLACE = 0.02  # and if this share of such a keyframe's surfaces is gone, it is not used
RECHECK = 4  # frames
RESELECT = 0.25  # metres of motion after which other keyframes may serve better
COLOR_LAG = 0.02  # seconds by which colour may be older or newer than depth
UNMOVED = Guess(IDENTITY, 0.02, 0.15)


class Fit(NamedTuple):
    """What registration has found out about a frame."""

    found: bool  # whether the frame fits the map. If not, the motion is a guess
    pose: Array  # to the frame of the submap
    hint: PoseHint
    motion: Array | None = None  # to the last frame, if the camera has moved
    views: tuple[View, ...] = ()  # the keyframes to compare it with; the first is the reference
    at_rest: bool = False  # in the place of the fixed view
    settled: bool = False  # at rest in another place
    alignment: Alignment | None = None  # with the reference, if there was need of one
    features: Features | None = None  # the same


class Registration:
    def __init__(self, grid: Grid, keyframes: KeyframeMap) -> None:
        self._grid, self._map = grid, keyframes
        self._sampler, self._motion, self._settling = FeatureSampler(grid), MotionModel(), Settling()
        self.views: list[View] = []
        self._pose = IDENTITY
        self.at_rest = False
        self._mean_agreement = 1.0
        self._usually_off = -math.inf  # in the last frame that was registered, if it was at rest
        self._since_selection = math.inf  # metres
        self._followed = False  # whether the last frame was found, in motion
        self._frames = 0

    def adopt(self, keyframe: Keyframe, at_rest: bool, pose: Array = IDENTITY) -> None:
        """Register the next frames against this keyframe. `pose` leads from the last frame to it."""
        known = self._map.keyframes
        kept = [view for view in self.views if view.keyframe.submap == keyframe.submap and view.keyframe in known]
        self.views, self.at_rest = [View(keyframe, self._grid, pose), *kept], at_rest
        self._pose, self._mean_agreement = keyframe.pose @ pose, 1.0
        self._since_selection, self._usually_off = math.inf, -math.inf

    def register(
        self, frame: Frame, hint: Array | None, foreground: Array, noise: Noise, fixed: Keyframe | None
    ) -> Fit:
        """`foreground` is the last frame's, and `fixed` the keyframe of the fixed view."""
        motion = self._motion
        motion.begin(hint, frame.seconds)
        if not self.views:
            return Fit(False, self._pose, motion.hint)
        self._frames += 1
        self.views[0].refresh()
        # At rest, most frames need only show that no more of them is off the fixed view than before.
        # Colour shows slips that depth does not.
        off = math.inf
        if self.at_rest and not motion.told_to_move and frame.brightness is None:
            off = share_off(frame.cell_depth, foreground, self.views[0].depth, noise)
        if off < self._usually_off + DISTURBED and self._frames % (2 * RECHECK):
            motion.note_rest()
            return Fit(True, self._pose, motion.hint, None, tuple(self.views), at_rest=True)
        features = self._sampler.sample(frame, foreground, noise)
        aligner = Aligner(features, frame.rays, noise, motion.speed * COLOR_LAG / LEVER)
        fit = self._locate(frame, aligner, foreground, fixed)
        self._usually_off = off if fit.at_rest and fit.alignment and off < math.inf else -math.inf
        return fit

    def _locate(self, frame: Frame, aligner: Aligner, foreground: Array, fixed: Keyframe | None) -> Fit:
        found, motion, alignment = self._measure_motion(frame, aligner, fixed)
        self._follow(frame, aligner, motion, alignment, foreground, fixed)
        if returned := self._recognise(aligner, lost=not found):
            found, alignment, motion = True, returned, None
            self._follow(frame, aligner, motion, alignment, foreground, fixed)
        self._pose = self.views[0].keyframe.pose @ self.views[0].pose
        self._followed, settled = found and not self.at_rest, False
        if self._followed and not self._motion.told_to_move:
            settled = self._settling.update(motion, alignment, frame.seconds)
        else:
            self._settling.restart()
        views, at_rest = tuple(self.views), found and self.at_rest
        return Fit(found, self._pose, self._motion.hint, motion, views, at_rest, settled, alignment, aligner.features)

    def _measure_motion(
        self, frame: Frame, aligner: Aligner, fixed: Keyframe | None
    ) -> tuple[bool, Array | None, Alignment | None]:
        """Whether the frame fits the reference, the motion if there is any, and the alignment that shows it."""
        reference, model = self.views[0], self._motion
        if reference.is_void and self.at_rest:
            return bool(frame.valid_fraction.mean() < WHOLE_SCENE and not model.told_to_move), None, None
        if aligner.features.on_surfaces < FEWEST_FEATURES:
            return True, model.trusted_motion if model.told_to_move else None, None
        alignment = self._track(aligner, reference, fixed)
        if alignment is None:
            model.stop()
            return False, model.trusted_motion, None
        self._mean_agreement += min(4 * frame.seconds, 1) * (alignment.agreement - self._mean_agreement)
        if (alignment.pose == reference.pose).all():
            model.note_rest()
            return True, None, alignment
        motion = inverse(reference.pose) @ alignment.pose
        model.note(motion, alignment.fixed_part())
        return True, motion, alignment

    def _track(self, aligner: Aligner, reference: View, fixed: Keyframe | None) -> Alignment | None:
        """The best pose to the reference, or None if the frame does not fit it."""
        staying = None
        may_rest = self.at_rest or (reference.keyframe is fixed and extent(reference.pose) < NEAR_REST)
        if may_rest and not self._motion.told_to_move:
            staying = aligner.align(reference, UNMOVED, steps=0)
            # A large object may be a false one that a motion has made, so now and then we look further.
            doubted = self._frames % RECHECK == 0 and staying.counted < SUDDEN * aligner.features.on_surfaces
            if is_slip(staying, 0.5) and staying.agreement > SUDDEN * self._mean_agreement and not doubted:
                return staying._replace(pose=IDENTITY)
        best = self._best_of(aligner, reference, [UNMOVED] if staying else self._motion.guesses())
        if staying and (is_slip(best) or not is_widely_better(best, staying)):
            best = staying._replace(pose=IDENTITY)
        if best.counted < FEWEST_FEATURES:
            return best._replace(pose=reference.pose)
        # A large new object, or a jump that the floor does not show? A camera that is followed makes no jumps.
        explained = self._followed or best.agreement > DRASTIC * self._mean_agreement or best.uncertainty() < FIXED
        explained = explained or best.occluded() > DRASTIC * best.in_front > best.behind
        enough = best.matched > LEAST_MATCHED or (self._followed and best.matched * best.counted >= FEWEST_FEATURES)
        return best if explained and enough and best.matched > best.behind else None

    def _best_of(self, aligner: Aligner, reference: View, motions: list[Guess]) -> Alignment:
        """The first guess wins unless another, or a search, fits clearly better."""
        first, margin = motions[0], CROWD if self._followed or len(motions) > 1 else CLEARLY / 2
        best = aligner.align(reference, first._replace(pose=reference.pose @ first.pose))
        for other in motions[1:]:
            if extent(inverse(other.pose) @ first.pose) > 2 * (LEVER * other.radians + other.metres):
                best = better(best, aligner.align(reference, other._replace(pose=reference.pose @ other.pose)), margin)
        if best.agreement < SUDDEN * self._mean_agreement or best.matched < 2 * LEAST_MATCHED:
            best = better(best, search.around(reference.pose, reference, aligner), margin)
        return best

    def _follow(
        self,
        frame: Frame,
        aligner: Aligner,
        motion: Array | None,
        alignment: Alignment | None,
        foreground: Array,
        fixed: Keyframe | None,
    ) -> None:
        """Move the views along, align each by itself, and make the nearest the reference."""
        views, reference = self.views, self.views[0]
        if motion is not None:
            for view in views:
                view.pose = view.pose.dot(motion)
            self._since_selection, self.at_rest = self._since_selection + extent(motion), False
        if alignment is None or (self.at_rest and self._since_selection < RESELECT):
            return
        reference.pose, reference.misfit = alignment.pose, alignment.misfit
        old = {view.keyframe: view for view in views}
        if self._since_selection >= RESELECT:
            chosen, self._since_selection = select(self._map, views, reference, frame, foreground), 0.0
            views = [old.get(keyframe) or View(keyframe, self._grid, pose) for keyframe, pose in chosen]
        doubted = views[(self._frames - 1) % len(views)] if alignment.counted < aligner.features.on_surfaces else None
        aligned = [(reference, alignment)]
        for view in views[1:]:
            own = _aligned_by_itself(aligner, view, is_new=view.keyframe not in old, doubted=view is doubted)
            vanished = ANOTHER_PLACE if self._map.time - view.keyframe.made > LONG_AGO else 1.0
            if vanished * own.matched > own.behind and own.agreement > 0.5 * alignment.agreement:
                view.pose, view.misfit = own.pose, own.misfit
                aligned.append((view, own))
        aligned.sort(key=lambda each: extent(each[0].pose) + 1 - each[1].matched)
        self.views = [view for view, _ in aligned]
        home = next((view for view, own in aligned if view.keyframe is fixed and is_slip(own)), None)
        self.at_rest = home is not None and not self._motion.told_to_move
        if home and self.at_rest:
            home.pose = IDENTITY
            self.views.sort(key=lambda view: view is not home)

    def _recognise(self, aligner: Aligner, lost: bool) -> Alignment | None:
        """Go back to a known view: to any when lost, and else now and then to one of an older submap."""
        reference = self.views[0].keyframe
        if not lost and (self._frames % (2 * RECHECK) or reference.submap == self._map.keyframes[0].submap):
            return None
        known = [each for each in self._map.keyframes if lost or each.submap < reference.submap]
        if not known or aligner.features.on_surfaces < FEWEST_FEATURES:
            return None
        alike = search.most_alike(known, aligner)
        for keyframe in dict.fromkeys((alike[0], alike[self._frames % min(len(alike), 7)])):
            best = search.around(IDENTITY, View(keyframe, self._grid, IDENTITY), aligner)
            vanished = ANOTHER_PLACE if self._map.time - keyframe.used > LONG_AGO else 1 / 8
            if best.matched > max(best.behind / vanished, 0.4) and best.uncertainty() < FIXED:
                self.views = []
                self.adopt(keyframe, at_rest=False, pose=best.pose)
                self._mean_agreement = best.agreement
                return best
        return None


def _aligned_by_itself(aligner: Aligner, view: View, is_new: bool, doubted: bool) -> Alignment:
    if is_new:
        return aligner.align(view, Guess(view.pose, 0.02, 0.05))
    own = aligner.align(view, Guess(view.pose, *LEAST_ERROR), steps=0)
    if doubted:  # from afar, and with what is under the mask: a false object is what shows that the view is off
        again = aligner.align(view, UNMOVED._replace(pose=view.pose), STEPS, masked_too=True)
        if better(own, again, CLEARLY / 4) is again:
            return aligner.align(view, Guess(again.pose, *LEAST_ERROR), steps=0)
    return own
