"""The message on each output topic, for the node and for bags."""

from collections.abc import Callable
from typing import Any, NamedTuple

from depth_fg_seg.outputs import answers, pictures
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.sources.message_types import CLOUD, DETECTIONS, IMAGE, INFO, MARKERS, STATUS

VALID_TOPIC, CLEAR_TOPIC, COUNT_TOPIC = "foreground/valid", "zones/{}/clear", "zones/{}/count"


class Output(NamedTuple):
    kind: str
    make: Callable[[Messages, Segmented], Any]  # None where there is nothing to send
    needs_calibration: bool = False


def _points(new: Messages, frame: Segmented) -> Any:
    return new.cloud(frame.points()) if frame.frameset.calibration and frame.valid else None


def _camera_info(new: Messages, frame: Segmented) -> Any:
    return frame.frameset.calibration and new.camera_info(frame.frameset.calibration)


def _labels(new: Messages, frame: Segmented) -> Any:
    return frame.frameset.camera and new.image(frame.result.labels, "16UC1")


def _background(new: Messages, frame: Segmented) -> Any:
    return None if (depth := frame.background_depth()) is None else new.depth(depth)


OUTPUTS = {
    "foreground/mask": Output(IMAGE, lambda new, frame: new.image(frame.result.mask, "mono8")),
    "foreground/status": Output(STATUS, answers.status),
    "foreground/objects": Output(DETECTIONS, answers.detections, True),
    "foreground/probability": Output(IMAGE, lambda new, frame: new.image(frame.result.probability, "32FC1")),
    "foreground/unknown": Output(IMAGE, lambda new, frame: new.image(frame.result.unknown, "mono8")),
    "foreground/labels": Output(IMAGE, _labels, True),
    "foreground/depth": Output(IMAGE, lambda new, frame: new.depth(frame.foreground_depth())),
    "foreground/camera_info": Output(INFO, _camera_info, True),
    "foreground/points": Output(CLOUD, _points, True),
    "static/depth": Output(IMAGE, lambda new, frame: new.depth(frame.static_depth())),
    "static/camera_info": Output(INFO, _camera_info, True),
    "foreground/markers": Output(
        MARKERS, lambda new, frame: frame.frameset.camera and answers.markers(new, frame), True
    ),
    "foreground/overlay": Output(IMAGE, lambda new, frame: new.image(pictures.overlay(frame), "bgr8")),
    "background/depth": Output(IMAGE, _background),
}
