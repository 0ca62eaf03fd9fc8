"""Decoding Image and CompressedImage messages, from rclpy or from a bag."""

import re
import subprocess
import sys
from functools import cache, partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.image_files import decode_image, pixel_mode
from depth_fg_seg.frames.limits import check_size
from depth_fg_seg.frames.units import in_known_unit
from depth_fg_seg.sources import compressed_depth, zstd_transport
from depth_fg_seg.sources.frameset import SECOND, Capture

DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
# image_transport's topics, the best first. By default compressedDepth drops what is beyond 10 m.
DEPTH_TRANSPORTS = "zstd", "compressedDepth", "compressed"
COLOR_TRANSPORTS = "compressed", "zstd"
NO_VIDEO = "video transports such as ffmpeg are not supported; use raw, compressed, compressedDepth or zstd images"

# Channels, and the conversion to BGR.
_PLAIN_COLOR = {
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "8UC1": (1, cv2.COLOR_GRAY2BGR),
}
_BRIDGED_COLOR = re.compile(r"bayer_[bgr]{4}(8|16)|yuv422(_yuy2)?|uyvy|yuyv")
_VIDEO_FORMAT = re.compile(r"26[45]|hevc|av1|vp[89]|ffmpeg", re.IGNORECASE)
_DEPTH_MODES = {"I": "16UC1", "I;16": "16UC1", "I;16B": "16UC1", "F": "32FC1"}  # by Pillow's names
_LUMA_FIRST = ("yuyv", "yuv422_yuy2")


class UnusableColorError(ValueError):
    """Depth can go on without this colour frame."""


def is_compressed(message: Any) -> bool:
    return not hasattr(message, "encoding")


def encoding_of(message: Any) -> str:
    """The encoding of the image, before any compression."""
    if not is_compressed(message):
        return str(message.encoding)
    if message.format == zstd_transport.FORMAT:
        return zstd_transport.encoding_of(message.data)
    named = str(message.format.partition(";")[0].strip())
    if named.lower() in ("png", "tif", "tiff", ""):  # cv_bridge names only the kind of file
        return _DEPTH_MODES.get(pixel_mode(bytes(message.data)), named)
    return named


def depth_capture(message: Any, arrival: float = 0.0, scale: float | None = None) -> Capture:
    """`scale` is the message's units a metre, if they are not the usual ones."""
    return _capture(message, lambda each: in_known_unit(decode_depth(each), scale), arrival)


def color_capture(message: Any, arrival: float = 0.0) -> Capture:
    return _capture(message, decode_color, arrival)


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)


def _capture(message: Any, decode: Any, arrival: float) -> Capture:
    return Capture(stamp_of(message), message.header.frame_id, partial(decode, message), encoding_of(message), arrival)


def decode_depth(message: Any) -> Array:
    """uint16 millimetres or float32 metres. Raises ValueError with the cause."""
    message = _without_transport(message)
    encoding = encoding_of(message)
    if encoding not in DEPTH_TYPES:
        raise ValueError(f"depth has the encoding {encoding!r}, not one of {', '.join(DEPTH_TYPES)}")
    if is_compressed(message):
        return compressed_depth.decode(message.format, bytes(message.data), metres=encoding == "32FC1")
    return _view(message, DEPTH_TYPES[encoding], 1, "depth")[..., 0]


def decode_color(message: Any) -> Array:
    """BGR uint8."""
    try:
        message = _without_transport(message)
        return _decompressed(message) if is_compressed(message) else _converted(message)
    except ValueError as error:
        raise UnusableColorError(error) from None


def _without_transport(message: Any) -> Any:
    if is_compressed(message) and _VIDEO_FORMAT.search(message.format):
        raise ValueError(f"the format is {message.format!r}: {NO_VIDEO}")
    if is_compressed(message) and message.format == zstd_transport.FORMAT:
        return zstd_transport.unpacked(bytes(message.data))
    return message


def _view(message: Any, kind: str, channels: int, what: str) -> Array:
    height, width, step = message.height, message.width, message.step
    check_size(height, width, what)
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    pixel = channels * dtype.itemsize
    if step < width * pixel:
        raise ValueError(f"{what} has a step of {step} bytes, too short for {width} pixels of {message.encoding}")
    if len(message.data) < (needed := step * (height - 1) + width * pixel):
        raise ValueError(f"{what} has a short buffer: {len(message.data)} bytes, where {width}x{height} needs {needed}")
    return np.ndarray((height, width, channels), dtype, message.data, strides=(step, pixel, dtype.itemsize))


def _converted(message: Any) -> Array:
    if _BRIDGED_COLOR.fullmatch(message.encoding):
        kind, channels = "u2" if message.encoding.endswith("16") else "u1", 1 if "bayer" in message.encoding else 2
        return _through_cv_bridge(_view(message, kind, channels, "colour"), message.encoding)
    if message.encoding not in _PLAIN_COLOR:
        raise ValueError(
            f"colour has the encoding {message.encoding!r}, not {', '.join(_PLAIN_COLOR)}, Bayer or YUV 4:2:2"
        )
    channels, conversion = _PLAIN_COLOR[message.encoding]
    pixels = _view(message, "u1", channels, "colour")
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decompressed(message: Any) -> Array:
    pixels: Array = decode_image(bytes(message.data), "compressed colour", cv2.IMREAD_COLOR)
    if encoding_of(message).startswith("bayer"):  # the mosaic was compressed as a grey picture
        return _through_cv_bridge(pixels[..., :1], encoding_of(message).replace("16", "8"))
    return pixels


@cache
def _cv_bridge_crashes() -> bool:
    """One that was built for numpy 1 ends the process under numpy 2, so another process tries it."""
    if np.__version__.startswith("1."):
        return False
    trial = "import numpy, cv_bridge.boost.cv_bridge_boost as b; b.cvtColor2(numpy.ones((2, 2), 'u1'), 'mono8', 'bgr8')"
    return subprocess.run([sys.executable, "-c", trial], capture_output=True).returncode != 0


def _through_cv_bridge(pixels: Array, encoding: str) -> Array:
    if find_spec("cv_bridge") and _cv_bridge_crashes():
        raise ValueError(
            f"{encoding} needs cv_bridge, which crashes under numpy {np.__version__}; use the numpy of your system"
        )
    try:
        from cv_bridge import CvBridge, CvBridgeError
    except ImportError:
        raise ValueError(f"{encoding} needs cv_bridge, which is not installed") from None
    if "bayer" not in encoding:  # older releases know only the order UYVY, and only as yuv422
        pixels, encoding = pixels[..., ::-1] if encoding in _LUMA_FIRST else pixels, "yuv422"
    # cv_bridge checks no sizes, so it gets a message that we have packed.
    packed = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
    height, width = packed.shape[:2]
    message = SimpleNamespace(
        encoding=encoding,
        height=height,
        width=width,
        step=packed.strides[0],
        is_bigendian=0,
        data=packed,
    )
    try:
        color: Array = CvBridge().imgmsg_to_cv2(message, "bgr8")
    except (CvBridgeError, RuntimeError) as error:
        raise ValueError(f"cv_bridge cannot convert {encoding}: {error}") from None
    return color
