"""Feeds damaged input to the product: python test/fuzz.py ROUNDS [--kernels].

Input must be refused with a ValueError or a TypeError of our own, or else give a sound result. The decoders run with
numba's bounds checks. With --kernels, what is accepted also goes through the segmenter, and the checks are off: its
kernels read the margins of their images on purpose.
"""

import io
import logging
import os
import random
import re
import resource
import sys
import tempfile
import traceback
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

KERNELS, scratch = "--kernels" in sys.argv, tempfile.TemporaryDirectory()
if not KERNELS:
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=scratch.name)  # cached kernels have no checks
os.environ["OPENCV_LOG_LEVEL"] = "OFF"

import cv2
import numpy as np
from encoders import compressed_depth, compressed_message, image_message
from staging import film

from depth_fg_seg import Segmenter
from depth_fg_seg.geometry.poses import checked_pose, from_vector
from depth_fg_seg.geometry.quaternions import motion_of
from depth_fg_seg.geometry.transforms import SECOND, Transform, TransformTree
from depth_fg_seg.host.config_files import config_folder, read_parameters
from depth_fg_seg.parameters import METHODS, Configuration
from depth_fg_seg.persistence import archive
from depth_fg_seg.simulation import Drive, Person, pinhole
from depth_fg_seg.simulation import Path as Route
from depth_fg_seg.sources.calibration_files import read_camera_info
from depth_fg_seg.sources.messages import decode_color, decode_depth
from depth_fg_seg.sources.pose_files import read_poses

MEMORY = 1 << 30  # bytes above what the program has at its start; a 32-megapixel model needs more
NUMBERS = [0, 1, 2, 3, 23, 24, 25, 255, 5000, 65535, 2**31 - 1, 2**32 - 1]
ENCODINGS = ["16UC1", "mono16", "32FC1", "rgb8", "bgra8", "mono8", "yuv422", "bayer_rggb8", "bayer_grbg16", "", "x"]
DEPTH, COLOR, _ = film(1, (18, 24))[0]
REALS = [0, -0.0, 1, -1, 1e-9, 1e-40, 5e-324, 0.5, 50, 65535, 1e7, 1e8, -1e8, 1e19, 3e38, -3e38, 1e300, np.inf, np.nan]
WORDS = [*map(str, REALS), "", "[]", "{}", "[[]]", "{a: [b]}", "~", "true", "'", "&a [*a]", "? [a]", "1e999", "9" * 400]
MODELS = {"format_1/mog": "mog", "format_1/regpre": "regpre", "format_1/fused": "fused", "format_2/fused": "fused"}
CAMERA_INFO = """image_width: 24
image_height: 18
camera_matrix: {data: [20, 0, 12, 0, 20, 9, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}
projection_matrix: {data: [20, 0, 12, 0, 0, 20, 9, 0, 0, 0, 1, 0]}
binning_x: 0
roi: {x_offset: 0, width: 0}
"""
FILE = Path(scratch.name, "input")
rng = random.Random(0)


def mutated(data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(data), rng.choice([40, 130, 10**9])) + 1)
        new = rng.choice([b"", rng.randbytes(1), rng.randbytes(4), rng.choice(NUMBERS).to_bytes(4, "little")])
        data[at : rng.choice([at + len(new)] * 6 + [at, len(data)])] = new
    return bytes(data)


def raw_image():
    message = image_message(rng.choice([DEPTH, DEPTH / np.float32(1000), COLOR]), rng.choice(ENCODINGS))
    setattr(message, rng.choice(["height", "width", "step", "is_bigendian"]), rng.choice(NUMBERS))
    message.data = mutated(message.data)
    return rng.choice([decode_depth, decode_color])(message).copy()


def compressed_image():
    text, data = compressed_depth(rng.choice([DEPTH, DEPTH / np.float32(1000)]), rng.choice(["png", "rvl", "rvl"]))
    if rng.random() < 0.8:
        return decode_depth(compressed_message(text, mutated(data)))
    return decode_color(compressed_message("rgb8; jpeg", mutated(cv2.imencode(".jpg", COLOR)[1])))


def mistyped(text):
    """A file of this text, with other words or damaged bytes."""
    parts = re.split(r"([\w.+-]+)", text)
    for _ in range(rng.randint(1, 3)):
        parts[rng.randrange(1, len(parts), 2)] = rng.choice(WORDS + parts[1::2])
    FILE.write_bytes("".join(parts).encode() if rng.random() < 0.7 else mutated(text.encode()))
    return FILE


def spoiled(array):
    """With one value, a part or all replaced."""
    values = np.array(array).ravel()
    start = rng.randrange(values.size)
    with np.errstate(all="ignore"):
        values[rng.choice([start, start, np.s_[start :: rng.randint(1, 4)], np.s_[:]])] = np.array(rng.choice(REALS))
    return values.reshape(np.shape(array))


def any_pose():
    pose = from_vector(np.array([rng.gauss(0, 1) for _ in range(6)]) * rng.choice([0, 0.01, 1]))
    pose[:3, 3] *= rng.choice([1, 1, 1e3, 3e7])
    return pose


def sound(condition):
    """Unlike a refusal, any error in here is a finding."""
    try:
        assert condition()
    except (TypeError, ValueError) as error:
        raise AssertionError("accepted input has failed later") from error


@cache
def frames_of(shape):
    drive = Drive(path=Route([0.8, 2], yaw=[0, 10]), people=[Person(Route([0.5, 1], x=2.2, y=[-2, 0]))])
    return [frame.inputs(color=True) for frame in replace(drive, camera=pinhole(shape)).frames(1.5, 8)]


def is_sound(result):
    values = [result.pose, result.probability, *(np.r_[each.position, each.velocity] for each in result.objects)]
    return all(np.isfinite(each).all() for each in values) and not np.any(result.labels[result.mask == 0])


def works(segmenter, **inputs):
    """Over a short drive, after which the model can be saved and loaded."""
    frames = frames_of(segmenter.shape or (48, 64)) if KERNELS else []
    results = [segmenter.apply(**frame | inputs) for frame in frames]
    if results:
        segmenter.background()
        segmenter.save(FILE)
        segmenter.load(FILE)
    return all(map(is_sound, results))


def model():
    """The damage is in the zip, inside it and past its checksums, or in the values of an array."""
    name, method = rng.choice(list(MODELS.items()))
    data, depth = (Path(__file__).parent / f"{name}.model").read_bytes(), rng.randrange(4)
    if depth:
        source, packed = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
        members = {name: source.read(name) for name in source.namelist()}
        header, *arrays = members
        if depth == 1:
            victim = rng.choice([header, rng.choice(arrays)])
            members[victim] = mutated(members[victim])
        else:
            victim = rng.choice(arrays)
            np.save(array := io.BytesIO(), spoiled(np.load(io.BytesIO(members[victim]))))
            members[victim] = array.getvalue()
        with zipfile.ZipFile(packed, "w") as target:
            for name, content in members.items():
                target.writestr(name, content)
        data = packed.getvalue()
    else:
        data = mutated(data) if rng.random() < 0.5 else mutated(data[::-1])[::-1]
    FILE.write_bytes(data)
    archive.read(FILE, method, None)
    if KERNELS:
        sound(lambda: (segmenter := Segmenter(method)).load(FILE) or works(segmenter))


def pose_file():
    rows = [[index, *motion_of(any_pose())] for index in range(3)], [any_pose().ravel() for _ in range(3)]
    text = "\n".join(" ".join(map(str, row)) for row in rng.choice(rows))
    if poses := read_poses(mistyped(text), [0, SECOND // 2, SECOND], stamped=True):
        sound(lambda: all(pose is None or checked_pose(pose).any() for pose in map(poses, range(3))))


def camera_info():
    if camera := read_camera_info(mistyped(CAMERA_INFO)).camera((48, 64)):
        sound(lambda: works(Segmenter(), intrinsics=camera.matrix, distortion=camera.distortion))


def parameter_file():
    text = (config_folder() / rng.choice(["recipes/work_cell.yaml", "segmenter.yaml"])).read_text()
    Configuration().changed(read_parameters(mistyped(re.sub("#.*", "", text))))


def transforms():
    """Loops, changing parents, and time that jumps."""
    tree, names = TransformTree(), ["odom", "/odom", "base", "arm", "camera", ""]
    stamps = [0, -SECOND, 2**31 * SECOND, *range(SECOND, 2 * SECOND, SECOND // 4)]
    for _ in range(rng.randint(2, 20)):
        motion = motion_of(any_pose())
        transform = Transform(rng.choice(stamps), *rng.choices(names, k=2), rng.choice([motion, spoiled(motion)]))
        with suppress(ValueError):
            tree.add(transform, static=rng.random() < 0.3)
    tree.forget_frames_after(rng.choice(stamps + stamps[2:3] * 9))
    pose = tree.lookup("odom", "camera", rng.choice(stamps) + rng.randrange(2))
    sound(lambda: checked_pose(pose).any())


def zones():
    angles = np.sort([rng.uniform(0, 6.3) for _ in range(rng.choice([3, 4, 9, 256]))])
    scale = [rng.choice([1e-300, 1e-6, 0.01, 1, 1, 24]) for _ in "xy"]
    points = np.c_[np.cos(angles), np.sin(angles)] * scale + rng.choice([0, 2, 2, 9e6])
    zone = {"points": rng.choice([points, points, spoiled(points)]), "frame_id": rng.choice(["", "cell"])}
    zone |= rng.choice([{}, {rng.choice(["min_height", "max_height", "radius"]): rng.choice(REALS)}])
    segmenter = Segmenter(zones={"cell": zone})
    sound(lambda: works(segmenter, frames={"cell": any_pose()}))


def geometry():
    """From one frame to the next, any lens and any pose."""
    segmenter = Segmenter(zones={"near": {"radius": 3}})
    for frame in frames_of((48, 64)):
        inputs = frame | {"pose": any_pose(), "distortion": np.zeros(8)}
        inputs |= {name: spoiled(inputs[name]) for name in ("pose", "intrinsics", "distortion") if rng.random() < 0.2}
        try:
            result = segmenter.apply(**inputs)
        except ValueError as error:
            sound(partial(re.search, "pose|intrinsics|distortion", str(error)))
        else:
            sound(partial(is_sound, result))
    sound(lambda: works(segmenter))


def count_accepted(target, rounds):
    accepted = 0
    for index in range(rounds):
        rng.seed(index)
        try:
            target()
            accepted += 1
        except Exception as error:
            ours = traceback.extract_tb(error.__traceback__)[-1].line.startswith("raise ")
            if not (isinstance(error, ValueError) or (isinstance(error, TypeError) and ours)):
                raise AssertionError(f"a finding in round {index} of {target.__name__}") from error
    return accepted


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    decode_depth(compressed_message(*compressed_depth(DEPTH, "rvl")))
    for method in METHODS if KERNELS else ():
        Segmenter(method).warm_up()
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY,) * 2)
    shares = {raw_image: 1, compressed_image: 1, pose_file: 0.2, transforms: 0.1, parameter_file: 0.1}
    shares |= {model: 0.05, camera_info: 0.05, zones: 0.05, **({geometry: 0.02} if KERNELS else {})}
    for target, share in shares.items():
        rounds = int(share * int(sys.argv[1]))
        print(f"{target.__name__}: {count_accepted(target, rounds)} accepted of {rounds}", flush=True)
