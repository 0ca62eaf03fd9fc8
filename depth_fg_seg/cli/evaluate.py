"""depth_fg_seg eval."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from depth_fg_seg.cli import common
from depth_fg_seg.cli.arguments import EVAL_METHODS
from depth_fg_seg.evaluation.curves import curve_picture
from depth_fg_seg.evaluation.metrics import Counts
from depth_fg_seg.evaluation.peers import PEERS
from depth_fg_seg.evaluation.reports import Report, error_picture, frames_csv
from depth_fg_seg.evaluation.saved_masks import SavedMasks
from depth_fg_seg.evaluation.scoring import Score, score_clip, segmenter_for
from depth_fg_seg.outputs.folder import write_png
from depth_fg_seg.outputs.writer import refuse_existing
from depth_fg_seg.segmenter import Segmenter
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
    saved = _saved_masks(arguments.masks)
    _check_outputs(arguments)

    scores: dict[str, dict[str, Score]] = {}
    for name, clip in clips.items():
        recording = open_recording(clip, common.read_options(arguments, settings, labels=True))
        runners: dict[str, Segmenter | SavedMasks] = {each: segmenter_for(each, settings.segmenter) for each in methods}
        for method, folder in saved.items():
            flat = len(clips) == 1 and not (folder / name).is_dir()
            runners[method] = SavedMasks(folder if flat else folder / name, recording.names)
        with common.progress(recording, recording.length, name) as framesets:
            scores[name] = score_clip(framesets, runners, WORST_FRAMES if arguments.worst else 0, bool(arguments.curve))
        if scores[name][methods[0]].counts == Counts():
            raise ValueError(f"{clip} has no pixel to score: labels must carry the numbers of their depth files")
        for method, score in scores[name].items() if arguments.worst else ():
            _write_worst(arguments.worst / name / method, score)
    _write_scores(scores, arguments)
    return 0


def _saved_masks(folders: list[Path]) -> dict[str, Path]:
    """Each is a method with its folder's name."""
    saved = {
        f"{folder.resolve().name}{'_saved' * (folder.resolve().name in EVAL_METHODS)}": folder for folder in folders
    }
    if len(saved) < len(folders):
        raise ValueError("the folders of --masks need different names, which stand for their methods")
    return saved


def _check_outputs(arguments: Namespace) -> None:
    files = list(filter(None, (arguments.out, arguments.frames, arguments.curve)))
    if len({file.resolve() for file in files}) < len(files):
        raise ValueError("--out, --frames and --curve need different files")
    for file in files:
        refuse_existing(file, arguments.overwrite)
    if arguments.curve and arguments.curve.suffix.lower() != ".png":
        raise ValueError(f"--curve must end in .png, not {arguments.curve.name}")
    if arguments.worst and any(arguments.worst.rglob("worst_*.png")) and not arguments.overwrite:
        raise ValueError(f"{arguments.worst} holds pictures already; pass --overwrite to replace them")


def _write_scores(scores: dict[str, dict[str, Score]], arguments: Namespace) -> None:
    for file in filter(None, (arguments.out, arguments.frames, arguments.curve)):
        file.parent.mkdir(parents=True, exist_ok=True)
    measures = {clip: {method: score.measures() for method, score in each.items()} for clip, each in scores.items()}
    _report(Report(measures), arguments.format, arguments.out)
    if arguments.frames:
        rows = (
            (clip, method, *frame)
            for clip, each in scores.items()
            for method, score in each.items()
            for frame in score.frames
        )
        arguments.frames.write_text(frames_csv(rows), "utf-8", "replace")
    if arguments.curve:
        methods = next(iter(scores.values()))
        pooled = {method: np.sum([each[method].histograms for each in scores.values()], axis=0) for method in methods}
        write_png(arguments.curve, curve_picture(pooled))


def _clips(folder: Path, levels: int) -> Iterator[Path]:
    if is_clip(folder, labelled=True):
        yield folder
    elif levels and not folder.is_file():
        for child in listing(folder):
            if child.is_dir() and child.name != "__MACOSX":
                yield from _clips(child, levels - 1)


def _write_worst(folder: Path, score: Score) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("worst_*.png"):
        old.unlink()
    for place, frame in enumerate(sorted(score.worst, reverse=True), 1):
        assert frame.frameset.labels is not None
        write_png(
            folder / f"worst_{place}_{frame.frameset.name}.png",
            error_picture(frame.frameset.depth, frame.mask, frame.frameset.labels),
        )


def _report(report: Report, style: str | None, out: Path | None) -> None:
    styles = {"table": report.table, "json": report.json, "csv": report.csv}
    text = styles.get(style or (out.suffix[1:].lower() if out else ""), report.table)()
    print(report.table() if out else text, end="")
    if out:
        out.write_text(text, "utf-8", "replace")
