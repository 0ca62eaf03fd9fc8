"""A robot for the node's benchmarks: a camera at 30 Hz with its camera_info, and /tf at 200 Hz."""

import struct
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
from common import RATE
from encoders import compressed_depth
from rig import NODE, Rig, image, qos

from depth_fg_seg.geometry.quaternions import motion_of
from depth_fg_seg.geometry.transforms import SECOND, Transform
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.outputs.topics import OUTPUTS
from depth_fg_seg.ros.context import build, message_type
from depth_fg_seg.sources.calibration import Calibration
from depth_fg_seg.sources.frameset import Frameset
from depth_fg_seg.sources.message_types import COMPRESSED, IMAGE, INFO, TF
from depth_fg_seg.sources.tf_messages import TfMessage

TF_RATE = 200
CAMERA_DELAY = 0.0125  # seconds from a frame's stamp until it is sent, so its transforms have gone before it


class Recorded:
    """A film's messages, made in advance so that sending costs little."""

    def __init__(self, film, color=False, compressed=False):
        self.film, camera = film, film.drive.camera
        new = Messages(build, Frameset(0, "camera", film.depths[0]))
        self.info = new.camera_info(Calibration.from_matrix(camera.matrix, shape=camera.shape))
        self.depths = [image(depth, 0) for depth in film.depths]
        if compressed:
            packed = map(compressed_depth, film.depths)
            self.depths = [
                build(COMPRESSED, data, header=image(film.depths[0], 0).header, format=f) for f, data in packed
            ]
        self.colors = [image(photo, 0) for photo in film.photos] if color else []
        poses = (film.drive.odometry.pose(tick / TF_RATE) for tick in range(round(film.seconds * TF_RATE) + 1))
        self.tf = [new.tf(TfMessage([Transform(0, "odom", "camera", motion_of(pose))])) for pose in poses]


class RobotRig(Rig):
    """Keeps the latency of each mask in ms, instead of the mask."""

    def listen(self, topic, kind=None, profile=None):
        if topic != "foreground/mask":
            return super().listen(topic, kind, profile)
        self._sent, self._tick, self._frame, latencies = {}, 0, 0, []

        def note(data):
            now, self.last_mask = time.monotonic(), data
            if sent := self._sent.pop(struct.unpack_from("<iI", data, 4), None):  # the stamp, after CDR's header
                latencies.append(1000 * (now - sent))

        self.node.create_subscription(message_type(IMAGE), topic, note, qos(depth=5), raw=True)
        return latencies

    def subscribe_to_all(self):
        for topic in OUTPUTS.keys() - {"foreground/mask"}:
            self.node.create_subscription(message_type(OUTPUTS[topic].kind), topic, len, qos(depth=5), raw=True)

    def connect(self, recorded):
        """Returns with the first mask."""
        self.recorded, self.depth = recorded, self.publisher(kind=type(recorded.depths[0]), depth=5)
        self._color = recorded.colors and self.publisher("color/image", depth=5)
        self._info = self.publisher("depth/camera_info", message_type(INFO), depth=5)
        self._tf = self.publisher("tf", message_type(TF), depth=100)
        while not self.masks:
            assert self.process.poll() is None, self.log
            self._frame = self._tick = 0  # the film starts when the node is there
            self.stream(1 / RATE)

    def stream(self, seconds, speed=1.0, images=True):
        """Go on with the film, `speed` times as fast as it was made."""
        start = self._tick / TF_RATE
        began, end = time.monotonic() - start / speed, start + seconds * speed
        while self._tick / TF_RATE < end:
            tf_due, frame_due = self._tick / TF_RATE, self._frame / RATE + CAMERA_DELAY
            time.sleep(max(began + min(tf_due, frame_due) / speed - time.monotonic(), 0))
            if tf_due < frame_due:
                message = self.recorded.tf[round(self.recorded.film.at(tf_due) * TF_RATE)]
                _stamp(message.transforms[0], tf_due)
                self._tf.publish(message)
                self._tick += 1
            else:
                if images:
                    self._send(self._frame / RATE)
                self._frame += 1

    def _send(self, seconds):
        recorded = self.recorded
        self.last_index = index = round(recorded.film.at(seconds) * RATE)
        others = [(self._info, recorded.info)] + ([(self._color, recorded.colors[index])] if self._color else [])
        for publisher, message in others:
            _stamp(message, seconds)
            publisher.publish(message)
        self._last_stamp = _stamp(recorded.depths[index], seconds)
        self._sent[self._last_stamp] = time.monotonic()
        self.depth.publish(recorded.depths[index])

    def measure(self, seconds, speed=1.0):
        """The median latency, its 99th percentile and the CPU time for a mask, all in ms; and masks a second."""
        self.masks.clear()
        began, before = time.monotonic(), self.cpu()
        self.stream(seconds, speed)
        latencies, cpu = list(self.masks), self.cpu() - before
        rate = len(latencies) / (time.monotonic() - began)
        return np.r_[np.percentile(latencies, [50, 99]), 1000 * cpu / len(latencies), rate]

    def is_answered(self):
        """Whether the last frame has its mask."""
        return self._last_stamp not in self._sent

    def cpu(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self):
        return round(psutil.Process(self.process.pid).memory_info().rss / 1e6)


def _stamp(message, seconds):
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = parts = divmod(round((1000 + seconds) * SECOND), SECOND)
    return parts


@contextmanager
def running(recorded, command=NODE, every_output=False, **options):
    with tempfile.TemporaryDirectory() as folder, closing(RobotRig(Path(folder))) as rig:
        if every_output:
            rig.subscribe_to_all()
        rig.start("-r", "/tf:=tf", command=command, **options).connect(recorded)
        yield rig
