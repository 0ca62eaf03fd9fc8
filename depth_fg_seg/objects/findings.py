"""The objects and zones of one frame. Each is worked out when it is first read."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.objects import occupancy, probes
from depth_fg_seg.objects.boxes import boxes_of
from depth_fg_seg.objects.labels import labels_of
from depth_fg_seg.objects.zones import Zone

_CAUSES = {
    probes.NO_READING: "a part of it gives no depth, or is not known yet",
    probes.HIDDEN: "a part of it is hidden",
    probes.OUT_OF_VIEW: "a part of it is out of view",
    occupancy.UNCONFIRMED: "something small has just appeared in it",
}


@dataclass(frozen=True, eq=False)
class TrackedObject:
    """In the fixed frame, in metres and seconds."""

    id: int
    position: Array  # the centre of the visible surface
    velocity: Array  # over the ground
    size: Array  # of the upright box round the visible surface: length, width and height
    box_pose: Array  # 4x4: the centre and the axes of the box

    @property
    def orientation(self) -> Array:
        """The box's, as a quaternion x, y, z, w."""
        axis = cv2.Rodrigues(self.box_pose[:3, :3])[0].ravel()
        angle = math.hypot(*axis)
        return np.append(axis * (math.sin(angle / 2) / angle if angle else 0.5), math.cos(angle / 2))

    @property
    def corners(self) -> Array:
        """The box's eight. Two share an edge if their indices differ in one bit."""
        return (
            np.array(list(product((-0.5, 0.5), repeat=3))) * self.size @ self.box_pose[:3, :3].T + self.box_pose[:3, 3]
        )


class ZoneState(str, Enum):
    CLEAR = "clear"
    OCCUPIED = "occupied"
    UNKNOWN = "unknown"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, eq=False)
class ZoneStatus:
    zone: Zone
    state: ZoneState
    count: int = 0  # of the objects that have a part in it
    cause: str = ""  # why it is unknown
    pose: Array | None = None  # 4x4, from the zone's frame to the fixed frame; None if that is not known

    @property
    def name(self) -> str:
        return self.zone.name


class Sighting(NamedTuple):
    samples: Array
    tracks: Array
    ground: Array
    cell: int
    depth: Array
    mask: Array


@dataclass(eq=False)
class Findings:
    shape: tuple[int, int]
    declared: tuple[Zone, ...] = ()
    sighting: Sighting | None = None
    zone_poses: Array | None = None
    verdicts: Array | None = None
    cause: str = ""  # why there are no verdicts

    @cached_property
    def objects(self) -> tuple[TrackedObject, ...]:
        """Those in view, by id."""
        if self.sighting is None:
            return ()
        samples, tracks, ground, cell, *_ = self.sighting
        positions, sizes, poses = boxes_of(samples, len(tracks), cell, ground)
        velocities = np.array([tracks["vx"], tracks["vy"], tracks["vz"]]).T.copy()
        ids = (tracks["id"] * (poses[:, 3, 3] > 0)).tolist()
        seen = sorted((number, index) for index, number in enumerate(ids) if number)
        return tuple(TrackedObject(number, positions[i], velocities[i], sizes[i], poses[i]) for number, i in seen)

    @cached_property
    def labels(self) -> Array:
        if self.sighting is None:
            return np.zeros(self.shape, np.uint16)
        samples, tracks, _, cell, depth, mask = self.sighting
        return labels_of(samples, tracks, cell, depth, mask)

    @cached_property
    def zones(self) -> dict[str, ZoneStatus]:
        return {zone.name: self._status(index, zone) for index, zone in enumerate(self.declared)}

    def _status(self, index: int, zone: Zone) -> ZoneStatus:
        pose = self.zone_poses[index] if self.zone_poses is not None and self.zone_poses[index, 3, 3] else None
        if self.verdicts is None:
            return ZoneStatus(zone, ZoneState.UNKNOWN, 0, self.cause, pose)
        count, doubt = self.verdicts[index].tolist()
        if count or not doubt:
            return ZoneStatus(zone, ZoneState.OCCUPIED if count else ZoneState.CLEAR, count, "", pose)
        lost = f"the frame {zone.frame_id!r} is not known" if zone.frame_id else "no floor has been seen"
        return ZoneStatus(zone, ZoneState.UNKNOWN, 0, _CAUSES.get(doubt, lost), pose)
