"""Running methods over a labelled clip."""

import heapq
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import median

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.evaluation import curves
from depth_fg_seg.evaluation.metrics import Counts, Measures
from depth_fg_seg.evaluation.peers import PEERS, Peer
from depth_fg_seg.evaluation.saved_masks import SavedMasks
from depth_fg_seg.parameters import Settings
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.frameset import Frameset


@dataclass(order=True)
class ScoredFrame:
    errors: int
    frameset: Frameset = field(compare=False)
    mask: Array = field(compare=False)


@dataclass
class Score:
    counts: Counts = field(default_factory=Counts)
    frames: list[tuple[str, Counts, float]] = field(default_factory=list)  # the labelled ones: name, counts and ms
    milliseconds: list[float] = field(default_factory=list)
    histograms: Array = field(default_factory=lambda: np.zeros((2, curves.LEVELS), np.int64))
    worst: list[ScoredFrame] = field(default_factory=list)  # a heap

    def measures(self) -> Measures:
        """The median time leaves out compilation."""
        return self.counts.measures() | {"ms": median(self.milliseconds or [math.nan])}


def segmenter_for(method: str, settings: Settings) -> Segmenter:
    return Peer(method) if method in PEERS else Segmenter(**vars(replace(settings, method=method)))


def score_clip(
    framesets: Iterable[Frameset], methods: Mapping[str, Segmenter | SavedMasks], worst_kept: int, with_curves: bool
) -> dict[str, Score]:
    """Every method sees every frame; those with labels count."""
    scores = {name: Score() for name in methods}
    for frameset in framesets:
        for name, method in methods.items():
            score, result, taken = scores[name], None, math.nan
            if isinstance(method, Segmenter):
                began = time.perf_counter()
                mask = (result := frameset.segment(method)).mask
                score.milliseconds.append(taken := 1000 * (time.perf_counter() - began))
            if frameset.labels is None:
                continue
            if isinstance(method, SavedMasks):
                probability = method.probability(frameset)
                mask = (probability > 127) * np.uint8(255)
            if with_curves:
                probability = cv2.convertScaleAbs(result.probability, alpha=255) if result else probability
                score.histograms += curves.histograms(probability, frameset.labels)
            errors = (counts := Counts()).add(mask, frameset.labels)
            score.counts += counts
            score.frames.append((frameset.name, counts, taken))
            if errors:
                heapq.heappush(score.worst, ScoredFrame(errors, frameset, mask))
                if len(score.worst) > worst_kept:
                    heapq.heappop(score.worst)
    return scores
