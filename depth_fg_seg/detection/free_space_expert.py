"""The expert on the map. It asks each keyframe whether it saw a cell's point empty, or a surface there."""

from collections.abc import Sequence

from depth_fg_seg.background.keyframes import View
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, any_lane, load, look_up, maximum, minimum, store, where
from depth_fg_seg.compute.maths import clip, count, rise
from depth_fg_seg.compute.stencils import least_around
from depth_fg_seg.detection.fusion import EVEN, SURE, Opinion
from depth_fg_seg.detection.regions import LONGEST_BASELINE
from depth_fg_seg.detection.surface_expert import ESTABLISHED
from depth_fg_seg.frames.frame import STEP, Frame
from depth_fg_seg.geometry.poses import angle_and_shift
from depth_fg_seg.geometry.projection import FX, LAST_COLUMN, Rays, moved, nearest_cell, project, rigid

CLEAR = 6.0  # deviations in front of a surface, from which a keyframe's vote for "empty" is whole
BENT = 0.01  # the share of its depth by which a real surface may seem to move, as the camera does
GUESSED_LENS = 0.3  # and this much more for each radian that a camera without intrinsics has turned
RECENT = 0.3  # the vote of a surface in a new keyframe, which may be someone who walks
BESIDE_HOLE = 0.6  # the vote for empty space there, as a hole may hide a surface
TOO_NEAR = 800.0  # millimetres; what was nearer may have given no reading
TRUST = 0.5  # its weight beside the fixed view's, as a keyframe is one frame
SLIVER = 0.01  # the weight of a cell at the rim of what was seen empty
MAGNIFIED = 1500.0  # millimetres. Nearer, the error of a pose spans more than a cell, so a cell counts for its area
SETTLED = 2.0  # votes for a surface, after which no other keyframe is asked


@kernel
def _vote(
    cells: tuple[Array, Array],
    rays: Rays,
    view: tuple[Array, Array],
    pose: Array,
    noise: Noise,
    terms: tuple[float, float],
    votes: tuple[Array, Array],
) -> None:
    (depth, settled), (lens, right, down), (bent, firmness), (empty, occupied) = cells, rays, terms, votes
    m = rigid(pose)
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, empties, surfaces = load(depth, y, x), load(empty, y, x), load(occupied, y, x)
            open_ = (z > 0.0) & (load(settled, y, x) <= 0.0) & (surfaces < SETTLED * (1.0 + empties))
            if not any_lane(open_):
                continue
            point = moved(m, z * load(right, y, x), z * load(down, y, x), z)
            column, row, inside = project(lens, point)
            index = nearest_cell(view[0], column, row, inside)
            there, near = look_up(view[0], index), look_up(view[1], index)
            known, vote, near = open_ & inside & (there > 0.0), where(near > 0.0, 1.0, BESIDE_HOLE), abs(near)
            beside = minimum(column, lens[LAST_COLUMN] - column) * point[2]
            void = open_ & inside & (there == 0.0) & (beside > LONGEST_BASELINE * lens[FX]) & (point[2] > TOO_NEAR)
            farther = maximum(z, point[2])
            # Noise is even in disparity, so between two depths it is that of their geometric mean.
            deviation = noise[0] + (noise[1] * maximum(farther, near) + bent / EVEN) * farther
            in_front = (near - point[2]) / deviation
            slope = minimum(there - near, STEP * there)
            on_surface = (abs(in_front) < EVEN) | (abs(there - point[2]) < EVEN * deviation + slope)
            store(empty, y, x, empties + where(known | void, vote * rise(in_front, EVEN, CLEAR), 0.0))
            store(occupied, y, x, surfaces + where(known & on_surface, firmness, 0.0))


@kernel
def _count_votes(votes: tuple[Array, Array], depth: Array, opinion: Opinion) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            empty, occupied = load(votes[0], y, x), load(votes[1], y, x)
            evidence = clip(SURE * (empty - occupied) / maximum(empty + occupied, 1.0), -SURE, SURE)
            store(opinion[0], y, x, evidence)
            store(opinion[1], y, x, count(occupied >= 1.0))
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            evidence = load(opinion[0], y, x)
            if any_lane(evidence > 0.0):  # a sliver beside an edge is what an error of the pose looks like
                size = minimum(load(depth, y, x) * (1.0 / MAGNIFIED), 1.0)
                weight = TRUST * minimum(load(votes[0], y, x), 1.0) * size * size
                weight = where(least_around(opinion[0], y, x) > 0.0, weight, SLIVER)
                store(opinion[1], y, x, where(evidence > 0.0, weight, load(opinion[1], y, x)))
            store(votes[0], y, x, 0.0)
            store(votes[1], y, x, 0.0)


class FreeSpaceExpert:
    def __init__(self, grid: Grid) -> None:
        self._votes, self._opinion = (grid.cells(), grid.cells()), (grid.cells(), grid.cells())
        self._silent = grid.cells(), grid.cells()

    def judge(self, frame: Frame, views: Sequence[View], time: float, noise: Noise, settled: Array) -> Opinion:
        """It has no opinion where `settled` is above 0. `time` is the map's."""
        if not views:
            return self._silent
        for view in views:
            scale, keyframe = max(view.misfit, 1.0), view.keyframe
            bent = BENT + (0 if frame.camera.calibrated else GUESSED_LENS * angle_and_shift(view.pose)[0])
            terms = bent, 1.0 if time - keyframe.made >= ESTABLISHED - 1e-6 else RECENT
            images, view_noise = (view.depth, view.near), (scale * noise[0], scale * noise[1])
            _vote((frame.cell_depth, settled), frame.rays, images, view.pose, view_noise, terms, self._votes)
        _count_votes(self._votes, frame.cell_depth, self._opinion)
        return self._opinion
