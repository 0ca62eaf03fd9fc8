"""Decoding picture files and payloads, after a look at the size that they claim."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from depth_fg_seg.frames.limits import MOST_PIXELS, check_size


def decode_image(data: bytes, what: str, flags: int = cv2.IMREAD_UNCHANGED) -> NDArray[np.generic]:
    """OpenCV decodes, as it is faster; Pillow reads the header, as OpenCV would allocate first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(io.BytesIO(data))
        check_size(header.height, header.width, what)
        header.verify()
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError:
        raise ValueError(f"{what} is over the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except (OSError, SyntaxError, IndexError, cv2.error):
        image = None
    if image is None:
        raise ValueError(f"{what} is damaged, or is not an image")
    return image


def pixel_mode(data: bytes) -> str:
    """Pillow's name for the kind of pixels, from the header alone. Empty if this is no picture."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Image.open(io.BytesIO(data)).mode
    except (OSError, SyntaxError, IndexError, ValueError, Image.DecompressionBombError):
        return ""


def read_image(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> NDArray[np.generic]:
    return decode_image(path.read_bytes(), str(path), flags)
