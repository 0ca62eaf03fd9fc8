"""The Python API beside OpenCV's MOG2: python benchmarks/core.py [stages] [sizes] [hard_cases] [memory] [soak]"""

import time
import tracemalloc
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from unittest.mock import patch

import cv2
import numpy as np
import psutil
from common import SIZES, VGA, choose, heading, row, walk
from staging import box, f_measure, room
from test_properties import assert_healthy

from depth_fg_seg import Segmenter
from depth_fg_seg.frames.frame import FrameReader
from depth_fg_seg.odometry.registration import Registration
from depth_fg_seg.pipeline import BY_NAME, Pipeline
from depth_fg_seg.reporting.reporter import Reporter
from depth_fg_seg.simulation import scene

RUNS = [("fused", False), ("fused", True), ("bayesnet", False), ("regpre", True), ("mog", False)]
TURNS = 3
SETTLING = 70  # frames, until the model is no longer young


def milliseconds(apply, frames, learned=()):
    """For one frame. The model first sees `learned`, or else the start of the film."""
    for frame in islice(cycle(learned or frames[:20]), SETTLING):
        apply(*frame)
    began = time.perf_counter()
    for frame in frames:
        apply(*frame)
    return 1000 * (time.perf_counter() - began) / len(frames)


def ours(method, frames, learned=()):
    return milliseconds(Segmenter(method).apply, frames, learned)


def mog2(frames):
    """One model for each stream, on 8-bit depth that is made beforehand."""
    streams = [[(cv2.convertScaleAbs(frame[0], alpha=1 / 32),) for frame in frames]]
    streams += [[frame[1:] for frame in frames]] * (len(frames[0]) - 1)
    return sum(milliseconds(cv2.createBackgroundSubtractorMOG2(detectShadows=False).apply, each) for each in streams)


def best(*timers):
    """In turns, so that a busy moment hits all alike."""
    return np.min([[timer() for timer in timers] for _ in range(TURNS)], axis=0)


def streams(frames, color):
    return [frame[: 1 + color] for frame in frames]


def title(method, color):
    return f"`{method}`{', RGB-D' * color}"


def timed_stages(method, frames):
    spent, owner = Counter(), BY_NAME[method]
    stages = [(FrameReader, "read"), (Registration, "register"), (owner, "detect"), (Reporter, "report")]
    stages += [(Pipeline, "_learn")]

    def timed(name, function):
        def call(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent[name] += 1000 * (time.perf_counter() - began) / len(frames)
            return result

        return call

    segmenter = Segmenter(method)
    milliseconds(segmenter.apply, frames)
    with ExitStack() as stack:
        for part, name in stages:
            stack.enter_context(patch.object(part, name, timed(name, getattr(part, name))))
        for frame in frames:
            timed("all", segmenter.apply)(*frame)
    return [spent[name] for name in ("read", "register", "detect", "report", "_learn", "all")]


def stages():
    heading("Size", "Method", "Read", "Register", "Detect", "Report", "Learn", "All, ms", "MOG2, ms")
    for size, shape in SIZES.items():
        film = walk(shape)
        for method, color in RUNS:
            frames = streams(film, color)
            turns = [[*timed_stages(method, frames), mog2(frames)] for _ in range(TURNS if shape <= VGA else 1)]
            row(size, title(method, color), *np.min(turns, axis=0))


def sizes():
    films = {size: streams(walk(shape), False) for size, shape in SIZES.items()}
    films["640x480, float"] = [(depth / np.float32(1000),) for (depth,) in films["640x480"]]
    times = best(*(partial(ours, "fused", frames) for frames in films.values()))
    costs = times / [frames[0][0].size for frames in films.values()]
    heading("Depth", "ms", "Time a pixel, over that at VGA")
    for cells in zip(films, times, costs / costs[1], strict=True):
        row(*cells)


def hard_cases():
    rng, film, half = np.random.default_rng(0), walk(VGA), room(VGA)
    half.paint(box(VGA, 0, 1, 0.25, 0.75), 1.2, (60, 60, 200))

    def filmed(staged):
        return [(scene.kinect(staged.depth, rng), scene.color_camera(staged.color, rng)) for _ in range(30)]

    cases = {
        "Two people": film,
        "Half of the picture foreground": filmed(half),
        "Pure noise": [
            (rng.integers(0, 9000, VGA, np.uint16), rng.integers(0, 256, (*VGA, 3), np.uint8)) for _ in range(30)
        ],
        "The second after a knock": filmed(room(VGA, turn=0.04)),
    }
    times = [
        best(*(partial(ours, "fused", streams(frames, color), streams(film[:20], color)) for frames in cases.values()))
        for color in (False, True)
    ]
    heading("Time over the usual", "Depth", "RGB-D")
    for cells in zip(cases, *(each / each[0] for each in times), strict=True):
        row(*cells)


def memory():
    heading("Bytes a pixel", *SIZES)
    films = [walk(shape, 3) for shape in SIZES.values()]
    for method, color in RUNS:
        Segmenter(method).warm_up()
        used = []
        for film in films:
            tracemalloc.start()
            segmenter = Segmenter(method)
            for frame in streams(film, color):
                segmenter.apply(*frame)
            used.append(round(tracemalloc.get_traced_memory()[0] / film[0][0].size))
            tracemalloc.stop()
        row(title(method, color), *used)


def soak():
    """Each minute of frames is followed by a gap of an hour."""
    film, segmenter, count = walk(VGA, 100), Segmenter(), 0
    heading("Frames", "Days", "ms", "MOG2, ms", "Memory, MB", "F")
    for _ in range(5):
        times, scores = [], []
        for depth, color, truth in islice(cycle(film), 20_000):
            stamp, count = count / 30 + 3600 * (count // 1800), count + 1
            began = time.perf_counter()
            result = segmenter.apply(depth, color, 1.8e9 + stamp)
            times.append(1000 * (time.perf_counter() - began))
            if truth.any():
                scores.append(f_measure(result, truth))
        assert_healthy(segmenter)
        megabytes = round(psutil.Process().memory_info().rss / 1e6)
        row(count, stamp / 86400, np.median(times), mog2(streams(film, True)), megabytes, f"{np.mean(scores):.4f}")


if __name__ == "__main__":
    choose([stages, sizes, hard_cases, memory, soak])
