"""MoG_RD, the expert on the surfaces that a camera at rest has seen in each cell."""

from typing import NamedTuple

from depth_fg_seg.background.fixed_view import GLIMPSE, FixedView, lasting_weight, surface
from depth_fg_seg.background.mixture import HOLD, MODES, Noise
from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, maximum, minimum, splat, sqrt, store, where
from depth_fg_seg.compute.maths import count, rise
from depth_fg_seg.detection.fusion import EVEN, SURE, Opinion, evidence_of
from depth_fg_seg.frames.frame import Frame

ESTABLISHED = 0.5  # seconds for which a surface must have stayed, to be background and not someone who walks
QUIET = 2.0  # deviations in front of the background depth, within which the mixture is not fetched
UNSTEADY = 0.08  # the weight among edges and holes, where readings come and go
EXPLAINED = 1e-5  # the weight of what a slip explains: it may join an object, but a whole floor of it proves none
SLIPPED, CLEAR = 1.5, 6.0  # deviations beyond what a slip explains, over which the weight rises to 1


class Surfaces(NamedTuple):
    opinion: Opinion
    contrast: Array  # deviations by which a cell is in front of all that is familiar
    departure: Array  # deviations by which it is off the background depth, either way


@inline
def _standing_out(model: Array, y: int, x: int, z: Lanes, noise: Noise) -> tuple[Lanes, Flags, Flags]:
    """Deviations in front of the farthest surface; whether that, or one that matches, is established; and lasting."""
    lasting = lasting_weight(model, y, x)
    farthest = to_farthest = matching = splat(0.0)
    for mode in range(MODES):
        weight, mean, _, distance = surface(model, y, x, mode, z, noise)
        beyond = (weight > minimum(lasting, GLIMPSE)) & (mean > farthest)
        farthest, to_farthest = where(beyond, mean, farthest), where(beyond, distance, to_farthest)
        matching = where(distance < EVEN**2, maximum(matching, weight), matching)
    return where(z < farthest, sqrt(to_farthest), 0.0), matching >= ESTABLISHED, matching > 0.99 * lasting


@kernel
def _judge(
    cells: Planes, model: Array, noise: Noise, surfaces: Planes, margins: Planes, sway: Planes, out: Planes
) -> None:
    (depth, valid_fraction, prior), (evidence, weights, contrast, departure) = cells, out
    (background_depth, deviation, seen_for), (near, far, edge, steady), (sway_low, sway_high) = surfaces, margins, sway
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            z, spread = load(depth, y, x), load(deviation, y, x)
            in_front = (load(background_depth, y, x) - z) / spread
            value, weight, deviations, departed = splat(-SURE), where(z > 0.0, 1.0, 0.0), splat(0.0), splat(0.0)
            if any_lane((z > 0.0) & ~((in_front < QUIET) & (in_front > -EVEN) & (load(seen_for, y, x) >= ESTABLISHED))):
                deviations, established, lasting = _standing_out(model, y, x, z, noise)
                deviations = where(z > 0.0, minimum(deviations, abs(in_front)), 0.0)
                departed = maximum(maximum(load(near, y, x) - z, z - load(far, y, x)), 0.0) / spread
                departed = where(z * load(background_depth, y, x) > 0.0, departed, 0.0)
                value = evidence_of(deviations)
                # A slip of the camera tilts a floor, and moves an edge.
                value = where((departed > 0.0) | (load(edge, y, x) > 0.0), value, minimum(value, -0.5 * SURE))
                trust = maximum(load(steady, y, x) + load(prior, y, x), UNSTEADY) * load(valid_fraction, y, x)
                trust = minimum(trust, 1.0) * maximum(rise(departed, SLIPPED, CLEAR), EXPLAINED)
                # What is behind all surfaces, or on a new one, is in space of which nothing is known.
                weight = where(value > 0.0, trust, where(established | (deviations > EVEN), weight, 0.0))
                # A surface that had gone may be a door that closes, or someone who stands where another did.
                weight = where(lasting & (deviations > EVEN), 0.0, weight)
                swings = (z > load(sway_low, y, x) - QUIET * spread) & (z < load(sway_high, y, x) + QUIET * spread)
                value, weight = where(swings, -SURE, value), where(swings & (z > 0.0), 1.0, weight)
                deviations = where(swings, -1.0, deviations)
            store(evidence, y, x, value)
            store(weights, y, x, weight)
            store(contrast, y, x, deviations)
            store(departure, y, x, departed)


@kernel
def _hold_suspects(contrast: Array, actions: Array, out: Array) -> None:
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], WIDTH):
            action = load(actions, y, x)
            if any_lane(load(contrast, y, x) > QUIET):
                suspects = splat(0.0)
                for row in range(y - 1, y + 2):
                    for column in range(x - 1, x + 2):
                        suspects += count(load(contrast, row, column) > QUIET)
                action = where((load(contrast, y, x) > QUIET) & (suspects > 4.5), HOLD, action)
            store(out, y, x, action)


class SurfaceExpert:
    def __init__(self, grid: Grid) -> None:
        self._out = grid.cells(), grid.cells(), grid.cells(), grid.cells()
        self._actions, nothing = grid.flags(), grid.cells()
        self.silent = Surfaces((nothing, nothing), nothing, nothing)

    def judge(self, frame: Frame, view: FixedView, noise: Noise, prior: Array) -> Surfaces:
        cells, sway = (frame.cell_depth, frame.valid_fraction, prior), (view.sway.low, view.sway.high)
        surfaces = view.background_depth, view.deviation, view.seen_for
        _judge(cells, view.cells.model, noise, surfaces, (view.near, view.far, view.edge, view.steady), sway, self._out)
        return Surfaces(self._out[:2], *self._out[2:])

    def actions(self, surfaces: Surfaces, actions: Array) -> Array:
        """A patch that is a little too near is not learned either, or the model would follow someone who creeps."""
        _hold_suspects(surfaces.contrast, actions, self._actions)
        return self._actions
