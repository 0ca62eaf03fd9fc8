"""Joining the hills of one body, and keeping those of two bodies apart."""

import math
from typing import Any

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.objects.density import raise_saddle

BODY_AREA = 0.1  # square metres: a small person from above
_TRUNK = 0.3  # metres; the centres of two people are never nearer
_LIMB = 0.75  # metres from the centre of someone upright to a hand or a foot
_BODY_LENGTH = 1.7  # metres; the middle of someone who lies may be hidden
_LYING_HEIGHT = 0.5
_LIMB_SHARE = 0.35  # of the rest of the body's area
_LEG_SHARE = 0.7  # of a body's height; the knees and hands of someone who sits are lower
_HEAD = 0.15  # metres by which a head is above the place where two people touch, at least
_VALLEY = 0.6  # the density between two bodies is below this share of the lower one's
_NOISY_RANGE = 6.0  # metres at which a sensor's noise makes a body twice as deep


@inline
def distance(dx: float, dy: float, x: float, y: float) -> float:
    """The length of a step at a place in the ground frame. Noise is along the ray, so that direction counts less."""
    squared_range = x * x + y * y + 1e-9
    along = (dx * x + dy * y) ** 2 / squared_range
    return math.sqrt(max(dx * dx + dy * dy - along * (1 - 1 / (1 + squared_range / _NOISY_RANGE**2) ** 2), 0.0))


@inline
def _is_part(small: Any, large: Any, apart: float, saddle: Any) -> bool:
    """Whether this picture alone says that the two are one."""
    scale = min(math.sqrt(large.area / BODY_AREA), 1.0)  # two cups may stand closer than two people
    lower, higher = min(small.top, large.top), max(small.top, large.top)
    two_heads = small.area >= BODY_AREA and lower - saddle.top > _HEAD
    if apart < scale * _TRUNK or (saddle.density > _VALLEY * min(small.peak, large.peak) and not two_heads):
        return True
    is_limb = small.area < _LIMB_SHARE * large.area or small.area < BODY_AREA <= large.area
    if higher < _LYING_HEIGHT:
        return apart < scale * (_BODY_LENGTH if is_limb else _BODY_LENGTH * 2 / 3)
    return apart < scale * _LIMB and (is_limb or lower < _LEG_SHARE * higher)


@kernel
def join(hills: Array, saddles: Array, only_trunks: bool) -> None:
    """Each hill joins the nearest larger one that it is a part of, unless two different tracks claim them."""
    changed = True
    while changed:
        changed = False
        for index in range(len(hills)):
            small, best, nearest = hills[index], -1, _TRUNK if only_trunks else math.inf
            if small.owner != index:
                continue
            for other in range(len(hills)):
                large, saddle = hills[other], saddles[index, other]
                if large.owner != other or large.area < small.area or other == index:
                    continue
                dx, dy = small.x - large.x, small.y - large.y
                if dx * dx + dy * dy > (1.5 * _BODY_LENGTH) ** 2 and not saddle.density:
                    continue
                apart = distance(dx, dy, large.x, large.y)
                if apart < nearest and _is_part(small, large, apart, saddle):
                    if min(small.claim, large.claim) >= 0 and apart >= _TRUNK:
                        small.held = large.held = True
                    else:
                        best, nearest = other, apart
            if best >= 0:
                large, changed = hills[best], True
                large.area += small.area
                large.pixels += small.pixels
                large.x += (small.x - large.x) * small.area / large.area
                large.y += (small.y - large.y) * small.area / large.area
                large.top, large.peak = max(large.top, small.top), max(large.peak, small.peak)
                large.claim = max(large.claim, small.claim)
                for other in range(len(hills)):
                    raise_saddle(saddles, best, other, saddles[index, other].density, saddles[index, other].top)
                    if hills[other].owner == index:
                        hills[other].owner = best
