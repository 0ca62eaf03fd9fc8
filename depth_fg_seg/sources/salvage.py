"""Reading bag files from the front, for those whose index was never written or is cut off.

rosbags refuses such files whole. The mcap package drops the chunk that is cut, which holds about 1 MiB: of 60 images
at 160x120 it lost up to 21, and all of a short recording. Each reader here yields all there is, then raises EOFError.
"""

import bz2
import io
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_LARGEST_RECORD = 1 << 30  # bytes
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor, b"zstd": zstd.ZstdDecompressor}
_MCAP_FOOTER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = range(2, 7)
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_CUT = "it ends early"


class Record(NamedTuple):
    topic: str
    kind: str
    data: bytes


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > _LARGEST_RECORD or len(data := stream.read(size)) < size:
        raise EOFError(_CUT)
    return data


def _number(stream: BinaryIO, size: int) -> int:
    return int.from_bytes(_exactly(stream, size), "little")


def _sized(stream: BinaryIO) -> bytes:
    return _exactly(stream, _number(stream, 4))


def _chunk(stream: BinaryIO, size: int, compression: bytes) -> BinaryIO:
    """As much of a chunk as is there."""
    data = stream.read(min(size, _LARGEST_RECORD))
    if compression in _DECOMPRESSORS:
        data = _DECOMPRESSORS[compression]().decompress(data)
    return io.BytesIO(data)


def _mcap_records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    while opcode := stream.read(1):
        size = _number(stream, 8)
        if opcode[0] == _MCAP_CHUNK:
            _exactly(stream, 28)  # times, size and checksum
            compression = _sized(stream)
            yield from _mcap_records(_chunk(stream, _number(stream, 8), compression))
        else:
            yield opcode[0], io.BytesIO(_exactly(stream, size))


def mcap(path: Path) -> Iterator[Record]:
    schemas, channels = {0: ""}, {}
    with path.open("rb") as file:
        _exactly(file, 8)
        for opcode, body in _mcap_records(file):
            if opcode == _MCAP_FOOTER:
                return
            if opcode == _MCAP_SCHEMA:
                key = _number(body, 2)
                schemas[key] = _sized(body).decode()
            elif opcode == _MCAP_CHANNEL:
                key, schema = struct.unpack("<HH", body.read(4))
                channels[key] = _sized(body).decode(), schemas[schema]
            elif opcode == _MCAP_MESSAGE:
                yield Record(*channels[_number(body, 2)], body.read()[20:])
    raise EOFError(_CUT)


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, fields[name] = _sized(stream).partition(b"=")
    return fields


def _ros1_records(stream: BinaryIO) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while length := stream.read(4):
        header, size = _ros1_fields(_exactly(stream, int.from_bytes(length, "little"))), _number(stream, 4)
        if header[b"op"] == _ROS1_CHUNK:  # the size of one that was never finished is 0
            yield from _ros1_records(_chunk(stream, size or _LARGEST_RECORD, header[b"compression"]))
        else:
            yield header, _exactly(stream, size)


def ros1(path: Path) -> Iterator[Record]:
    connections = {}
    with path.open("rb") as file:
        file.readline(32)
        for header, data in _ros1_records(file):
            if header[b"op"] == _ROS1_CONNECTION:
                kind = _ros1_fields(data)[b"type"].decode().replace("/", "/msg/")
                connections[header[b"conn"]] = header[b"topic"].decode(), kind
            elif header[b"op"] == _ROS1_MESSAGE:
                yield Record(*connections[header[b"conn"]], data)
    raise EOFError(_CUT)


def sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file shorter than its header says
        topics = {key: (name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")}
        last = -1
        # One row a query, as a cursor reads ahead and would lose the last whole one.
        while row := database.execute(
            "SELECT id, topic_id, data FROM messages WHERE id > ? LIMIT 1", (last,)
        ).fetchone():
            last = row[0]
            yield Record(*topics[row[1]], row[2])
