"""The node in its own process: python benchmarks/node.py [overhead] [idle] [four_nodes] [start] [overload] [soak]"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
from common import ROOT, SIZES, VGA, choose, heading, row, walk
from rig import NODE, Rig, image, pixels_of, qos, seconds_of
from sensor_msgs.msg import Image

from depth_fg_seg import Segmenter
from depth_fg_seg.ros import context

PASS_THROUGH = [sys.executable, ROOT / "benchmarks/pass_through.py"]


class TimingRig(Rig):
    """Stamps frames with the time of sending, and keeps each mask's latency instead of the mask."""

    def listen(self, topic, kind=Image, profile=None):
        latencies = []

        def note(mask):
            latencies.append(1000 * (time.time() - seconds_of(mask)))
            self.last_mask = mask

        if topic == "foreground/mask":
            self.node.create_subscription(Image, topic, note, qos(depth=5))
            self.node.create_subscription(Image, "foreground/probability", lambda _: None, qos(depth=5), raw=True)
        return latencies if topic == "foreground/mask" else super().listen(topic, kind, profile)

    def send(self, message):
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        self.depth.publish(message)

    def connect(self, message):
        self.depth = self.publisher(depth=5)
        while not self.masks:
            self.send(message)
            time.sleep(1 / 30)

    def cpu(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self):
        return round(psutil.Process(self.process.pid).memory_info().rss / 1e6)


@contextmanager
def running(messages, command=NODE, **options):
    with tempfile.TemporaryDirectory() as folder, closing(TimingRig(Path(folder))) as rig:
        rig.start(command=command, **options).connect(messages[0])
        yield rig


def film(shape):
    return [image(depth, 0) for depth, _, _ in walk(shape)]


def paced(items, seconds, rate=30):
    began = time.monotonic()
    for index, item in enumerate(islice(cycle(items), round(seconds * rate))):
        time.sleep(max(began + index / rate - time.monotonic(), 0))
        yield item


def stream(rigs, messages, seconds, rate=30):
    """The median and the 99th percentile of the latency, and the CPU time for a frame, in ms."""
    before = sum(rig.cpu() for rig in rigs)
    for rig in rigs:
        rig.masks.clear()
    for message in paced(messages, seconds, rate):
        for rig in rigs:
            rig.send(message)
    latencies = [latency for rig in rigs for latency in rig.masks]
    return np.r_[np.percentile(latencies, [50, 99]), 1000 * (sum(rig.cpu() for rig in rigs) - before) / len(latencies)]


def core(segmenter, messages, seconds):
    """The same three figures for the Python API, at the same pace: caches go cold between frames."""
    times, cpu = [], 0
    for depth in paced([pixels_of(message) for message in messages], seconds):
        began, cpu = time.perf_counter(), cpu - time.process_time()
        segmenter.apply(depth)
        times.append(1000 * (time.perf_counter() - began))
        cpu += time.process_time()
    return np.r_[np.percentile(times, [50, 99]), 1000 * cpu / len(times)]


def overhead():
    heading("Size", "ms a frame at 30 Hz", "Median latency", "99th percentile", "CPU")
    for size, shape in SIZES.items():
        messages, segmenter = film(shape), Segmenter()
        with running(messages) as node, running(messages, PASS_THROUGH) as bare:
            turns = [
                (
                    stream([node], messages, seconds),
                    stream([bare], messages, seconds),
                    core(segmenter, messages, seconds),
                )
                for seconds in (1, 6, 6, 6, 6)[: 5 if shape == VGA else 2]
            ]
        ours, passing, inside = np.median(turns[1:], axis=0)
        for cells in ("The node", *ours), ("Passing through", *passing), ("The core", *inside):
            row(size, *cells)
        row(size, "The node over the other two", *ours / (passing + inside))


def idle():
    with running(film(VGA)) as rig:
        before = rig.cpu()
        time.sleep(30)
        print(f"\nCPU with no input: {(rig.cpu() - before) / 30:.2%}")


def four_nodes():
    messages = film(VGA)
    with ExitStack() as stack:
        rigs = [stack.enter_context(running(messages)) for _ in range(4)]
        one, four = np.median([[stream(some, messages, 4)[2] for some in (rigs[:1], rigs)] for _ in range(3)], axis=0)
    print(f"\nCPU for a frame: {one:.2f} ms alone and {four:.2f} ms as one of four, or {four / one:.2f} times as much")


def start():
    messages = film(VGA)
    with tempfile.TemporaryDirectory() as cache:
        for name in "no cache", "a warm cache":
            began = time.monotonic()
            with running(messages, environment={"NUMBA_CACHE_DIR": cache}):
                print(f"\nFrom start to first mask with {name}: {time.monotonic() - began:.1f} s")


def overload():
    """Unoptimised kernels stand in for a slow computer, so that the sender can be three times as fast."""
    messages = film(VGA)
    with (
        tempfile.TemporaryDirectory() as cache,
        running(messages, environment={"NUMBA_OPT": "0", "NUMBA_CACHE_DIR": cache}, threads=1) as rig,
    ):
        stream([rig], messages, 4, rate=10)
        alone = stream([rig], messages, 6, rate=10)
        heading("Sent, Hz", "Masks, Hz", "Median latency, ms", "99th percentile", "A frame's CPU, ms", "Memory, MB")
        row(10, 10, *alone, rig.megabytes())
        figures = alone
        for _ in range(4):
            began, rate = time.monotonic(), 3000 / figures[2]
            figures, seconds = stream([rig], messages, 10, rate), time.monotonic() - began
            row(round(10 * rate / seconds), round(len(rig.masks) / seconds), *figures, rig.megabytes())


def soak():
    frames, messages = walk(VGA), film(VGA)
    heading("Minutes", "Masks", "Median latency, ms", "99th percentile", "CPU, ms", "Memory, MB", "F")
    with running(messages) as rig:
        for minutes in range(2, 11, 2):
            figures = stream([rig], messages, 120)
            time.sleep(0.1)
            found, truth = pixels_of(rig.last_mask) > 0, frames[-1][2]
            score = 2 * (found & truth).sum() / (found.sum() + truth.sum())
            row(minutes, len(rig.masks), *figures, rig.megabytes(), f"{score:.3f}")


if __name__ == "__main__":
    Segmenter().warm_up()
    context.start([])
    choose([overhead, idle, four_nodes, start, overload, soak])
