"""Boxes, ids and zones, drawn into a picture from the camera."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.objects import TrackedObject, ZoneState, ZoneStatus

Color = tuple[int, int, int]  # BGR

ZONE_COLORS = {ZoneState.CLEAR: (80, 220, 80), ZoneState.OCCUPIED: (60, 60, 255), ZoneState.UNKNOWN: (0, 200, 255)}
_OBJECT_COLORS = (255, 220, 60), (255, 130, 255), (255, 255, 255), (255, 160, 110), (170, 255, 230)
_BOX_EDGES = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])
_MOST_POSTS = 8  # upright edges of a zone; a circle would be a fence
_BENDS = 8  # straight pieces for an edge that the lens bends
_NEAREST = 0.05  # metres


class Annotations(NamedTuple):
    camera: CameraModel
    pose: Array
    objects: Sequence[TrackedObject]
    zones: Iterable[ZoneStatus]

    def draw(self, picture: Array) -> Array:
        """The picture may be a scaled one."""
        for status in self.zones:
            if status.pose is not None:
                self._outline(picture, zone_edges(status), zone_text(status), ZONE_COLORS[status.state], below=True)
        for each in self.objects:
            self._outline(picture, each.corners[_BOX_EDGES], str(each.id), object_color(each), below=False)
        return picture

    def _outline(self, picture: Array, edges: Array, text: str, color: Color, below: bool) -> None:
        camera, (height, width) = self.camera, picture.shape[:2]
        starts, ends = _in_view((edges - self.pose[:3, 3]) @ self.pose[:3, :3], camera)
        if not len(starts):
            return
        points = np.linspace(starts, ends, 1 + (_BENDS if any(camera.distortion) else 1), axis=1)
        still = np.zeros(3)
        pixels = cv2.projectPoints(points.reshape(-1, 1, 3), still, still, camera.matrix, np.array(camera.distortion))
        scaled = (pixels[0].reshape(len(starts), -1, 2) + 0.5) * (width / camera.shape[1], height / camera.shape[0])
        lines = scaled.clip(-width - height, 2 * (width + height)).astype(np.int32)
        weight, size = max(round(width / 640), 1), max(width / 1100, 0.35)
        cv2.polylines(picture, list(lines), False, color, weight, cv2.LINE_AA)
        (length, tall), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, weight)
        row = lines[..., 1].max() + tall + 4 if below else lines[..., 1].min() - 4
        x, y = int(max(min(lines[..., 0].min(), width - length), 0)), int(max(min(row, height - 4), tall + 2))
        cv2.rectangle(picture, (x - 1, y - tall - 1), (x + length, y + 3), (0, 0, 0), cv2.FILLED)
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, color, weight, cv2.LINE_AA)


def object_color(tracked: TrackedObject) -> Color:
    return _OBJECT_COLORS[(tracked.id - 1) % len(_OBJECT_COLORS)]


def zone_text(status: ZoneStatus) -> str:
    return f"{status.name}:{status.count or status.state}"  # RViz draws a space far too wide


def zone_edges(status: ZoneStatus) -> Array:
    """Pairs of points in the fixed frame: the bottom, the top, and posts between them."""
    assert status.pose is not None
    zone = status.zone
    bottom, top = (np.array([(x, y, z) for x, y in zone.points]) for z in (zone.min_height, zone.max_height))
    posts = np.stack([bottom, top], 1)[:: -(-len(bottom) // _MOST_POSTS)]
    edges = np.concatenate([*(np.stack([ring, np.roll(ring, -1, 0)], 1) for ring in (bottom, top)), posts])
    placed: Array = edges @ status.pose[:3, :3].T + status.pose[:3, 3]
    return placed


def _in_view(edges: Array, camera: CameraModel) -> tuple[Array, Array]:
    """Cut to the field of view, outside which a lens model means nothing."""
    starts, ends = edges[:, 0], edges[:, 1]
    first, last = (each @ _sides(camera).T - (0, 0, 0, 0, _NEAREST) for each in (starts, ends))
    crossing = first / np.where(first == last, 1, first - last)
    enter = np.where(first < 0, crossing, 0).max(1, keepdims=True)
    leave = np.where(last < 0, crossing, 1).min(1, keepdims=True)
    seen = (enter < leave)[:, 0] & ~((first < 0) & (last < 0)).any(1)
    return (starts + enter * (ends - starts))[seen], (starts + leave * (ends - starts))[seen]


@lru_cache(1)
def _sides(camera: CameraModel) -> Array:
    """The inward normals of the four sides of the view, and the optical axis."""
    height, width = camera.shape
    right, down = camera.rays(np.linspace(0, height - 1, 3)[:, None], np.linspace(0, width - 1, 3))
    return np.array([(1, 0, -right.min()), (-1, 0, right.max()), (0, 1, -down.min()), (0, -1, down.max()), (0, 0, 1)])
