"""The node's line in /diagnostics."""

import logging
import statistics
import time
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from depth_fg_seg.frames.checks import has_reading
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.result import PoseHint, State
from depth_fg_seg.ros.camera import Camera
from depth_fg_seg.ros.endpoints import advertise
from depth_fg_seg.ros.model_guard import ModelGuard
from depth_fg_seg.ros.validity import Validity
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.ignore_masks import IGNORE_TOPIC
from depth_fg_seg.sources.message_types import STATUS

PERIOD = 1.0  # seconds
_NO_FRAME = "no depth has arrived"
_DISTRUST = "they disagree with what the camera sees; check that depth's frame_id is an optical frame, and the odometry"

_log = logging.getLogger("depth_fg_seg")


@dataclass
class _Window:
    received: int
    began: float = field(default_factory=time.monotonic)
    latencies: list[float] = field(default_factory=list)


class Diagnostics:
    def __init__(self, node: Node, validity: Validity, model: ModelGuard) -> None:
        self._node, self._validity, self._model = node, validity, model
        self._publisher = advertise(node, STATUS, "/diagnostics", 10)
        self._window = _Window(0)
        self._bad_frames, self._frame_problem = 0, ""
        self._frames_with_pose = 0
        self.forget_frame()

    def forget_frame(self) -> None:
        self.last_frameset: Frameset | None = None
        self._state, self._cause = State.LEARNING, ""
        self._hint, self._why_no_pose = PoseHint.NONE, _NO_FRAME
        self._lost_zones = ""

    def note_frame(self, frame: Segmented, why_no_pose: str, latency: float) -> None:
        frameset, result = frame.frameset, frame.result
        is_news = result.state is not self._state or self.last_frameset is None
        self.last_frameset, self._state, self._cause, self._frame_problem = frameset, result.state, result.cause, ""
        self._hint, self._why_no_pose = result.pose_hint, why_no_pose
        self._frames_with_pose += frameset.pose is not None
        self._window.latencies.append(latency)
        lost = (f"zone {zone.name!r}: {zone.cause}" for zone in frame.zones if zone.pose is None and frame.valid)
        self._lost_zones = "; ".join(lost)
        if self._lost_zones:
            _log.error(self._lost_zones)
        if is_news:
            _log.info(f"the state is {self._state_with_cause()}")

    def note_bad_frame(self, problem: str) -> None:
        self._bad_frames, self._frame_problem = self._bad_frames + 1, problem

    def publish_if_due(self, camera: Camera | None) -> None:
        window = self._window
        if (elapsed := time.monotonic() - window.began) < 0.9 * PERIOD:
            return
        self._window = _Window(camera.received if camera else 0)
        level, message = self._verdict(camera)
        values: dict[str, object] = {
            "state": self._state if camera else "inactive",
            "valid": str(self._validity.valid).lower(),
        }
        if camera:
            values |= {
                "cause": self._cause,
                "depth_topic": camera.depth_topic,
                "input_rate_hz": f"{max(camera.received - window.received, 0) / elapsed:.1f}",
                "output_rate_hz": f"{len(window.latencies) / elapsed:.1f}",
                "latency_ms": f"{1000 * statistics.median(window.latencies):.2f}" if window.latencies else "nan",
                "dropped_frames": camera.dropped,
                "bad_frames": self._bad_frames,
                "share_of_holes": f"{1 - has_reading(self.last_frameset.depth[::4, ::4]).mean():.3f}"
                if self.last_frameset
                else "nan",
                "color": camera.color_status,
                "ignore_mask": camera.ignore.status,
                "intrinsics": self._intrinsics(),
                "poses": self._poses(),
                "frames_with_pose": self._frames_with_pose,
            }
        status = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_namespace()}/{self._node.get_name()}: segmentation".lstrip("/"),
            message=message,
            hardware_id=self.last_frameset.frame_id if self.last_frameset else "",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

    def _verdict(self, camera: Camera | None) -> tuple[bytes, str]:
        if self._model.error:
            return DiagnosticStatus.ERROR, self._model.error
        if camera is None:
            return DiagnosticStatus.WARN, "inactive"
        if not self._validity.fresh:
            return (
                DiagnosticStatus.ERROR,
                camera.silence or self._frame_problem or f"no new depth on {camera.depth_topic}",
            )
        if self._lost_zones:
            return DiagnosticStatus.ERROR, self._lost_zones
        warnings = (
            self._model.warning,
            camera.depth_problem,
            f"poses are {self._poses()}" if self._hint is PoseHint.DISTRUSTED else "",
            camera.ignore.problem and f"{IGNORE_TOPIC} is {camera.ignore.status}",
        )
        levels = {
            State.TRACKING: DiagnosticStatus.WARN if any(warnings) else DiagnosticStatus.OK,
            State.BLIND: DiagnosticStatus.ERROR,
        }
        message = "; ".join(filter(None, (self._state_with_cause(), *warnings)))
        return levels.get(self._state, DiagnosticStatus.WARN), message

    def _state_with_cause(self) -> str:
        return f"{self._state}: {self._cause}" if self._cause else self._state.value

    def _poses(self) -> str:
        reason = {PoseHint.NONE: self._why_no_pose, PoseHint.DISTRUSTED: _DISTRUST}.get(self._hint)
        return f"{self._hint}: {reason}" if reason else self._hint.value

    def _intrinsics(self) -> str:
        if self.last_frameset is None:
            return f"none: {_NO_FRAME}"
        if (calibration := self.last_frameset.calibration) is None:
            return "none: no camera_info has arrived"
        if calibration.problem:
            return f"none: {calibration.problem}"
        return f"in use, for {'rectified' if calibration.rectified else 'raw'} depth"
