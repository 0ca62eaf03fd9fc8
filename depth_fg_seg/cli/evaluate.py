"""depth_fg_seg eval."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from depth_fg_seg.cli import common
from depth_fg_seg.cli.arguments import EVAL_METHODS
from depth_fg_seg.evaluation.metrics import Counts
from depth_fg_seg.evaluation.peers import PEERS
from depth_fg_seg.evaluation.reports import Report, error_picture
from depth_fg_seg.evaluation.scoring import Score, score_clip
from depth_fg_seg.outputs.folder import write_png
from depth_fg_seg.outputs.writer import refuse_existing
from depth_fg_seg.sources.folders import is_clip
from depth_fg_seg.sources.readers import open_recording
from depth_fg_seg.sources.recording import listing

WORST_FRAMES = 3
DEEPEST = 3  # folders below the dataset, as in SBM-RGBD's category/clip

_log = logging.getLogger("depth_fg_seg")


def main(arguments: Namespace) -> int:
    settings, dataset = common.configuration(arguments), arguments.input
    if settings.node.model_path:
        _log.warning("model_path is not used: each clip is scored from a new model")
    asked = arguments.methods or [settings.segmenter.method, *PEERS]
    methods = EVAL_METHODS if "all" in asked else tuple(dict.fromkeys(asked))
    clips = {
        clip.relative_to(dataset).as_posix() if clip != dataset else clip.resolve().name: clip
        for clip in _clips(dataset, DEEPEST)
    }
    if not clips:
        raise ValueError(f"{dataset} has no labelled clip: a folder with depth/ and groundtruth/ in it")
    if arguments.out:
        refuse_existing(arguments.out, arguments.overwrite)
    if arguments.worst and any(arguments.worst.rglob("worst_*.png")) and not arguments.overwrite:
        raise ValueError(f"{arguments.worst} holds pictures already; pass --overwrite to replace them")

    measures = {}
    for name, clip in clips.items():
        recording = open_recording(clip, common.read_options(arguments, settings, labels=True))
        with common.progress(recording, recording.length, name) as shots:
            scores = score_clip(shots, methods, settings.segmenter, WORST_FRAMES if arguments.worst else 0)
        if scores[methods[0]].counts == Counts():
            raise ValueError(f"{clip} has no pixel to score: labels must carry the numbers of their depth files")
        measures[name] = {method: score.counts.measures() for method, score in scores.items()}
        for method, score in scores.items() if arguments.worst else ():
            _write_worst(arguments.worst / name / method, score)
    _report(Report(measures), arguments.format, arguments.out)
    return 0


def _clips(folder: Path, levels: int) -> Iterator[Path]:
    if is_clip(folder, labelled=True):
        yield folder
    elif levels:
        for child in listing(folder):
            if child.is_dir() and child.name != "__MACOSX":
                yield from _clips(child, levels - 1)


def _write_worst(folder: Path, score: Score) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("worst_*.png"):
        old.unlink()
    for place, frame in enumerate(sorted(score.worst, reverse=True), 1):
        assert frame.shot.labels is not None
        write_png(
            folder / f"worst_{place}_{frame.shot.name}.png",
            error_picture(frame.shot.depth, frame.mask, frame.shot.labels),
        )


def _report(report: Report, style: str | None, out: Path | None) -> None:
    styles = {"table": report.table, "json": report.json, "csv": report.csv}
    text = styles.get(style or (out.suffix[1:].lower() if out else ""), report.table)()
    print(report.table() if out else text, end="")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, "utf-8", "replace")
