"""Decoding messages, the limits on their size, and points."""

import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from encoders import compressed_depth, compressed_message, image_message
from staging import film

from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.messages import decode_color, decode_depth

DEPTH, COLOR, _ = film(1, (30, 42))[0]
METRES = np.where(DEPTH, DEPTH / np.float32(1000), np.float32("nan"))


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(("encoding", "pixels"), [("16UC1", DEPTH), ("mono16", DEPTH), ("32FC1", METRES)])
def test_depth(encoding, pixels, padding, big_endian):
    assert np.array_equal(decode_depth(image_message(pixels, encoding, padding, big_endian)), pixels, equal_nan=True)


@pytest.mark.parametrize("order", ["bgr", "rgb", "bgra", "rgba"])
def test_plain_colour(order):
    pixels = np.dstack([COLOR, COLOR[..., 0]])[..., ["bgra".index(channel) for channel in order]].copy()
    assert np.array_equal(decode_color(image_message(pixels, f"{order}8", padding=5)), COLOR)
    assert np.array_equal(decode_color(image_message(COLOR[..., 1], "mono8")), COLOR[..., [1, 1, 1]])


def mosaic(pattern, bgr):
    return np.tile(np.uint8([bgr["bgr".index(channel)] for channel in pattern]).reshape(2, 2), (4, 6))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        *((f"bayer_{pattern}8", mosaic(pattern, (40, 100, 200))) for pattern in ("rggb", "bggr", "grbg", "gbrg")),
        ("bayer_rggb16", mosaic("rggb", (40, 100, 200)) * np.uint16(257)),
        ("yuv422", np.tile(np.uint8([[87, 122], [176, 122]]), (8, 6, 1))),
        ("yuv422_yuy2", np.tile(np.uint8([[122, 87], [122, 176]]), (8, 6, 1))),
    ],
)
def test_bayer_and_yuv(encoding, pixels):
    message = image_message(pixels, encoding, padding=2)
    if find_spec("cv_bridge"):
        assert np.abs(decode_color(message) - np.array([40, 100, 200])).max() <= 3
    else:
        with pytest.raises(ValueError, match="cv_bridge, which is not installed"):
            decode_color(message)


@pytest.mark.parametrize("codec", ["png", "rvl", ""])
def test_compressed_depth(codec):
    extremes = np.uint16([[1, 65535, 0, 40000, 3, 0, 0]])
    for pixels in DEPTH, extremes:
        assert np.array_equal(decode_depth(compressed_message(*compressed_depth(pixels, codec))), pixels)
    decoded = decode_depth(compressed_message(*compressed_depth(METRES, codec)))
    assert np.allclose(decoded, METRES, atol=0.003, equal_nan=True)


def png_that_claims(side):
    data = bytearray(cv2.imencode(".png", DEPTH)[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("side", [5700, 60000])
def test_a_claim_to_be_huge_is_refused(side):
    for decode, text, data in (
        (decode_depth, "16UC1; compressedDepth png", bytes(12) + png_that_claims(side)),
        (decode_depth, "16UC1; compressedDepth rvl", bytes(12) + struct.pack("<III", side, side, 0)),
        (decode_color, "rgb8; png compressed bgr8", png_that_claims(side)),
    ):
        with pytest.raises(ValueError, match="32 megapixels"):
            decode(compressed_message(text, data))


def test_fuzzed_input_raises_only_value_errors_under_a_memory_cap(request):
    done = subprocess.run([sys.executable, request.path.with_name("fuzz.py"), "2000"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert ": 0 accepted" not in done.stdout  # the damage is light enough to get deep


def test_points_follow_a_decimated_image_and_refuse_another_camera():
    calibration, depth = Calibration.pinhole((60, 80), 100), np.full((30, 40), 2000, np.uint16)
    points = calibration.points(depth, depth)
    assert np.allclose(points[[0, -1]], [(-0.79, -0.59, 2), (0.77, 0.57, 2)])
    with pytest.raises(ValueError, match="another camera"):
        calibration.points(depth[:20], depth[:20])
    with pytest.raises(ValueError, match="not calibrated"):
        Calibration.pinhole((30, 40), 0).points(depth, depth)
