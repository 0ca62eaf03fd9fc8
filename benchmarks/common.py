"""What the benchmarks share. Importing this also puts the tests' helpers on the path."""

import os
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
INTERFACES = str(Path(sys.prefix, "interfaces"))  # tf2_msgs and vision_msgs, from `make setup`
sys.path[:0] = [str(ROOT / "test"), str(ROOT), INTERFACES]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), INTERFACES, os.environ.get("PYTHONPATH")]))

from staging import room

from depth_fg_seg.ros.isolation import isolate
from depth_fg_seg.simulation import paths, scene
from depth_fg_seg.simulation.drive import Drive, pinhole
from depth_fg_seg.simulation.people import Person

isolate()

SIZES = {"320x240": (240, 320), "640x480": (480, 640), "1280x720": (720, 1280), "1920x1080": (1080, 1920)}
VGA = SIZES["640x480"]
RATE = 30  # Hz
MOTIONS = {"at rest": paths.Path(x=-1.0), "driving": paths.Path([0.2, 1.8], x=[-1.5, -0.5], yaw=[-4, 6])}


class Film:
    """Two people walk into an office. It plays forward and then backward, so it can go on for any time."""

    seconds = 2

    def __init__(self, shape, motion="at rest"):
        people = [
            Person(paths.Path([0.5, 2], x=2.0, y=[-2.6, -0.5])),
            Person(paths.Path([0.5, 2], x=[2.4, 2.8], y=[2.7, 0.7])),
        ]
        self.drive = Drive(path=MOTIONS[motion], people=people, camera=pinhole(shape), seed=2718)
        frames = (self.drive.at(index / RATE) for index in range(self.seconds * RATE + 1))
        self.depths, self.photos, self.truths = zip(*((f.reading, f.photo, f.truth) for f in frames), strict=True)

    def at(self, time):
        """The film's own time."""
        return self.seconds - abs(time % (2 * self.seconds) - self.seconds)


def walk(shape, count=60):
    """(depth, colour, truth) of a room that two people enter after a third of the frames."""
    rng, frames = np.random.default_rng(0), []
    for index in range(count):
        staged, time = room(shape), index / count
        if time > 1 / 3:
            staged.add_person(-1.6 + 2 * time, 2.6, stride=index / 3)
            staged.add_person(1.8 - 1.5 * time, 3.3, (40, 160, 60), stride=index / 3)
        frames.append((scene.kinect(staged.depth, rng), scene.color_camera(staged.color, rng), staged.truth))
    return frames


def heading(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def choose(parts):
    """Run the functions that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= by_name.keys():
        sys.exit(f"choose from: {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
