"""The messages about objects and zones."""

from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.geometry.quaternions import motion_of
from depth_fg_seg.objects import ZoneState
from depth_fg_seg.outputs.drawing import ZONE_COLORS, Color, object_color, zone_edges, zone_text
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.sources.message_types import DETECTIONS, MARKERS, STATUS

_MARKER = "visualization_msgs/msg/Marker"
_ARROW, _CUBE, _LINES, _TEXT, _DELETE_ALL = 0, 1, 5, 9, 3
_LIFETIME = 1  # seconds, so that no zone stays green after the camera has stopped
_LETTERS = 0.15  # metres
_OK, _WARN = b"\0", b"\1"


def detections(new: Messages, frame: Segmented) -> Any:
    if not (frame.valid and frame.frameset.camera):
        return None
    build, (frame_id, to_output) = new.build, frame.output_frame
    header, found = new.header(frame_id), []
    for each in frame.objects:
        box = to_output @ each.box_pose
        surface = box.copy()
        surface[:3, 3] = _moved(to_output, each.position)
        result = build(
            "vision_msgs/msg/ObjectHypothesisWithPose",
            hypothesis=build("vision_msgs/msg/ObjectHypothesis", class_id="foreground", score=1.0),
            pose=build("geometry_msgs/msg/PoseWithCovariance", pose=_pose(new, surface)),
        )
        bbox = build("vision_msgs/msg/BoundingBox3D", center=_pose(new, box), size=new.vector("Vector3", each.size))
        found.append(build("vision_msgs/msg/Detection3D", header=header, results=[result], bbox=bbox, id=str(each.id)))
    return build(DETECTIONS, header=header, detections=found)


def markers(new: Messages, frame: Segmented) -> Any:
    build, (frame_id, to_output) = new.build, frame.output_frame
    header, lifetime = new.header(frame_id), build("builtin_interfaces/msg/Duration", sec=_LIFETIME)
    drawn = [build(_MARKER, header=header, action=_DELETE_ALL)]

    def add(space: str, number: int, kind: int, color: Color, scale: Any, pose: Array, **fields: Any) -> None:
        blue, green, red = (part / 255 for part in color)
        fields["color"] = build("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=0.35 if kind == _CUBE else 1.0)
        fields |= {"pose": _pose(new, pose), "scale": new.vector("Vector3", scale), "lifetime": lifetime}
        drawn.append(build(_MARKER, header=header, ns=space, id=number, type=kind, **fields))

    def points(places: Array) -> list[Any]:
        return [new.vector("Point", each) for each in _moved(to_output, places.reshape(-1, 3))]

    def above(pose: Array, offset: Any) -> Array:
        raised = np.eye(4)
        raised[:3, 3] = np.add(offset, (0, 0, _LETTERS))
        return to_output @ pose @ raised

    for each in frame.objects:
        color, path = object_color(each), np.array([each.position, each.position + each.velocity])
        add("boxes", each.id, _CUBE, color, each.size, to_output @ each.box_pose)
        top = above(each.box_pose, (0, 0, each.size[2] / 2))
        add("ids", each.id, _TEXT, color, (0, 0, _LETTERS), top, text=str(each.id))
        add("velocities", each.id, _ARROW, color, (0.03, 0.07, 0), np.eye(4), points=points(path))
    for number, zone in enumerate(frame.zones):
        if zone.pose is not None:
            color, top = (
                ZONE_COLORS[zone.state],
                above(zone.pose, (*np.mean(zone.zone.points, 0), zone.zone.max_height)),
            )
            add("zones", number, _LINES, color, (0.02, 0, 0), np.eye(4), points=points(zone_edges(zone)))
            add("zone_names", number, _TEXT, color, (0, 0, _LETTERS), top, text=zone_text(zone))
    return build(MARKERS, markers=drawn)


def status(new: Messages, frame: Segmented) -> Any:
    def line(name: str, is_known: bool, **values: object) -> Any:
        return new.build(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=_OK if is_known else _WARN,
            name=name,
            message=str(values["state"]),
            hardware_id=frame.frameset.frame_id,
            values=[new.build("diagnostic_msgs/msg/KeyValue", key=key, value=str(values[key])) for key in values],
        )

    result = frame.result
    lines = [line("foreground", frame.valid, state=result.state, valid=str(frame.valid).lower(), cause=result.cause)]
    for zone in frame.zones:
        is_known = zone.state is not ZoneState.UNKNOWN
        lines.append(line(f"zones/{zone.name}", is_known, state=zone.state, count=zone.count, cause=zone.cause))
    return new.build(STATUS, header=new.header(frame.frameset.frame_id), status=lines)


def _moved(pose: Array, points: Array) -> Array:
    moved: Array = points @ pose[:3, :3].T + pose[:3, 3]
    return moved


def _pose(new: Messages, pose: Array) -> Any:
    motion = motion_of(pose)
    position, orientation = new.vector("Point", motion[:3]), new.vector("Quaternion", motion[3:])
    return new.build("geometry_msgs/msg/Pose", position=position, orientation=orientation)
