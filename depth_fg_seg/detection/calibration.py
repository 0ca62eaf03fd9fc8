"""From a pixel's belief to its probability. A belief is held in a byte, as a level, until someone reads it.

The two curves are fitted to the share of pixels that are foreground.
"""

from functools import lru_cache

import numpy as np

from depth_fg_seg.compute.grid import Array

TOP = 255  # the level of a pixel that is certain
SUREST = 9.0  # on depth alone, levels are even in log-odds, from minus this to this. With colour, even in belief

# Beliefs, and their probabilities. The step over one half ends at the first value that an 8-bit image shows above it.
# A sensor draws objects wider than they are, so only a pixel that its region and its reading agree on is certain.
_ON_DEPTH = (
    (0.0, 0.12, 0.17, 0.25, 0.44, 0.5, 0.5001, 0.565, 0.62, 0.82, 0.9995, 0.99951),
    (0.0, 0.11, 0.19, 0.33, 0.44, 0.5, 0.504, 0.57, 0.68, 0.72, 0.78, 1.0),
)
# Colour sees the true outline, so what it leaves in doubt is mostly a shadow.
_WITH_COLOR = (
    (0.0, 0.1, 0.15, 0.2, 0.24, 0.573, 0.5731, 0.63, 0.7, 0.73, 0.85, 0.89, 0.96, 1.0),
    (0.0, 0.08, 0.17, 0.22, 0.31, 0.34, 0.504, 0.58, 0.62, 0.73, 0.77, 0.85, 0.92, 1.0),
)


@lru_cache(2)
def probabilities(with_color: bool) -> Array:
    """Of each level."""
    shares = np.arange(TOP + 1) / TOP
    beliefs = shares if with_color else 1 / (1 + np.exp(SUREST * (1 - 2 * shares)))
    curve = np.interp(beliefs, *(_WITH_COLOR if with_color else _ON_DEPTH))
    return np.floor(255 * curve + 0.49).astype(np.float32) / np.float32(255)


@lru_cache(8)
def highest_level_within(threshold: float, with_color: bool) -> float:
    return float(np.count_nonzero(threshold >= probabilities(with_color)) - 1)
