"""The lifecycle node: frames from the camera, through the segmenter, to the outputs."""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from depth_fg_seg.host.config_files import NODE_NAME
from depth_fg_seg.objects import ZoneState
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.result import State
from depth_fg_seg.ros import parameters
from depth_fg_seg.ros.camera import Camera
from depth_fg_seg.ros.diagnostics import Diagnostics
from depth_fg_seg.ros.logs import RosLog, noting_compilation
from depth_fg_seg.ros.model_guard import ModelGuard
from depth_fg_seg.ros.publishers import Publishers
from depth_fg_seg.ros.services import Services
from depth_fg_seg.ros.side_inputs import PendingFrame
from depth_fg_seg.ros.subscription import read_simulated_time
from depth_fg_seg.ros.validity import Validity
from depth_fg_seg.segmenter import Segmenter
from depth_fg_seg.sources import compressed_depth
from depth_fg_seg.sources.frameset import Frameset

TICK = 0.5  # seconds between looks at the graph

_log = logging.getLogger("depth_fg_seg")


class SegmenterNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True, **options)
        except TypeError as error:
            raise TypeError(f'{error}; ROS has no empty list, so for no zones write zones: [""]') from None
        _log.handlers, _log.propagate = [RosLog(self.get_logger())], False
        _log.setLevel(logging.INFO)
        try:
            self._configuration = parameters.declare(self)
            self._segmenter = Segmenter(**vars(self._configuration.segmenter))
        except (TypeError, ValueError):
            self.destroy_node()
            raise
        self._outputs: Publishers | None = None  # from configure to cleanup
        self._camera: Camera | None = None  # while active
        self._validity = Validity(self, parameters.declared_zones(self))
        self._model = ModelGuard(self._segmenter)
        self._diagnostics = Diagnostics(self, self._validity, self._model)
        self._triggers = Services(self)
        for name, work in ("reset", self._reset), ("save_model", self._save_model), ("load_model", self._load_model):
            self._triggers.offer(name, work)
        parameters.on_change(self, self._reconfigure)
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_instead_of_raising(service.callback)

    def autostart(self) -> None:
        if self._configuration.node.autostart:
            for trigger in self.trigger_configure, self.trigger_activate:
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise SystemExit(1)

    def finish(self) -> None:
        """Say that the mask is no longer valid, and let a save complete. Any thread may call this."""
        self._validity.close()
        self._triggers.finish()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return _transition(self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return _transition(self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return _transition(self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return _transition(self._clean_up)

    on_shutdown = on_error = on_cleanup

    def _configure(self) -> None:
        with noting_compilation():
            self._segmenter.warm_up()
            compressed_depth.warm_up()
        self._outputs = Publishers(self, self._configuration.node.replay, parameters.declared_zones(self))
        if self._configuration.node.model_path:
            self._model.start(self._configuration.node.model_path)

    def _activate(self) -> None:
        self._camera = Camera(self, self._configuration, self._segment)
        self._camera.follow_publishers(self._segmenter.uses_color)

    def _deactivate(self) -> None:
        self._validity.revoke()
        if self._camera:
            self._camera.close()
        self._camera = None

    def _clean_up(self) -> None:
        self._deactivate()
        if self._outputs:
            self._outputs.close()
        self._outputs = None
        self._diagnostics.forget_frame()
        self._segmenter.reset()
        self._model.clear()

    def _segment(self, frame: PendingFrame) -> None:
        assert self._camera
        assert self._outputs
        refused = self._model.error  # a service may mend this while the frame meets the wrong model
        try:
            frameset = self._camera.pairer.decode(frame.pair)
            if not self._camera.accepts(frame, frameset.depth):
                return
            frameset.calibration, frameset.pose, frameset.zone_frames = frame.calibration, frame.pose, frame.zone_frames
            frameset.ignore = self._camera.ignore.decode(frame.ignore, frameset.depth.shape)
            result = frameset.segment(self._segmenter)
        except (ValueError, MemoryError) as error:
            _log.error(f"a frame is dropped: {error or 'out of memory'}")
            self._diagnostics.note_bad_frame(str(error))
            return
        self._model.note_frame(frameset.depth.shape, result.state)
        tracking = result.state is State.TRACKING and not (refused or self._model.error)
        clear = [name for name, zone in result.zones.items() if zone.state is ZoneState.CLEAR]
        self._validity.note_frame(tracking, _is_new(frameset, self._diagnostics.last_frameset), clear)
        odom_frame, voxel_size = self._configuration.pairing.odom_frame, self._configuration.node.voxel_size
        segmented = Segmented(frameset, result, self._segmenter, self._validity.valid, odom_frame, voxel_size)
        self._outputs.publish(segmented)
        self._diagnostics.note_frame(segmented, frame.why_no_pose, time.monotonic() - frame.pair[0].arrival)

    def _tick(self) -> None:
        if self._camera:
            self._camera.follow_publishers(self._segmenter.uses_color)
        read_simulated_time(self)  # only the stamp of /diagnostics needs it
        self._diagnostics.publish_if_due(self._camera)

    def _reconfigure(self, changes: dict[str, Any]) -> None:
        configuration = self._configuration.changed(changes)
        self._segmenter.configure(
            **{name: value for name, value in vars(configuration.segmenter).items() if name in changes}
        )
        if "zones" in changes:
            self._validity.revoke_zones()
        if self._outputs and configuration.segmenter.method != self._configuration.segmenter.method:
            self._validity.revoke()
            self._model.note_new_method()
            with noting_compilation():
                self._segmenter.warm_up()
        self._configuration = configuration
        if self._camera:
            self._camera.configuration = configuration
            self._camera.follow_publishers(self._segmenter.uses_color)

    def _reset(self) -> str:
        self._segmenter.reset()
        self._validity.revoke()
        self._model.clear()
        return "the model is forgotten; the next frame starts a new one"

    def _save_model(self) -> str:
        self._segmenter.save(path := self._model_path())
        self._model.warning = ""
        return f"saved the model to {path}"

    def _load_model(self) -> str:
        if self._outputs is None:
            raise ValueError("the node is not configured")
        self._segmenter.load(path := self._model_path())
        return self._model.note_load(path)

    def _model_path(self) -> str:
        if not self._configuration.node.model_path:
            raise ValueError("the parameter model_path is not set")
        return self._configuration.node.model_path


def _is_new(frameset: Frameset, last: Frameset | None) -> bool:
    """False for a stuck driver, which repeats its last image with its stamp."""
    if last and frameset.frame_id != last.frame_id:
        _log.warning(f"the frame_id of depth changed from {last.frame_id!r} to {frameset.frame_id!r}")
    if (
        last
        and frameset.stamp
        and frameset.stamp == last.stamp
        and np.array_equal(frameset.depth, last.depth, equal_nan=True)
    ):
        _log.warning("the driver repeats one depth image with one stamp, which is not fresh input")
        return False
    return True


def _transition(step: Callable[[], None]) -> TransitionCallbackReturn:
    try:
        step()
    except Exception as error:  # rclpy would swallow it
        _log.error(f"the transition failed: {error}")
        return TransitionCallbackReturn.ERROR
    return TransitionCallbackReturn.SUCCESS


def _refusing_instead_of_raising(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Before Kilted, a request for a transition that does not start from this state ends the process.

    rclpy has no public hook before its own service.
    """

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            _log.error(f"the transition {request.transition.label or request.transition.id} is not possible now")
            return response

    return guarded
