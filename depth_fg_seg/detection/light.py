"""Telling a change of light from a change of surface."""

import numpy as np

from depth_fg_seg.background.color import Gains
from depth_fg_seg.background.mixture import MEAN, Noise, Sample, heaviest
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, maximum, minimum, splat, store, where
from depth_fg_seg.compute.maths import clip, count, total
from depth_fg_seg.detection.fusion import background_ratio

SATURATED = 245.0
DARKEST_SHADOW, BRIGHTEST_PATCH = 0.4, 1.7  # local gains that count as light
FLICKER = 0.08  # a local gain this near to 1 is no change at all
TINT = 0.05  # by this share of its brightness, light may also change a colour's hue
_PROBES = 64  # vectors of cells that measure the gain


@inline
def heaviest_color(model: Array, y: int, x: int) -> Sample:
    return heaviest(model, y, x, 3, MEAN), heaviest(model, y, x, 3, MEAN + 1), heaviest(model, y, x, 3, MEAN + 2)


@inline
def _lit_like(sample: Sample, background_color: Sample, gain: Lanes, factors: Gains, noise: Noise) -> Flags:
    """Whether the sample is the usual colour under a local gain. A saturated value is only a bound."""
    squared, brightness = splat(0.0), splat(0.0)
    for channel in range(3):
        lit = gain * background_color[channel]
        error = sample[channel] - lit
        error = where(sample[channel] > SATURATED * factors[channel], maximum(error, 0.0), error)
        error = where(background_color[channel] > SATURATED, minimum(error, 0.0), error)
        squared, brightness = squared + error * error, brightness + lit * lit
    return squared < (3.0 * noise[0]) ** 2 + TINT**2 * brightness


@inline
def color_change(
    model: Array, y: int, x: int, sample: Sample, factors: Gains, noise: Noise
) -> tuple[Flags, Flags, Flags]:
    """Whether the colour has changed, whether light cannot explain that, and whether there is a model."""
    ratio, known = background_ratio(model, y, x, sample, noise)
    changed = known & (ratio < 1.0)
    if not any_lane(changed):
        return changed, changed, known
    background_color = heaviest_color(model, y, x)
    gain = (sample[0] * background_color[0] + sample[1] * background_color[1] + sample[2] * background_color[2]) / (
        background_color[0] * background_color[0]
        + background_color[1] * background_color[1]
        + background_color[2] * background_color[2]
        + 1.0
    )
    changed &= ~_lit_like(sample, background_color, clip(gain, 1.0 - FLICKER, 1.0 + FLICKER), factors, noise)
    return (
        changed,
        changed & ~_lit_like(sample, background_color, clip(gain, DARKEST_SHADOW, BRIGHTEST_PATCH), factors, noise),
        known,
    )


@inline
def _median(ratios: Array, channel: int) -> float:
    """Of the ratios that are not negative, by bisection. 1 if there are hardly any."""
    usable = splat(0.0)
    for x in range(0, ratios.shape[1], WIDTH):
        usable += count(load(ratios, channel, x) >= 0.0)
    if total(usable) < WIDTH:
        return 1.0
    low, high = 0.0, 8.0
    for _ in range(12):
        middle, above = (low + high) / 2, splat(0.0)
        for x in range(0, ratios.shape[1], WIDTH):
            above += count(load(ratios, channel, x) > middle)
        low, high = (middle, high) if 2 * total(above) > total(usable) else (low, middle)
    return high


@kernel
def _measure_gains(model: Array, color: tuple[Array, ...], in_depth: Array, in_color: Array, ratios: Array) -> Gains:
    rows, vectors = in_depth.shape[0], in_depth.shape[1] // WIDTH
    for probe in range(_PROBES):
        y, x = rows * probe // _PROBES, int(probe * 0.618034 % 1 * vectors) * WIDTH
        background_color, free = heaviest_color(model, y, x), load(in_depth, y, x) + load(in_color, y, x) <= 0.0
        for channel in range(3):
            now = load(color[channel], y, x)
            # Dark to dark says nothing, nor does saturation, unless the cell has left it.
            usable = (
                free
                & (background_color[channel] > 0.0)
                & (background_color[channel] + now > 30.0)
                & (background_color[channel] < SATURATED)
            )
            usable &= (now < SATURATED) | (background_color[channel] < 100.0)
            store(ratios, channel, probe * WIDTH, where(usable, now / maximum(background_color[channel], 1.0), -1.0))
    return _median(ratios, 0), _median(ratios, 1), _median(ratios, 2)


def gains(model: Array, color: tuple[Array, ...], in_depth: Array, in_color: Array) -> Gains:
    """How much brighter each channel is than the model, over the whole picture but for its objects."""
    measured: Gains = _measure_gains(model, color, in_depth, in_color, np.empty((3, _PROBES * WIDTH), np.float32))
    return measured
