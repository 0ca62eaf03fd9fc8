"""The depth_fg_seg command, on a drive: python benchmarks/command_line.py [sizes] [outputs] [memory] [help_text]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import RATE, SIZES, VGA, Film, choose, heading, row
from encoders import write_clip

from depth_fg_seg import Segmenter
from depth_fg_seg.cli.arguments import EXTRAS

COMMAND = [sys.executable, "-m", "depth_fg_seg"]
PIXELS = 100_000_000  # in each clip, so that each size takes about as long
ONLY_CODECS = """
import sys, pathlib, cv2, numpy
clip, out = map(pathlib.Path, sys.argv[1:])
mask = cv2.imread(str(out / "mask/d000040.png"), 0)
for path in sorted(clip.glob("*/*.png")):
    cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if path.parent.name == "depth":
        cv2.imwrite(str(out / "mask" / path.name), mask)
"""


def measured(*command):
    """Seconds, CPU seconds and the peak of memory in MB."""
    began = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return np.array([time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024])


class Clips:
    """A film as folders of any length."""

    def __init__(self, shape):
        self._folder, self._film = tempfile.TemporaryDirectory(), Film(shape, "driving")
        self.root, camera = Path(self._folder.name), self._film.drive.camera
        self._intrinsics = f"{camera.fx},{camera.fy},{camera.cx},{camera.cy}"
        write_clip(self.root / "film", [(*each, 0) for each in zip(self._film.depths, self._film.photos, strict=True)])

    def folder(self, count, color):
        if not (clip := self.root / f"{count}_{color}").exists():
            for name in ("depth/d", "input/in")[: 1 + color]:
                (clip / name).parent.mkdir(parents=True)
                for index in range(count):
                    shown = round(self._film.at(index / RATE) * RATE)
                    os.link(self.root / f"film/{name}{shown + 1:06}.png", clip / f"{name}{index + 1:06}.png")
        return clip

    def run(self, count, color, out="out", *options):
        options += "--intrinsics", self._intrinsics, "--overwrite", "--out", self.root / out
        return measured(*COMMAND, "run", self.folder(count, color), *options)

    def codecs(self, count, color):
        return measured(sys.executable, "-c", ONLY_CODECS, self.folder(count, color), self.root / "out")


def for_a_frame(measure, count, *arguments):
    """The time and the CPU time in ms, without those of starting."""
    short = measure(2, *arguments)
    return 1000 * (measure(2 + count, *arguments) - short)[:2] / count


def sizes():
    heading("Size", "Input", "`run`, ms a frame", "CPU", "Decoding and encoding alone, ms", "CPU")
    for size, shape in SIZES.items():
        clips, count = Clips(shape), max(PIXELS // (shape[0] * shape[1]), 120)
        for color in False, True:
            figures = [for_a_frame(measure, count, color) for measure in (clips.run, clips.codecs)]
            row(size, "RGB-D" if color else "depth", *np.ravel(figures))


def outputs():
    heading("640x480 depth, to", "`run`, ms a frame", "CPU")
    clips, extras = Clips(VGA), [f"--{name.replace('_', '-')}" for name in EXTRAS]
    for out, *options in ["masks"], ["every_folder", *extras], ["bag.mcap"], ["bag.db3"], ["video.mp4"]:
        row(out, *for_a_frame(clips.run, 240, False, out, *options))


def memory():
    heading("Frames", "Peak memory of `run`, MB")
    clips = Clips(VGA)
    for count in 500, 5000:
        row(count, round(clips.run(count, False)[2]))


def help_text():
    print(f"\n--help: {min(measured(*COMMAND, '--help')[0] for _ in range(5)):.2f} s")


if __name__ == "__main__":
    Segmenter().warm_up()  # fills the cache
    choose([sizes, outputs, memory, help_text])
