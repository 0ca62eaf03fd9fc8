"""What `Segmenter.apply` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from depth_fg_seg.objects import Findings, TrackedObject, ZoneStatus


class State(str, Enum):
    """How far the mask can be trusted. An empty mask means "nobody is there" only when tracking."""

    LEARNING = "learning"
    TRACKING = "tracking"
    CAMERA_MOVING = "camera_moving"
    BLIND = "blind"

    def __str__(self) -> str:
        return self.value


class PoseHint(str, Enum):
    """What became of the pose that was given with a frame."""

    NONE = "none"
    IN_USE = "in use"
    DISTRUSTED = "distrusted"  # the given poses disagree with what the camera sees

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, eq=False)
class Result:
    """What is not read is not computed."""

    mask: NDArray[np.uint8]  # 255 for foreground, else 0
    state: State
    pose: NDArray[np.float64]  # 4x4, from the optical frame to the fixed frame
    pose_hint: PoseHint
    cause: str  # why the state is not tracking
    findings: Findings = field(repr=False)
    _probability: Callable[[], NDArray[np.float32]] = field(repr=False)
    _unknown: Callable[[], NDArray[np.uint8]] = field(repr=False)

    @cached_property
    def probability(self) -> NDArray[np.float32]:
        return self._probability()

    @cached_property
    def unknown(self) -> NDArray[np.uint8]:
        """255 where the mask says nothing."""
        return self._unknown()

    @property
    def objects(self) -> tuple[TrackedObject, ...]:
        """Those in view, by id."""
        return self.findings.objects

    @property
    def labels(self) -> NDArray[np.uint16]:
        """The id of the object in each pixel, or 0."""
        return self.findings.labels

    @property
    def zones(self) -> dict[str, ZoneStatus]:
        return self.findings.zones
