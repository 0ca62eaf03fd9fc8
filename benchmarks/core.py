"""The Python API beside OpenCV's MOG2, on generated scenes that no constant was chosen on.

python benchmarks/core.py [headline] [sizes] [stages] [outputs] [hard_cases] [memory] [soak]
"""

import time
import tracemalloc
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from operator import attrgetter
from unittest.mock import patch

import cv2
import numpy as np
import psutil
from common import SIZES, VGA, choose, heading, row
from test_properties import assert_healthy

from depth_fg_seg import Segmenter
from depth_fg_seg.evaluation.peers import Peer
from depth_fg_seg.frames.frame import FrameReader
from depth_fg_seg.objects import Zone
from depth_fg_seg.odometry.registration import Registration
from depth_fg_seg.persistence.schema import MOST_KEYFRAMES
from depth_fg_seg.pipeline import BY_NAME, Pipeline
from depth_fg_seg.reporting.reporter import Reporter
from depth_fg_seg.simulation import Drive, Path, Person, rooms
from depth_fg_seg.simulation.drive import pinhole

RATE, SECONDS, TURNS = 15, 7, 3
SETTLING = RATE  # frames that are not timed
MOTIONS = {"at rest": Path(x=-1.5), "driving": Path([1, 7], x=[-2.7, 0.3], y=[0.4, -0.3], yaw=[-12, 14])}
TWO = Person(Path([1, 7], x=[-0.3, 2.9], y=[-2.5, 1.5])), Person(Path([1.5, 7], x=[0.4, 2.3], y=[2.5, -0.6]))
TEN = [
    Person(
        Path([0.2, 1.6, 7], x=1.4 + 0.22 * n, y=[3.2 * (-1) ** n, 1.3 * (n % 5 / 2 - 1), 1.5 * (n * 3 % 10 / 4.5 - 1)])
    )
    for n in range(10)
]
ZONES = [
    Zone(f"z{n}", np.add([(0, 0), (0.9, 0), (0.9, 0.9), (0, 0.9)], (3 + n // 4, n % 4 - 2)).tolist()) for n in range(8)
]


def film(shape=VGA, motion="at rest", people=TWO, **changes):
    """The arguments of `apply` for each frame, and the truths."""
    drive = replace(Drive(path=MOTIONS[motion], people=people, camera=pinhole(shape), seed=31415), **changes)
    frames = ((each.inputs(color=True), each.truth) for each in drive.frames(SECONDS, RATE))
    return tuple(zip(*frames, strict=True))


def streams(frames, color):
    return [each | {"color": each["color"] if color else None} for each in frames]


def milliseconds(apply, frames):
    """Of each frame."""
    times = []
    for frame in frames:
        began = time.perf_counter()
        apply(frame)
        times.append(time.perf_counter() - began)
    return 1000 * np.array(times[SETTLING:])


def ours(frames, read=lambda _: None, **settings):
    segmenter = Segmenter(**settings)
    segmenter.warm_up()
    return milliseconds(lambda frame: read(segmenter.apply(**frame)), frames)


def mog2(frames):
    """One model for each stream, on 8-bit depth that is made beforehand, with no clean-up."""
    images = [[cv2.convertScaleAbs(each["depth"], alpha=1 / 32) for each in frames]]
    images += [[each["color"] for each in frames]] * (frames[0]["color"] is not None)
    return sum(milliseconds(cv2.createBackgroundSubtractorMOG2(detectShadows=False).apply, each) for each in images)


def best(*timers):
    """In turns, so that a busy moment hits all alike."""
    return np.min([[timer() for timer in timers] for _ in range(TURNS)], axis=0)


def f_measure(segmenter, frames, truths):
    """Over the pixels that have a reading."""
    hits = errors = 0
    for frame, truth in zip(frames, truths, strict=True):
        found, read = segmenter.apply(**frame).mask > 0, frame["depth"] > 0
        hits, errors = hits + np.sum(found & truth & read), errors + np.sum((found != truth) & read)
    return 2 * hits / (2 * hits + errors)


def headline():
    heading("Depth at 640x480", "F", "F of MOG2", "ms", "MOG2, ms", "Share of MOG2's time")
    for motion in MOTIONS:
        frames, truths = film(motion=motion)
        frames = streams(frames, color=False)
        scores = [f"{f_measure(each, frames, truths):.3f}" for each in (Segmenter(), Peer("mog2"))]
        times = best(partial(ours, frames), partial(mog2, frames)).mean(1)
        row(motion, *scores, *times, times[0] / times[1])


def sizes():
    inputs = [(motion, color) for motion in MOTIONS for color in (False, True)]
    heading("ms, and share of MOG2's", *(f"{motion}{', RGB-D' * color}" for motion, color in inputs))
    for size, shape in SIZES.items():
        films = {motion: film(shape, motion)[0] for motion in MOTIONS}
        runs = (streams(films[motion], color) for motion, color in inputs)
        times = (best(partial(ours, frames), partial(mog2, frames)).mean(1) for frames in runs)
        row(size, *(f"{own:.1f} ({own / theirs:.2f})" for own, theirs in times))


def timed_stages(method, frames):
    stages = [(FrameReader, "read"), (Registration, "register"), (BY_NAME[method], "detect"), (Reporter, "report")]
    stages, spent = [*stages, (Pipeline, "_learn")], Counter()

    def timed(name, function):
        def call(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent[name] += 1000 * (time.perf_counter() - began) / len(frames)
            return result

        return call

    Segmenter(method).warm_up()
    with ExitStack() as stack:
        for part, name in stages:
            stack.enter_context(patch.object(part, name, timed(name, getattr(part, name))))
        ours(frames, method=method)
    return [spent[name] for _, name in stages]


def stages():
    heading("ms at 640x480", "Read", "Register", "Detect", "Report", "Learn")
    films = {motion: film(motion=motion)[0] for motion in MOTIONS}
    runs = [("fused", motion, color) for motion in MOTIONS for color in (False, True)]
    for method, motion, color in [*runs, ("bayesnet", "at rest", False), ("regpre", "at rest", True)]:
        times = best(partial(timed_stages, method, streams(films[motion], color)))[0]
        row(f"`{method}`, {motion}{', RGB-D' * color}", *times)


def outputs():
    """With ten people in view."""
    reads = {"`objects`": ["objects"], "`objects`, `labels` and 8 zones": ["objects", "labels", "zones"]}
    reads |= {"`probability`": ["probability"], "`unknown`": ["unknown"]}
    heading("Time added", "Objects", "The mask alone, ms", *reads)
    for size, motion in ((size, motion) for size in ("640x480", "1280x720") for motion in MOTIONS):
        frames, counts = streams(film(SIZES[size], motion, TEN)[0], color=False), []
        ours(frames, lambda result, counts=counts: counts.append(len(result.objects)))
        timers = [partial(ours, frames, attrgetter(*each), zones=ZONES * ("zones" in each)) for each in reads.values()]
        alone, *times = best(partial(ours, frames), *timers).mean(1)
        row(f"{size}, {motion}", int(np.median(counts)), alone, *(f"{each / alone - 1:.0%}" for each in times))


def hard_cases():
    rng, usual, driving = np.random.default_rng(0), film()[0], film(motion="driving")[0]
    elsewhere = film(room=rooms.DOORWAY, path=Path(z=0.8, yaw=30), people=())[0]
    cases = {
        "At rest": usual,
        "A knock": film(path=Path([3, 3.01], x=-1.5, yaw=[0, 6], easing=0))[0],
        "Driving, with new keyframes": driving,
        "The view is lost for a second, and found again": driving[:60] + elsewhere[60:75] + driving[75:],
        "Half of the picture is foreground": film(people=[Person(Path([0.6, 1], x=-0.8, y=[-1.5, 0]))])[0],
        "Pure noise": [each | {"depth": rng.integers(0, 9000, VGA, np.uint16)} for each in usual],
    }
    heading("Depth at 640x480", "Median, ms", "The slowest frame in 100, over the median")
    for name, frames in cases.items():
        (times,) = best(partial(ours, streams(frames, color=False)))
        row(name, np.median(times), np.percentile(times, 99) / np.median(times))


def traced_megabytes(frames):
    tracemalloc.start()
    segmenter = Segmenter()
    for frame in frames:
        segmenter.apply(**frame)
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return used / 1e6, segmenter._pipeline.background.map.keyframes


def memory():
    heading("MB", "Depth", "RGB-D", "A full map")
    Segmenter().warm_up()
    for size, shape in SIZES.items():
        frames = [each.inputs(color=True) for each in Drive(camera=pinhole(shape)).frames(3 / RATE, RATE)]
        (depth, _), (both, (keyframe,)) = (traced_megabytes(streams(frames, color)) for color in (False, True))
        arrays = sum(each.nbytes for each in vars(keyframe).values() if isinstance(each, np.ndarray))
        row(size, round(depth), round(both), round(MOST_KEYFRAMES * arrays / 1e6))


def soak():
    """At rest, with colour. Each minute of frames is followed by a gap of an hour."""
    (frames, truths), segmenter, count = film(), Segmenter(), 0
    order = cycle([*range(len(frames)), *reversed(range(len(frames)))])
    heading("Frames", "Days", "ms", "Process, MB", "F")
    for _ in range(5):
        indices = list(islice(order, 20_000))
        stamps = [1.8e9 + n / RATE + 3600 * (n // (60 * RATE)) for n in range(count, count + len(indices))]
        count += len(indices)
        played = [frames[index] | {"stamp": stamp} for index, stamp in zip(indices, stamps, strict=True)]
        times = milliseconds(lambda frame: segmenter.apply(**frame), played[:-1000])
        score = f_measure(segmenter, played[-1000:], [truths[index] for index in indices[-1000:]])
        assert_healthy(segmenter)
        megabytes = round(psutil.Process().memory_info().rss / 1e6)
        row(count, (stamps[-1] - 1.8e9) / 86400, np.median(times), megabytes, f"{score:.4f}")


if __name__ == "__main__":
    choose([headline, sizes, stages, outputs, hard_cases, memory, soak])
