"""Objects that only colour shows: flat on a surface, or where there is no depth."""

from typing import NamedTuple

import numpy as np

from depth_fg_seg.background.color import REGION_NOISE, UNSCALED, ColorModel, Gains, color_noise
from depth_fg_seg.background.mixture import FORGET, HOLD, LEARN, RESTART, Noise
from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Lanes, any_lane, load, load_channels, maximum, splat, store, where
from depth_fg_seg.compute.maths import count, total
from depth_fg_seg.compute.stencils import closeness, gradient, greatest_around, least_around
from depth_fg_seg.detection.light import color_change, gains, heaviest_color
from depth_fg_seg.detection.regions import Regions
from depth_fg_seg.frames.frame import Frame

TOO_DARK, TOO_BRIGHT = 0.15, 2.5  # gains beyond which colour is left out, and learned anew
RESTART_SHARE = 0.4  # of the picture changed in colour alone: that is light
FRINGE = 6.0  # pixels at VGA: the scale on which colour spills past an object's outline in depth
OWN_RIGHT = 0.005  # share of the picture above which a region is no such fringe
RIM = 0.25  # what a cell on an object's rim counts toward its size
OTHER_SURFACE = 7.0  # deviations off the background depth: such a cell has no reason to keep its colour
DESCRIBE_EVERY = 8  # updates of the model
NEW_EDGE = 12.0  # grey levels across two cells
RELIT_EDGE = 0.25  # share by which light may strengthen an old edge
UNLIKE_LIGHT, STILL_UNLIKE_LIGHT = 0.3, 0.1  # the share that light must fail to explain, to be found and to stay


@kernel
def _find_changes(
    model: Array,
    modes: Planes,
    factors: Gains,
    noise: Noise,
    in_depth: Array,
    changed: Array,
    unlike_light: Array,
) -> float:
    """Returns the number of cells that changed in colour alone."""
    alone = splat(0.0)
    for y in range(changed.shape[0]):
        for x in range(0, changed.shape[1], WIDTH):
            differs, surely, _ = color_change(model, y, x, load_channels(modes, y, x, factors), factors, noise)
            store(changed, y, x, count(differs))
            store(unlike_light, y, x, count(surely))
            alone += count(surely & (load(in_depth, y, x) <= 0.0))
    return total(alone)


@kernel
def _describe(model: Array, background_color: Planes) -> None:
    for y in range(background_color[0].shape[0]):
        for x in range(0, background_color[0].shape[1], WIDTH):
            for channel, value in enumerate(heaviest_color(model, y, x)):
                store(background_color[channel], y, x, value)


@inline
def _agreement(in_depth: Array, changed: Array, y: int, x: int) -> Lanes:
    """Of the cells around that are an object in depth, the share that colour sees too."""
    agreeing = cells = splat(0.0)
    for row in range(y - 2, y + 3):
        for column in range(x - 2, x + 3):
            inside = load(in_depth, row, column) > 0.0
            agreeing += where(inside, load(changed, row, column), 0.0)
            cells += count(inside)
    return agreeing / maximum(cells, 1.0)


@kernel
def _score_cells(
    now: Planes,
    background_color: Planes,
    factor: float,
    of_color: Planes,
    of_depth: Planes,
    cell_share: float,
    worths: tuple[float, float],
    members: Array,
    out: Planes,
) -> None:
    (changed, unlike_light, before, watched), (valid_fraction, in_depth, near_depth, departure) = of_color, of_depth
    area, substance, outline, reliable = out
    for y in range(changed.shape[0]):
        for x in range(0, changed.shape[1], WIDTH):
            near, blind = load(near_depth, y, x) > 0.1, load(valid_fraction, y, x) < 0.5
            store(reliable, y, x, _agreement(in_depth, changed, y, x) if any_lane(near) else splat(0.0))

            surely, followed = load(unlike_light, y, x) > 0.0, load(before, y, x) > 0.0
            member = (load(changed, y, x) * load(watched, y, x) > 0.0) & (load(in_depth, y, x) <= 0.0)
            member &= ~near | (blind & surely) | (load(before, y, x) * cell_share > OWN_RIGHT)
            if any_lane(member):
                member &= greatest_around(departure, y, x) < OTHER_SURFACE
                inside = least_around(changed, y, x) > 0.0
                attached = blind & (greatest_around(in_depth, y, x) > 0.0)  # a part that depth cannot see
                worth = where(inside, worths[0], worths[1]) * where(followed, 2.0, 1.0)
                store(area, y, x, where(attached, 1.0, worth))
                store(substance, y, x, count(surely) - where(followed, STILL_UNLIKE_LIGHT, UNLIKE_LIGHT))
                # An object brings its own outline. A ghost has lost one, and soft light has none.
                had = gradient(background_color, y, x)
                gained = (gradient(now, y, x) * factor - had) / max(factor, 1.0)
                against = where(followed, -0.25, where(gained < -NEW_EDGE, -1.0, -0.5))
                vote = where(gained > NEW_EDGE + RELIT_EDGE * had, 1.0, against)
                inside |= least_around(background_color[1], y, x) <= 0.0  # the border of the picture is no outline
                store(outline, y, x, where(attached, 1.0, where(inside, 0.0, vote)))
            store(members, y, x, count(member))


@kernel
def _choose_actions(actions: Array, departure: Array, restart: bool, out: Array) -> None:
    """Colour follows depth's actions, and is forgotten where it belongs to a surface that has gone."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], WIDTH):
            action = load(actions, y, x)
            if restart:
                action = where(action == HOLD, FORGET, RESTART)
            store(
                out, y, x, where((action == LEARN) & (greatest_around(departure, y, x) > OTHER_SURFACE), FORGET, action)
            )


class InColor(NamedTuple):
    areas: Array  # of the object that a cell is in, in cells, or 0
    changed: Array  # 1 where MoG_RC sees a change, even one of light
    agreement: Array  # see `_agreement`
    factors: Gains  # these undo the change of light
    absent: bool = False  # there is no colour, or the camera moves
    too_dark: bool = False
    outdated: bool = False  # the picture is too unlike the model, which must start again

    @property
    def usable(self) -> bool:
        return not (self.absent or self.too_dark or self.outdated)


class ColorExpert:
    """MoG_RC, for a camera at rest."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._regions = grid, Regions(grid)
        self._background_color, self._scores = (tuple(grid.cells() for _ in range(3)) for _ in range(2))
        self._changed, self._unlike_light, self._members, self._actions = (grid.flags() for _ in range(4))
        self._agreement, self._near_depth, self._scratch = (grid.cells() for _ in range(3))
        self.nothing = InColor(grid.cells(np.uint16), grid.flags(), grid.cells(), UNSCALED, absent=True)
        self._last = self.nothing.areas  # the regions' own plane, which holds until they are found again
        self._described = -1  # the model's number of updates when `_background_color` was taken

    def find(
        self, frame: Frame, model: ColorModel, in_depth: Array, departure: Array, cell_worth: float, settling: bool
    ) -> InColor:
        """`in_depth` has the objects that depth has found, and `departure` is the surface expert's.

        A camera that is `settling` may still creep, which leaves strips that are all rim.
        """
        assert frame.color
        grid, cells, mixture = self._grid, frame.color.cells, model.regions.model
        blue, green, red = light = gains(mixture, cells, in_depth, self._last)
        if max(light) < TOO_DARK:
            return self.nothing._replace(too_dark=True)
        if max(light) > TOO_BRIGHT or min(light) < TOO_DARK / 2:
            return self.nothing._replace(outdated=True)
        factors = 1 / blue, 1 / green, 1 / red
        noise = color_noise(REGION_NOISE, factors)
        if (
            _find_changes(mixture, cells, factors, noise, in_depth, self._changed, self._unlike_light) * grid.cell_share
            > RESTART_SHARE
        ):
            return self.nothing._replace(outdated=True)
        if not 0 <= model.regions.updates - self._described < min(model.regions.updates, DESCRIBE_EVERY):
            self._described = model.regions.updates
            _describe(mixture, self._background_color)
        closeness(in_depth, grid.cells_across(FRINGE), self._scratch, self._near_depth)
        of_color = self._changed, self._unlike_light, self._last, frame.watched
        of_depth = frame.valid_fraction, in_depth, self._near_depth, departure
        worths, out = (cell_worth, 0.0 if settling else RIM * cell_worth), (*self._scores, self._agreement)
        colors = cells, self._background_color, max(factors)
        _score_cells(*colors, of_color, of_depth, grid.cell_share, worths, self._members, out)
        return InColor(self._regions.keep(self._members, self._scores, 1.0), self._changed, self._agreement, factors)

    def remember(self, found: InColor) -> None:
        self._last = found.areas
        self._described = self._described if found.usable else -DESCRIBE_EVERY

    def actions(self, actions: Array, departure: Array, restart: bool) -> Array:
        """What the colour mixtures do in each cell, given what those of depth do."""
        _choose_actions(actions, departure, restart, self._actions)
        return self._actions
