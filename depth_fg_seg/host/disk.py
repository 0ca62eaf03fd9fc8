"""Robots often run from a read-only disk, where caches and logs have to be left out."""

import tempfile
from pathlib import Path


def writable(folder: Path) -> bool:
    """Makes the folder, if it can."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
