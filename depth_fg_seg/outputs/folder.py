"""Results as folders of PNG files, with tables of the frames, the tracks and the zones."""

import csv
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

import cv2

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import millimetres
from depth_fg_seg.objects import TrackedObject
from depth_fg_seg.outputs import pictures
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.writer import WriteOptions, Writer, spreadsheet_text
from depth_fg_seg.sources.frameset import SECOND, Frameset

TABLES = {  # the columns after the frame's file and stamp
    "frames.csv": ("state", "foreground_pixels"),
    "tracks.csv": ("id", "x", "y", "z", "vx", "vy", "vz", "length", "width", "height", "qx", "qy", "qz", "qw"),
    "zones.csv": ("zone", "state", "count", "cause"),
}
_MOST_PENDING = 8  # files


PICTURES: dict[str, Callable[[Segmented], Array | None]] = {
    "mask": lambda frame: frame.result.mask,
    "probability": lambda frame: cv2.convertScaleAbs(frame.result.probability, alpha=255),
    "unknown": lambda frame: frame.result.unknown,
    "foreground_depth": lambda frame: millimetres(frame.foreground_depth()),
    "overlay": pictures.overlay,
    "background": lambda frame: frame.segmenter.background(),
}


def write_png(path: Path, pixels: Array) -> None:
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())  # imwrite fails without a word


class FolderWriter(Writer):
    def __init__(self, path: Path, options: WriteOptions) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; give a folder, or a name that ends in .mcap, .db3, .mp4 or .avi")
        self._path, self._names = path, ["mask", *sorted(options.extras)]
        self._old = [file for name in self._names for file in (path / name).glob("*.png")]
        self._old += [file for name in TABLES for file in path.glob(name)]
        if self._old and not options.overwrite:
            raise ValueError(f"{path} holds results already ({self._old[0]} exists); pass --overwrite to replace them")
        self._pool = ThreadPoolExecutor(1, "encode")
        self._pending: deque[Future[None]] = deque()
        self._tables: dict[str, TextIO] = {}

    def add(self, frame: Segmented) -> None:
        if not self._tables:
            self._start()
        frameset = frame.frameset
        for name in self._names:
            if (pixels := PICTURES[name](frame)) is not None:
                self._pending.append(self._pool.submit(write_png, self._path / name / f"{frameset.name}.png", pixels))
        self._write_rows("frames.csv", frameset, [(frame.result.state, cv2.countNonZero(frame.result.mask))])
        if frameset.camera:
            self._write_rows("tracks.csv", frameset, map(_track_row, frame.objects))
        if frame.zones:
            self._write_rows(
                "zones.csv", frameset, [(each.name, each.state, each.count, each.cause) for each in frame.zones]
            )
        while len(self._pending) > _MOST_PENDING:
            self._pending.popleft().result()

    def close(self) -> None:
        self._pool.shutdown()
        for table in self._tables.values():
            table.close()
        for write in self._pending:
            write.result()

    def _start(self) -> None:
        for file in self._old:
            file.unlink()
        for name in self._names:
            (self._path / name).mkdir(parents=True, exist_ok=True)

    def _write_rows(self, name: str, frameset: Frameset, rows: Iterable[tuple[object, ...]]) -> None:
        if name not in self._tables:
            self._tables[name] = (self._path / name).open("w", encoding="utf-8", errors="replace", newline="")
            csv.writer(self._tables[name]).writerow(("file", "stamp", *TABLES[name]))
        file, stamp = (
            spreadsheet_text(f"{frameset.name}.png"),
            f"{frameset.stamp // SECOND}.{frameset.stamp % SECOND:09}",
        )
        csv.writer(self._tables[name]).writerows((file, stamp, *map(str, row)) for row in rows)


def _track_row(each: TrackedObject) -> tuple[object, ...]:
    return each.id, *(f"{value:.4f}" for value in (*each.position, *each.velocity, *each.size, *each.orientation))
