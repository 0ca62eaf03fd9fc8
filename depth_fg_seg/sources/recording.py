"""What every reader gives: a stream of framesets, decoded a little ahead of their use."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from depth_fg_seg.parameters import NodeSettings, PairingSettings
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.frameset import Frameset

USUAL_FPS = 30.0
_AHEAD = 4  # frames


@dataclass(frozen=True)
class ReadOptions:
    fps: float | None = None
    depth_scale: float | None = None  # units a metre
    depth_topic: str | None = None
    color_topic: str | None = None
    labels: bool = False  # whether to read the ground truth
    pairing: PairingSettings = field(default_factory=PairingSettings)
    calibration: Calibration | None = None  # the user's, instead of the input's own
    node: NodeSettings = field(default_factory=NodeSettings)  # its topics choose among those of a bag
    ignore_topic: str | None = None

    @property
    def scale(self) -> float | None:
        return self.depth_scale or self.pairing.depth_scale or None


@dataclass
class Recording:
    """Can be iterated more than once."""

    decoders: Callable[[], Iterator[Callable[[], Frameset]]]
    length: int
    has_color: bool
    stamped: bool = True  # False where the stamps only count from 0
    has_poses: bool = True  # False where no frameset has a pose or TF
    has_calibration: bool = True
    has_ignore: bool = False
    names: Sequence[str] = ()  # of a folder's framesets

    def __iter__(self) -> Iterator[Frameset]:
        pending: deque[Future[Frameset]] = deque()
        with ThreadPoolExecutor(2, "decode") as pool:
            for decode in self.decoders():
                pending.append(pool.submit(decode))
                if len(pending) > _AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


def padded(name: str, digits: int) -> str:
    """With leading zeros on each whole number, so that 2 sorts before 10."""
    return re.sub(r"(?<!\d)(?<!\d\.)\d+", lambda number: number[0].zfill(digits), name)


def listing(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as ._1.png."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(visible, key=lambda path: (padded(path.stem.lower(), 20), path.name))


def series_of(path: Path) -> str:
    """What the names of a numbered series of files have in common."""
    return re.sub(r"[\d.]+", "#", path.stem.lower())
