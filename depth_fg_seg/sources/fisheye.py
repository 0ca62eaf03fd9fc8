"""The equidistant lens model, in the terms of the rational one that the core knows."""

from collections.abc import Sequence

import numpy as np

from depth_fg_seg.geometry.camera import CameraModel, finite_array

WIDEST = np.radians(75)  # from the axis; towards 90 degrees no pinhole model can follow
LARGEST_ERROR = 0.5  # pixels


def as_rational(pinhole: CameraModel, coefficients: Sequence[float]) -> CameraModel:
    """Fitted over the whole picture. Raises ValueError where it does not fit."""
    if any(coefficients[4:]):
        raise ValueError("an equidistant lens has four coefficients")
    angles = np.linspace(0, WIDEST, 300)
    bent = angles * np.polyval([*finite_array(coefficients[:4], "distortion")[::-1], 1], angles**2)
    corners = pinhole.rays(np.array([[0], [pinhole.shape[0]]]), np.array([0, pinhole.shape[1]]))
    if end := np.argmax(bent >= np.hypot(*corners).max()):
        straight, bent = np.tan(angles[: end + 1]), bent[: end + 1]
        # bent * (1 + k4 r^2 + k5 r^4 + k6 r^6) = r * (1 + k1 r^2 + k2 r^4 + k3 r^6) is linear in the k.
        powers = straight[:, None] ** [2, 4, 6]
        terms = np.c_[straight[:, None] * powers, -bent[:, None] * powers]
        k1, k2, *others = np.linalg.lstsq(terms, bent - straight, rcond=None)[0]
        camera = CameraModel.checked(pinhole.shape, pinhole.matrix, [k1, k2, 0, 0, *others])
        found, _ = camera.rays(np.array(camera.cy), camera.cx + camera.fx * bent)
        if np.abs(np.arctan(found) - angles[: end + 1]).max() * camera.fx < LARGEST_ERROR:
            return camera
    raise ValueError("the equidistant lens is too wide for a pinhole model; use a rectified depth topic")
