"""depth_fg_seg demo."""

import logging
from argparse import Namespace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from depth_fg_seg.cli import common
from depth_fg_seg.compute.grid import Array
from depth_fg_seg.evaluation.metrics import Counts
from depth_fg_seg.objects import ObjectStage, Zone
from depth_fg_seg.outputs.drawing import Annotations
from depth_fg_seg.outputs.pictures import side_by_side
from depth_fg_seg.outputs.writer import refuse_existing
from depth_fg_seg.parameters import Settings
from depth_fg_seg.ros.demo import through_node
from depth_fg_seg.simulation import film
from depth_fg_seg.sources.frameset import Frameset

PANEL = 240, 180
ZONE = Zone("bay", [[2.8, 0.1], [3.5, 0.1], [3.5, 1.0], [2.8, 1.0]], max_height=1.8)
COLORS = 255
UNSEEN = 12  # grey levels; a pixel that changes less keeps its value, which makes the file ten times smaller


def main(arguments: Namespace) -> int:
    names = (Path("demo.gif" if number == 1 else f"demo-{number}.gif") for number in count(1))
    out = arguments.out or next(name for name in names if arguments.overwrite or not name.exists())
    refuse_existing(out, arguments.overwrite)
    if out.suffix.lower() != ".gif":
        raise ValueError(f"the animation is a GIF, so --out must end in .gif, not {out.name}")
    logging.getLogger("depth_fg_seg").setLevel(logging.WARNING)
    print("Starting the node. The first time, it compiles for about half a minute.", flush=True)

    recording, counts, pictures = film.demo_film(), Counts(), []
    stage = ObjectStage()
    with common.progress(through_node(recording), recording.length) as results:
        for frameset, probability, mask in results:
            assert frameset.labels is not None
            counts.add(mask, frameset.labels)
            pictures.append(
                side_by_side(
                    frameset, probability, mask, PANEL, with_color=True, annotations=_annotations(stage, frameset, mask)
                )[..., ::-1]
            )
    out.parent.mkdir(parents=True, exist_ok=True)
    _write_gif(out, pictures)
    print(f"Wrote {out}: {len(pictures)} frames through the node, with an F-measure of {counts.measures()['F']:.3f}.")
    return 0


def _annotations(stage: ObjectStage, frameset: Frameset, mask: Array) -> Annotations:
    """From the node's mask, so that the demo needs no vision_msgs."""
    assert frameset.camera
    found = stage.step(
        frameset.depth,
        mask,
        lambda: np.zeros_like(mask),
        frameset.camera,
        np.eye(4),
        z_up=False,
        seconds=1 / film.FPS,
        tracking=True,
        min_object_size=Settings.min_object_size,
        zones=(ZONE,),
    )
    return Annotations(frameset.camera, np.eye(4), found.objects, found.zones.values())


def _write_gif(path: Path, pictures: list[Array]) -> None:
    palette, shown, frames = Image.fromarray(np.vstack(pictures[::10])).quantize(COLORS, kmeans=2), pictures[0], []
    for picture in pictures:
        shown = np.where(np.abs(picture.astype(np.int16) - shown).max(axis=2, keepdims=True) < UNSEEN, shown, picture)
        frames.append(Image.fromarray(shown).quantize(palette=palette, dither=0))  # type: ignore[arg-type]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=1000 // film.FPS, loop=0)
