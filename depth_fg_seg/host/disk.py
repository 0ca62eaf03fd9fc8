"""Writing to a robot's disk, which may be read-only or full, and whose power may go at any time."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def writable(folder: Path) -> bool:
    """Makes the folder, if it can."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft to write, in a hidden folder beside the target. Unless the block raises, it then replaces the target.

    That takes one step, so a kill or a full disk leaves the old file whole.
    """
    name, target = f"draft{target.suffix.lower()}", target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{target.name}.", target.parent) as folder:
        yield (draft := Path(folder, name))
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
