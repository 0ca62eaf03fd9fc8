"""Checking the images and the frames of reference that callers pass."""

from collections.abc import Mapping

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.frame import NO_READING
from depth_fg_seg.frames.limits import check_size
from depth_fg_seg.geometry.poses import checked_pose

ASPECT_TOLERANCE = 0.02


def same_aspect(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return abs(first[1] * second[0] / (first[0] * second[1]) - 1) < ASPECT_TOLERANCE


def checked_depth(depth: object) -> Array:
    if not isinstance(depth, np.ndarray):
        raise TypeError(f"depth must be a numpy array, not {type(depth).__name__}")
    if depth.dtype.kind != "f" and (depth.dtype.kind, depth.dtype.itemsize) != ("u", 2):
        raise TypeError(f"depth must be uint16 millimetres or float metres, not {depth.dtype}")
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.ndim != 2:
        raise ValueError(f"depth must have the shape (height, width), not {depth.shape}")
    check_size(depth.shape[0], depth.shape[1], "depth")
    return depth


def checked_color(color: object, shape: tuple[int, ...]) -> Array:
    """BGR at the size of depth."""
    if not isinstance(color, np.ndarray):
        raise TypeError(f"color must be a numpy array or None, not {type(color).__name__}")
    if color.dtype != np.uint8:
        raise TypeError(f"color must be uint8, not {color.dtype}")
    if color.ndim != 3 or color.shape[2] != 3:
        raise ValueError(f"color must have the shape (height, width, 3), not {color.shape}")
    check_size(color.shape[0], color.shape[1], "color")
    if color.shape[:2] == shape:
        return color
    if not same_aspect(color.shape, shape):
        raise ValueError(
            f"color has the shape {color.shape} and depth {shape}: another aspect ratio, so not registered"
        )
    return cv2.resize(color, shape[::-1], interpolation=cv2.INTER_LINEAR)


def checked_ignore(ignore: object, shape: tuple[int, ...]) -> Array:
    """True where it is not 0, at the size of depth."""
    if not isinstance(ignore, np.ndarray) or ignore.dtype.kind not in "buif":
        raise TypeError(
            f"ignore must be a numpy array of numbers or None, not {getattr(ignore, 'dtype', type(ignore).__name__)}"
        )
    if ignore.ndim != 2:
        raise ValueError(f"ignore must have the shape (height, width), not {ignore.shape}")
    check_size(ignore.shape[0], ignore.shape[1], "ignore")
    ignored: Array = np.ascontiguousarray(ignore != 0)
    if ignored.shape == shape:
        return ignored
    if not same_aspect(ignored.shape, shape):
        raise ValueError(f"ignore has the shape {ignored.shape} and depth {shape}: another aspect ratio")
    return cv2.resize(ignored.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def checked_frames(frames: object) -> dict[str, Array | None]:
    if not isinstance(frames, Mapping):
        raise TypeError(f"frames must map each frame_id to its pose, not be a {type(frames).__name__}")
    poses: dict[str, Array | None] = {}
    for name, pose in frames.items():
        try:
            poses[name] = None if pose is None else checked_pose(pose)
        except (TypeError, ValueError) as error:
            raise type(error)(f"frames[{name!r}]: {error}") from None
    return poses


def has_reading(depth: Array) -> Array:
    measured: Array = (depth > 0) & (depth < (NO_READING / 1000 if depth.dtype.kind == "f" else NO_READING))
    return measured


def millimetres(depth: Array) -> Array:
    """uint16, with 0 for no reading."""
    readings = np.where(has_reading(depth), depth, 0)
    return (readings * np.float32(1000) + 0.5 if depth.dtype.kind == "f" else readings).astype(np.uint16)
