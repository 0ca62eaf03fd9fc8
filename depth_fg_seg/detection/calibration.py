"""From a pixel's belief to its probability. A belief is held in a byte, as a level, until someone reads it.

The two curves are fitted to the share of pixels that are foreground.
"""

from functools import lru_cache

import numpy as np

from depth_fg_seg.compute.grid import Array

TOP = 255  # the level of a pixel that is certain
SUREST = 9.0  # on depth alone, levels are even in log-odds, from minus this to this. With colour, even in belief
CERTAIN = 0.9995  # the belief of a pixel that its region and its reading agree on
ABOVE_EVEN = 0.504  # the first probability above one half that an 8-bit image can show


def _on_depth(belief: Array) -> Array:
    """A sensor draws objects wider than they are, so only a pixel inside its region too is more than likely."""
    lean = belief - 0.5
    return np.where(belief > CERTAIN, 1, np.where(lean > 0, ABOVE_EVEN + 0.55 * lean, belief * (1 - 0.5 * lean)))


def _with_color(belief: Array) -> Array:
    """Colour sees the true outline, so what it leaves in doubt is mostly a shadow."""
    lean = belief * (0.7 + 0.3 * belief) - 0.5
    return np.where(lean > 0, ABOVE_EVEN + lean * (0.6 + 0.784 * lean), (lean + 0.5) * (0.675 - 1.25 * lean))


@lru_cache(2)
def probabilities(with_color: bool) -> Array:
    """Of each level."""
    shares = np.arange(TOP + 1) / TOP
    curve = _with_color(shares) if with_color else _on_depth(1 / (1 + np.exp(SUREST * (1 - 2 * shares))))
    return np.floor(255 * curve.clip(0, 1) + 0.49).astype(np.float32) / np.float32(255)


@lru_cache(8)
def highest_level_within(threshold: float, with_color: bool) -> float:
    return float(np.count_nonzero(threshold >= probabilities(with_color)) - 1)
