"""Results as one ROS 2 bag file, with the node's topics."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from depth_fg_seg.host.disk import replacing
from depth_fg_seg.objects import ZoneState
from depth_fg_seg.outputs.messages import Messages
from depth_fg_seg.outputs.segmented import Segmented
from depth_fg_seg.outputs.topics import CLEAR_TOPIC, COUNT_TOPIC, OUTPUTS, VALID_TOPIC
from depth_fg_seg.outputs.writer import WriteOptions, Writer, refuse_existing
from depth_fg_seg.sources.message_types import BOOL, COUNT, TF
from depth_fg_seg.sources.tf_messages import STATIC_TOPIC, TF_TOPIC

_QUEUE = 100  # messages

_log = logging.getLogger("depth_fg_seg")


class BagWriter(Writer):
    def __init__(self, path: Path, options: WriteOptions) -> None:
        try:
            from depth_fg_seg.outputs.bag_types import BagTypes
        except ModuleNotFoundError:
            raise ValueError("writing a bag needs rosbags: pip install rosbags") from None
        refuse_existing(path, options.overwrite)
        types = BagTypes()
        self._path, self._types, self._build = path, types.store, types.build
        self._odom_frame = options.odom_frame
        # The two largest are written only on request.
        unasked = {"overlay": "foreground/overlay", "background": "background/depth"}
        self._outputs = {
            topic: OUTPUTS[topic]
            for topic in OUTPUTS
            if topic not in (unasked[name] for name in unasked.keys() - options.extras)
        }
        self._bag: Any = None
        self._open_files = ExitStack()
        self._connections: dict[str, Any] = {}
        self._time = self._shift = 0

    def add(self, frame: Segmented) -> None:
        if self._bag is None:
            self._open()
        # A bag is played in the order of these times, so they go on where the stamps jump back.
        self._shift += max(self._time + 1 - (frame.frameset.stamp + self._shift), 0)
        self._time = frame.frameset.stamp + self._shift
        new = Messages(self._build, frame.frameset)
        for message in frame.frameset.tf_messages(self._odom_frame):
            self._write(STATIC_TOPIC if message.static else TF_TOPIC, TF, new.tf(message))
        self._write(VALID_TOPIC, BOOL, self._build(BOOL, data=frame.valid))
        for zone in frame.zones:
            self._write(CLEAR_TOPIC.format(zone.name), BOOL, self._build(BOOL, data=zone.state is ZoneState.CLEAR))
            if frame.valid:
                self._write(COUNT_TOPIC.format(zone.name), COUNT, self._build(COUNT, data=zone.count))
        for topic, output in list(self._outputs.items()):
            try:
                self._write(topic, output.kind, output.make(new, frame))
            except ValueError as error:
                _log.warning(f"{topic} is left out: {error}")
                del self._outputs[topic]

    def close(self) -> None:
        with self._open_files:
            if self._bag:
                self._bag.close()
                next(self._bag.path.glob(f"*{self._draft.suffix}")).rename(self._draft)

    def _open(self) -> None:
        from rosbags import rosbag2

        storage = rosbag2.StoragePlugin["MCAP" if self._path.suffix.lower() == ".mcap" else "SQLITE3"]
        with ExitStack() as files:
            self._draft = files.enter_context(replacing(self._path))
            bag = rosbag2.Writer(self._draft.with_name("bag"), version=8, storage_plugin=storage)
            if storage is rosbag2.StoragePlugin.MCAP:  # inside its chunks, where every reader of MCAP expects it
                bag.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
            bag.open()
            self._bag, self._open_files = bag, files.pop_all()

    def _write(self, topic: str, kind: str, message: Any) -> None:
        if message is not None:
            if topic not in self._connections:
                self._connections[topic] = self._bag.add_connection(
                    f"/{topic.lstrip('/')}", kind, typestore=self._types, offered_qos_profiles=[_offered(topic, kind)]
                )
            self._bag.write(self._connections[topic], self._time, self._types.serialize_cdr(message, kind))


def _offered(topic: str, kind: str) -> Any:
    """The QoS with which a player is to publish."""
    from rosbags import interfaces as qos

    latched, unlimited = kind == BOOL or topic == STATIC_TOPIC, qos.QosTime(0, 0)
    return qos.Qos(
        history=qos.QosHistory.KEEP_LAST,
        depth=1 if latched else _QUEUE,
        reliability=qos.QosReliability.RELIABLE,
        durability=qos.QosDurability.TRANSIENT_LOCAL if latched else qos.QosDurability.VOLATILE,
        deadline=unlimited,
        lifespan=unlimited,
        liveliness=qos.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unlimited,
        avoid_ros_namespace_conventions=False,
    )
