"""Results as a video of the input, the probability and the mask, side by side."""

import statistics
from itertools import pairwise
from pathlib import Path

import cv2

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.outputs import pictures
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.writer import Draft, WriteOptions, Writer, refuse_existing
from depth_fg_seg.result import State
from depth_fg_seg.sources.recording import USUAL_FPS

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}  # every build of OpenCV has these
_WIDEST_PANEL = 640
_FRAMES_FOR_RATE = 10


class VideoWriter(Writer):
    def __init__(self, path: Path, options: WriteOptions) -> None:
        refuse_existing(path, options.overwrite)
        self._path, self._with_color = path, options.with_color
        self._size: tuple[int, int] | None = None
        self._held: list[tuple[float, Array]] = []  # until the frame rate is known
        self._video: cv2.VideoWriter | None = None

    def add(self, frame: Segmented) -> None:
        if self._size is None:
            height, width = frame.frameset.depth.shape
            shrink = min(_WIDEST_PANEL / max(width, height), 1)
            self._size = max(round(width * shrink / 2), 8) * 2, max(round(height * shrink / 2), 8) * 2
        result = frame.result
        note = "" if result.state is State.TRACKING else f"({result.state.value})"
        picture = pictures.side_by_side(
            frame.frameset, result.probability, result.mask, self._size, self._with_color, note, frame.annotations()
        )
        self._held.append((frame.frameset.seconds, picture))
        if self._video or len(self._held) >= _FRAMES_FOR_RATE:
            self._flush()

    def close(self) -> None:
        if self._held:
            self._flush()
        if self._video:
            self._video.release()
            self._draft.finish(next(self._draft.folder.iterdir()))

    def _flush(self) -> None:
        held, self._held = self._held, []
        if self._video is None:
            periods = [later[0] - earlier[0] for earlier, later in pairwise(held) if later[0] > earlier[0]]
            fps = min(max(round(1 / statistics.median(periods), 2), 1), 240) if periods else USUAL_FPS
            suffix, self._draft = self._path.suffix.lower(), Draft(self._path)
            codec = cv2.VideoWriter.fourcc(*_CODECS[suffix])
            video = cv2.VideoWriter(str(self._draft.folder / f"video{suffix}"), codec, fps, held[0][1].shape[1::-1])
            if not video.isOpened():
                raise ValueError(f"this build of OpenCV cannot write {suffix} files")
            self._video = video
        for _, picture in held:
            self._video.write(picture)
