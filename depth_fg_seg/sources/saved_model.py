"""The parameter model_path at start, in the node and in `run`."""

import os

from depth_fg_seg.segmenter import Segmenter


def load_at_start(segmenter: Segmenter, path: str) -> str:
    """Empty if the model is loaded, or a warning on the first run. Raises ValueError with any other cause."""
    try:
        segmenter.load(path)
    except OSError as error:
        if not isinstance(error, FileNotFoundError) or os.path.islink(os.path.expanduser(path)):
            raise ValueError(f"model_path {path} cannot be read: {error.strerror}") from None
        if not segmenter.settings.learning:
            raise ValueError(f"model_path {path} does not exist, and learning is false") from None
        return f"model_path {path} does not exist; learning a new model, which misses whoever stays in view from now"
    return ""


def size_problem(model: tuple[int, ...] | None, frame: tuple[int, ...]) -> str:
    if model is None or model == frame:
        return ""
    return f"the model is for another image size: {model[1]}x{model[0]}, and depth is {frame[1]}x{frame[0]}"
