"""Scores as a table, JSON or CSV, and errors as pictures."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.evaluation.metrics import Counts, Measures, mean, mean_ranks
from depth_fg_seg.outputs.pictures import captioned, depth_picture
from depth_fg_seg.outputs.writer import spreadsheet_text
from depth_fg_seg.sources.labels import FOREGROUND, SHADOW

ByMethod = dict[str, Measures]
_COLUMNS = ("TE", "FNR", "FPR", "S", "precision", "recall", "F", "RM", "RC", "ms")


class Report:
    def __init__(self, clips: Mapping[str, ByMethod]) -> None:
        self.clips = {
            clip: {method: methods[method] | {"RM": rank} for method, rank in mean_ranks(methods).items()}
            for clip, methods in clips.items()
        }
        self.mean: ByMethod = {
            method: {
                "RC" if name == "RM" else name: mean([clip[method][name] for clip in self.clips.values()])
                for name in measures
            }
            for method, measures in next(iter(self.clips.values())).items()
        }

    def table(self) -> str:
        lines = [["clip", "method", *_COLUMNS], *self._rows("{:.3f}", "-")]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(cell.ljust(widths[i]) if i < 2 else cell.rjust(widths[i]) for i, cell in enumerate(line))
            for line in lines
        )
        return "".join(line.rstrip() + "\n" for line in aligned)

    def csv(self) -> str:
        text = io.StringIO()
        rows = ([*map(spreadsheet_text, row[:2]), *row[2:]] for row in self._rows("{:.6f}", ""))
        csv.writer(text, lineterminator="\n").writerows([["clip", "method", *_COLUMNS], *rows])
        return text.getvalue()

    def json(self) -> str:
        def defined(methods: ByMethod) -> dict[str, dict[str, float | None]]:
            return {
                method: {name: None if math.isnan(value) else value for name, value in each.items()}
                for method, each in methods.items()
            }

        clips = {clip: defined(methods) for clip, methods in self.clips.items()}
        return json.dumps({"clips": clips, "mean": defined(self.mean)}, indent=1, ensure_ascii=False) + "\n"

    def _rows(self, style: str, undefined: str) -> list[list[str]]:
        return [
            [
                clip,
                method,
                *(
                    undefined if math.isnan(value := each.get(name, math.nan)) else style.format(value)
                    for name in _COLUMNS
                ),
            ]
            for clip, methods in (*self.clips.items(), ("mean", self.mean))
            for method, each in methods.items()
        ]


def frames_csv(rows: Iterable[tuple[str, str, str, Counts, float]]) -> str:
    """From the clip, the method, the frame, its counts and its time."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["clip", "method", "frame", *vars(Counts()), *Counts().measures(), "ms"])
    for *names, counts, milliseconds in rows:
        values = ("" if math.isnan(value) else f"{value:.6f}" for value in (*counts.measures().values(), milliseconds))
        table.writerow([*map(spreadsheet_text, names), *vars(counts).values(), *values])
    return text.getvalue()


def error_picture(depth: Array, mask: Array, labels: Array) -> Array:
    """Depth, and beside it the verdict on each pixel."""
    verdicts = np.zeros((*mask.shape, 3), np.uint8)
    verdicts[labels > SHADOW] = 80
    verdicts[(labels == FOREGROUND) & (mask > 0)] = 255
    verdicts[(labels == FOREGROUND) & (mask == 0)] = 255, 140, 0
    verdicts[(labels <= SHADOW) & (mask > 0)] = 0, 0, 255
    return np.hstack([captioned(depth_picture(depth), "blue: missed  red: false  grey: not scored"), verdicts])
