"""Making ROS messages. rclpy and rosbags name fields alike, so each only supplies a `Build`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.transforms import Transform
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.frameset import SECOND, Frameset
from depth_fg_seg.sources.message_types import CLOUD, IMAGE, INFO, TF
from depth_fg_seg.sources.tf_messages import TfMessage

Build = Callable[..., Any]  # a type such as "sensor_msgs/msg/Image" and its fields, to a message

_FLOAT32 = 7  # in PointField


class Messages:
    """Makes messages with the header of one frameset."""

    def __init__(self, build: Build, frameset: Frameset) -> None:
        self.frameset, self.build = frameset, build
        self._header = self.header(frameset.frame_id)

    def image(self, pixels: Array, encoding: str) -> Any:
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
        height, width = pixels.shape[:2]
        layout = {
            "height": height,
            "width": width,
            "encoding": encoding,
            "is_bigendian": 0,
            "step": pixels.nbytes // height,
        }
        return self.build(IMAGE, header=self._header, data=pixels.reshape(-1).view(np.uint8), **layout)

    def depth(self, pixels: Array) -> Any:
        """In the encoding of the frameset's depth."""
        return self.image(pixels, self.frameset.encoding or ("32FC1" if pixels.dtype.kind == "f" else "16UC1"))

    def camera_info(self, calibration: Calibration) -> Any:
        region = self.build("sensor_msgs/msg/RegionOfInterest", **calibration.region)
        fields = calibration.fields | {name: np.array(calibration.fields[name], float) for name in "dkrp"}
        if not (fields["height"] or fields["width"]):
            fields["height"], fields["width"] = self.frameset.depth.shape
        return self.build(INFO, header=self._header, roi=region, **fields)

    def tf(self, message: TfMessage) -> Any:
        return self.build(TF, transforms=[self._transform(each) for each in message.transforms])

    def cloud(self, points: Array) -> Any:
        fields = [
            self.build("sensor_msgs/msg/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ]
        layout = {
            "height": 1,
            "width": len(points),
            "point_step": 12,
            "row_step": 12 * len(points),
            "is_bigendian": False,
        }
        return self.build(
            CLOUD, header=self._header, fields=fields, data=points.reshape(-1).view(np.uint8), is_dense=True, **layout
        )

    def vector(self, kind: str, values: Iterable[float]) -> Any:
        """A Point, Vector3 or Quaternion."""
        return self.build(f"geometry_msgs/msg/{kind}", **dict(zip("xyzw", map(float, values), strict=False)))

    def header(self, frame_id: str, stamp: int | None = None) -> Any:
        stamp = self.frameset.stamp if stamp is None else stamp
        time = self.build("builtin_interfaces/msg/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
        return self.build("std_msgs/msg/Header", stamp=time, frame_id=frame_id)

    def _transform(self, transform: Transform) -> Any:
        build, motion = self.build, transform.motion
        translation, rotation = self.vector("Vector3", motion[:3]), self.vector("Quaternion", motion[3:])
        return build(
            "geometry_msgs/msg/TransformStamped",
            header=self.header(transform.parent, transform.stamp),
            child_frame_id=transform.child,
            transform=build("geometry_msgs/msg/Transform", translation=translation, rotation=rotation),
        )
