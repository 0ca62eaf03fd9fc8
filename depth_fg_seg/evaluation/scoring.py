"""Running methods over a labelled clip."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.evaluation.metrics import Counts
from depth_fg_seg.evaluation.peers import PEERS, Peer
from depth_fg_seg.parameters import Settings
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.shot import Shot


@dataclass(order=True)
class ScoredFrame:
    errors: int
    shot: Shot = field(compare=False)
    mask: Plane = field(compare=False)


@dataclass
class Score:
    counts: Counts = field(default_factory=Counts)
    worst: list[ScoredFrame] = field(default_factory=list)  # a heap


def _masker(method: str, settings: Settings) -> Callable[[Shot], Plane]:
    if method in PEERS:
        return Peer(method).mask
    segmenter = Segmenter(**vars(replace(settings, method=method)))
    return lambda shot: shot.segment(segmenter).mask


def score_clip(shots: Iterable[Shot], methods: Sequence[str], settings: Settings, worst_kept: int) -> dict[str, Score]:
    """Every method sees every frame; those with labels count."""
    maskers = {method: _masker(method, settings) for method in methods}
    scores = {method: Score() for method in methods}
    for shot in shots:
        for method, score in scores.items():
            mask = maskers[method](shot)
            if shot.labels is not None and (errors := score.counts.add(mask, shot.labels)):
                heapq.heappush(score.worst, ScoredFrame(errors, shot, mask))
                if len(score.worst) > worst_kept:
                    heapq.heappop(score.worst)
    return scores
