"""The samples seen from above. Each body is a hill of surface area over the floor, however it is cut in the picture."""

import math

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel

MOST_HILLS = 255  # beyond this, the lowest are left out
_BIN = 0.1  # metres
_RADIUS = 0.22  # metres over which area is spread: wide enough for a trunk to have one top
_ADJACENT = 0.17  # metres between bins that touch
_SIDE = 512  # bins; the table wraps round after 51 m
_NEIGHBOURS = 12  # half of the 5x5 bins round one

_BIN_TYPE = np.dtype(
    [(name, "f4") for name in ("x", "y", "area", "pixels", "top", "density")]
    + [(name, "i4") for name in ("slot", "uphill", "hill")]
)
_LINK = np.dtype([("first", "i4"), ("second", "i4")])
_SADDLE = np.dtype([("density", "f4"), ("top", "f4")])  # the most of each where two hills touch
# `owner` is the hill that this one has joined, or itself. `claim` and `track` are indices of tracks, or -1.
HILL = np.dtype(
    [(name, "f4") for name in ("x", "y", "area", "pixels", "top", "peak")]
    + [(name, "i4") for name in ("owner", "claim", "held", "track")]
)


class Density:
    def __init__(self, most_samples: int) -> None:
        self._table = np.full(_SIDE * _SIDE, -1, np.int16)
        self._bins, self._links = np.zeros(most_samples, _BIN_TYPE), np.zeros(most_samples * _NEIGHBOURS, _LINK)
        self._hills = np.zeros(MOST_HILLS, HILL)
        self.saddles = np.zeros((MOST_HILLS, MOST_HILLS), _SADDLE)

    def hills(self, samples: Array) -> Array:
        """Sets each sample's group to its hill, or to -1."""
        bins = self._bins[: _fill_bins(samples, self._table, self._bins)]
        links = self._links[: _spread(bins, self._table, self._links)]
        return self._hills[: _climb(samples, bins, links, self._hills, self.saddles)]


@kernel
def _fill_bins(samples: Array, table: Array, bins: Array) -> int:
    count = 0
    for sample in samples:
        slot = (math.floor(sample.x / _BIN) * _SIDE + math.floor(sample.y / _BIN)) & (_SIDE * _SIDE - 1)
        if table[slot] < 0:
            table[slot], new = count, bins[count]
            new.x = new.y = new.area = new.pixels = 0.0
            new.top, new.slot, new.uphill = sample.z, slot, count
            count += 1
        sample.group = table[slot]
        own = bins[sample.group]
        own.x += sample.area * sample.x
        own.y += sample.area * sample.y
        own.area += sample.area
        own.pixels += sample.pixels
        own.top = max(own.top, sample.z)
    for index in range(count):
        own = bins[index]
        own.x, own.y, own.density = own.x / own.area, own.y / own.area, own.area
    return count


@kernel
def _spread(bins: Array, table: Array, links: Array) -> int:
    """Smooth the density, list the bins that touch, and leave the table empty."""
    count = 0
    for index in range(len(bins)):
        own = bins[index]
        for place in range(_NEIGHBOURS + 1, 2 * _NEIGHBOURS + 1):
            neighbour = table[(own.slot + (place // 5 - 2) * _SIDE + place % 5 - 2) & (_SIDE * _SIDE - 1)]
            if neighbour >= 0:
                other = bins[neighbour]
                squared = (own.x - other.x) ** 2 + (own.y - other.y) ** 2
                weight = max(1 - squared * (1 / _RADIUS**2), 0.0) ** 2
                own.density += weight * other.area
                other.density += weight * own.area
                links[count].first, links[count].second = index, neighbour
                count += squared < _ADJACENT**2
    for own in bins:
        table[own.slot] = -1
    return count


@inline
def raise_saddle(saddles: Array, first: int, second: int, density: float, top: float) -> None:
    there, back = saddles[first, second], saddles[second, first]
    there.density = back.density = max(there.density, density)
    there.top = back.top = max(there.top, top)


@kernel
def _climb(samples: Array, bins: Array, links: Array, hills: Array, saddles: Array) -> int:
    for link in links:
        first, second = bins[link.first], bins[link.second]
        if second.density > bins[first.uphill].density:
            first.uphill = link.second
        if first.density > bins[second.uphill].density:
            second.uphill = link.first

    count, lowest = MOST_HILLS + 1, 0.0
    while count > MOST_HILLS:
        count = 0
        for index in range(len(bins)):
            is_top = bins[index].uphill == index and bins[index].density >= lowest
            bins[index].hill = count if is_top else -1
            count += is_top
        lowest = 1.3 * lowest + 1e-5
    for index in range(count):
        hill = hills[index]
        hill.x = hill.y = hill.area = hill.pixels = hill.peak = 0.0
        hill.top, hill.owner, hill.claim, hill.held, hill.track = -np.inf, index, -1, False, -1
        for other in range(count):
            saddles[index, other].density, saddles[index, other].top = 0.0, -np.inf

    for own in bins:
        while bins[own.uphill].uphill != own.uphill:
            own.uphill = bins[own.uphill].uphill
        own.hill = bins[own.uphill].hill
        if own.hill >= 0:
            hill = hills[own.hill]
            hill.area += own.area
            hill.pixels += own.pixels
            hill.x += (own.x - hill.x) * own.area / hill.area
            hill.y += (own.y - hill.y) * own.area / hill.area
            hill.top, hill.peak = max(hill.top, own.top), max(hill.peak, own.density)
    for link in links:
        first, second = bins[link.first], bins[link.second]
        if first.hill != second.hill and min(first.hill, second.hill) >= 0:
            raise_saddle(
                saddles, first.hill, second.hill, min(first.density, second.density), min(first.top, second.top)
            )
    for sample in samples:
        sample.group = bins[sample.group].hill
    return count
