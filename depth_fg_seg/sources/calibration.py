"""A camera's calibration, as in sensor_msgs/CameraInfo, and the camera model that follows from it."""

import logging
import re
from collections import deque
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import has_reading, same_aspect
from depth_fg_seg.geometry.camera import CameraModel
from depth_fg_seg.sources.fisheye import as_rational

_MATRICES = ("d", "k", "r", "p")
_PLAIN = ("height", "width", "distortion_model", "binning_x", "binning_y")
_REGION = ("x_offset", "y_offset", "height", "width", "do_rectify")
_OPENCV_MODELS = ("", "plumb_bob", "rational_polynomial")
_FISHEYE_MODELS = ("equidistant", "fisheye")
_UNTURNED = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

_log = logging.getLogger("depth_fg_seg")


def lens_of(topic: str, setting: str) -> str:
    """The setting depth_lens. Where that is auto, what the topic's name says: image_proc's convention."""
    words = re.findall("[a-z]+", "/".join(topic.lower().split("/")[-3:]))
    named = "rectified" if {"rect", "rectified"} & set(words) else "raw" if "raw" in words else "auto"
    return named if setting == "auto" else setting


@dataclass
class Calibration:
    fields: dict[str, Any]  # of the message, without the header and the region; matrices are flat tuples
    region: dict[str, Any]
    lens: str = "auto"  # of the depth image: K and D describe a raw one, and P a rectified one
    problem: str = field(default="", init=False, compare=False)  # why the last image had no camera model
    _last: tuple[tuple[int, ...], CameraModel | None] = field(default=((), None), init=False, compare=False)

    @classmethod
    def from_message(cls, info: Any, lens: str = "auto") -> "Calibration":
        spell = str.lower if hasattr(info, "k") else str.upper  # ROS 1 has capitals
        fields: dict[str, Any] = {name: tuple(getattr(info, spell(name)).tolist()) for name in _MATRICES}
        fields |= {name: getattr(info, name) for name in _PLAIN}
        return cls(fields, {name: getattr(info.roi, name) for name in _REGION}, lens)

    @classmethod
    def from_matrix(cls, matrix: Any, distortion: Any = (0.0,) * 5, shape: tuple[int, ...] = (0, 0)) -> "Calibration":
        """Without a shape, it is for images of any size."""
        k, d = (tuple(np.array(each, float).ravel().tolist()) for each in (matrix, distortion))
        values = d, k, _UNTURNED, _projection(k), *shape, "rational_polynomial" if len(d) > 5 else "plumb_bob", 0, 0
        return cls(
            dict(zip(_MATRICES + _PLAIN, values, strict=True)), dict(zip(_REGION, (0, 0, 0, 0, False), strict=True))
        )

    @classmethod
    def pinhole(cls, shape: tuple[int, ...], focal_length: float) -> "Calibration":
        matrix = [[focal_length, 0, (shape[1] - 1) / 2], [0, focal_length, (shape[0] - 1) / 2], [0, 0, 1]]
        return cls.from_matrix(matrix, shape=shape)

    @property
    def rectified(self) -> bool:
        """Where no name tells, a P that differs from K was computed for rectified images."""
        k, r, p = (self.fields[name] for name in "krp")
        if not (k[0] and p[0]):
            return self.lens == "rectified" or not k[0]
        if not any(self.fields["d"]) and self.fields["distortion_model"] not in _FISHEYE_MODELS:
            return True
        if self.lens != "auto":
            return self.lens == "rectified"
        return not np.allclose((*k, *_UNTURNED), (*_left_part(p), *(r if any(r) else _UNTURNED)), atol=1e-3)

    def unambiguous(self) -> "Calibration":
        """With K, D and P all of the image itself, so that it holds under any topic's name."""
        k = self._matrix()
        changes: dict[str, Any] = {"k": k, "r": _UNTURNED, "p": _projection(k)}
        if self.rectified:
            changes |= {"d": (0.0,) * 5, "distortion_model": "plumb_bob"}
        return replace(self, fields=self.fields | changes, lens="auto")

    def camera(self, shape: tuple[int, ...]) -> CameraModel | None:
        """None, with one line in the log, if this cannot be the calibration of such an image."""
        last_shape, camera = self._last
        if shape != last_shape:
            try:
                camera, self.problem = self.checked_camera(shape), ""
            except ValueError as error:
                camera, self.problem = None, str(error)
                _log.warning(f"going on without intrinsics: {error}")
            self._last = shape, camera
        return camera

    def checked_camera(self, shape: tuple[int, ...]) -> CameraModel:
        """Raises ValueError with the cause."""
        fx, _, cx, _, fy, cy, *_ = self._matrix()
        if not (fx > 0 and fy > 0):
            raise ValueError("camera_info has no focal length: the camera is not calibrated")
        # Binning and decimation both show as an image that is smaller than the calibrated region.
        height = self.region["height"] or self.fields["height"] or shape[0]
        width = self.region["width"] or self.fields["width"] or shape[1]
        binning = max(self.fields["binning_y"], 1), max(self.fields["binning_x"], 1)
        if not same_aspect((height * binning[1], width * binning[0]), shape):
            raise ValueError(f"camera_info is for {width}x{height} and depth is {shape[1]}x{shape[0]}: another camera")
        across, down = shape[1] / width, shape[0] / height
        cx, cy = cx - self.region["x_offset"], cy - self.region["y_offset"]
        matrix = [[fx * across, 0, cx * across], [0, fy * down, cy * down], [0, 0, 1]]
        size, model, distortion = (shape[0], shape[1]), self.fields["distortion_model"], self.fields["d"]
        pinhole = CameraModel.checked(size, matrix)
        if self.rectified:
            return pinhole
        if model in _FISHEYE_MODELS:
            return as_rational(pinhole, distortion)
        if any(distortion) and model not in _OPENCV_MODELS:
            raise ValueError(f"the distortion model {model!r} is not plumb_bob, rational_polynomial or equidistant")
        return CameraModel.checked(size, matrix, distortion) if any(distortion) else pinhole

    def points(self, depth: Array, mask: Array) -> Array:
        """Metres right, down and forward, for each reading in the mask."""
        if (camera := self.camera(depth.shape)) is None:
            raise ValueError(self.problem)
        pixels = np.flatnonzero(mask > 0)
        measured = has_reading(z := depth.take(pixels))
        z = z[measured] / np.float32(1 if depth.dtype.kind == "f" else 1000)
        right, down = _rays(camera, pixels[measured])
        return np.column_stack((right * z, down * z, z)).astype("<f4", copy=False)

    def _matrix(self) -> tuple[float, ...]:
        return _left_part(self.fields["p"]) if self.rectified and self.fields["p"][0] else self.fields["k"]


class Calibrations:
    """A camera's last few calibrations, each with the stamp from which it holds."""

    def __init__(self, kept: int = 64) -> None:
        self._changes: deque[tuple[int, Calibration]] = deque(maxlen=kept)

    def add(self, stamp: int, calibration: Calibration) -> None:
        last = self._changes[-1][1] if self._changes else None
        if last is None or (calibration != last and _text(calibration) != _text(last)):
            self._changes.append((stamp, calibration))

    def at(self, stamp: int) -> Calibration | None:
        """The first one also holds for the frames before it."""
        begun = [change for change in reversed(self._changes) if change[0] <= stamp] or list(self._changes)[:1]
        return max(begun, key=lambda change: change[0])[1] if begun else None


def _rays(camera: CameraModel, pixels: Array) -> Array:
    """Undoing a lens is slow, so each pixel's ray is found once."""
    known = _known_rays(camera)
    new = pixels[np.isnan(known[0].take(pixels))]
    known[:, new] = camera.rays(*np.divmod(new, camera.shape[1]))
    return known.take(pixels, axis=1)


@lru_cache(1)
def _known_rays(camera: CameraModel) -> Array:
    return np.full((2, camera.shape[0] * camera.shape[1]), np.nan, np.float32)


def _text(calibration: Calibration) -> str:
    """In which NaN equals itself."""
    return repr((calibration.fields, calibration.region, calibration.lens))


def _projection(k: tuple[float, ...]) -> tuple[float, ...]:
    return *k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0


def _left_part(p: tuple[float, ...]) -> tuple[float, ...]:
    return *p[:3], *p[4:7], *p[8:11]
