"""Reading serialised tf2_msgs/TFMessage. rclpy's own objects cost several times as much, 200 times a second."""

import struct
from typing import NamedTuple

from depth_fg_seg.geometry.transforms import SECOND, Transform

TF_TOPIC, STATIC_TOPIC = "/tf", "/tf_static"

# A count, a stamp with the length of the name after it, and a motion; big-endian first, as CDR numbers them.
_LAYOUTS = [[struct.Struct(order + fields) for fields in ("I", "iII", "7d")] for order in "><"]
_CDR_HEADER = 4  # bytes; alignment counts from its end


class TfMessage(NamedTuple):
    transforms: list[Transform]
    static: bool = False


def read_transforms(data: bytes, ros1: bool = False) -> list[Transform]:
    """Raises ValueError for a damaged message."""
    try:
        count, header, motion = _LAYOUTS[1 if ros1 else data[1]]
        start = 0 if ros1 else _CDR_HEADER
        at, transforms = start + count.size, []
        for _ in range(count.unpack_from(data, start)[0]):
            at += 4 * ros1  # the sequence number
            seconds, nanoseconds, length = header.unpack_from(data, at)
            at += header.size + length
            parent = data[at - length : at].rstrip(b"\0").decode(errors="replace")
            at += 0 if ros1 else -at % 4
            (length,) = count.unpack_from(data, at)
            at += count.size + length
            child = data[at - length : at].rstrip(b"\0").decode(errors="replace")
            at += 0 if ros1 else (start - at) % 8
            transforms.append(Transform(seconds * SECOND + nanoseconds, parent, child, motion.unpack_from(data, at)))
            at += motion.size
    except (struct.error, IndexError):
        raise ValueError("a damaged TF message is ignored") from None
    return transforms
