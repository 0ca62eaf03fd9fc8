"""Generated scenes and sensors for the tests."""

from functools import cache

import cv2
import numpy as np

from depth_fg_seg import Segmenter
from depth_fg_seg.frames.frame import FrameReader, Observation
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.simulation import scene

QVGA, VGA, HD = (240, 320), (480, 640), (720, 1280)


def time_of_flight(depth, rng):
    """Noise that is flat in depth and grows to the corners, with stray readings."""
    y, x = np.ogrid[-1 : 1 : depth.shape[0] * 1j, -1 : 1 : depth.shape[1] * 1j]
    reading = 1000 * depth + rng.standard_normal(depth.shape, np.float32) * 5 * (1 + (x * x + y * y) ** 2)
    stray = rng.random(depth.shape, np.float32)
    return np.where(stray < 0.01, 0, np.where(stray > 0.998, reading * 0.6, reading)).round().astype(np.uint16)


def stereo(depth, rng):
    """A RealSense D435's noise, in blotches."""
    blotches = rng.standard_normal((depth.shape[0] // 8, depth.shape[1] // 8), np.float32)
    noise = 1.4 * cv2.resize(blotches, depth.shape[::-1])
    return (1000 * (depth + noise * (1.06e-3 + 7.3e-4 * depth + 3.95e-3 * depth**2))).round().astype(np.uint16)


def noiseless(depth, rng):
    return depth.astype(np.float32)


SENSORS = {"kinect": scene.kinect, "time_of_flight": time_of_flight, "stereo": stereo, "noiseless": noiseless}


@cache
def _room(shape, **view):
    return scene.room(shape, **view)


def room(shape=QVGA, **view):
    return _room(shape, **view).copy()


def with_person(right=0.0, forward=2.5, shape=QVGA, **view):
    staged = room(shape, **view)
    staged.add_person(right, forward)
    return staged


def box(shape, top, bottom, left, right):
    """A rectangle, in shares of the picture."""
    where = np.zeros(shape, bool)
    where[round(top * shape[0]) : round(bottom * shape[0]), round(left * shape[1]) : round(right * shape[1])] = True
    return where


def read(grid, depth, color=None, seconds=1 / 30):
    """A frame as the stages get it."""
    observation = Observation(depth, color, None, CameraModel.guessed(grid.shape))
    return FrameReader(grid).read(observation)._replace(seconds=seconds)


def recall(result, truth):
    return (result.mask[truth] > 0).mean()


def f_measure(result, truth):
    found = result.mask > 0
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


class Camera:
    """Shows scenes to a segmenter through a sensor."""

    def __init__(self, rate=15, sensor="kinect", color=False, seed=0, **settings):
        self.segmenter = Segmenter(**settings)
        self.rate, self.sensor, self.color = rate, SENSORS[sensor], color
        self.rng = np.random.default_rng(seed)
        self.time = 0.0

    def show(self, staged, holes=None):
        depth = self.sensor(staged.depth, self.rng)
        if holes is not None:
            depth[holes] = 0
        self.time += 1 / self.rate
        return self.segmenter.apply(
            depth, scene.color_camera(staged.color, self.rng) if self.color else None, self.time
        )

    def watch(self, staged, seconds, holes=None):
        """`staged` is a scene, or a function from the share of the time that has passed to a scene."""
        count = max(round(seconds * self.rate), 1)
        return [self.show(staged((i + 1) / count) if callable(staged) else staged, holes) for i in range(count)]


def film(count=20, shape=(120, 160), seed=0):
    """(depth, colour, stamp) at 10 Hz. A third of the way in come a walker, and a poster that only colour shows."""
    rng, frames = np.random.default_rng(seed), []
    for i in range(count):
        staged = room(shape) if i < count // 3 else with_person(-1 + 2 * i / count, shape=shape)
        if i >= count // 3:
            staged.paint(box(shape, 0.1, 0.3, 0.66, 0.8), staged.depth, (20, 20, 220))
        frames.append((scene.kinect(staged.depth, rng), scene.color_camera(staged.color, rng), i / 10))
    return frames


def masks_of(frames, **settings):
    """What the Python API gives."""
    segmenter = Segmenter(**settings)
    return np.array([segmenter.apply(*frame).mask for frame in frames])


def depths(count=10, person=False, shape=(120, 160), seed=0, **view):
    rng = np.random.default_rng(seed)
    staged = with_person(shape=shape, **view) if person else room(shape, **view)
    return [scene.kinect(staged.depth, rng) for _ in range(count)]


class Run:
    """A drive through a segmenter. The figures are of the frames from `judged_from` seconds on."""

    def __init__(self, drive, seconds, judged_from=1.0, rate=15, segmenter=None, start=0.0, spoil=None, **inputs):
        self.segmenter, self.states, counts = segmenter or Segmenter(), set(), []
        for self.frame in drive.frames(seconds - start, rate, start):
            arguments = self.frame.inputs(**inputs)
            self.result = self.segmenter.apply(**(spoil(arguments) if spoil else arguments))
            if self.frame.stamp >= judged_from:
                found, true = self.result.mask > 0, self.frame.truth & (self.frame.reading > 0)
                near = cv2.dilate(self.frame.truth.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
                counts.append([(found & true).sum(), true.sum(), (found & ~near).mean()])
                self.states.add(str(self.result.state))
        hits, people, false = np.transpose(counts)
        self.recall, self.false = hits.sum() / people.sum() if people.any() else 1.0, false.mean()
        self.least_recall = np.min(hits[people > 300] / people[people > 300], initial=1.0)

    def assert_right(self, recall=0.9):
        assert self.states == {"tracking"}
        assert self.recall > recall
        assert self.false < 0.002
