"""Results as folders of PNG files, with a table of each frame's stamp and state."""

import csv
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

import cv2

from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.inputs import millimetres
from depth_fg_seg.outputs import pictures
from depth_fg_seg.outputs.topics import Segmented
from depth_fg_seg.outputs.writer import WriteOptions, Writer, spreadsheet_text
from depth_fg_seg.sources.shot import SECOND

TABLE = "frames.csv"
_MOST_PENDING = 8  # files


PICTURES: dict[str, Callable[[Segmented], Plane | None]] = {
    "mask": lambda frame: frame.result.mask,
    "probability": lambda frame: cv2.convertScaleAbs(frame.result.probability, alpha=255),
    "unknown": lambda frame: frame.result.unknown,
    "foreground_depth": lambda frame: millimetres(frame.foreground_depth()),
    "overlay": lambda frame: pictures.overlay(frame.shot, frame.result),
    "background": lambda frame: frame.segmenter.background(),
}


def write_png(path: Path, pixels: Plane) -> None:
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())  # imwrite fails without a word


class FolderWriter(Writer):
    def __init__(self, path: Path, options: WriteOptions) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; give a folder, or a name that ends in .mcap, .db3, .mp4 or .avi")
        self._path, self._names = path, ["mask", *sorted(options.extras)]
        self._old = [file for name in self._names for file in (path / name).glob("*.png")] + list(path.glob(TABLE))
        if self._old and not options.overwrite:
            raise ValueError(f"{path} holds results already ({self._old[0]} exists); pass --overwrite to replace them")
        self._pool = ThreadPoolExecutor(1, "encode")
        self._pending: deque[Future[None]] = deque()
        self._table: TextIO | None = None

    def add(self, frame: Segmented) -> None:
        self._table = self._table or self._start()
        shot = frame.shot
        for name in self._names:
            if (pixels := PICTURES[name](frame)) is not None:
                self._pending.append(self._pool.submit(write_png, self._path / name / f"{shot.name}.png", pixels))
        stamp = f"{shot.stamp // SECOND}.{shot.stamp % SECOND:09}"
        row = spreadsheet_text(f"{shot.name}.png"), stamp, frame.result.state.value, cv2.countNonZero(frame.result.mask)
        csv.writer(self._table).writerow(row)
        while len(self._pending) > _MOST_PENDING:
            self._pending.popleft().result()

    def close(self) -> None:
        self._pool.shutdown()
        if self._table:
            self._table.close()
        for write in self._pending:
            write.result()

    def _start(self) -> TextIO:
        for file in self._old:
            file.unlink()
        for name in self._names:
            (self._path / name).mkdir(parents=True, exist_ok=True)
        table = (self._path / TABLE).open("w", encoding="utf-8", errors="replace", newline="")
        csv.writer(table).writerow(("file", "stamp", "state", "foreground_pixels"))
        return table
