"""Planes in inverse depth, inside kernels."""

import numpy as np

from depth_fg_seg.compute.jit import inline

Plane = tuple[float, float, float]  # its product with (right, down, 1) is 1 / depth; so that with a point is 1


@inline
def least_squares_plane(count: float, sums: Plane, squares: Plane, products: tuple[float, float]) -> Plane:
    """From the sums of u, v and w; of uu, uv and vv; and of uw and vw. A point's ray is (u, v), and w is 1 / depth."""
    n = np.float64(count)
    u, v, w = sums[0] / n, sums[1] / n, sums[2] / n
    uu, uv, vv = squares[0] / n - u * u, squares[1] / n - u * v, squares[2] / n - v * v
    uw, vw = products[0] / n - u * w, products[1] / n - v * w
    a, b = (uw * vv - vw * uv) / (uu * vv - uv * uv), (vw * uu - uw * uv) / (uu * vv - uv * uv)
    return a, b, w - a * u - b * v
