"""One file of a bag: its topics and messages, through rosbags or, if it is cut short, by salvage."""

import re
import shutil
import struct
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from depth_fg_seg.sources import salvage, zstd_transport
from depth_fg_seg.sources.message_types import COMPRESSED, IMAGE, INFO, TF, VIDEO_TYPES
from depth_fg_seg.sources.salvage import Record, zstd

_TF_TYPES = TF, "tf/msg/tfMessage"  # the second is from before tf2
_UNIT_TYPES = "std_msgs/msg/Float32", "std_msgs/msg/String"  # in the RealSense SDK's .bag and .db3
_UNIT_TOPIC = re.compile(r".*/option/Depth[_ ]Units/value")


def _is_sampled(topic: str, kind: str) -> bool:
    return kind in (IMAGE, COMPRESSED, INFO) or (kind in _UNIT_TYPES and bool(_UNIT_TOPIC.fullmatch(topic)))


class BagFile:
    """`counts` and `samples` have the number of messages, and the first one, of each camera topic.

    Messages on `tf_topics` come serialised. `units` has the metres a depth unit that RealSense sensors state.
    """

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._path = self._unpacked(path) if path.suffix.lower() == ".zstd" else path
        self.ros1 = self._path.suffix.lower() in (".bag", ".active")
        self._types = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        self.counts: Counter[str] = Counter()
        self.samples: dict[str, Any] = {}
        self.other_topics: set[str] = set()
        self.tf_topics: set[str] = set()
        self.video_topics: set[str] = set()
        self.units: dict[str, float] = {}
        try:
            self._survey_index()
            self._whole = True
        except PermissionError:
            raise
        except Exception:  # rosbags and its codecs raise many kinds
            self._whole = False
            self._survey_remains()

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        """Raises EOFError where the file breaks off."""
        try:
            with closing(self._indexed(topics) if self._whole else self._salvaged()) as records:
                yield from ((record.topic, self._message(record)) for record in records if record.topic in topics)
        except Exception as error:
            raise EOFError(error) from None

    def _reader(self) -> Any:
        return (rosbag1.Reader if self.ros1 else rosbag2.Reader)(self._path)

    def _indexed(self, topics: Collection[str]) -> Any:
        with self._reader() as reader:
            if connections := [each for each in reader.connections if each.topic in topics]:
                for connection, _, data in reader.messages(connections):
                    yield Record(connection.topic, connection.msgtype, data)

    def _salvaged(self) -> Any:
        by_suffix = {".mcap": salvage.mcap, ".db3": salvage.sqlite}
        return by_suffix.get(self._path.suffix.lower(), salvage.ros1)(self._path)

    def _survey_index(self) -> None:
        with self._reader() as reader:
            for connection in reader.connections:
                if connection.msgcount and _is_sampled(connection.topic, connection.msgtype):
                    _, _, data = next(reader.messages([connection]))
                    self._note(Record(connection.topic, connection.msgtype, data), connection.msgcount)
                else:
                    self._note_other(connection.topic, connection.msgtype if connection.msgcount else "")

    def _survey_remains(self) -> None:
        self.counts.clear()
        with suppress(Exception):  # `messages` meets the same fault, and reports it
            for record in self._salvaged():
                if _is_sampled(record.topic, record.kind):
                    self._note(record, 1)
                else:
                    self._note_other(record.topic, record.kind)

    def _note(self, record: Record, count: int) -> None:
        if record.kind in _UNIT_TYPES:
            self.units.setdefault(record.topic, float(self._message(record).data))
            return
        if record.topic not in self.samples:
            self.samples[record.topic] = self._message(record)
        self.counts[record.topic] += count

    def _note_other(self, topic: str, kind: str) -> None:
        self.other_topics.add(topic)
        if kind in _TF_TYPES:
            self.tf_topics.add(topic)
        elif kind in VIDEO_TYPES:
            self.video_topics.add(topic)

    def _message(self, record: Record) -> Any:
        packed = not self.ros1 and record.data[:4] == zstd_transport.MAGIC  # compressed message by message
        data = zstd.decompress(record.data) if packed else record.data
        if record.kind in _TF_TYPES:
            return bytes(data)
        if not self.ros1:
            return self._types.deserialize_cdr(data, record.kind)
        # Cameras' own tools append fields to the standard messages, which deserialize_ros1 would refuse.
        definition = self._types.get_msgdef(record.kind)
        message, end = definition.deserialize_ros1(data, 0, definition.cls, self._types)
        if record.kind == IMAGE and len(data) - end == 4:  # RealSense's one field
            return SimpleNamespace(**vars(message), depth_units=struct.unpack_from("<f", data, end)[0])
        return message

    def _unpacked(self, path: Path) -> Path:
        folder = mkdtemp(prefix="depth_fg_seg-")
        weakref.finalize(self, shutil.rmtree, folder)
        unpacked = Path(folder, path.stem)
        with zstd.open(path) as source, unpacked.open("wb") as target, suppress(EOFError, zstd.ZstdError):
            while block := source.read1():
                target.write(block)
        return unpacked
