"""Passing the package's Python log on to ROS, with repeats held back."""

import logging
import re
import time
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

QUIET_TIME = 5.0  # seconds between warnings that differ only in their numbers


class RosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger
        self._recent: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text, now = record.getMessage(), time.monotonic()
        if record.levelno <= logging.INFO:
            self._logger.info(text)
            return
        self._recent = {cause: then for cause, then in self._recent.items() if now - then < QUIET_TIME}
        cause = re.sub(r"\b\d+\b", "", text)
        if cause not in self._recent:
            self._recent[cause] = now
            # rclpy ties a severity to the line that logs it.
            if record.levelno >= logging.ERROR:
                self._logger.error(text)
            else:
                self._logger.warning(text)


class _FirstCompilation(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("depth_fg_seg").info(
                "compiling the kernels, which can take minutes; later starts reuse them"
            )

    def on_end(self, _: Any) -> None:
        pass


def noting_compilation() -> AbstractContextManager[None]:
    """Say why the start is slow, if a kernel is not in numba's cache."""
    return event.install_listener("numba:compile", _FirstCompilation())
