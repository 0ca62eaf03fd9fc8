"""tf2's own answers, from Debian's python3-tf2: transforms and lookups in as JSON, and motions or errors out."""

import json
import sys

import rospy
import tf2_py
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3


def answers(transforms, lookups):
    buffer = tf2_py.BufferCore(rospy.Duration(10))
    for (stamp, parent, child, motion), static in transforms:
        message = TransformStamped(child_frame_id=child)
        message.header.stamp, message.header.frame_id = rospy.Time(0, stamp), parent
        message.transform.translation, message.transform.rotation = Vector3(*motion[:3]), Quaternion(*motion[3:])
        (buffer.set_transform_static if static else buffer.set_transform)(message, "test")
    for target, source, stamp in lookups:
        try:
            found = buffer.lookup_transform_core(target, source, rospy.Time(0, stamp)).transform
            yield [getattr(part, axis) for part in (found.translation, found.rotation) for axis in part.__slots__]
        except tf2_py.TransformException as error:
            yield type(error).__name__


json.dump([list(answers(*case)) for case in json.load(sys.stdin)], sys.stdout)
