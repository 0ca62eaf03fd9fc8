"""An hour's drive through generated rooms, new and old: python benchmarks/long_drive.py"""

import time

import numpy as np
import psutil
from common import heading, row

from depth_fg_seg import Segmenter
from depth_fg_seg.simulation import Drive, Path, Person, rooms

ROOMS, SECONDS, RATE, PARTS = 20, 3600, 7.5, 6
VISIT = 20  # seconds between people


def passer_by(path, start):
    """Someone who crosses the robot's way 3 m ahead of it."""
    x, _, _, yaw, _, _ = path.at(start + 1.5)
    return Person(Path([start, start + 3], x=x + 3 * np.sign(np.cos(np.radians(yaw))), y=[-1.1, 1.1]))


def main():
    segmenter, path, suite = Segmenter(), rooms.patrol(ROOMS, SECONDS), rooms.suite(ROOMS)
    heading("Until minute", "F", "Tracking", "ms a frame", "Keyframes", "Process, MB")
    for part in np.split(np.arange(0, SECONDS, VISIT), PARTS):
        hits, errors, tracking, spent = 0, 0, [], []
        for start in part:
            visited, empty = Drive(suite, path, [passer_by(path, start + 5)]), Drive(suite, path)
            for stamp in start + np.arange(VISIT * RATE) / RATE:
                frame = (visited if 5 <= stamp - start < 8 else empty).at(stamp)
                inputs, began = frame.inputs(), time.perf_counter()
                result = segmenter.apply(**inputs)
                spent.append(1000 * (time.perf_counter() - began))
                found, read = result.mask > 0, frame.reading > 0
                hits, errors = hits + np.sum(found & frame.truth & read), errors + np.sum((found != frame.truth) & read)
                tracking.append(result.state == "tracking")
        keyframes, memory = len(segmenter._pipeline.background.map.keyframes), psutil.Process().memory_info().rss
        scores = f"{2 * hits / (2 * hits + errors):.3f}", f"{np.mean(tracking):.3f}"
        row((part[-1] + VISIT) // 60, *scores, np.median(spent), keyframes, memory // 2**20)


if __name__ == "__main__":
    main()
