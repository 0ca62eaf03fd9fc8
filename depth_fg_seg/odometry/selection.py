"""Which keyframes to compare a frame with."""

from collections.abc import Sequence

import numpy as np

from depth_fg_seg.background.keyframes import HIDDEN, Keyframe, KeyframeMap, View
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.frames.frame import STEP, Frame
from depth_fg_seg.geometry.projection import Rays, moved, project, rigid

MOST_VIEWS = 8
CANDIDATES = 24
PROBES = 12  # across and down
SIGHT = 6.0  # metres between two cameras that may still see the same things
FOREGROUND_WORTH = 4.0  # of a probe on an object: only a keyframe that saw its place empty keeps it foreground
LOYALTY = 1.3  # for a keyframe that is in use, which is aligned and unpacked already
YOUNGEST = 0.3  # seconds; ages are compared by their ratio, from this on


@kernel
def _knowledge(cells: tuple[Array, Array], rays: Rays, depth: Array, pose: Array, known: Array) -> None:
    """For each probe, how well the keyframe saw its place: less from farther away, and 0 if not at all."""
    (now, foreground), (lens, right, down), m = cells, rays, rigid(pose)
    for probe in range(PROBES * PROBES):
        y, x = (2 * probe + 1) * now.shape[0] // (2 * PROBES**2), int(probe * 0.618034 % 1 * now.shape[1])
        z = now[y, x]
        point = moved(m, z * right[y, x], z * down[y, x], z)
        column, row, inside = project(lens, point)
        if z > 0 and inside and (1 - STEP) * point[2] < depth[int(row + 0.5), int(column + 0.5)] < HIDDEN:
            known[probe] = min(z / point[2], 1.0) * (FOREGROUND_WORTH if foreground[y, x] > 0 else 1.0)


@kernel
def _pick(known: Array, log_ages: Array, worth: Array, covered: Array, chosen: Array) -> int:
    """Greedily, by what each adds. The first is taken anyway."""
    for taken in range(len(chosen)):
        best, best_gain = 0, 0.0
        for candidate in range(1, len(known) if taken else 0):
            gain = fresh = 0.0
            for probe in range(known.shape[1]):
                gain += known[candidate, probe] / (1 + covered[probe])
                fresh += known[candidate, probe] * (covered[probe] == 0)
            distinct = 1.0
            for earlier in range(taken):
                distinct = min(distinct, abs(log_ages[candidate] - log_ages[chosen[earlier]]))
            gain = (gain * distinct + fresh) * worth[candidate]
            if gain > max(best_gain, 1.0):
                best, best_gain = candidate, gain
        if taken and not best:
            return taken
        chosen[taken], worth[best] = best, 0.0
        for probe in range(known.shape[1]):
            covered[probe] += known[best, probe] > 0
    return len(chosen)


def select(
    keyframes: KeyframeMap, views: Sequence[View], reference: View, frame: Frame, foreground: Array
) -> list[tuple[Keyframe, Array]]:
    """Keyframes of many ages that together saw all that is in view, each with the pose from the frame to it."""
    poses = {view.keyframe: view.pose for view in (reference, *views)}
    others = [each for each in keyframes.keyframes if each.submap == reference.keyframe.submap and each not in poses]
    if others:
        to_others = np.linalg.inv([each.pose for each in others]) @ (reference.keyframe.pose @ reference.pose)
        near = np.flatnonzero((np.sum(to_others[:, :3, 3] ** 2, 1) < SIGHT**2) & (to_others[:, 2, 2] > 0.3))
        room = CANDIDATES - len(poses)
        spread = near if len(near) <= room else near[np.arange(room) * (len(near) - 1) // (room - 1)]
        poses |= {others[index]: to_others[index] for index in spread}
    candidates, known = list(poses.items()), np.zeros((len(poses), PROBES**2))
    for (keyframe, pose), row in zip(candidates, known, strict=True):
        _knowledge((frame.cell_depth, foreground), frame.rays, keyframe.depth, pose, row)
    log_ages = np.log([keyframes.time - keyframe.made + YOUNGEST for keyframe in poses])
    worth, chosen = np.where(np.arange(len(poses)) < len(views), LOYALTY, 1.0), np.zeros(MOST_VIEWS, np.int64)
    return [candidates[index] for index in chosen[: _pick(known, log_ages, worth, np.zeros(PROBES**2), chosen)]]
