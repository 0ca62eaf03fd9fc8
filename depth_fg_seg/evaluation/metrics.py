"""The measures of a clip, and the ranks that compare methods (del-Blanco et al., equations 23 to 25)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.sources.labels import FOREGROUND, SHADOW

Measures = dict[str, float]  # NaN where there is nothing to divide by

_RANKED = {"TE": 1, "FNR": 1, "FPR": 1, "S": -1}  # -1 where more is better


@dataclass
class Counts:
    """Of scored pixels."""

    hits: int = 0
    misses: int = 0
    false_alarms: int = 0
    rejections: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def add(self, mask: Array, labels: Array) -> int:
        """Count a frame. Returns its errors."""
        found, foreground, background = mask > 0, labels == FOREGROUND, labels <= SHADOW
        hits, false_alarms = int(np.count_nonzero(found & foreground)), int(np.count_nonzero(found & background))
        misses = int(np.count_nonzero(foreground)) - hits
        self.hits, self.misses, self.false_alarms = (
            self.hits + hits,
            self.misses + misses,
            self.false_alarms + false_alarms,
        )
        self.rejections += int(np.count_nonzero(background)) - false_alarms
        return misses + false_alarms

    def measures(self) -> Measures:
        """TE, FNR and FPR are percentages, as in the papers."""
        hits, errors = self.hits, self.misses + self.false_alarms
        fractions = {
            "TE": (100 * errors, hits + errors + self.rejections),
            "FNR": (100 * self.misses, hits + self.misses),
            "FPR": (100 * self.false_alarms, self.false_alarms + self.rejections),
            "S": (hits, hits + errors),
            "precision": (hits, hits + self.false_alarms),
            "recall": (hits, hits + self.misses),
            "F": (2 * hits, 2 * hits + errors),
        }
        return {name: above / below if below else math.nan for name, (above, below) in fractions.items()}


def mean(values: Sequence[float]) -> float:
    """Of those that are defined."""
    return fmean([value for value in values if not math.isnan(value)] or [math.nan])


def mean_ranks(methods: Mapping[str, Measures]) -> dict[str, float]:
    """RM: each method's mean rank over TE, FNR, FPR and S. Ties share their places."""
    ranks: dict[str, list[float]] = {method: [] for method in methods}
    for name, sign in _RANKED.items():
        values = [sign * measures[name] for measures in methods.values()]
        if not any(map(math.isnan, values)):
            for method, value in zip(methods, values, strict=True):
                ranks[method].append(sum(other < value for other in values) + (values.count(value) + 1) / 2)
    return {method: mean(places) for method, places in ranks.items()}
