"""Messages and files as other programs write them, made without the code under test."""

import struct
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np

K = np.array([[130.0, 0, 80], [0, 130, 60], [0, 0, 1]])  # of the bags
TF = "tf2_msgs/msg/TFMessage"
QUANTISATION = 100.0, 10.0  # compressed_depth_image_transport's defaults, with the farthest depth


def rvl(pixels):
    numbers, previous = [], 0
    runs = [list(run) for _, run in groupby(pixels.ravel().astype(np.int16).tolist(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs + [[]]
    for holes, readings in zip(runs[::2], runs[1::2], strict=False):
        numbers += len(holes), len(readings)
        for value in readings:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = ""
    for number in numbers:
        groups = [int(digit) for digit in reversed(f"{number:o}")]
        digits += "".join(f"{group + 8:x}" for group in groups[:-1]) + f"{groups[-1]:x}"
    digits += "0" * (-len(digits) % 8)
    words = [int(digits[i : i + 8], 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", pixels.shape[1], pixels.shape[0], *words)


def compressed_depth(depth, codec="png"):
    """The format and the data."""
    a = QUANTISATION[0] * (QUANTISATION[0] + 1)
    b = 1 - a / QUANTISATION[1]
    encoding = "32FC1" if depth.dtype.kind == "f" else "16UC1"
    if encoding == "32FC1":
        with np.errstate(all="ignore"):
            depth = np.where(depth > 0, a / depth + b, 0).astype(np.uint16)
    payload = rvl(depth) if codec == "rvl" else cv2.imencode(".png", depth)[1].tobytes()
    return f"{encoding}; compressedDepth {codec}".strip(), struct.pack("<iff", 0, a, b) + payload


def zstd_image(pixels, encoding, compress):
    """The format and the data."""
    fields = struct.pack("<IIBII", *pixels.shape[:2], 0, pixels[0].nbytes, len(encoding))
    return "zstd", fields + encoding.encode() + compress(pixels.tobytes())


def compressed_message(message_format, data):
    return SimpleNamespace(format=message_format, data=data)


def image_fields(pixels, encoding, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    height, width = pixels.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": rows.ravel(),
    }


def image_message(*arguments, **options):
    return SimpleNamespace(**image_fields(*arguments, **options))


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, pixels)
    else:
        path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())


def write_clip(folder, frames, labels=(), fps=10):
    """The SBM-RGBD layout."""
    for number, (depth, color, _) in enumerate(frames, 1):
        write_image(folder / f"depth/d{number:06}.png", depth)
        if color is not None:
            write_image(folder / f"input/in{number:06}.png", color)
    for number, truth in dict(labels).items():
        write_image(folder / f"groundtruth/gt{number:06}.png", truth)
    (folder / "clip.json").write_text(f'{{"fps": {fps}}}')
    return folder


def header_of(store, stamp, frame_id, ros1):
    time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    return store.types["std_msgs/msg/Header"](*[0] * ros1, time, frame_id)


def tf_message(store, transforms, ros1=False):
    stamped, rigid, vector, quaternion = (
        store.types[f"geometry_msgs/msg/{name}"] for name in ("TransformStamped", "Transform", "Vector3", "Quaternion")
    )
    return store.types[TF](
        [
            stamped(header_of(store, stamp, parent, ros1), child, rigid(vector(*motion[:3]), quaternion(*motion[3:])))
            for stamp, parent, child, motion in transforms
        ]
    )


class BagWriter:
    """`kind` is ros1, sqlite3 or mcap. `compression` is bz2 or lz4 for the first, else file, message or storage."""

    def __init__(self, path, kind, compression=None):
        from rosbags import rosbag1, rosbag2
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        self.ros1, self.connections = kind == "ros1", {}
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        self.appended = b""  # to each image, as cameras' own tools do
        self.delay = 0  # seconds from a stamp to its recording
        if self.ros1:
            self.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
            self.bag = rosbag1.Writer(path)
            if compression:
                self.bag.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
        else:
            self.bag = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
            if compression:
                self.bag.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self.bag.open()
        return self

    def __exit__(self, *_):
        self.bag.close()

    def add(self, topic, kind, seconds, frame_id="camera", **fields):
        kind, header = (
            f"sensor_msgs/msg/{kind}",
            header_of(self.store, round((1000 + seconds) * 1e9), frame_id, self.ros1),
        )
        self._write(topic, kind, self.store.types[kind](header=header, **fields), seconds)

    def _write(self, topic, kind, message, seconds):
        if topic not in self.connections:
            self.connections[topic] = self.bag.add_connection(topic, kind, typestore=self.store)
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        data = bytes(serialize(message, kind)) + self.appended * kind.endswith("/Image")
        self.bag.write(self.connections[topic], round((1000 + self.delay + seconds) * 1e9), data)

    def add_value(self, topic, kind, value):
        self._write(topic, f"std_msgs/msg/{kind}", self.store.types[f"std_msgs/msg/{kind}"](value), 0)

    def add_image(self, topic, pixels, encoding, seconds, frame_id="camera"):
        self.add(topic, "Image", seconds, frame_id, **image_fields(pixels, encoding))

    def add_compressed(self, topic, message_format, data, seconds):
        self.add(topic, "CompressedImage", seconds, format=message_format, data=np.frombuffer(data, np.uint8))

    def add_tf(self, topic, transforms, seconds):
        self._write(topic, TF, tf_message(self.store, transforms, self.ros1), seconds)

    def add_info(self, topic, shape, seconds, matrix=K, frame_id="camera"):
        k = matrix.ravel()
        matrices = {"d": np.zeros(5), "k": k, "r": np.eye(3).ravel(), "p": np.insert(k, [3, 6, 9], 0)}
        matrices = {name.upper() if self.ros1 else name: value for name, value in matrices.items()}
        roi = self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        self.add(
            topic,
            "CameraInfo",
            seconds,
            frame_id,
            height=shape[0],
            width=shape[1],
            distortion_model="plumb_bob",
            binning_x=0,
            binning_y=0,
            roi=roi,
            **matrices,
        )


def write_bag(path, frames, kind="mcap", compression=None, codec=None):
    """With colour 7 ms late, and topic names that give nothing away."""
    with BagWriter(path, kind, compression) as bag:
        for depth, color, seconds in frames:
            bag.add_info("/a/camera_info", depth.shape, seconds)
            if codec:
                bag.add_compressed("/a/one", *compressed_depth(depth, codec), seconds)
                bag.add_compressed(
                    "/b/two", "rgb8; png compressed bgr8", cv2.imencode(".png", color)[1].tobytes(), seconds + 0.007
                )
            else:
                bag.add_image("/a/one", depth, "16UC1", seconds)
                bag.add_image("/b/two", color[..., ::-1], "rgb8", seconds + 0.007)
    return path
