"""Depth sensors. Each turns exact metres into millimetres, with 0 for no reading."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array

BASELINE = 0.075  # metres between the projector and the camera
Noise = Callable[[int], Array]  # a new image of standard normal noise, in patches of this many pixels


def patches(shape: tuple[int, ...], size: int, rng: np.random.Generator) -> Array:
    coarse = rng.standard_normal((shape[0] // size + 1, shape[1] // size + 1), np.float32)
    return cv2.resize(coarse, shape[::-1]) if size > 1 else coarse[1:, 1:]


def color_camera(color: Array, rng: np.random.Generator) -> Array:
    noisy: Array = cv2.add(color, rng.integers(-3, 4, color.shape, np.int8), dtype=cv2.CV_8U)
    return noisy


def _shadowed(depth: Array, focal_length: float) -> Array:
    """Where something nearer hides the surface from the projector, or from the second camera."""
    seen_at = np.arange(depth.shape[1], dtype=np.float32) - BASELINE * focal_length / depth
    return seen_at > np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1] + 0.5


def structured_light(depth: Array, focal_length: float, noise: Noise) -> Array:
    """A Kinect: patchy noise, steps of disparity, the projector's shadows and dropouts."""
    step = 2.85e-3  # of disparity, per metre
    reading = 1000 / (np.round(1 / (depth * step) + 0.4 * noise(4)) * step)
    return np.where(_shadowed(depth, focal_length) | (noise(4) > 2.0), 0, reading)


def stereo(depth: Array, focal_length: float, noise: Noise) -> Array:
    """A RealSense D435: waves that grow with the square of the distance, and shadows."""
    deviation = 1.06 + depth * (0.73 + 3.95 * depth)  # millimetres
    return np.where(_shadowed(depth, focal_length), 0, 1000 * depth + deviation * (1.2 * noise(12) + 0.7 * noise(4)))


def time_of_flight(depth: Array, focal_length: float, noise: Noise) -> Array:
    """Noise that grows to the corners, dropouts, and pixels that fly between the two sides of an edge."""
    down, right = (np.linspace(-1, 1, size, dtype=np.float32) ** 2 for size in depth.shape)
    chance, deviation = noise(1), 5 * (1 + (down[:, None] + right) ** 2)
    mixed = np.where(chance < -1, cv2.blur(depth, (3, 3)), depth)
    return np.where(chance > 2.3, 0, 1000 * mixed + deviation * noise(1))


@dataclass(frozen=True)
class Sensor:
    model: Callable[[Array, float, Noise], Array]
    farthest: float  # metres
    nearest: float = 0.3
    linger: float = 0.0  # seconds until the noise is all new

    def read(self, depth: Array, focal_length: float, time: float, seed: int = 0) -> Array:
        """The noise follows from the time and the seed alone, so frames can be made in any order."""
        draws, (period, part) = count(), divmod(time / max(self.linger, 1e-4), 1)

        def noise(size: int) -> Array:
            draw, angle = next(draws), part * math.pi / 2
            fading = patches(depth.shape, size, np.random.default_rng([seed, draw, int(period)]))
            if not self.linger:
                return fading
            coming = patches(depth.shape, size, np.random.default_rng([seed, draw, int(period) + 1]))
            return math.cos(angle) * fading + math.sin(angle) * coming

        reading = self.model(depth, focal_length, noise)
        in_range = (reading >= 1000 * self.nearest) & (reading < 1000 * self.farthest) & (depth < 2 * self.farthest)
        return np.where(in_range, reading, 0).round().astype(np.uint16)


STRUCTURED_LIGHT = Sensor(structured_light, farthest=8.0, nearest=0.5, linger=0.1)
STEREO = Sensor(stereo, farthest=10.0, linger=0.6)
TIME_OF_FLIGHT = Sensor(time_of_flight, farthest=7.0)
NOISELESS = Sensor(lambda depth, focal_length, noise: 1000 * depth, farthest=50.0, nearest=0.0)
