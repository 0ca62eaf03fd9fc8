"""Making the messages of a bag, as rclpy makes those of the node."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_VISION_MSGS = {  # which rosbags does not know; the same from Humble on
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


class BagTypes:
    def __init__(self) -> None:
        self.store = get_typestore(Stores.ROS2_HUMBLE)
        for name, fields in _VISION_MSGS.items():
            self.store.register(get_types_from_msg(fields, f"vision_msgs/msg/{name}"))

    def build(self, kind: str, **fields: Any) -> Any:
        """A field that is left out is empty or zero."""
        for name, description in self.store.fielddefs[kind][1]:
            if name not in fields:
                fields[name] = self._empty(*description)
            elif isinstance(fields[name], bytes):  # rclpy's form of one byte
                fields[name] = ord(fields[name])
        return self.store.types[kind](**fields)

    def _empty(self, form: Any, details: Any) -> Any:
        if form == Nodetype.NAME:
            return self.build(details)
        if form == Nodetype.BASE:
            return "" if details[0] == "string" else 0
        (item_form, item), length = details
        return np.zeros(length, item[0]) if item_form == Nodetype.BASE else []
