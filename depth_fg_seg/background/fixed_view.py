"""What a camera at rest learns of each place in its view: its surfaces, their noise, and how often it reads."""

import cv2
import numpy as np

from depth_fg_seg.background.color import ColorModel
from depth_fg_seg.background.mixture import (
    HOLD,
    MEAN,
    MODES,
    RESTART,
    WEIGHT,
    Mixture,
    Noise,
    compare,
    field_of,
    heaviest,
    noise_variance,
    stride_for,
)
from depth_fg_seg.background.sway import Sway
from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Lanes, load, maximum, minimum, splat, sqrt, store, where
from depth_fg_seg.compute.maths import count
from depth_fg_seg.compute.stencils import greatest_around, least_around, sum_around
from depth_fg_seg.frames.frame import FAR, NO_READING, STEP, Frame

LASTING = 3.0  # seconds that make a surface part of the room, whatever was seen behind it. It is never forgotten
LASTING_SHARE = 0.4  # or this share of the heaviest mode's weight, in a new model
GLIMPSE = 0.15  # seconds; a surface seen for less is not yet something to stand in front of
WIDEST = 1.5  # times the sensor's noise; a wider mode has followed something that moved
SLIP = 2.5  # pixels at VGA by which the camera may shift and still be at rest
SURROUNDINGS = 20.0  # pixels at VGA
READINGS_MEMORY = 10.0  # seconds
SURVEY_PERIOD = 0.5  # seconds, once the model has settled
SURVEY_SHARE = 0.25  # and before that, this share of its age
SETTLED = 1.0  # seconds


@inline
def lasting_weight(model: Array, y: int, x: int) -> Lanes:
    return minimum(LASTING_SHARE * heaviest(model, y, x, 1, WEIGHT), LASTING)


@inline
def surface(model: Array, y: int, x: int, mode: int, z: Lanes, noise: Noise) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A mode's weight, mean and variance, and the squared distance of a reading from it, in deviations."""
    weight, variance, squared = compare(model, y, x, mode, (z,), noise)
    mean = field_of(model, y, x, 1, mode, MEAN)
    variance = minimum(variance, WIDEST**2 * noise_variance(noise, mean))
    return weight, mean, variance, squared / variance


@kernel
def _find_surfaces(model: Array, noise: Noise, depth: Array, actions: Array, out: Planes) -> None:
    """The background depth is the established surface that was seen last."""
    background_depth, deviation, seen_for, front = out
    for y in range(background_depth.shape[0]):
        for x in range(0, background_depth.shape[1], WIDTH):
            z, before = where(load(actions, y, x) == HOLD, 0.0, load(depth, y, x)), load(background_depth, y, x)
            lasting, target, nearest = lasting_weight(model, y, x), before, splat(FAR)
            for mode in range(MODES):
                weight, mean, _, distance = surface(model, y, x, mode, z, noise)
                established = weight > where(mean > before, minimum(lasting, GLIMPSE), 0.99 * lasting)
                target = where(established & (distance < 9.0) & (z > 0.0), z, target)
                nearest = where(weight >= LASTING, minimum(nearest, mean), nearest)
            best = chosen = spread = lasted = splat(0.0)
            for mode in range(MODES):
                weight, mean, variance, distance = surface(model, y, x, mode, target, noise)
                merit = where(target > 0.0, weight / (9.0 + distance) / (9.0 + distance), weight)
                better, best = merit > best, maximum(merit, best)
                chosen, spread, lasted = (
                    where(better, mean, chosen),
                    where(better, variance, spread),
                    where(better, weight, lasted),
                )
            store(background_depth, y, x, chosen)
            store(deviation, y, x, sqrt(maximum(spread, 1.0)))
            store(seen_for, y, x, lasted)
            store(front, y, x, where(nearest < chosen, nearest, 0.0))


@inline
def _known_or_far(background_depth: Array, y: int, x: int) -> Lanes:
    z = load(background_depth, y, x)
    return where(z > 0.0, z, FAR)


@inline
def nearest_around(depth: Array, y: int, x: int) -> Lanes:
    """The nearest surface in 3 x 3 cells, or FAR."""
    least = splat(FAR)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            least = minimum(least, _known_or_far(depth, row, column))
    return least


@kernel
def _find_margins(cells: tuple[Array, Array, Array], slip: float, step: float, margins: Planes, out: Planes) -> None:
    (background_depth, rate, watched_for), (near, far, edge, steady), (nearest, unseen) = cells, margins, out
    for y in range(background_depth.shape[0]):
        for x in range(0, background_depth.shape[1], WIDTH):
            z = load(background_depth, y, x)
            low, high = nearest_around(background_depth, y, x), greatest_around(background_depth, y, x)
            store(nearest, y, x, where(z > 0.0, z, NO_READING))
            store(unseen, y, x, count(load(watched_for, y, x) <= 0.0))
            # At an edge a reading may come from either surface; on a slope, from a slip away.
            stepped = high - low > step * z
            slipped = slip * maximum(z - low, high - z)
            open_ended = least_around(background_depth, y, x) <= 0.0  # the slope may go on past the border
            store(near, y, x, where(stepped, low, where(open_ended, z - slipped, maximum(z - slipped, low))))
            store(far, y, x, where(stepped, high, where(open_ended, z + slipped, minimum(z + slipped, high))))
            store(edge, y, x, count(stepped & (z > 0.0)))
            store(steady, y, x, where(stepped, 0.0, load(rate, y, x) * sum_around(rate, y, x, 1) * (1.0 / 9)))


@kernel
def _count_readings(cells: tuple[Array, Array], actions: Array, seconds: float, out: Planes) -> None:
    (valid_fraction, fill), (rate, mean_fill, watched_for) = cells, out
    for y in range(valid_fraction.shape[0]):
        for x in range(0, valid_fraction.shape[1], WIDTH):
            action = load(actions, y, x)
            added = where(action == HOLD, 0.0, seconds)
            time = minimum(where(action == RESTART, 0.0, load(watched_for, y, x)) + added, READINGS_MEMORY)
            share = added / maximum(time, 1e-6)
            mean = load(rate, y, x) + share * (load(valid_fraction, y, x) - load(rate, y, x))
            store(rate, y, x, where(mean > 1e-4, mean, 0.0))
            mean = load(mean_fill, y, x) + share * (load(fill, y, x) - load(mean_fill, y, x))
            store(mean_fill, y, x, where(mean > 1e-4, mean, 0.0))
            store(watched_for, y, x, time)


class FixedView:
    def __init__(self, grid: Grid, lasting: bool) -> None:
        """`lasting` keeps surfaces that have gone, which the published methods forget."""
        self.pixels = Mixture(grid, 1, of_pixels=True)  # MoG_D
        self.cells = Mixture(grid, 1, of_pixels=False, lasting=LASTING * lasting)  # MoG_RD
        self.color: ColorModel | None = None
        self.sway = Sway(grid)
        self.reading_rate = grid.cells()  # the share of a cell that usually has readings
        self.fill = grid.cells()  # and that its nearest surface takes
        self.watched_for = grid.cells()  # seconds without foreground, up to READINGS_MEMORY
        self.age = 0.0  # seconds of learning

        # What `survey` finds. The background changes slowly, so most frames need no new one.
        self.background_depth = grid.cells()  # the background depth, DBG; 0 where there is none
        self.deviation = grid.cells()  # of a cell's reading of it
        self.seen_for = grid.cells()  # its weight
        self.front = grid.cells()  # a nearer surface that was there for long, or 0
        self.near, self.far = grid.cells(), grid.cells()  # the readings that a slip or an edge would explain
        self.edge = grid.flags()
        self.steady = grid.cells()  # 1 on a plain surface that always reads; 0 among edges and holes
        self.nearest = grid.cells(np.uint16)  # the nearest surface in the surroundings, or NO_READING
        self.unseen = grid.flags()  # 1 where foreground has always hidden the background

        self._grid, self._since_survey = grid, 0.0
        self._slip = min(max(SLIP / grid.cell, grid.cells_across(SLIP)), 1.0)
        self._step = STEP * min(max(1 / grid.cells_across(4), 1.0), 2.0)  # a floor falls further across a wider cell
        self._window = grid.window(SURROUNDINGS)

    def color_model(self) -> ColorModel:
        """Made on first use, as it is the largest part."""
        self.color = self.color or ColorModel(self._grid)
        return self.color

    def cell_stride(self, period: float, seconds: float) -> int:
        return stride_for(period, seconds) if self.age > SETTLED else 1

    def forget(self) -> None:
        for part in self.pixels, self.cells, self.sway, self.color:
            if part:
                part.forget()
        self.background_depth[:] = self.watched_for[:] = self.reading_rate[:] = self.age = 0

    def learn(
        self, frame: Frame, depth: Array, actions: Array, noise: Noise, memory: float, period: float = 0.0
    ) -> bool:
        """Take in the cells; a method teaches the pixels and colour its own way. Returns whether it has surveyed."""
        self.cells.learn(
            (depth,), actions, noise, frame.seconds, memory, stride=self.cell_stride(period, frame.seconds)
        )
        _count_readings(
            (frame.valid_fraction, frame.fill), actions, frame.seconds, (self.reading_rate, self.fill, self.watched_for)
        )
        self.age, self._since_survey = self.age + frame.seconds, self._since_survey + frame.seconds
        if due := self._since_survey >= min(SURVEY_SHARE * self.age, SURVEY_PERIOD) - 1e-6:
            self.survey(depth, actions, noise)
        return due

    def survey(self, depth: Array, actions: Array, noise: Noise) -> None:
        self._since_survey = 0.0
        _find_surfaces(
            self.cells.model, noise, depth, actions, (self.background_depth, self.deviation, self.seen_for, self.front)
        )
        margins = self.near, self.far, self.edge, self.steady
        cells = self.background_depth, self.reading_rate, self.watched_for
        _find_margins(cells, self._slip, self._step, margins, (self.nearest, self.unseen))
        cv2.erode(self.nearest, self._window, dst=self.nearest)
        self.sway.survey()
