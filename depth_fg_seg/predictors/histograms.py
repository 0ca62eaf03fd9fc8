"""The bins of the local depth histograms that both predictors use."""

from depth_fg_seg.compute.jit import inline

BINS = 256
RADIUS = 2  # cells: a window of 20 pixels at VGA, for the papers' 17


def bin_width(far_end: float) -> float:
    """In millimetres. The bins span the scene, so a table top gets finer ones than a hall."""
    return max(1.1 * far_end, 500.0) / BINS


@inline
def bin_of(z: float, per_millimetre: float) -> int:
    return min(max(int(z * per_millimetre), 0), BINS - 1)
