"""A camera and a consumer in the test's process, around the real node in its own."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager, suppress

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from forked import Forked
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.ros.context import build
from depth_fg_seg.sources.frameset import SECOND, Frameset

PATIENCE = 60
NODE = [sys.executable, "-m", "depth_fg_seg.ros"]


def qos(reliable=True, depth=200, latched=False):
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def image(pixels, seconds, encoding=None, frame_id="camera"):
    encoding = encoding or {"uint8": "bgr8", "uint16": "16UC1", "float32": "32FC1"}[pixels.dtype.name]
    return Messages(build, Frameset(round(seconds * SECOND), frame_id, pixels)).image(pixels, encoding)


def pixels_of(message):
    dtype = {"mono8": "u1", "bgr8": "u1", "16UC1": "u2", "mono16": "u2", "32FC1": "f4"}[message.encoding]
    return np.frombuffer(message.data, dtype).reshape(message.height, message.width, -1).squeeze()


def seconds_of(message):
    return round(message.header.stamp.sec + message.header.stamp.nanosec / 1e9, 6)


def _inherited():
    """Without the DDS profile that this process has set for itself."""
    return {name: value for name, value in os.environ.items() if not name.endswith("_PROFILES_FILE")}


class Rig:
    def __init__(self, folder):
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.process, self._others, self._log = None, [], folder / f"{self.namespace[1:]}.log"
        self._executor, self._closing = SingleThreadedExecutor(), False
        self._executor.add_node(self.node)
        self._clients = {}
        self.masks = self.listen("foreground/mask")
        self.validity = self.listen("foreground/valid", Bool, qos(latched=True))
        self._diagnostics = self.listen("/diagnostics", DiagnosticArray)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            try:
                self._executor.spin_once(0.1)
            except rclpy.exceptions.InvalidHandle:  # a test has destroyed a publisher
                continue

    def close(self):
        self._closing = True
        self._executor.wake()
        self._thread.join()
        try:
            for process in self._others:
                if process.poll() is None:
                    process.send_signal(signal.SIGCONT)
                    process.terminate()
                    process.wait(PATIENCE)
        finally:
            for process in self._others:
                process.kill()
            self.node.destroy_node()
        assert "Traceback" not in self.log

    def start(self, *arguments, environment=None, command=None, **parameters):
        """With a command or an environment, the node starts from nothing, as a user's does."""
        for name, value in parameters.items():
            arguments += "-p", f"{name}:={str(value).lower() if isinstance(value, bool) else value}"
        arguments = "--ros-args", "-r", f"__ns:={self.namespace}", *arguments
        if command or environment:
            self.process = self.spawn([*(command or NODE), *arguments], environment)
        else:
            self.process = self._fork("depth_fg_seg.ros.main", *arguments)
        return self

    def play(self, *arguments):
        return self._fork("depth_fg_seg.cli.main", "play", *arguments, "--ros-args", "-r", f"__ns:={self.namespace}")

    def spawn(self, command, environment=None):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=_inherited() | (environment or {})
            )
        self._others.append(process)
        return process

    def _fork(self, module, *arguments):
        self._others.append(process := Forked(module, list(map(str, arguments)), _inherited(), self._log))
        return process

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    @property
    def valid(self):
        return self.validity[-1].data if self.validity else None

    def until(self, condition, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"timed out; the log is:\n{self.log}"
            time.sleep(0.002)
        return outcome

    def listen(self, topic, kind=Image, profile=None):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, profile or qos())
        self._executor.wake()
        return messages

    def publisher(self, topic="depth/image", kind=Image, **options):
        return self.node.create_publisher(kind, topic, qos(**options))

    def matched(self, *publishers):
        """Until the node and the test have each seen all of the other's topics."""
        self.until(lambda: self._look_at_publishers() and all(map(self._is_followed, publishers)))
        # Discovery keeps its order, so a node that answers a new client knows all that we made before it.
        del self._clients["set_parameters_atomically"]
        self._look_at_publishers()
        self.until(lambda: all(map(self._is_followed, publishers)))
        self.until(lambda: self.node.count_publishers(f"{self.namespace}/foreground/mask"))
        return publishers[0]

    def _look_at_publishers(self):
        """A change of no parameter has the node do that now."""
        return self.call("set_parameters_atomically", SetParametersAtomically).result.successful

    def _is_followed(self, publisher):
        """The node subscribes before it has seen a publisher, and takes on its QoS only afterwards."""
        offered = [each.qos_profile for each in self.node.get_publishers_info_by_topic(publisher.topic_name)]
        asked = [each.qos_profile for each in self.node.get_subscriptions_info_by_topic(publisher.topic_name)]
        reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offered)
        links = [(each.durability, each.reliability == ReliabilityPolicy.RELIABLE) for each in asked]
        return publisher.get_subscription_count() and links == [(publisher.qos_profile.durability, reliable)]

    @contextmanager
    def busy(self):
        """The node's executor is held up in reading a pipe, while messages still reach its queues."""
        os.mkfifo(pipe := self._log.with_suffix(".png"))
        parameter = Parameter("ignore_mask", value=str(pipe)).to_parameter_msg()
        answer = self.call_async("set_parameters", SetParameters, parameters=[parameter])

        def opened():
            with suppress(OSError):  # until the node has opened it
                return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)

        with open(self.until(opened), "wb"):
            yield
        assert not self.until_done(answer).results[0].successful

    def camera(self, **options):
        self.depth = self.matched(self.publisher(**options))
        self._stamps = (100 + index / 10 for index in itertools.count())
        return self

    def exchange(self, message, publisher=None):
        """Send one frame, and return its mask message."""
        before = len(self.masks)
        (publisher or self.depth).publish(message)
        self.until(lambda: len(self.masks) > before)
        return self.masks[-1]

    def show(self, *depths):
        """Frames at 10 Hz by their stamps. Returns the last mask."""
        return pixels_of([self.exchange(image(depth, next(self._stamps))) for depth in depths][-1])

    def call(self, name, kind=Trigger, **fields):
        return self.until_done(self.call_async(name, kind, **fields))

    def call_async(self, name, kind=Trigger, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"depth_fg_seg/{name}")
            self._executor.wake()
        self.until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(kind.Request(**fields))

    def until_done(self, future):
        self.until(future.done)
        return future.result()

    def set(self, name, value):
        return self.call(
            "set_parameters", SetParameters, parameters=[Parameter(name, value=value).to_parameter_msg()]
        ).results[0]

    def state(self):
        return self.call("get_state", GetState).current_state.label

    def transition(self, label="", number=0):
        transition = ChangeState.Request().transition
        transition.label, transition.id = label, number
        return self.call("change_state", ChangeState, transition=transition).success

    def diagnostics(self, condition=lambda values: True, showing=(), meanwhile=lambda: None):
        """The next of the node's reports that meets the condition. Frames to be shown meanwhile keep it fresh."""
        del self._diagnostics[:]
        frames = itertools.cycle(showing)

        def found():
            if showing:
                self.show(next(frames))
            meanwhile()
            for array in list(self._diagnostics):
                (status,) = array.status
                values = {each.key: each.value for each in status.values} | {
                    "level": status.level,
                    "message": status.message,
                    "stamp": seconds_of(array),
                }
                if status.name.startswith(self.namespace[1:]) and condition(values):
                    return values
            return None

        return self.until(found)
