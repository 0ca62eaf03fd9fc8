"""Neighbourhood operations on planes of cells."""

from depth_fg_seg.compute.grid import MARGIN, Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, maximum, minimum, splat, store, where
from depth_fg_seg.compute.maths import exp


@inline
def greatest_around(plane: Array, y: int, x: int) -> Lanes:
    """The maximum over 3 x 3 cells, of values that are not negative."""
    greatest = splat(0.0)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            greatest = maximum(greatest, load(plane, row, column))
    return greatest


@inline
def any_around(flags: Array, y: int, x: int) -> Flags:
    found = splat(0.0) > 0.0
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            found |= load(flags, row, column) > 0.0
    return found


@inline
def least_around(plane: Array, y: int, x: int) -> Lanes:
    least = load(plane, y, x)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            least = minimum(least, load(plane, row, column))
    return least


@inline
def sum_around(plane: Array, y: int, x: int, radius: int) -> Lanes:
    result = splat(0.0)
    for row in range(y - radius, y + radius + 1):
        across = splat(0.0)
        for column in range(x - radius, x + radius + 1):
            across += load(plane, row, column)
        result += across
    return result


def closeness_radius(deviation: float) -> int:
    return min(int(3.0 * deviation) + 1, MARGIN)


def closeness(marked: Array, deviation: float, scratch: Array, out: Array) -> None:
    """exp(-d² / 2σ²), where d is the distance to the nearest cell above 0.5, or 0 beyond `closeness_radius`."""
    _closeness(marked, deviation, closeness_radius(deviation), scratch, out)


@kernel
def _closeness(marked: Array, deviation: float, radius: int, scratch: Array, out: Array) -> None:
    """The squared distance splits into its two axes, so two short passes give it exactly."""
    beyond = radius * radius + 1.0  # planes hold beyond - d², so that the margin's zeros mean "far"
    rows, columns = marked.shape
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            best = splat(0.0)
            if any_lane(load(marked, y, x - radius) + load(marked, y, x) + load(marked, y, x + radius) > 0.5):
                for step in range(-radius, radius + 1):
                    best = maximum(best, where(load(marked, y, x + step) > 0.5, beyond - step * step, 0.0))
            store(scratch, y, x, best)
    for y in range(rows):
        for x in range(0, columns, WIDTH):
            best = splat(0.0)
            for step in range(max(-radius, -y), min(radius + 1, rows - y)):
                best = maximum(best, load(scratch, y + step, x) - step * step)
            if any_lane(best > 0.0):
                best = where(best > 0.0, exp((best - beyond) * (0.5 / deviation**2)), 0.0)
            store(out, y, x, best)


@inline
def gradient(planes: tuple[Array, ...], y: int, x: int) -> Lanes:
    """The largest difference between opposite neighbours, in any channel."""
    largest = splat(0.0)
    for channel in range(len(planes)):
        plane = planes[channel]
        largest = maximum(largest, abs(load(plane, y, x + 1) - load(plane, y, x - 1)))
        largest = maximum(largest, abs(load(plane, min(y + 1, len(plane) - 1), x) - load(plane, max(y - 1, 0), x)))
    return largest
