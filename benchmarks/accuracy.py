"""What each part of `fused` earns, and how well its probability is calibrated, on the yardstick's clips.

python benchmarks/accuracy.py [ablation] [reliability] [late_starts]; the plot needs matplotlib.
"""

import runpy
import sys
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
from common import ROOT, choose, heading, row

from depth_fg_seg import Segmenter
from depth_fg_seg.background.fixed_view import FixedView
from depth_fg_seg.detection import fused
from depth_fg_seg.detection.color_expert import ColorExpert
from depth_fg_seg.detection.history import MovementExpert
from depth_fg_seg.odometry.features import FeatureSampler, Z

SHARED = ROOT.parent / "shared"
if not SHARED.is_dir():
    sys.exit(f"the yardstick and its recordings are not in {SHARED}")
sys.path.append(str(SHARED / "yardstick"))
from clips import UNSURE

YARDSTICK = runpy.run_path(str(SHARED / "yardstick/__main__.py"))
HELD_OUT = 3, 4  # seeds that no constant was chosen on


def then(owner, name, change):
    """A patch that passes what a method returns, its object and its arguments through `change`."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda self, *a, **k: change(original(self, *a, **k), self, *a))


def zeroed(plane):
    plane[:] = 0


def silenced(opinion, *_):
    zeroed(opinion[1])
    return opinion


def equal_weights(direct, indirect, *rest, fuse=fused.fuse):
    for _, weight in direct + indirect:
        weight[:] = weight > 0
    fuse(direct, indirect, *rest)


def only_proven(areas, _, cells, __, ___, objects):
    for plane in areas, objects:
        plane *= cells[4] > 0
    return areas


def without_edges(features, *_):
    edges = features.table[Z, slice(*features.starts)]
    dropped, edges[:] = np.count_nonzero(edges), 0
    return features._replace(in_all=features.in_all - dropped)


def map_at_rest_too(self, frame, background, fit, surfaces, ask=fused.Fused._ask_map):
    return ask(self, frame, background, fit._replace(at_rest=False), surfaces)


WITHOUT = {
    "Nothing": [],
    "The Bayesian network": [then(fused.BayesNet, "predict", lambda prior, *_: zeroed(prior) or prior)],
    "The mixture's weights: all equal": [patch.object(fused, "fuse", equal_weights)],
    "MoG_RD: the map answers at rest too": [
        then(fused.SurfaceExpert, "judge", lambda _, expert, *__: expert.silent),
        patch.object(fused.Fused, "_ask_map", map_at_rest_too),
    ],
    "The free-space expert": [then(fused.FreeSpaceExpert, "judge", silenced)],
    "The movement expert": [then(MovementExpert, "judge", silenced)],
    "The void expert": [then(fused.VoidExpert, "judge", silenced)],
    "The plane expert": [then(fused.PlaneExpert, "judge", silenced)],
    "MoG_D": [then(FixedView, "learn", lambda due, view, *_: view.pixels.forget() or due)],
    "MoG_C": [then(FixedView, "learn", lambda due, view, *_: (view.color and view.color.pixels.forget()) or due)],
    "MoG_RC's own objects": [then(ColorExpert, "find", lambda found, *_: zeroed(found.areas) or found)],
    "Growth into undecided cells": [then(fused.Growth, "grow", only_proven)],
    "Depth edges in registration": [then(FeatureSampler, "sample", without_edges)],
}
SUITES = {"`moving`": ("moving", False), "`still`": ("still", False), "`still`, RGB-D": ("still", True)}


def clips_of(suite, color, seed):
    for clip in YARDSTICK["catalogue"](SHARED / "data", color, seed, suite).values():
        yield YARDSTICK["frames_of"](clip, color)


def score(frames, patches):
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        return YARDSTICK["f_measure"](partial(YARDSTICK["make"], "fused"), frames)


def ablation():
    columns = [
        np.mean(
            [[score(frames, patches) for patches in WITHOUT.values()] for frames in clips_of(*suite, seed=HELD_OUT[0])],
            0,
        )
        for suite in SUITES.values()
    ]
    heading("Without", *SUITES)
    for part, *scores in zip(WITHOUT, *columns, strict=True):
        row(part, *(f"{each:.3f}" for each in scores))


def late_starts():
    """The real recording of a moving camera, joined at each fifth frame while people are in view."""
    folder, clip = SHARED / "data/moving/walkers", YARDSTICK["joined_late"]
    heading("F over 13 starts", "Mean", "Median", "Worst")
    for odometry in False, True:
        films = (YARDSTICK["frames_of"](partial(clip, folder, first), False, odometry) for first in range(120, 181, 5))
        scores = [score(frames, []) for frames in films]
        row("With poses" if odometry else "Without", *(f"{of(scores):.3f}" for of in (np.mean, np.median, min)))


def reliability():
    import matplotlib.pyplot as plt

    heading("Input", *(f"{tenth / 10:.1f}" for tenth in range(11)))
    plt.figure(figsize=(4.2, 4), layout="tight")
    plt.plot([0, 1], [0, 1], ":", color="grey")
    for color in False, True:
        sums = np.zeros((3, 11))
        for frames in (clip for seed in HELD_OUT for clip in clips_of("still", color, seed)):
            segmenter = Segmenter()
            for frame in frames:
                probability = segmenter.apply(frame.depth, frame.color, frame.stamp).probability
                if frame.truth is not None:
                    scored = frame.truth != UNSURE
                    given, bins = probability[scored], np.rint(10 * probability[scored]).astype(int)
                    sums += [np.bincount(bins, weights, 11) for weights in (None, given, frame.truth[scored] == 255)]
        shares = np.divide(sums[1:], sums[0], out=np.full((2, 11), np.nan), where=sums[0] > 0)
        row(name := "RGB-D" if color else "Depth", *shares[1])
        row("thousands of pixels", *np.rint(sums[0] / 1000).astype(int))
        plt.plot(*shares[:, sums[0] > 0], "o-", label=name)
    plt.gca().set(xlabel="probability given", ylabel="share that is foreground")
    plt.legend()
    plt.savefig(ROOT / "docs/reliability.png", dpi=90)


if __name__ == "__main__":
    choose([ablation, reliability, late_starts])
