"""Mean-shift regions on the grid of cells: each cell takes the mode of the region that it is in."""

from depth_fg_seg.background.mixture import Noise, noise_variance
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Lanes, load, maximum, splat, store, where

BANDWIDTH = 3.0  # in standard deviations of a pixel's noise
STEPS = 2

Triple = tuple[Lanes, Lanes, Lanes]


@inline
def _triple(planes: tuple[Array, ...], y: int, x: int) -> Triple:
    """Up to three channels. The compiler drops the arithmetic on those that are not there."""
    if len(planes) == 1:
        return load(planes[0], y, x), splat(0.0), splat(0.0)
    return load(planes[0], y, x), load(planes[len(planes) // 2], y, x), load(planes[-1], y, x)


@inline
def _climb(planes: tuple[Array, ...], y: int, x: int, mode: Triple, narrowness: Lanes) -> Triple:
    """One step uphill: the mean of the 3 x 3 cells, weighted by how like the mode they are."""
    first, second, third, summed = splat(0.0), splat(0.0), splat(0.0), splat(1e-6)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            value = _triple(planes, row, column)
            offset = value[0] - mode[0], value[1] - mode[1], value[2] - mode[2]
            squared = offset[0] * offset[0]
            if len(planes) > 1:
                squared += offset[1] * offset[1] + offset[2] * offset[2]
            weight = maximum(1.0 - squared * narrowness, 0.0)
            first, second, third = first + weight * offset[0], second + weight * offset[1], third + weight * offset[2]
            summed += weight
    share = 1.0 / summed
    return mode[0] + first * share, mode[1] + second * share, mode[2] + third * share


@kernel
def find_modes(planes: tuple[Array, ...], noise: Noise, modes: tuple[Array, ...]) -> None:
    for y in range(planes[0].shape[0]):
        for x in range(0, planes[0].shape[1], WIDTH):
            mode = start = _triple(planes, y, x)
            narrowness = 1.0 / (BANDWIDTH**2 * len(planes) * noise_variance(noise, start[0]))
            for _ in range(STEPS):
                mode = _climb(planes, y, x, mode, narrowness)
            for channel in range(len(planes)):
                store(modes[channel], y, x, where(start[channel] > 0.0, mode[channel], 0.0))
