"""Results as a video of the input, the probability and the mask, side by side."""

import statistics
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import cv2

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.host.disk import replacing
from depth_fg_seg.outputs import pictures
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.writer import WriteOptions, Writer, refuse_existing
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
        self._open_files = ExitStack()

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
        self._open_files.close()

    def _flush(self) -> None:
        held, self._held = self._held, []
        if self._video is None:
            periods = [later[0] - earlier[0] for earlier, later in pairwise(held) if later[0] > earlier[0]]
            fps = min(max(round(1 / statistics.median(periods), 2), 1), 240) if periods else USUAL_FPS
            self._open(fps, held[0][1].shape[1::-1])
        assert self._video
        for _, picture in held:
            self._video.write(picture)

    def _open(self, fps: float, size: tuple[int, ...]) -> None:
        with ExitStack() as files:
            draft = files.enter_context(replacing(self._path))
            video = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*_CODECS[draft.suffix]), fps, size)
            if not video.isOpened():
                raise ValueError(f"this build of OpenCV cannot write {draft.suffix} files")
            files.callback(video.release)
            self._video, self._open_files = video, files.pop_all()
