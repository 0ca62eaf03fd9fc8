"""Whether the node runs on the model that the user asked for."""

import logging

from depth_fg_seg.result import State
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.saved_model import load_at_start, size_problem

_log = logging.getLogger("depth_fg_seg")


class ModelGuard:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self.clear()

    @property
    def error(self) -> str:
        """While this is not empty, no mask is valid."""
        cause = self._refusal or self._misfit
        return cause and f"the saved model is not in use: {cause}; call ~/load_model with a good file, or ~/reset"

    def clear(self) -> None:
        self.warning = self._refusal = self._misfit = ""
        self._awaited: tuple[int, int] | None = None  # the size of a loaded model that has not yet fitted

    def start(self, path: str) -> None:
        try:
            self.warning = load_at_start(self._segmenter, path)
        except (ValueError, MemoryError) as error:
            self._refusal = str(error) or "out of memory"
            _log.error(self.error)
            return
        if self.warning:
            _log.warning(self.warning)
        else:
            _log.info(self.note_load(path))

    def note_load(self, path: str) -> str:
        self.clear()
        self._awaited = self._segmenter.shape
        return f"loaded the model from {path}"

    def note_new_method(self) -> None:
        self._awaited = None

    def note_frame(self, shape: tuple[int, ...], state: State) -> None:
        before, self._misfit = self._misfit, size_problem(self._awaited or self._segmenter.shape, shape)
        if self._misfit and not before:
            _log.error(self.error)
        if state is State.TRACKING and not self._misfit:
            self._awaited = None
