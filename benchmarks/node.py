"""The node in its own process, with a camera at 30 Hz and /tf at 200 Hz.

python benchmarks/node.py [overhead] [sizes] [every_output] [idle] [four_nodes] [start] [overload] [soak] [long_soak]
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from common import MOTIONS, RATE, ROOT, SIZES, VGA, Film, choose, heading, row
from rclpy.serialization import deserialize_message
from rig import NODE, pixels_of
from robot_rig import Recorded, running
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from depth_fg_seg import Segmenter
from depth_fg_seg.host.process import tune_for_frames
from depth_fg_seg.ros import context

PASS_THROUGH = [sys.executable, ROOT / "benchmarks/pass_through.py"]
ZONE = {"zones": "[bay]", "bay.points": "[1.5, -1.0, 2.5, -1.0, 2.5, 0.0, 1.5, 0.0]", "bay.frame_id": "odom"}
FIGURES = "Median latency, ms", "99th percentile", "CPU for a mask, ms"


class Core:
    """The Python API at the node's pace, at which caches go cold between frames."""

    def __init__(self, film):
        self._film, self._segmenter, self._frame = film, Segmenter(), 0

    def measure(self, seconds):
        film, times, cpu, start = self._film, [], 0, time.monotonic()
        for step in range(round(seconds * RATE)):
            stamp, self._frame = self._frame / RATE, self._frame + 1
            depth, pose = film.depths[round(film.at(stamp) * RATE)], film.drive.odometry.pose(film.at(stamp))
            time.sleep(max(start + step / RATE - time.monotonic(), 0))
            began, cpu = time.perf_counter(), cpu - time.process_time()
            self._segmenter.apply(depth, None, stamp, intrinsics=film.drive.camera.matrix, pose=pose)
            times.append(1000 * (time.perf_counter() - began))
            cpu += time.process_time()
        return np.r_[np.percentile(times, [50, 99]), 1000 * cpu / len(times)]


def compare(label, film, turns):
    """The three take turns, so that a change in the machine's speed meets them all."""
    recorded = Recorded(film)
    with running(recorded) as node, running(recorded, PASS_THROUGH) as bare:
        rivals = node, bare, Core(film)
        figures = [[each.measure(2 * film.seconds)[:3] for each in rivals] for _ in range(1 + turns)]
    ours, passing, inside = np.median(figures[1:], axis=0)
    for cells in ("The node", *ours), ("Passing through", *passing), ("The core", *inside):
        row(label, *cells)
    row(label, "The node over the other two", *ours / (passing + inside))


def overhead():
    heading("640x480, the mask subscribed", "", *FIGURES)
    for motion in MOTIONS:
        compare(motion, Film(VGA, motion), turns=3)


def sizes():
    heading("Driving, the mask subscribed", "", *FIGURES)
    for size, shape in SIZES.items():
        compare(size, Film(shape, "driving"), turns=1)


def every_output():
    heading("1280x720 with colour and a zone, every output subscribed", "", *FIGURES, "Masks a second")
    for motion in MOTIONS:
        recorded = Recorded(Film(SIZES["1280x720"], motion), color=True)
        for name, command in ("The node", NODE), ("Passing through", PASS_THROUGH):
            with running(recorded, command, every_output=True, **ZONE) as rig:
                rig.stream(2)
                row(motion, name, *rig.measure(8))


def idle():
    with running(recorded := Recorded(Film(VGA))) as rig:
        rig.stream(3, images=False)
        before = rig.cpu()
        rig.stream(20, images=False)
        print(f"\nCPU with no images, and /tf at 200 Hz: {(rig.cpu() - before) / 20:.2%}")
    with running(recorded, use_sim_time=True) as rig:
        clock = rig.matched(rig.publisher("/clock", Clock, reliable=False))
        began, before = time.monotonic(), rig.cpu()
        for tick in range(10_000):
            time.sleep(max(began + tick / 1000 - time.monotonic(), 0))
            clock.publish(Clock())
        print(f"CPU with no images, and /clock at 1000 Hz: {(rig.cpu() - before) / 10:.2%}")


def four_nodes():
    recorded = Recorded(Film(VGA))
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        rigs = [stack.enter_context(running(Recorded(recorded.film))) for _ in range(4)]
        turns = [
            [np.mean(list(pool.map(lambda rig: rig.measure(4)[2], some))) for some in (rigs[:1], rigs)]
            for _ in range(3)
        ]
    one, four = np.median(turns, axis=0)
    print(f"\nCPU for a mask: {one:.2f} ms alone and {four:.2f} ms as one of four, or {four / one:.2f} times as much")


def start():
    recorded = Recorded(Film(VGA))
    heading("Cache", "From start to first mask, s", "Of which CPU")
    with tempfile.TemporaryDirectory() as cache:
        for name in "none", "warm", "warm", "warm":
            began = time.monotonic()
            with running(recorded, environment={"NUMBA_CACHE_DIR": cache}) as rig:
                row(name, time.monotonic() - began, rig.cpu())


def overload():
    """PNG costs the node much and the sender little, so one machine can send three times what the node can do."""
    heading("640x480 as PNG, sent at Hz", *FIGURES, "Masks a second", "Memory, MB")
    with running(Recorded(Film(VGA, "driving"), compressed=True)) as rig:
        usual = rig.measure(4)
        row(RATE, *usual, rig.megabytes())
        for speed in *[3000 / usual[2] / RATE] * 3, 1, 1:
            row(round(speed * RATE), *rig.measure(8, speed), rig.megabytes())


def soak(seconds=20):
    film = Film(VGA, "driving")
    heading("640x480 driving, until second", *FIGURES, "Masks a second", "Memory, MB", "F of the last mask")
    with running(Recorded(film)) as rig:
        rig.stream(0.9 * film.seconds)  # so that each row ends with people in view
        for turn in range(1, 6):
            figures = rig.measure(seconds)
            rig.until(rig.is_answered)
            found, truth = pixels_of(deserialize_message(rig.last_mask, Image)) > 0, film.truths[rig.last_index]
            score = 2 * (found & truth).sum() / (found.sum() + truth.sum())
            row(turn * seconds, *figures, rig.megabytes(), f"{score:.3f}")


def long_soak():
    soak(seconds=120)


if __name__ == "__main__":
    tune_for_frames()
    Segmenter().warm_up()
    context.start([])
    choose([overhead, sizes, every_output, idle, four_nodes, start, overload, soak, long_soak])
