"""What the pipeline asks of each method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from depth_fg_seg.background.model import Background
from depth_fg_seg.compute.grid import Array, Grid
from depth_fg_seg.frames.frame import Frame
from depth_fg_seg.odometry.registration import Fit
from depth_fg_seg.parameters import Settings


class Detection(NamedTuple):
    """The first two are new for each frame. The rest holds until the next."""

    mask: Array  # pixels
    probability: Callable[[], Array]
    foreground: Array  # 1 in its cells, else 0
    actions: Array  # what the mixtures do with each cell
    seen: Array  # 0 in the cells whose reading is in space that the model does not know
    regions: Array  # the depth that MoG_RD learns
    notes: Any = None  # from a method's `detect` to its `learn`


class Method(ABC):
    USES_COLOR = False
    FOLLOWS_MOTION = False  # if not, it works only at rest
    CELL_PERIOD = 0.0  # about this many seconds may pass before a row of cells learns again

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    @abstractmethod
    def detect(self, frame: Frame, background: Background, fit: Fit, settings: Settings) -> Detection:
        """It leaves the background as it is."""

    @abstractmethod
    def learn(self, frame: Frame, background: Background, found: Detection, memory: float) -> None:
        """Teach the fixed view's pixels and colour."""

    def remember(self, frame: Frame, found: Detection) -> None:  # noqa: B027
        """Keep what the next frame's prediction needs. A frozen model does this too."""
