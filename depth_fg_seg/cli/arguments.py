"""The command line's options. This imports little, so that --help is quick."""

import argparse
import math
import textwrap
from pathlib import Path

from depth_fg_seg.parameters import METHODS, PairingSettings, Settings

EVAL_METHODS = (*METHODS, "mog2", "knn")
EXTRAS = {
    "probability": "8-bit, 255 for 1",
    "unknown": "255 where the mask says nothing",
    "foreground_depth": "16-bit millimetres",
    "overlay": "the mask over the camera's picture",
    "background": "the learned empty scene",
}


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _units_a_metre(text: str) -> float:
    if (scale := _positive(text)) < 1:
        raise argparse.ArgumentTypeError(f"this is units a metre, so you may mean {1 / scale:g}")
    return scale


def _intrinsics(text: str) -> list[float]:
    numbers = text.strip("[]() ").replace(",", " ").split()
    if len(numbers) != 4:
        raise argparse.ArgumentTypeError(f"{text!r} is not four numbers, such as 525,525,319.5,239.5")
    return [_positive(number) for number in numbers]


def _reading_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add = parser.add_argument_group("reading the input").add_argument
    add("--fps", type=_positive, help="frame rate (default: from timestamps or clip.json, else 30)")
    add("--depth-scale", type=_units_a_metre, metavar="N", help="units a metre (default: 1000; TUM 5000; float 1)")
    add("--depth-topic", metavar="TOPIC", help="in a bag with several")
    add("--color-topic", metavar="TOPIC", help="in a bag with several")
    add("--ignore-topic", metavar="TOPIC", help="in a bag, if it is not ignore/mask")
    add("--no-color", action="store_true", help="use depth alone")
    add("--intrinsics", type=_intrinsics, metavar="FX,FY,CX,CY", help="in pixels, instead of the input's own")
    add("--camera-info", type=Path, metavar="YAML", help="a calibration file, instead of the input's own")
    add = parser.add_argument_group(
        "settings", textwrap.fill(", ".join(Settings.names() + PairingSettings.names()))
    ).add_argument
    add("--params-file", type=Path, metavar="YAML", help="the node's parameter file")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="one setting; may be repeated")
    return parser


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="depth_fg_seg", description="Foreground masks from depth and RGB-D cameras.")
    commands, reading = parser.add_subparsers(dest="command", required=True), _reading_options()

    def command(name: str, summary: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=parents)

    add = command("run", "segment a bag or a folder of images", reading).add_argument
    add("input", type=Path, metavar="INPUT")
    add("--out", type=Path, required=True, help="a folder for mask/*.png, a bag (.mcap, .db3) or a video (.mp4, .avi)")
    add("--method", choices=EVAL_METHODS, help=f"default: {Settings.method}")
    for name, what in EXTRAS.items():
        add(
            f"--{name.replace('_', '-')}",
            action="append_const",
            const=name,
            dest="extras",
            help=f"write this too: {what}",
        )
    add("--load-model", type=Path, metavar="FILE", help="start from a saved model")
    add("--save-model", type=Path, metavar="FILE", help="save the model at the end")
    add("--overwrite", action="store_true", help="replace earlier output")

    add = command("eval", "score methods against ground truth", reading).add_argument
    add("input", type=Path, metavar="DATASET", help="a clip with depth/ and groundtruth/, or a folder of them")
    add("--methods", nargs="+", choices=(*EVAL_METHODS, "all"), help=f"default: {Settings.method} mog2 knn")
    add("--format", choices=("table", "json", "csv"), help="default: from the name of --out, else table")
    add("--out", type=Path, metavar="FILE", help="write the scores here, and print the table")
    add("--masks", type=Path, action="append", default=[], metavar="FOLDER", help="score these too; may be repeated")
    add("--frames", type=Path, metavar="CSV", help="write the scores of each labelled frame")
    add("--curve", type=Path, metavar="PNG", help="draw precision against recall")
    add("--worst", type=Path, metavar="FOLDER", help="write pictures of each method's three worst frames")
    add("--overwrite", action="store_true", help="replace earlier output")

    add = command("play", "publish a bag or a folder as a camera would; takes --ros-args last", reading).add_argument
    add("input", type=Path, metavar="INPUT", nargs="?")
    add("--demo", action="store_true", help="play the demo's film instead")
    add("--rate", type=_positive, default=1.0, help="a multiple of the recorded speed")
    add("--loop", action="store_true", help="start again at the end")
    add("--delay", type=_positive, default=0.0, metavar="SECONDS", help="wait this much longer before the first frame")
    add("--no-wait", action="store_true", help="start without waiting for a subscriber")

    add = command("demo", "send a generated room through the node, and write an animation").add_argument
    add("--out", type=Path, metavar="GIF", help="default: demo.gif, or the next free name")
    add("--overwrite", action="store_true", help="replace an earlier animation")
    return parser
