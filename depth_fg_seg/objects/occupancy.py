"""Whether each zone is occupied, clear or unknown."""

from collections.abc import Sequence

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.objects.frames import relative, transformed, transformed_back
from depth_fg_seg.objects.probes import NO_READING, OUT_OF_VIEW, SEEN, hiding_place, is_hole, probes_in
from depth_fg_seg.objects.samples import Sampler
from depth_fg_seg.objects.zones import Zone

UNCONFIRMED, NO_FRAME = OUT_OF_VIEW + 1, OUT_OF_VIEW + 2  # more reasons why a zone is not clear
_LOWEST = 0.12  # metres over the floor: below the top of someone who lies on it
_LAYER = 0.5  # metres between layers of probes
_LAYERS = 4
_DROPOUT_FRAMES = 2  # for which readings may be missing from a zone that was clear

_ZONE = np.dtype(
    [(name, "f8") for name in ("low", "high", "left", "right", "bottom", "top")]
    + [(name, "i4") for name in ("first_point", "stop_point", "first_probe", "stop_probe", "grace", "spare")]
)


class Occupancy:
    def __init__(self, zones: Sequence[Zone]) -> None:
        outlines = [np.array(zone.points) for zone in zones]
        probes = [probes_in(outline) for outline in outlines]
        self._outlines, self._probes = np.vstack(outlines), np.vstack(probes)
        self._zones = np.zeros(len(zones), _ZONE)
        self._zones["low"], self._zones["high"] = np.transpose([(zone.min_height, zone.max_height) for zone in zones])
        self._zones["left"], self._zones["bottom"] = np.transpose([outline.min(0) for outline in outlines])
        self._zones["right"], self._zones["top"] = np.transpose([outline.max(0) for outline in outlines])
        for kind, parts in ("point", outlines), ("probe", probes):
            self._zones[f"stop_{kind}"] = stops = np.cumsum([len(part) for part in parts])
            self._zones[f"first_{kind}"][1:] = stops[:-1]
        self._scratch = np.zeros((4, 4))

    def interrupt(self) -> None:
        self._zones["grace"] = 0

    def judge(
        self, poses: Array, ground: Array, samples: Array, tracks: Array, view: tuple[Sampler, Array, Array, Array]
    ) -> Array:
        """The count of each zone, and why it is not clear. A zone's pose is all 0 if it is not known.

        `view` is the sampler, the camera's pose, depth and unknown.
        """
        sampler, pose, depth, unknown = view
        verdicts, counted = np.zeros((len(poses), 2), np.int32), np.zeros((len(poses), len(tracks)), np.uint8)
        _count(self._zones, self._outlines, poses, ground, samples, tracks, self._scratch, counted, verdicts)
        _search(self._zones, self._probes, poses, ground, pose, sampler.lens, depth, unknown, self._scratch, verdicts)
        return verdicts


@kernel
def _count(
    zones: Array,
    outlines: Array,
    poses: Array,
    ground: Array,
    samples: Array,
    tracks: Array,
    to_zone: Array,
    counted: Array,
    verdicts: Array,
) -> None:
    for index in range(len(zones)):
        zone = zones[index]
        if not poses[index, 3, 3]:
            verdicts[index, 1] = NO_FRAME
            continue
        relative(poses[index], ground, to_zone)
        for sample in samples:
            if sample.group < 0 or counted[index, sample.group]:
                continue
            x, y, z = transformed(to_zone, sample.x, sample.y, sample.z)
            if (zone.left <= x) & (x <= zone.right) & (zone.bottom <= y) & (
                y <= zone.top
            ) and zone.low <= z <= zone.high:
                inside, before = False, zone.stop_point - 1
                for point in range(zone.first_point, zone.stop_point):
                    x0, y0, x1, y1 = outlines[before, 0], outlines[before, 1], outlines[point, 0], outlines[point, 1]
                    inside ^= (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                    before = point
                if inside:
                    counted[index, sample.group] = True
                    if tracks[sample.group].id:
                        verdicts[index, 0] += 1
                    else:
                        verdicts[index, 1] = UNCONFIRMED


@kernel
def _search(
    zones: Array,
    probes: Array,
    poses: Array,
    ground: Array,
    pose: Array,
    lens: tuple[float, ...],
    depth: Array,
    unknown: Array,
    to_camera: Array,
    verdicts: Array,
) -> None:
    """Look for a place to hide in each zone that may still be clear."""
    for index in range(len(zones)):
        zone, doubt = zones[index], verdicts[index, 1]
        if doubt or verdicts[index, 0]:
            zone.grace = 0
            continue
        relative(pose, poses[index], to_camera)
        x, y, z = transformed(poses[index], (zone.left + zone.right) / 2, (zone.bottom + zone.top) / 2, 0.0)
        floor = min(-transformed_back(ground, x, y, z)[2], _LOWEST / 2)  # what is above the frame's origin is a table
        bottom = floor if zone.low - _LOWEST < floor < zone.high else zone.low
        lowest = min(bottom + _LOWEST, (max(bottom, zone.low) + zone.high) / 2)
        layers = min(int((zone.high - lowest) / _LAYER) + 1, _LAYERS)
        for probe in range(zone.first_probe, zone.stop_probe):
            x, y, is_sparse = probes[probe, 0], probes[probe, 1], probes[probe, 2]
            if not doubt and is_hole(to_camera, lens, depth, x, y, bottom):
                doubt = NO_READING
            for layer in range(layers if is_sparse and doubt <= NO_READING else 0):
                z = lowest + layer * _LAYER
                doubt = max(doubt, hiding_place(to_camera, lens, depth, unknown, x, y, z, layer == 0))
        excused = doubt == NO_READING and zone.grace > 0
        zone.grace = zone.grace - 1 if excused else 0 if doubt else _DROPOUT_FRAMES
        verdicts[index, 1] = SEEN if excused else doubt
