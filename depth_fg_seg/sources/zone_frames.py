"""Where the frames of the zones are in the fixed frame, at a depth frame's stamp."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import NoTransformError, NotYetError
from depth_fg_seg.objects import Zone
from depth_fg_seg.sources.robot_poses import RobotPoses


@dataclass
class ZoneFrames:
    poses: dict[str, Array | None] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # by the zone's name
    late: NotYetError | None = None  # a transform that may still come

    @classmethod
    def look_up(
        cls, zones: Iterable[Zone], robot: RobotPoses, odom_frame: str, stamp: int, why_no_pose: str
    ) -> "ZoneFrames":
        """Without the camera's own pose, no frame can be placed in its picture."""
        found = cls()
        for zone in zones:
            if not zone.frame_id:
                continue
            reason = why_no_pose and f"the camera has no pose in odom_frame ({why_no_pose})"
            try:
                if not reason and zone.frame_id not in found.poses:
                    found.poses[zone.frame_id] = robot.pose(odom_frame, zone.frame_id, stamp)
            except NoTransformError as error:
                reason = str(error)
                if isinstance(error, NotYetError) and not (found.late and found.late.newest > error.newest):
                    found.late = NotYetError(reason, error.newest)  # a traceback would hold the images
            if reason:
                found.problems[zone.name] = f"the frame {zone.frame_id!r} is not known: {reason}"
        return found
