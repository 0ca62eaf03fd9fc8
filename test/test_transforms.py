"""The transform tree, against tf2 and where it goes beyond tf2."""

import json
import math
import struct
import subprocess
import tracemalloc
from collections import Counter

import cv2
import numpy as np
import pytest

from depth_fg_seg.geometry import transforms
from depth_fg_seg.geometry.quaternions import matrix_of, motion_of
from depth_fg_seg.geometry.transforms import (
    SECOND,
    NotConnectedError,
    NoTransformError,
    NotYetError,
    Transform,
    TransformTree,
)
from depth_fg_seg.sources.robot_poses import RobotPoses
from depth_fg_seg.sources.tf_messages import TfMessage, read_transforms

DEBIAN_PYTHON = ["/usr/bin/python3", "-I"]
START = 10 * SECOND  # this tf2 interpolates in floating-point seconds, which are coarse at today's stamps
MS = SECOND // 1000


def random_motion(rng):
    quaternion = rng.normal(size=4)
    return [*rng.uniform(-3, 3, 3).tolist(), *(quaternion / np.linalg.norm(quaternion)).tolist()]


def rodrigues(motion):
    """The matrix, by another way than the code under test."""
    axis, pose = np.array(motion[3:6]), np.eye(4)
    sine = np.linalg.norm(axis)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(axis / (sine or 1) * 2 * math.atan2(sine, motion[6]))[0], motion[:3]
    return pose


def random_case(rng):
    """A forest with static and moving frames, some of which change their parent, sent a little out of order."""
    names, sent = [f"frame_{index}" for index in range(10)], []
    for index, child in enumerate(names[1:], 1):
        kind, parents = rng.choice(["root", "static", "moving", "handed"], p=[0.1, 0.3, 0.4, 0.2]), names[:index]
        first, second = rng.choice(parents, 2).tolist()
        stamps = START + int(rng.integers(300)) * MS + np.cumsum(rng.integers(1, 150, 40)) * MS
        for count, stamp in enumerate({"root": [], "static": [0]}.get(kind, stamps.tolist())):
            parent = second if kind == "handed" and count > 20 else first
            sent.append((Transform(stamp, parent, child, random_motion(rng)), bool(kind == "static")))
    sent.sort(key=lambda each: each[0].stamp + int(rng.integers(100)) * MS)
    known = sorted({name for transform, _ in sent for name in transform[1:3]})
    pairs = (rng.choice([*known, "nowhere"], 2, replace=False).tolist() for _ in range(200))
    return sent, [(*pair, START + int(rng.integers(3600)) * MS) for pair in pairs]


def test_lookups_agree_with_tf2(request):
    if subprocess.run(" ".join([*DEBIAN_PYTHON, "-c 'import tf2_py, rospy'"]), shell=True).returncode:
        pytest.skip("the oracle needs Debian's python3-tf2, python3-geometry-msgs and python3-rospy")
    cases = [random_case(np.random.default_rng(seed)) for seed in range(20)]
    command = [*DEBIAN_PYTHON, request.path.with_name("tf_oracle.py")]
    oracle = subprocess.run(command, input=json.dumps(cases), stdout=subprocess.PIPE, text=True, check=True)
    seen = Counter()
    for (sent, lookups), answers in zip(cases, json.loads(oracle.stdout), strict=True):
        tree = TransformTree()
        for transform, static in sent:
            tree.add(transform, static)
        for lookup, answer in zip(lookups, answers, strict=True):
            if isinstance(answer, list):
                assert np.allclose(tree.lookup(*lookup), rodrigues(answer), rtol=0, atol=1e-9)
            else:
                with pytest.raises(NoTransformError) as caught:
                    tree.lookup(*lookup)
                assert answer == "ExtrapolationException" or caught.type is NotConnectedError
            seen[answer if isinstance(answer, str) else "found"] += 1
    assert len(seen) == 4
    assert min(seen.values()) > 100


def test_a_matrix_and_its_quaternion_agree_also_at_half_turns():
    rng = np.random.default_rng(0)
    for motion in [*(random_motion(rng) for _ in range(100)), *np.c_[np.zeros((4, 3)), np.eye(4)]]:
        assert np.allclose(matrix_of(motion_of(rodrigues(motion))), rodrigues(motion), rtol=0, atol=1e-12)


def along(seconds, x=None, parent="odom", child="base"):
    """At 1 m/s, unless x is given."""
    return Transform(round(seconds * SECOND), parent, child, (seconds if x is None else x, 0, 0, 0, 0, 0, 1))


def tree_of(*sent):
    tree = TransformTree()
    for transform in sent:
        tree.add(transform)
    return tree


def x_at(tree, seconds, source="base"):
    return pytest.approx(tree.lookup("odom", source, round(seconds * SECOND))[0, 3])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (along(1.5, parent="base"), "two different names"),
        (along(1.5, parent=""), "two different names"),
        (along(1.5, x=math.nan), "translation"),
        (along(1.5, x=1e300), "translation"),
        (along(1.5)._replace(motion=(0,) * 7), "length 0"),
        (along(1.5)._replace(motion=(0, 0, 0, 1e200, 0, 0, 1)), "length 1e"),
        (along(1.5)._replace(motion=(0, 0, 0, math.nan, 0, 0, 1)), "length nan"),
    ],
)
def test_a_bad_transform_is_named_and_changes_nothing(bad, cause):
    tree = tree_of(along(1), along(2))
    with pytest.raises(ValueError, match=cause):
        tree.add(bad)
    assert x_at(tree, 1.5) == 1.5


def test_rounded_quaternions_and_leading_slashes_are_taken():
    tree = tree_of(Transform(0, "/odom", "/base", (0, 0, 0, 0, 0, 0.707, 0.707)))
    assert np.allclose(tree.lookup("odom", "/base", 0)[:2, :2], [[0, -1], [1, 0]], atol=1e-12)


def test_each_failure_names_its_cause():
    tree = tree_of(*map(along, (1, 2, 5, 6)), along(1, parent="a", child="b"), along(1, parent="b", child="a"))
    for source, seconds, cause in (
        ("base", 0.75, "base begin 0.250 s later"),
        ("base", 3, "gap of 3.000 s"),
        ("base", 6.5, "base end 0.500 s earlier"),
        ("camera", 1, "'camera' is not connected to 'odom'"),
        ("a", 1, "loop through 'a'"),
    ):
        with pytest.raises(NoTransformError, match=cause):
            x_at(tree, seconds, source)
    assert x_at(tree_of(along(1, x=7), along(5, x=7)), 3) == 7  # a fixed mount, sent rarely


def test_a_frame_whose_time_jumps_back_forgets_its_past():
    tree = tree_of(*map(along, (1, 2, 3, 4)), along(1, x=10), along(2, x=20))
    assert x_at(tree, 1.5) == 15
    with pytest.raises(NotYetError):
        x_at(tree, 3)


def test_memory_is_bounded_and_static_frames_outlast_a_flood():
    tree = TransformTree()
    tree.add(along(0, x=1, child="mount"), static=True)
    tracemalloc.start()
    for index in range(20_000):
        tree.add(along(index / 200))
        tree.add(along(1 + index / 1e6, child="fast"))
    for index in range(3 * transforms.MOST_FRAMES):
        tree.add(along(100, child=f"tag_{index}"))
        tree.add(along(100 + index / 1e6))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1.2e6
    assert x_at(tree, 100, "mount") == 1
    assert x_at(tree, 96) == 96
    with pytest.raises(NoTransformError, match="begin"):
        x_at(tree, 85)


@pytest.mark.parametrize("lead", [-3, 2, 10_000], ids=["late", "early", "far_ahead"])
def test_poses_follow_time_that_starts_again(lead):
    """The second run is 100 m further on. TF jumps back some samples after the frames, or before them."""
    runs = [(offset, tick / 10) for offset in (0, 100) for tick in range(200)]
    poses, sent, found = RobotPoses(may_fall_behind=lead > 2), 0, {}
    for index, (offset, seconds) in enumerate(runs):
        while sent < len(runs) and sent <= index + lead:
            poses.add(TfMessage([along(runs[sent][1], x=sum(runs[sent]))]))
            sent += 1
        try:
            found[index] = poses.pose("odom", "base", round(seconds * SECOND))[0, 3] - offset - seconds
        except NoTransformError:
            continue
    assert np.allclose(list(found.values()), 0)
    assert len(found) == {-3: 0, 2: 398, 10_000: 400}[lead]


def test_a_short_loop_does_not_answer_from_the_run_before():
    poses = RobotPoses()
    poses.add(TfMessage([along(seconds) for seconds in (1, 2, 3)]))
    poses.pose("odom", "base", 3 * SECOND)
    with pytest.raises(NoTransformError):
        poses.pose("odom", "base", SECOND)


@pytest.mark.parametrize("little_endian", [True, False])
def test_serialised_messages_with_names_of_every_length(little_endian):
    typesys = pytest.importorskip("rosbags.typesys")
    from encoders import tf_message

    rng, store = np.random.default_rng(0), typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    sent = [
        Transform(1_700_000_000 * SECOND + n, "é" + "p" * (n // 9), "c" * (n % 9), tuple(random_motion(rng)))
        for n in range(81)
    ]
    data = bytes(store.serialize_cdr(tf_message(store, sent), "tf2_msgs/msg/TFMessage", little_endian=little_endian))
    assert read_transforms(data) == sent
    for damaged in b"", data[:-1], data[:4] + struct.pack("I", 2**32 - 1) + data[8:], b"\0\7" + data[2:]:
        with pytest.raises(ValueError, match="damaged"):
            read_transforms(damaged)
