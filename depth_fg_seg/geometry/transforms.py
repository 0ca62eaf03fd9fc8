"""The transform tree: where each frame is in every other, over the last seconds. Stamps are nanoseconds."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.poses import FARTHEST
from depth_fg_seg.geometry.quaternions import Motion, between, check_motion, matrix_of

SECOND = 10**9
HISTORY = 10 * SECOND
LONGEST_GAP = SECOND  # between two transforms; across a longer one, the path is anyone's guess
JUMP = SECOND // 2  # a stamp further back than this has jumped, and is not just out of order
MOST_SAMPLES = 4096  # of one frame
MOST_FRAMES = 1024
LONGEST_NAME = 256
_SLACK = 64  # samples that are forgotten at once


class Transform(NamedTuple):
    """From the child's coordinates to the parent's."""

    stamp: int
    parent: str
    child: str
    motion: Motion


class NoTransformError(ValueError):
    """The tree has no answer."""


class NotConnectedError(NoTransformError):
    """No chain of transforms joins the two frames."""


class NotYetError(NoTransformError):
    """A part of the chain ends before the stamp, at `newest`."""

    def __init__(self, message: str, newest: int) -> None:
        super().__init__(message)
        self.newest = newest


class Trajectory:
    """One frame's transforms, in the order of their stamps."""

    def __init__(self, name: str, static: bool = False) -> None:
        self.name, self.static = name, static
        self.stamps = array("q")
        self._motions = array("d")  # seven numbers for each stamp
        self._parents: list[str] = []

    def add(self, stamp: int, parent: str, motion: Motion) -> None:
        """A stamp that is there already keeps its transform."""
        index = bisect_left(self.stamps, stamp)
        if index == len(self.stamps) or self.stamps[index] != stamp:
            self.stamps.insert(index, stamp)
            self._parents.insert(index, parent)
            self._motions[7 * index : 7 * index] = array("d", motion)

    def forget_old(self) -> None:
        stamps = self.stamps
        if len(stamps) > MOST_SAMPLES or (len(stamps) > _SLACK and stamps[_SLACK] < stamps[-1] - HISTORY):
            del stamps[:_SLACK], self._parents[:_SLACK], self._motions[: 7 * _SLACK]

    def parent(self, stamp: int) -> str:
        return self._parents[max(bisect_right(self.stamps, stamp) - 1, 0)]

    def at(self, stamp: int) -> Array:
        if self.static:
            return matrix_of(self._motions)
        stamps, index = self.stamps, bisect_right(self.stamps, stamp) - 1
        if index < 0:
            raise NoTransformError(f"the transforms of {self.name} begin {(stamps[0] - stamp) / SECOND:.3f} s later")
        if stamp > stamps[-1]:
            age = (stamp - stamps[-1]) / SECOND
            raise NotYetError(f"the transforms of {self.name} end {age:.3f} s earlier", stamps[-1])
        before, after = self._motions[7 * index : 7 * index + 7], self._motions[7 * index + 7 : 7 * index + 14]
        if stamp == stamps[index] or before == after or self._parents[index] != self._parents[index + 1]:
            return matrix_of(before)
        if (gap := stamps[index + 1] - stamps[index]) > LONGEST_GAP:
            raise NoTransformError(f"the transforms of {self.name} have a gap of {gap / SECOND:.3f} s")
        return matrix_of(between(before, after, (stamp - stamps[index]) / gap))


class TransformTree:
    def __init__(self) -> None:
        self._frames: dict[str, Trajectory] = {}  # the one that was heard of last comes last

    def add(self, transform: Transform, static: bool = False) -> None:
        """Raises ValueError, and changes nothing, for a transform that makes no sense."""
        stamp, parent, child, motion = transform
        parent, child = parent.lstrip("/"), child.lstrip("/")
        try:
            if parent == child or not (0 < len(parent) <= LONGEST_NAME and 0 < len(child) <= LONGEST_NAME):
                raise ValueError(f"it needs two different names, of 1 to {LONGEST_NAME} characters")
            check_motion(motion)
        except ValueError as error:
            names = f"{parent[:LONGEST_NAME]!r} to {child[:LONGEST_NAME]!r}"
            raise ValueError(f"the transform from {names} is ignored: {error}") from None
        trajectory = self._frames.pop(child, None)
        if trajectory is None or static or trajectory.static or stamp < trajectory.stamps[-1] - JUMP:
            trajectory = Trajectory(child, static)
        trajectory.add(stamp, sys.intern(parent), motion)
        trajectory.forget_old()
        self._frames[child] = trajectory
        if len(self._frames) > MOST_FRAMES:  # a static frame is never sent again, so it goes last
            del self._frames[min(self._frames.values(), key=lambda each: each.static).name]

    def forget_frames_after(self, stamp: int) -> None:
        """Time has jumped back: drop each moving frame that has not jumped with it."""
        self._frames = {name: each for name, each in self._frames.items() if each.static or each.stamps[-1] <= stamp}

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """4x4, from the source's coordinates to the target's. Raises NoTransformError with the cause."""
        up, down = self._path(target.lstrip("/"), source.lstrip("/"), stamp)
        poses, late = [np.eye(4), np.eye(4)], []
        for side, names in enumerate((up, down)):
            for name in names:
                try:
                    poses[side] = self._frames[name].at(stamp) @ poses[side]
                except NotYetError as error:
                    late.append((str(error), error.newest))  # not the error, whose traceback would hold this list
        if late:
            raise NotYetError(*min(late, key=lambda each: each[1]))
        pose: Array = np.linalg.inv(poses[1]) @ poses[0] if down else poses[0]
        if np.abs(pose[:3, 3]).max() > FARTHEST:
            raise NoTransformError(f"{source} is more than {FARTHEST:g} m from {target}")
        return pose

    def _path(self, target: str, source: str, stamp: int) -> tuple[list[str], list[str]]:
        """The frames from the source, and from the target, up to the first one that they share."""
        up = self._ancestors(source, stamp, {target: 0})
        down = self._ancestors(target, stamp, up)
        if (top := next(reversed(down))) not in up:
            tops = f"the tree of {source!r} ends at {next(reversed(up))!r}, and that of {target!r} at {top!r}"
            raise NotConnectedError(f"{source!r} is not connected to {target!r}: {tops}")
        return list(up)[: up[top]], list(down)[:-1]

    def _ancestors(self, name: str, stamp: int, ends: dict[str, int]) -> dict[str, int]:
        """The frame and those above it, each with its place."""
        chain = {name: 0}
        while name in self._frames and name not in ends:
            if (name := self._frames[name].parent(stamp)) in chain:
                raise NoTransformError(f"the transforms form a loop through {name!r}")
            chain[name] = len(chain)
        return chain
