"""The mixture of Gaussians (Stauffer and Grimson) behind all four experts.

A sample is a tuple of channels: one for depth, three for colour. A mode's weight is the time for
which it has been seen, forgotten exponentially. Divided by the sum of the weights, that is the
papers' weight under a learning rate that falls as 1/n to its floor.
"""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array, Grid, aligned_zeros, under_pixels
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import (
    WIDTH,
    Flags,
    Lanes,
    any_lane,
    load,
    load_channels,
    maximum,
    prefetch,
    splat,
    sqrt,
    store,
    where,
)
from depth_fg_seg.compute.maths import exp
from depth_fg_seg.frames.frame import NO_READING

MODES = 3
WEIGHT, VARIANCE, MEAN = 0, 1, 2  # the fields of a mode; the mean has one for each channel
MATCH = 2.5  # standard deviations within which a sample belongs to a mode
NEW_VARIANCE = 2.0  # of a new mode, in units of the sensor's
BACKGROUND_SHARE = 0.7  # T: the best-ranked modes that reach this weight are the background
FORGOTTEN = 1e-5  # seconds; a lighter mode is dropped before it can become denormal
LONGEST_STRIDE = 128

# What `Mixture.learn` does in a cell.
LEARN = 0
HOLD = 1
RESTART = 2  # forget everything, then learn
FORGET = 3  # forget everything, and learn nothing

Noise = tuple[float, float]  # the sensor's standard deviation is noise[0] + noise[1] * value ** 2
Sample = tuple[Lanes, ...]
# The seconds that a sample stands for, the share of each weight that is kept, and the weight of a lasting mode:
# one that has reached it never fades below it.
Rates = tuple[float, float, float]


@inline
def _column(x: int, channels: int, mode: int, field: int) -> int:
    """All fields of 16 pixels lie together, so that they come from memory as one block."""
    fields = MEAN + channels
    return x * MODES * fields + (mode * fields + field) * WIDTH


@inline
def field_of(model: Array, y: int, x: int, channels: int, mode: int, field: int) -> Lanes:
    return load(model, y, _column(x, channels, mode, field))


@inline
def prefetch_modes(model: Array, y: int, x: int, channels: int) -> None:
    for field in range(MODES * (MEAN + channels)):
        prefetch(model, y, _column(x, channels, 0, field))


@inline
def noise_deviation(noise: Noise, value: Lanes) -> Lanes:
    return noise[0] + noise[1] * value * value


@inline
def noise_variance(noise: Noise, value: Lanes) -> Lanes:
    return noise_deviation(noise, value) * noise_deviation(noise, value)


@inline
def compare(model: Array, y: int, x: int, mode: int, sample: Sample, noise: Noise) -> tuple[Lanes, Lanes, Lanes]:
    """A mode's weight, its variance, and its mean squared distance from the sample per channel."""
    channels = len(sample)
    squared = splat(0.0)
    for channel in range(channels):
        difference = sample[channel] - field_of(model, y, x, channels, mode, MEAN + channel)
        squared += difference * difference
    least = noise_variance(noise, field_of(model, y, x, channels, mode, MEAN))
    variance = maximum(field_of(model, y, x, channels, mode, VARIANCE), least)
    return field_of(model, y, x, channels, mode, WEIGHT), variance, squared * (1.0 / channels)


@inline
def _merit(model: Array, y: int, x: int, channels: int, mode: int, weight: Lanes, noise: Noise) -> Lanes:
    """Over the variance, this is the square of the rank: weight / deviation, in units of the noise at that depth."""
    return weight * weight * noise_variance(noise, field_of(model, y, x, channels, mode, MEAN))


@inline
def _density(weight: Lanes, variance: Lanes, squared: Lanes, channels: int) -> Lanes:
    precision = 1.0 / variance
    peak = sqrt(precision * (0.5 / np.pi))
    return weight * (peak if channels == 1 else peak * peak * peak) * exp(-0.5 * channels * squared * precision)


@inline
def likelihood(model: Array, y: int, x: int, sample: Sample, noise: Noise) -> tuple[Lanes, Flags]:
    """The density of the sample under the background modes, and whether there are any."""
    channels = len(sample)
    weight0, variance0, squared0 = compare(model, y, x, 0, sample, noise)
    weight1, variance1, squared1 = compare(model, y, x, 1, sample, noise)
    weight2, variance2, squared2 = compare(model, y, x, 2, sample, noise)
    merit0 = _merit(model, y, x, channels, 0, weight0, noise)
    merit1 = _merit(model, y, x, channels, 1, weight1, noise)
    merit2 = _merit(model, y, x, channels, 2, weight2, noise)
    # Cross-multiplied, as division is slow.
    one_above_0, two_above_0 = merit1 * variance0 > merit0 * variance1, merit2 * variance0 > merit0 * variance2
    two_above_1 = merit2 * variance1 > merit1 * variance2
    # Instead of sorting: a mode is background unless those ranked above it already reach the share.
    enough = BACKGROUND_SHARE * (weight0 + weight1 + weight2)
    kept0 = where(where(one_above_0, weight1, 0.0) + where(two_above_0, weight2, 0.0) < enough, weight0, 0.0)
    kept1 = where(where(one_above_0, 0.0, weight0) + where(two_above_1, weight2, 0.0) < enough, weight1, 0.0)
    kept2 = where(where(two_above_0, 0.0, weight0) + where(two_above_1, 0.0, weight1) < enough, weight2, 0.0)
    density = _density(kept0, variance0, squared0, channels)
    if any_lane(kept1 > 0.0):
        density += _density(kept1, variance1, squared1, channels)
    if any_lane(kept2 > 0.0):
        density += _density(kept2, variance2, squared2, channels)
    return density / maximum(kept0 + kept1 + kept2, FORGOTTEN), enough > 0.0


@inline
def heaviest(model: Array, y: int, x: int, channels: int, field: int) -> Lanes:
    """A field of the mode with the most weight; 0 where nothing has been seen."""
    most, value = splat(0.0), splat(0.0)
    for mode in range(MODES):
        weight = field_of(model, y, x, channels, mode, WEIGHT)
        value = where(weight > most, field_of(model, y, x, channels, mode, field), value)
        most = maximum(weight, most)
    return value


@inline
def heaviest_depth(model: Array, y: int, x: int, noise: Noise) -> tuple[Lanes, Lanes]:
    """The mean and the deviation of a depth mixture's heaviest mode."""
    mean = heaviest(model, y, x, 1, MEAN)
    return mean, sqrt(maximum(heaviest(model, y, x, 1, VARIANCE), noise_variance(noise, mean)))


@inline
def _update_mode(
    model: Array,
    y: int,
    x: int,
    mode: int,
    sample: Sample,
    weight: Lanes,
    squared: Lanes,
    matched: Flags,
    replaced: Flags,
    new_variance: Lanes,
    seconds: float,
) -> None:
    channels = len(sample)
    touched = matched | replaced
    weight = where(replaced, 0.0, weight) + where(touched, seconds, 0.0)
    store(model, y, _column(x, channels, mode, WEIGHT), where(weight > FORGOTTEN, weight, 0.0))
    if not any_lane(touched):
        return
    rate = where(touched, seconds / weight, 0.0)
    variance = field_of(model, y, x, channels, mode, VARIANCE)
    variance = where(replaced, new_variance, maximum(variance + rate * (squared - variance), FORGOTTEN))
    store(model, y, _column(x, channels, mode, VARIANCE), variance)
    for channel in range(channels):
        mean = field_of(model, y, x, channels, mode, MEAN + channel)
        mean += rate * (sample[channel] - mean)
        store(model, y, _column(x, channels, mode, MEAN + channel), where(mean > FORGOTTEN, mean, 0.0))


@inline
def _faded(weight: Lanes, decay: Lanes, lasting: Lanes) -> Lanes:
    return maximum(weight * decay, where(weight >= lasting, lasting, 0.0))


@inline
def update(
    model: Array, y: int, x: int, sample: Sample, seen: Flags, restart: Flags, noise: Noise, rates: Rates
) -> None:
    """One step of online EM where `seen`."""
    seconds, kept, lasting = rates
    weight0, variance0, squared0 = compare(model, y, x, 0, sample, noise)
    weight1, variance1, squared1 = compare(model, y, x, 1, sample, noise)
    weight2, variance2, squared2 = compare(model, y, x, 2, sample, noise)
    decay, least = where(restart, 0.0, where(seen, kept, 1.0)), where(restart, 0.0, lasting)
    weight0, weight1, weight2 = (
        _faded(weight0, decay, least),
        _faded(weight1, decay, least),
        _faded(weight2, decay, least),
    )

    # The heaviest of the modes that match takes the sample. If none does, the lightest gives way.
    claim0 = where(squared0 < MATCH**2 * variance0, weight0, 0.0)
    claim1 = where(squared1 < MATCH**2 * variance1, weight1, 0.0)
    claim2 = where(squared2 < MATCH**2 * variance2, weight2, 0.0)
    best = maximum(claim0, maximum(claim1, claim2))
    matched, unmatched = seen & (best > 0.0), seen & (best <= 0.0)
    matched0 = matched & (claim0 == best)
    matched1 = matched & (claim1 == best) & ~matched0
    matched2 = matched & ~(matched0 | matched1)
    replaced0 = unmatched & (weight0 <= weight1) & (weight0 <= weight2)
    replaced1 = unmatched & (weight1 <= weight2) & ~replaced0
    replaced2 = unmatched & ~(replaced0 | replaced1)

    new_variance = NEW_VARIANCE * noise_variance(noise, sample[0])
    _update_mode(model, y, x, 0, sample, weight0, squared0, matched0, replaced0, new_variance, seconds)
    _update_mode(model, y, x, 1, sample, weight1, squared1, matched1, replaced1, new_variance, seconds)
    _update_mode(model, y, x, 2, sample, weight2, squared2, matched2, replaced2, new_variance, seconds)


@kernel
def _learn(
    first: int,
    stop: int,
    cell: int,
    model: Array,
    images: tuple[Array, ...],
    factors: tuple[float, ...],
    actions: Array,
    rows_due: tuple[int, int],
    noise: Noise,
    rates: Rates,
) -> None:
    phase, stride = rows_due
    for band in range(first, stop):
        restarts = splat(0.0)
        for x in range(0, actions.shape[1] if stride > 1 else 0, WIDTH):
            restarts = maximum(restarts, load(actions, band, x))
        for y in range(band * cell, (band + 1) * cell):
            due = y % stride == phase
            for x in range(0, images[0].shape[1] if due or any_lane(restarts >= RESTART) else 0, WIDTH):
                action = under_pixels(actions, band, x, cell)
                restart, seen = action >= RESTART, (action == RESTART) | (action == (LEARN if due else RESTART))
                if any_lane(restart | seen):
                    sample = load_channels(images, y, x, factors)
                    if len(sample) == 1:
                        seen &= (sample[0] > 0.0) & (sample[0] < NO_READING)
                    update(model, y, x, sample, seen, restart, noise, rates)


@kernel
def _heaviest_depth(model: Array, out: Array) -> None:
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], WIDTH):
            store(out, y, x, heaviest(model, y, x, 1, MEAN) + 0.5)


def stride_for(period: float, seconds: float) -> int:
    """Gives each row a turn in about this time. It is a power of two, so that jitter passes over no row."""
    return int(min(2 ** round(math.log2(max(period / seconds, 1))), LONGEST_STRIDE))


class Mixture:
    """One mixture for each pixel, or for each cell."""

    def __init__(self, grid: Grid, channels: int, of_pixels: bool, lasting: float = 0.0) -> None:
        rows, columns = grid.pixel_shape if of_pixels else grid.cell_shape
        self.model = aligned_zeros(rows, columns * MODES * (MEAN + channels))
        self.updates = 0
        self._grid, self._of_pixels, self._lasting = grid, of_pixels, lasting
        self._unscaled = (1.0,) * channels

    def learn(
        self,
        images: tuple[Array, ...],
        actions: Array,
        noise: Noise,
        seconds: float,
        memory: float,
        factors: tuple[float, ...] | None = None,
        stride: int = 1,
    ) -> None:
        """Take in a frame that stands for `seconds`. With a stride, the rows take turns."""
        stride = stride if self.updates else 1
        rows_due = self.updates % stride, stride
        seconds *= stride
        rates = seconds, math.exp(-seconds / memory), self._lasting
        args = self.model, images, factors or self._unscaled, actions, rows_due, noise, rates
        if self._of_pixels:
            self._grid.each_band(_learn, *args, load=2 * len(images) / stride)
        else:
            _learn(0, len(self.model), 1, *args)
        self.updates += 1

    def modes(self) -> Array:
        """A copy, indexed by row, column, mode and field."""
        rows, columns = self._grid.shape if self._of_pixels else self._grid.cells_used
        blocks = self._blocks()
        return np.array(blocks.reshape(len(blocks), -1, *blocks.shape[3:])[:rows, :columns])

    def set_modes(self, modes: Array) -> None:
        """The reverse of `modes`."""
        blocks = self._blocks()
        padded = np.zeros((len(blocks), blocks.shape[1] * WIDTH, *blocks.shape[3:]), np.float32)
        padded[: len(modes), : modes.shape[1]] = modes
        blocks[:], self.updates = padded.reshape(blocks.shape), 1

    def _blocks(self) -> Array:
        return np.moveaxis(self.model.reshape(len(self.model), -1, MODES, MEAN + len(self._unscaled), WIDTH), 4, 2)

    def forget(self) -> None:
        if self.updates:
            self.model[:], self.updates = 0, 0

    def most_probable_depth(self) -> Array:
        """DBG, the mean of each pixel's heaviest mode, in whole millimetres."""
        depth = self._grid.pixels(np.uint16)
        _heaviest_depth(self.model, depth)
        return depth
