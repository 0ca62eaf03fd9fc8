"""One depth frame with all that belongs to it, and the undecoded images that it is made from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.geometry.quaternions import motion_of
from depth_fg_seg.geometry.transforms import SECOND as SECOND
from depth_fg_seg.geometry.transforms import Transform
from depth_fg_seg.result import Result
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.tf_messages import TfMessage
from depth_fg_seg.sources.zone_frames import ZoneFrames


class Capture(NamedTuple):
    """An image that is decoded only if it is used."""

    stamp: int
    frame_id: str
    decode: Callable[[], Array]
    encoding: str = ""  # of a message
    arrival: float = 0.0  # seconds on a steady clock


@dataclass
class Frameset:
    stamp: int  # whole nanoseconds, so that it reaches the outputs unchanged
    frame_id: str
    depth: Array
    color: Array | None = None
    encoding: str = ""  # of the depth message, if there was one
    calibration: Calibration | None = None
    labels: Array | None = None  # ground truth, with SBM-RGBD's values
    name: str = ""  # for the files made from it
    pose: Array | None = None  # 4x4, from the optical frame to the fixed frame, as odometry gives it
    tf: list[TfMessage] | None = None  # of a bag: its messages since the last frameset
    ignore: Array | None = None  # uint8, of depth's size; not 0 on a robot's own arm
    zone_frames: ZoneFrames = field(default_factory=ZoneFrames)

    @property
    def seconds(self) -> float:
        return self.stamp / SECOND

    @property
    def camera(self) -> CameraModel | None:
        return self.calibration.camera(self.depth.shape) if self.calibration else None

    def segment(self, segmenter: Segmenter) -> Result:
        camera = self.camera
        intrinsics, distortion = (camera.matrix, camera.distortion) if camera else (None, None)
        return segmenter.apply(
            self.depth,
            self.color,
            self.seconds,
            intrinsics=intrinsics,
            distortion=distortion,
            pose=self.pose,
            ignore=self.ignore,
            frames=self.zone_frames.poses,
        )

    def tf_messages(self, odom_frame: str) -> list[TfMessage]:
        """The bag's own, or else one that gives the pose."""
        if self.tf is not None or self.pose is None or not odom_frame:
            return self.tf or []
        return [TfMessage([Transform(self.stamp, odom_frame, self.frame_id, motion_of(self.pose))])]
