"""What the writers of `run` have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from depth_fg_seg.outputs.segmented import Segmented


@dataclass(frozen=True)
class WriteOptions:
    extras: frozenset[str] = frozenset()  # of probability, unknown, foreground_depth, overlay and background
    with_color: bool = False
    overwrite: bool = False
    odom_frame: str = ""  # in which a folder's poses are written


class Writer(ABC):
    """Nothing on disk changes before the first frame, and after `close` all that was added is readable."""

    @abstractmethod
    def __init__(self, path: Path, options: WriteOptions) -> None: ...

    @abstractmethod
    def add(self, frame: Segmented) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists; pass --overwrite to replace it")


def spreadsheet_text(text: str) -> str:
    """So that a spreadsheet does not run a name as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
