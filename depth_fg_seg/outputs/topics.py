"""The message on each output topic. rclpy and rosbags name fields alike, so each only supplies a `Build`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from depth_fg_seg.compute.grid import Plane
from depth_fg_seg.geometry.transforms import Transform
from depth_fg_seg.outputs import pictures
from depth_fg_seg.result import Result
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.shot import SECOND, Shot
from depth_fg_seg.sources.tf_messages import TF, TfMessage

Build = Callable[..., Any]  # a type such as "sensor_msgs/msg/Image" and its fields, to a message

IMAGE, INFO, CLOUD, BOOL = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CameraInfo",
    "sensor_msgs/msg/PointCloud2",
    "std_msgs/msg/Bool",
)
VALID_TOPIC = "foreground/valid"
_FLOAT32 = 7  # in PointField


class Messages:
    """Makes messages with the header of one shot."""

    def __init__(self, build: Build, shot: Shot) -> None:
        self.shot, self._build = shot, build
        self._header = self._new_header(shot.stamp, shot.frame_id)

    def image(self, pixels: Plane, encoding: str) -> Any:
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
        height, width = pixels.shape[:2]
        layout = {
            "height": height,
            "width": width,
            "encoding": encoding,
            "is_bigendian": 0,
            "step": pixels.nbytes // height,
        }
        return self._build(IMAGE, header=self._header, data=pixels.reshape(-1).view(np.uint8), **layout)

    def depth(self, pixels: Plane) -> Any:
        """In the encoding of the shot's depth."""
        return self.image(pixels, self.shot.encoding or ("32FC1" if pixels.dtype.kind == "f" else "16UC1"))

    def camera_info(self, calibration: Calibration) -> Any:
        region = self._build("sensor_msgs/msg/RegionOfInterest", **calibration.region)
        fields = calibration.fields | {name: np.array(calibration.fields[name], float) for name in "dkrp"}
        if not (fields["height"] or fields["width"]):
            fields["height"], fields["width"] = self.shot.depth.shape
        return self._build(INFO, header=self._header, roi=region, **fields)

    def tf(self, message: TfMessage) -> Any:
        return self._build(TF, transforms=[self._transform(each) for each in message.transforms])

    def cloud(self, points: Plane) -> Any:
        fields = [
            self._build("sensor_msgs/msg/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ]
        layout = {
            "height": 1,
            "width": len(points),
            "point_step": 12,
            "row_step": 12 * len(points),
            "is_bigendian": False,
        }
        return self._build(
            CLOUD, header=self._header, fields=fields, data=points.reshape(-1).view(np.uint8), is_dense=True, **layout
        )

    def _new_header(self, stamp: int, frame_id: str) -> Any:
        time = self._build("builtin_interfaces/msg/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
        return self._build("std_msgs/msg/Header", stamp=time, frame_id=frame_id)

    def _transform(self, transform: Transform) -> Any:
        build, motion = self._build, transform.motion
        translation = build("geometry_msgs/msg/Vector3", **dict(zip("xyz", motion[:3], strict=True)))
        rotation = build("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", motion[3:], strict=True)))
        return build(
            "geometry_msgs/msg/TransformStamped",
            header=self._new_header(transform.stamp, transform.parent),
            child_frame_id=transform.child,
            transform=build("geometry_msgs/msg/Transform", translation=translation, rotation=rotation),
        )


@dataclass
class Segmented:
    """A shot and its result, while the segmenter has seen no later one."""

    shot: Shot
    result: Result
    segmenter: Segmenter
    valid: bool

    def foreground_depth(self) -> Plane:
        depth = self.shot.depth
        return np.where(self.result.mask, depth, depth.dtype.type(np.nan if depth.dtype.kind == "f" else 0))

    def background_depth(self) -> Plane | None:
        millimetres = self.segmenter.background()
        if millimetres is None or self.shot.depth.dtype.kind != "f":
            return millimetres
        return np.where(millimetres, millimetres / np.float32(1000), np.float32("nan"))


class Output(NamedTuple):
    kind: str
    make: Callable[[Messages, Segmented], Any]  # None where there is nothing to send


def _points(new: Messages, frame: Segmented) -> Any:
    calibration = frame.shot.calibration
    return new.cloud(calibration.points(frame.shot.depth, frame.result.mask)) if calibration and frame.valid else None


def _background(new: Messages, frame: Segmented) -> Any:
    return None if (depth := frame.background_depth()) is None else new.depth(depth)


OUTPUTS = {
    "foreground/mask": Output(IMAGE, lambda new, frame: new.image(frame.result.mask, "mono8")),
    "foreground/probability": Output(IMAGE, lambda new, frame: new.image(frame.result.probability, "32FC1")),
    "foreground/unknown": Output(IMAGE, lambda new, frame: new.image(frame.result.unknown, "mono8")),
    "foreground/depth": Output(IMAGE, lambda new, frame: new.depth(frame.foreground_depth())),
    "foreground/camera_info": Output(
        INFO, lambda new, frame: frame.shot.calibration and new.camera_info(frame.shot.calibration)
    ),
    "foreground/points": Output(CLOUD, _points),
    "foreground/overlay": Output(
        IMAGE, lambda new, frame: new.image(pictures.overlay(frame.shot, frame.result), "bgr8")
    ),
    "background/depth": Output(IMAGE, _background),
}
