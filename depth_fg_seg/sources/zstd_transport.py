"""The payload of image_transport's zstd plugin: the fields of an Image, and then its compressed pixels."""

import struct
import sys
import zlib
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from depth_fg_seg.frames.limits import check_size

FORMAT = "zstd"
MAGIC = b"\x28\xb5\x2f\xfd"
_FIELDS = struct.Struct("<IIBII")  # height, width, is_bigendian, step, and the length of the encoding
_LONGEST_ENCODING = 32
_WIDEST_PIXEL, _MOST_PADDING = 8, 4096  # bytes


def encoding_of(data: Any) -> str:
    """Empty if the data is too short."""
    head = bytes(data[: _FIELDS.size + _LONGEST_ENCODING])
    if len(head) < _FIELDS.size:
        return ""
    return head[_FIELDS.size :][: _FIELDS.unpack_from(head)[-1]].decode("ascii", "replace")


def unpacked(data: bytes) -> SimpleNamespace:
    """With the fields of an Image. Raises ValueError with the cause."""
    if not (encoding := encoding_of(data)):
        raise ValueError(f"a zstd image has a short buffer: {len(data)} bytes")
    height, width, is_bigendian, step, length = _FIELDS.unpack_from(data)
    check_size(height, width, "a zstd image")
    if not 0 < step <= _WIDEST_PIXEL * width + _MOST_PADDING:
        raise ValueError(f"a zstd image is damaged: it has a step of {step} bytes for {width} pixels")
    pixels = _decompressed(data[_FIELDS.size + length :], height * step)
    return SimpleNamespace(
        height=height, width=width, encoding=encoding, is_bigendian=is_bigendian, step=step, data=pixels
    )


def _decompressed(payload: bytes, size: int) -> bytes:
    """Despite its name, the plugin's first releases write gzip."""
    if payload.startswith(MAGIC):
        try:
            zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
        except ImportError:
            raise ValueError("this zstd image needs a library: pip install backports.zstd") from None
        decompressor, fault = zstd.ZstdDecompressor(), zstd.ZstdError
    else:
        decompressor, fault = zlib.decompressobj(zlib.MAX_WBITS + 32), zlib.error
    try:
        return decompressor.decompress(payload, size)
    except fault as error:
        raise ValueError(f"a zstd image is damaged: {error}") from None
