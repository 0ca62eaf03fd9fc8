"""From a frame's mask to its objects and zones."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.objects.density import Density
from depth_fg_seg.objects.findings import Findings, Sighting
from depth_fg_seg.objects.floor import Floor
from depth_fg_seg.objects.labels import depth_at_borders
from depth_fg_seg.objects.occupancy import Occupancy
from depth_fg_seg.objects.samples import SAMPLE, Sampler
from depth_fg_seg.objects.tracker import TRACK, Tracker
from depth_fg_seg.objects.zones import Zone

_NOBODY = np.zeros(0, SAMPLE), np.zeros(0, TRACK)
_NOWHERE = np.zeros((4, 4))


class ObjectStage:
    def __init__(self) -> None:
        self._tracker, self._floor = Tracker(), Floor()
        self._sampler: Sampler | None = None
        self._zones: tuple[Zone, ...] = ()

    def restart(self) -> None:
        """The fixed frame has changed. No id comes back."""
        self._tracker.forget()
        self._floor = Floor()

    def step(
        self,
        depth: Array,
        mask: Array,
        unknown: Callable[[], Array],
        camera: CameraModel,
        pose: Array,
        *,
        z_up: bool,
        seconds: float,
        tracking: bool,
        min_object_size: float,
        zones: tuple[Zone, ...] = (),
        frames: Mapping[str, Array | None] | None = None,
    ) -> Findings:
        """`depth` is uint16 millimetres. `mask` is kept for the labels, so it must not change afterwards.

        `pose`, and each of `frames` by its name, lead to the fixed frame. `unknown` is called only for zones.
        """
        self._tracker.wait(seconds)
        self._floor.wait(seconds)
        if not camera.calibrated:
            return Findings(camera.shape, zones, cause="the camera's intrinsics are not known")
        findings = Findings(camera.shape, zones)
        if self._sampler is None or self._sampler.camera != camera:
            self._sampler = Sampler(camera)
            self._density = Density(self._sampler.pixels.size)
        sampler, depth, mask = self._sampler, _read_only(depth), _read_only(mask)
        has_foreground = sampler.read(depth, mask)
        if not has_foreground:
            self._tracker.see_nothing()
            if not zones:
                return findings

        pose = np.array(pose, float, order="C")
        (ground, to_ground), (samples, tracks) = self._floor.frames(sampler, depth, pose, z_up), _NOBODY
        if has_foreground:
            samples = sampler.place(to_ground)
            hills, saddles = self._density.hills(samples), self._density.saddles
            tracks = self._tracker.follow(samples, hills, saddles, ground, mask.size, min_object_size)
            borders = depth_at_borders(samples, sampler.cell, depth)
            findings.sighting = Sighting(samples, tracks, ground, sampler.cell, borders, mask)
        if zones:
            if zones is not self._zones and zones != self._zones:
                self._zones, self._occupancy = zones, Occupancy(zones)
            findings.zone_poses = poses = self._zone_poses(ground, frames or {})
            if tracking:
                view = sampler, pose, depth, _read_only(unknown())
                findings.verdicts = self._occupancy.judge(poses, ground, samples, tracks, view)
            else:
                self._occupancy.interrupt()
                findings.cause = "the state is not tracking"
        return findings

    def _zone_poses(self, ground: Array, frames: Mapping[str, Array | None]) -> Array:
        known = {**frames, "": ground if self._floor.seen else None}
        return np.array(
            [_NOWHERE if (pose := known.get(zone.frame_id)) is None else pose for zone in self._zones], float
        )


def _read_only(image: Array) -> Array:
    """One type for every caller's array, so that no kernel is compiled twice."""
    view = np.ascontiguousarray(image).view()
    view.flags.writeable = False
    return view


@cache
def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    depth, mask = np.full((8, 8), 2000, np.uint16), np.tri(8, dtype=np.uint8)
    camera, zones = CameraModel((8, 8), 8.0, 8.0, 4.0, 4.0), (Zone("any", [0, 0, 1, 0, 0, 1]),)
    findings = ObjectStage().step(
        depth,
        mask,
        mask.copy,
        camera,
        np.eye(4),
        z_up=False,
        seconds=0.1,
        tracking=True,
        min_object_size=0,
        zones=zones,
    )
    _ = findings.objects, findings.labels
