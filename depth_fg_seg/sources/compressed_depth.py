"""The payload of image_transport's compressedDepth: PNG or RVL, of 16-bit depth or inverse depth."""

import struct

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.frames.image_files import decode_image
from depth_fg_seg.frames.limits import check_size

_HEADER = struct.Struct("<iff")  # a format, and A and B of z = A / (q - B)
_RVL_SIZE = struct.Struct("<II")  # columns and rows
_PICTURE_FILES = b"\x89PNG", b"II*\0", b"MM\0*", b"\xff\xd8\xff"  # how PNG, TIFF and JPEG begin


@inline
def _read_number(words: Array, nibble: int) -> tuple[int, int]:
    """The number at this nibble, or -1 if the data ends or overflows, and the nibble after it."""
    value = 0
    for shift in range(0, 33, 3):
        if nibble >= 8 * len(words):
            break
        bits = words[nibble >> 3] >> (28 - 4 * (nibble & 7))
        value |= (bits & 7) << shift
        nibble += 1
        if not bits & 8:
            return value, nibble
    return -1, nibble


@kernel
def _expand_rvl(words: Array, pixels: Array) -> bool:
    """Fill zeroed pixels from runs of holes and of zigzag deltas. False if the data is damaged."""
    filled = nibble = previous = 0
    while filled < len(pixels):
        holes, nibble = _read_number(words, nibble)
        readings, nibble = _read_number(words, nibble)
        if min(holes, readings) < 0 or filled + holes + readings > len(pixels):
            return False
        for index in range(filled + holes, filled + holes + readings):
            zigzag, nibble = _read_number(words, nibble)
            if zigzag < 0:
                return False
            previous = (previous + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xFFFF
            pixels[index] = previous
        filled += holes + readings
    return True


def _decode_rvl(payload: bytes) -> Array:
    if len(payload) < _RVL_SIZE.size:
        raise ValueError("compressed depth is damaged: the RVL data has no size")
    columns, rows = _RVL_SIZE.unpack_from(payload)
    check_size(rows, columns, "compressed depth")
    pixels = np.zeros(rows * columns, np.uint16)
    if not _expand_rvl(np.frombuffer(payload, "<u4", len(payload) // 4)[2:].astype(np.int64), pixels):
        raise ValueError(f"compressed depth is damaged: the RVL data does not make {columns}x{rows} pixels")
    return pixels.reshape(rows, columns)


def warm_up() -> None:
    _decode_rvl(_RVL_SIZE.pack(1, 1) + struct.pack("<I", 1 << 28))


def decode(message_format: str, data: bytes, metres: bool) -> Array:
    plain = data.startswith(_PICTURE_FILES)  # the transport `compressed` has no header
    if len(data) <= _HEADER.size:
        raise ValueError(f"compressed depth has a short buffer: {len(data)} bytes")
    payload = data if plain else data[_HEADER.size :]
    pixels: Array = (
        _decode_rvl(payload) if message_format.endswith("rvl") else decode_image(payload, "compressed depth")
    )
    if pixels.ndim == 2 and pixels.dtype == np.float32 and metres:
        return pixels
    if pixels.ndim != 2 or pixels.dtype != np.uint16:
        raise ValueError(f"compressed depth ({message_format}) holds an 8-bit or colour picture, not 16-bit depth")
    if not metres:
        return pixels
    if plain:
        raise ValueError(f"compressed depth ({message_format}) holds integers, and does not say their unit")
    _, a, b = _HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(pixels > 0, np.float32(a) / (pixels - np.float32(b)), np.float32("nan")).astype(np.float32)
