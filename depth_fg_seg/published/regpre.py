"""`regpre`: four experts, RegPRED and the mixture of experts (Camplani et al., 2014)."""

from typing import Any

import numpy as np

from depth_fg_seg.background.color import HOLD_TIME, PIXEL_NOISE, REGION_NOISE, UNSCALED, color_noise
from depth_fg_seg.background.mixture import Noise
from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid, between_rows, rows_around, under_pixels
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.compute.lanes import WIDTH, load, load_channels, splat, store, where
from depth_fg_seg.compute.maths import clip, count, total
from depth_fg_seg.compute.stencils import closeness, gradient
from depth_fg_seg.detection.fusion import background_ratio, mix, posterior
from depth_fg_seg.detection.method import Detection
from depth_fg_seg.frames.frame import STEP, ColorImage, Frame, readings
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.parameters import Settings
from depth_fg_seg.predictors.region import RegionPredictor
from depth_fg_seg.published.base import PublishedMethod, write_foreground, write_result
from depth_fg_seg.published.mean_shift import find_modes

RESTART_SHARE = 0.5  # colour starts again when it calls this much of the picture foreground
HIT_MAX = 1.0  # seconds of readings after which the depth model is fully trusted
COLOR_EDGE = 40.0  # grey levels across two cells
EDGE_DEVIATION = 3.0  # pixels at VGA, of the Gaussian that weights the distance to an edge
LEAST_WEIGHT, MOST_WEIGHT = 0.1, 0.9  # of colour
NO_OPINION = -1.0


@kernel
def _judge_regions(model: Array, modes: tuple[Array, ...], ones: Any, noise: Noise, prior: Array, out: Array) -> float:
    """A region expert's posteriors. Returns in how many cells its likelihood favours foreground."""
    found = splat(0.0)
    for y in range(prior.shape[0]):
        for x in range(0, prior.shape[1], WIDTH):
            ratio, known = background_ratio(model, y, x, load_channels(modes, y, x, ones), noise)
            store(out, y, x, where(known, posterior(load(prior, y, x), ratio), NO_OPINION))
            found += count(known & (ratio < 1.0))
    return total(found)


@kernel
def _find_edges(depth: Array, color: tuple[Array, ...], depth_edges: Array, color_edges: Array) -> None:
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            store(depth_edges, y, x, count(gradient((depth,), y, x) > STEP * load(depth, y, x)))
            store(color_edges, y, x, count(gradient(color, y, x) > COLOR_EDGE))


@kernel
def _count_hits(first: int, stop: int, cell: int, depth: Array, step: float, hits: Array) -> None:
    """Equation 8's counter, as a share of Hit_max."""
    for y in range(first * cell, stop * cell):
        for x in range(0, depth.shape[1], WIDTH):
            store(hits, y, x, clip(load(hits, y, x) + where(readings(depth, y, x) > 0.0, step, -step), 0.0, 1.0))


@kernel
def _mixture_of_experts(
    first: int,
    stop: int,
    cell: int,
    depth_expert: tuple[Array, Array, Noise, Array],
    color_expert: tuple[tuple[Array, ...], Array, Noise] | None,
    cells: tuple[Array, Array, Array, Array],
    threshold: float,
    probability: Array,
    mask: Array,
    foreground: Array,
) -> None:
    depth, depth_model, depth_noise, hits = depth_expert
    prior, region_depth, region_color, edges = cells
    for band in range(first, stop):
        for x in range(0, depth.shape[1], WIDTH):
            priors, weights, found = rows_around(prior, band, x, cell), rows_around(edges, band, x, cell), splat(0.0)
            depth_of_region = under_pixels(region_depth, band, x, cell)
            color_of_region = under_pixels(region_color, band, x, cell)
            for row in range(cell):
                y = band * cell + row
                here = between_rows(priors, row, cell)
                ratio, has_depth = background_ratio(depth_model, y, x, (readings(depth, y, x),), depth_noise)
                by_depth = posterior(here, ratio)
                by_depth = where(depth_of_region >= 0.0, 0.5 * (by_depth + depth_of_region), by_depth)
                value = where(has_depth, by_depth, 0.0)
                if color_expert is not None:
                    color, model, noise = color_expert
                    ratio, has_color = background_ratio(model, y, x, load_channels(color, y, x, UNSCALED), noise)
                    by_color = 0.5 * (posterior(here, ratio) + color_of_region)
                    weight = clip(between_rows(weights, row, cell), LEAST_WEIGHT, MOST_WEIGHT)
                    depth_weight = where(has_depth, (1.0 - weight) * load(hits, y, x), 0.0)
                    value = mix(by_depth, depth_weight, by_color, where(has_color, weight, 0.0))
                write_result(probability, mask, y, x, value, threshold)
                found += count(value > threshold)
            write_foreground(foreground, band, x, cell, found)


class RegPre(PublishedMethod):
    USES_COLOR = True
    CELL_PERIOD = 0.1  # for the rows of pixels too

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.predictor = RegionPredictor(grid)
        self.hits = grid.pixels(np.float32)
        self._depth_modes, self._color_modes = grid.cells(), tuple(grid.cells() for _ in range(3))
        self._by_depth, self._by_color = grid.cells(), grid.cells()
        self._edges, self._color_edges, self._scratch = grid.cells(), grid.cells(), grid.cells()

    def detect(self, frame: Frame, background: Background, fit: Fit, settings: Settings) -> Detection:
        """Its notes say whether the colour model still holds. If the light has changed too much, that starts again."""
        grid, fixed, noise = self.grid, background.fixed, background.pixel_noise()
        prior = self.predictor.predict(
            frame.cell_depth, self.last_foreground, fixed.background_depth, background.range, frame.seconds
        )
        find_modes((frame.cell_depth,), noise, (self._depth_modes,))
        _judge_regions(
            fixed.cells.model, (self._depth_modes,), (1.0,), background.cell_noise(True), prior, self._by_depth
        )
        color_expert = None
        if fixed.color and frame.color and frame.color.age < HOLD_TIME:
            modes, region_noise = self._find_color_modes(frame.color), color_noise(REGION_NOISE)
            changed = _judge_regions(fixed.color.regions.model, modes, UNSCALED, region_noise, prior, self._by_color)
            if changed * grid.cell_share <= RESTART_SHARE:
                self._weigh_edges(frame.cell_depth, frame.color)
                color_expert = frame.color.pixels, fixed.color.pixels.model, color_noise(PIXEL_NOISE)
        experts, images = ((frame.depth, fixed.pixels.model, noise, self.hits), color_expert), self.new_images()
        cells = prior, self._by_depth, self._by_color, self._edges
        grid.each_band(_mixture_of_experts, *experts, cells, settings.threshold, *images, self.foreground, load=3)
        return self.detection(lambda: images[0], images[1], background, self._depth_modes)._replace(
            notes=color_expert is not None
        )

    def learn(self, frame: Frame, background: Background, found: Detection, memory: float) -> None:
        fixed = background.fixed
        stride = fixed.cell_stride(self.CELL_PERIOD, frame.seconds)
        fixed.pixels.learn(
            (frame.depth,), found.actions, background.pixel_noise(), frame.seconds, memory, stride=stride
        )
        self.grid.each_band(_count_hits, frame.depth, frame.seconds / HIT_MAX, self.hits, load=0.3)
        if frame.color and frame.color.age == 0:
            if not found.notes:
                fixed.color_model().forget()
                self._find_color_modes(frame.color)
            fixed.color_model().learn(
                frame.color.pixels, self._color_modes, found.actions, frame.seconds, memory, strides=(stride, stride)
            )

    def _find_color_modes(self, image: ColorImage) -> tuple[Array, ...]:
        find_modes(image.cells, color_noise(PIXEL_NOISE), self._color_modes)
        return self._color_modes

    def _weigh_edges(self, cell_depth: Array, image: ColorImage) -> None:
        """P_G, the product of the closeness to an edge in depth and in colour."""
        _find_edges(cell_depth, image.cells, self._edges, self._color_edges)
        for edges in self._edges, self._color_edges:
            closeness(edges, self.grid.cells_across(EDGE_DEVIATION), self._scratch, edges)
        self._edges *= self._color_edges
