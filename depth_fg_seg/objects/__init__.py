"""Objects with ids, and zones, from a mask."""

from depth_fg_seg.objects.findings import Findings, TrackedObject, ZoneState, ZoneStatus
from depth_fg_seg.objects.stage import ObjectStage, warm_up
from depth_fg_seg.objects.zones import Zone, checked_zones, zone_names, zones_from_parameters

__all__ = [
    "Findings",
    "ObjectStage",
    "TrackedObject",
    "Zone",
    "ZoneState",
    "ZoneStatus",
    "checked_zones",
    "warm_up",
    "zone_names",
    "zones_from_parameters",
]
